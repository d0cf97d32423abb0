import sys
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from wsne_dgl import WSNE, InputError, load
from wsne_dgl.evaluation.people import people_table
from wsne_dgl.io.graphs.convert import as_graph
from wsne_dgl.io.text_model import with_text_vectors
from wsne_dgl.utils.progress import Progress

LETTERS = "abcdefghijklmnopqrstuvwxyz"
PAPERS = pd.DataFrame(
    {
        "abstract": [
            "we study how very long texts are read by machines",
            None,
            "a b c d e f g h we study",
            "we z " * 5,
        ],
        "pages": [3.5, 10.0, 7.25, 1.0],
    }
)


class LetterCounts:
    """Stands in for a SentenceTransformer, whose import alone takes longer than these tests may."""

    def __init__(self, name, device):
        if name != "letters":
            raise OSError(f"{name} is not a model\nand more advice")

    def encode(self, texts, **options):
        counts = np.array([[text.lower().count(letter) for letter in LETTERS] for text in texts], np.float32)
        return counts / np.linalg.norm(counts, axis=1, keepdims=True).clip(min=1)


@pytest.fixture(autouse=True)
def library(monkeypatch):
    monkeypatch.setitem(sys.modules, "sentence_transformers", SimpleNamespace(SentenceTransformer=LetterCounts))


def embedded(table, model="letters"):
    return with_text_vectors(as_graph(None, table), model, progress=Progress())


def test_vectors_follow_the_other_features():
    graph, plain = embedded(PAPERS), as_graph(None, PAPERS)
    assert graph.feature_names == [*plain.feature_names, *(f"abstract (meaning) {place}" for place in range(26))]
    expected = LetterCounts("letters", None).encode(PAPERS["abstract"].fillna(""))
    np.testing.assert_allclose(graph.features[:, -26:], expected, atol=1e-6)


def test_words_alone_weigh_as_much_as_the_vectors():
    features = embedded(people_table(200)[0][["street"]]).features
    lengths = np.sqrt(features[:, :-26].power(2).sum(axis=1))
    assert np.median(lengths) == pytest.approx(1)


def test_a_loaded_run_embeds_the_same_columns_again(tmp_path):
    table = people_table(200)[0]
    WSNE(text_model="letters", random_state=0).fit(None, features=table).save(tmp_path)
    model = load(tmp_path)
    applied = model.apply(None, pd.concat([table, table[:5].assign(id=list("abcde"))], ignore_index=True))
    assert applied.labels_.tolist() == [*model.labels_, *model.labels_[:5]]


def test_errors_name_their_cause(monkeypatch):
    with pytest.raises(InputError, match="column of text"):
        embedded(PAPERS[["pages"]])
    with pytest.raises(InputError, match=r"could not be loaded: nonsense is not a model$"):
        embedded(PAPERS, "nonsense")
    monkeypatch.setitem(sys.modules, "sentence_transformers", None)
    with pytest.raises(InputError, match="the text extra"):
        embedded(PAPERS)
