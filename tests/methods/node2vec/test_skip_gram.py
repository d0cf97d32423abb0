import numpy as np
import pytest
from scipy.special import expit

from wsne_dgl.methods.node2vec import skip_gram
from wsne_dgl.methods.node2vec.skip_gram import TILE, train_skip_gram

SETTINGS = {"dim": 8, "window": 3, "negatives": 1, "learning_rate": 0.4, "weight_decay": 0.005, "seed": 0}


def test_tiles_hold_each_pair_of_a_walk_once_and_none_across_walks():
    window, lengths = 3, [40, 1, 2, 17]
    walks = np.where(np.arange(40) < np.c_[lengths], np.arange(160).reshape(4, 40), -1)
    found = np.zeros((160, 160))
    for nodes, walk_of in zip(*skip_gram._cut_into_tiles(walks, window), strict=True):
        weights = skip_gram._closeness(window) * (walk_of[window:-window, None] == walk_of)
        np.add.at(found, (nodes[window:-window, None], nodes), weights)

    expected = np.zeros_like(found)
    for walk, length in zip(walks, lengths, strict=True):
        for gap, weight in ((1, 1), (2, 2 / 3), (3, 1 / 3)):
            left, right = walk[:length][:-gap], walk[:length][gap:]
            expected[left, right] = expected[right, left] = weight
    np.testing.assert_allclose(found, expected, rtol=1e-6)


def test_the_kernel_gives_the_gradient_of_the_objective():
    window, negatives, decay = 2, 3.0, np.float32(0.1)
    span, closeness = TILE + 2 * window, skip_gram._closeness(window)
    vectors = np.random.default_rng(0).normal(size=(2 * TILE + span, 4)).astype(np.float32)
    walk_of = (np.arange(span) // 10).astype(np.int32)
    weights = closeness * (walk_of[window:-window, None] == walk_of)

    def objective(values):
        centres, contexts, shared = np.split(values, [TILE, TILE + span])
        negative_terms = negatives * weights.sum(axis=1) @ np.log(expit(-centres @ shared.T)).mean(axis=1)
        return (weights * np.log(expit(centres @ contexts.T))).sum() + negative_terms - decay / 2 * (values**2).sum()

    gradients, rows = np.empty_like(vectors[None]), np.arange(len(vectors))[None]
    skip_gram._tile_gradients(0, 1, vectors, rows, walk_of[None], closeness, negatives, decay, gradients)
    nudges = 1e-5 * np.eye(vectors.size).reshape(-1, *vectors.shape)
    slopes = [(objective(vectors + nudge) - objective(vectors - nudge)) / 2e-5 for nudge in nudges]
    np.testing.assert_allclose(gradients.ravel(), slopes, atol=0.02)


@pytest.mark.parametrize("threads", [2, 3])
def test_any_thread_count_gives_the_same_bits(monkeypatch, threads):
    walks = np.random.default_rng(0).integers(200, size=(2000, 20))
    monkeypatch.setattr(skip_gram, "MIN_STEPS", 10)  # steps large enough to be shared out

    def train(count):
        monkeypatch.setattr(skip_gram, "thread_count", lambda: count)
        return train_skip_gram([walks], 200, len(walks), **SETTINGS)

    np.testing.assert_array_equal(train(threads), train(1))
