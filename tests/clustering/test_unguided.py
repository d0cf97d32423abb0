import numpy as np
import pytest
from cases import accuracy, blobs, judged

from wsne_dgl.clustering.unguided import start_clusters
from wsne_dgl.constraints.closure import Closure


def labels_of(z, judgements, **options):
    return start_clusters(z, Closure.of(judgements), seed=0, **options).logits(z).argmax(axis=1)


@pytest.mark.parametrize("n_classes", [2, 5, 12])
def test_it_finds_how_many_classes_there_are(n_classes):
    z, classes = blobs(600, n_classes, spread=0.1, dim=48)
    assert accuracy(classes, labels_of(z, judged())) == 1


def test_a_large_class_stays_whole_beside_small_ones():
    z, classes = blobs(2000, 5, spread=0.1, dim=48)
    kept = (classes == 0) | (np.arange(2000) < 400)
    assert accuracy(classes[kept], labels_of(z[kept], judged())) == 1


def test_a_handful_of_judgements_changes_nothing():
    z, classes = blobs(600, 8, spread=0.1, dim=48)
    assert accuracy(classes, labels_of(z, judged(must=[(0, 8), (1, 9)], cannot=[(0, 1), (2, 3)]))) == 1


def test_a_class_with_examples_in_two_clusters_is_whole_and_the_rest_are_found():
    z, classes = blobs(600, 6, spread=0.1, dim=48)
    examples = judged(must=[(0, 6), (0, 1), (0, 7), (2, 8), (2, 14)], cannot=[(0, 2)])
    assert accuracy(np.maximum(classes, 1), labels_of(z, examples)) == 1


@pytest.mark.parametrize("n_clusters", [1, 3, 9])
def test_a_given_count_is_kept(n_clusters):
    assert len(set(labels_of(blobs(300, 6)[0], judged(), n_clusters=n_clusters))) == n_clusters


@pytest.mark.parametrize("n_points", [1, 2, 50])
def test_equal_points_are_one_cluster(n_points):
    assert set(labels_of(np.ones((n_points, 4), np.float32), judged())) == {0}
