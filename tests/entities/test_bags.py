import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st

from wsne_dgl.entities.bags import Bags
from wsne_dgl.entities.tokens import number_counts, plain_text, trigram_counts, word_counts


def plain(*texts):
    return plain_text(pd.Series(texts, dtype="string"))


def test_case_accents_and_punctuation_do_not_matter():
    assert plain("  Café O'Neill,\nLtd. ", None, "--").to_pylist() == ["cafe oneill ltd", "", ""]


@settings(max_examples=30, deadline=None, derandomize=True)
@given(st.lists(st.text(max_size=12), min_size=1, max_size=5))
def test_each_word_is_counted_once_and_each_character_centres_a_trigram(texts):
    texts = plain(*texts)
    words = [text.split(" ") if text else [] for text in texts.to_pylist()]
    assert word_counts(texts).sum(axis=1).tolist() == list(map(len, words))
    assert trigram_counts(texts).sum(axis=1).tolist() == [len("".join(row)) for row in words]


def test_only_runs_of_digits_are_numbers():
    counts = number_counts(plain("flat 12b, 300ml", "12 300", "none"))
    assert (counts[[0]] != counts[[1]]).nnz == 0
    assert np.diff(counts.indptr).tolist() == [2, 2, 0]


def test_trigrams_survive_typos_and_reordering():
    bags = Bags.of(trigram_counts(plain("Margaret Thornton", "Thornton, Margaret", "Margret Thornton", "Luis Ortega")))
    reordered, mistyped, other = bags.similarity(np.array([[0, 1], [0, 2], [0, 3]]))
    assert reordered == pytest.approx(1)
    assert mistyped > 0.4 > 0.05 > other


def test_a_rare_word_outweighs_a_common_one():
    bags = Bags.of(word_counts(plain("zyx ltd", "zyx inc", *(f"n{n} {kind}" for n in range(9) for kind in ("ltd",)))))
    rare, common = bags.similarity(np.array([[0, 1], [0, 2]]))
    assert rare > 5 * common


def test_the_search_finds_the_exact_neighbours_in_a_small_table():
    bags = Bags.of(sp.csr_array(np.random.default_rng(0).poisson(0.2, (80, 60)).astype(np.float32)))
    cosines = (bags.rows @ bags.rows.T).toarray() - np.eye(80)
    found = np.take_along_axis(cosines, bags.nearest(np.arange(80), count=5), axis=1)
    np.testing.assert_allclose(found, -np.sort(-cosines)[:, :5], atol=1e-5)


def test_copies_find_one_another_though_their_tokens_are_too_common_to_read():
    texts = ["same old text"] * 3000 + ["something else"] * 3000
    found = Bags.of(word_counts(plain(*texts))).nearest(np.arange(3000), count=3)
    assert 0 <= found.min() <= found.max() < 3000
    assert (found != np.arange(3000)[:, None]).all()
