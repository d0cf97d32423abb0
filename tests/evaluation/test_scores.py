import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment
from sklearn.metrics.cluster import contingency_matrix

from wsne_dgl.evaluation.scores import cluster_scores


def test_b_cubed_and_pairwise_f1_by_hand():
    scores = cluster_scores(np.array([0, 0, 0, 1, -1]), np.array([5, 5, 7, 7, 7]))
    precision, recall = (1 + 1 + 1 / 2 + 1 / 2) / 4, (2 / 3 + 2 / 3 + 1 / 3 + 1) / 4
    assert scores["b3"] == pytest.approx(2 * precision * recall / (precision + recall))
    assert scores["pairwise"] == pytest.approx(2 * 1 / (3 + 2))


@pytest.mark.parametrize("seed", range(8))
def test_accuracy_is_that_of_the_best_dense_matching(seed):
    rng = np.random.default_rng(seed)
    labels = rng.integers(12, size=60)
    clusters = np.where(rng.random(60) < seed / 7, labels, rng.integers(15, size=60))
    table = contingency_matrix(labels, clusters)
    best = table[linear_sum_assignment(table, maximize=True)].sum()
    assert cluster_scores(labels, clusters)["accuracy"] == pytest.approx(best / 60)
