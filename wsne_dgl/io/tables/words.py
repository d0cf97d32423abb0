"""Counting the words in a column of text."""

import re
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp

from wsne_dgl.data.arrow import as_text, to_arrow

WORD = re.compile(r"\w\w+")  # a single letter or digit says too little


@dataclass(frozen=True)
class WordCounts:
    """How often each cell has each word, in lower case."""

    counts: sp.csr_array  # (cells, words) float32
    words: pd.Index

    @classmethod
    def of(cls, cells: pd.Series) -> Self:
        """Arrow splits at spaces, so that Python's slower pattern sees each distinct piece only once."""
        pieces = pc.ascii_split_whitespace(as_text(to_arrow(cells)).fill_null(""))
        flat = pc.list_flatten(pieces)
        encoded = pc.dictionary_encode(flat.combine_chunks() if isinstance(flat, pa.ChunkedArray) else flat)
        in_cells = _incidence(
            np.asarray(pc.list_value_length(pieces)), np.asarray(encoded.indices), len(encoded.dictionary)
        )
        found = [WORD.findall(piece.lower()) for piece in encoded.dictionary.to_pylist()]
        words = pc.dictionary_encode(pa.array([word for words in found for word in words], pa.large_string()))
        in_pieces = _incidence(
            np.array([len(words) for words in found], int), np.asarray(words.indices), len(words.dictionary)
        )
        return cls(in_cells @ in_pieces, pd.Index(words.dictionary.to_pandas()))

    def shared(self) -> pd.Series:
        """How often each word is used, for those that two or more cells have."""
        is_shared = np.bincount(self.counts.indices, minlength=len(self.words)) > 1
        return pd.Series(self.counts.sum(axis=0, dtype=np.float64), self.words)[is_shared]

    def bag(self, vocabulary: list[str]) -> sp.csr_array:
        """The counts of these words, in this order."""
        places = pd.Index(vocabulary).get_indexer(self.words)
        bag = self.counts @ _incidence(places >= 0, places[places >= 0], len(vocabulary))
        bag.sort_indices()
        return bag


def _incidence(lengths: np.ndarray, columns: np.ndarray, width: int) -> sp.csr_array:
    """A matrix of ones, whose rows take `lengths` of the `columns` in turn."""
    indptr = np.r_[0, np.cumsum(lengths)]
    dtype = np.int32 if indptr[-1] < 2**31 else np.int64
    parts = (np.ones(len(columns), np.float32), columns.astype(dtype), indptr.astype(dtype))
    return sp.csr_array(parts, shape=(len(lengths), width))
