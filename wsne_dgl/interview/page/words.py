"""The words that mark a cluster out. They come from the text that a run keeps, since it does not keep the features."""

import re

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS, CountVectorizer

from wsne_dgl.runs.run import Run

# Enough nodes to rank the words of any cluster large enough to need them, and read in well under a second.
SAMPLE_NODES = 5000
TELLING_WORDS = 6
CATEGORY_SHARE = 0.05  # a column with fewer distinct values than this share of its rows is read as whole values
MIN_LIFT = 1.5  # a word must be this much commoner in the cluster than overall
WORD = re.compile(r"\w{2,}")


def words_in(text: str) -> set[str]:
    """The words that carry meaning, in lower case."""
    return set(WORD.findall(text.lower())) - ENGLISH_STOP_WORDS


class Vocabulary:
    """Which words each node of a fair sample has."""

    def __init__(self, run: Run) -> None:
        n_nodes = len(run.ids)
        self.nodes = np.sort(np.random.default_rng(0).choice(n_nodes, min(n_nodes, SAMPLE_NODES), replace=False))
        fields = run.context.fields(self.nodes) if run.context else pd.DataFrame()
        columns = [_terms(str(name), values) for name, values in fields.items()]
        documents = [set().union(*cells) for cells in zip(*columns, strict=True)]
        self.is_empty = not any(documents)
        if not self.is_empty:
            counter = CountVectorizer(analyzer=list, binary=True, dtype=np.float32)
            self._has_word = counter.fit_transform(documents)
            self._words = counter.get_feature_names_out()
            self._overall = np.asarray(self._has_word.mean(axis=0)).ravel()

    def telling(self, labels: np.ndarray, number: int) -> list[str]:
        """Words that are both common in this cluster and rare outside it: its terms of the KL divergence."""
        rows = np.flatnonzero(labels[self.nodes] == number)
        if self.is_empty or len(rows) < 2:
            return []
        words, counts = np.unique(self._has_word[rows].indices, return_counts=True)
        lift = counts / len(rows) / self._overall[words]
        telling = (counts > 1) & (lift > MIN_LIFT)
        best = np.argsort(-(counts * np.log(lift))[telling], kind="stable")[:TELLING_WORDS]
        return self._words[words[telling][best]].tolist()


def _terms(name: str, values: pd.Series) -> list[set[str]]:
    if values.nunique() < CATEGORY_SHARE * len(values):
        return [{f"{name} = {value}"} if value else set() for value in values]
    return [{word for word in words_in(value) if not word.isdigit()} for value in values]
