import numpy as np
import pandas as pd
import pytest
from cases import accuracy, blobs, judged

from wsne_dgl.clustering.head import ClusterHead, average_heads
from wsne_dgl.clustering.strategy import find_clusters
from wsne_dgl.config import Settings
from wsne_dgl.evaluation.synthetic import draw_judgements
from wsne_dgl.io.constraints import as_constraints


def clusters(z, classes, n_clusters, each):
    given = as_constraints(pd.RangeIndex(len(z)), constraints=draw_judgements(classes, each)) if each else judged()
    head = find_clusters(z, given, np.zeros(len(given), bool), n_clusters, Settings(), seed=0).head
    return head.logits(z).argmax(axis=1)


@pytest.mark.parametrize("each", [0, 150], ids=["by shape", "by pairs"])
@pytest.mark.parametrize("n_classes", [2, 6])
def test_the_number_of_clear_classes_is_found(n_classes, each):
    z, classes = blobs(600, n_classes, spread=0.1)
    assert accuracy(classes, clusters(z, classes, None, each)) > 0.95


def test_the_pairs_keep_whole_a_large_class_of_several_lumps():
    z, lumps = blobs(900, 6)
    classes = np.maximum(lumps - 3, 0)
    assert accuracy(classes, clusters(z, classes, 3, each=150)) > 0.95


def test_heads_are_averaged_after_their_clusters_are_matched():
    points, _ = blobs(90, 3)
    head, order = ClusterHead(10 * np.eye(3, 8, dtype=np.float32), np.float32([0, 1, 2])), [2, 0, 1]
    renumbered = ClusterHead(head.weights[order], head.offsets[order]).sharpened(5)
    mean = average_heads([renumbered, head], np.array([1, 3]), points)
    np.testing.assert_allclose(mean.logits(points), 2 * head.logits(points), atol=1e-4)


@pytest.mark.parametrize("n_clusters", [100, None], ids=["given", "by pairs"])
def test_a_hundred_clear_classes_are_all_found(n_clusters):
    z, classes = blobs(4000, 100, spread=0.06, dim=100)
    assert accuracy(classes, clusters(z, classes, n_clusters, each=1500)) > 0.98
