import numpy as np
import pytest
import reference
from cases import NODES, accuracy, blobs, judged, pair_lists
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from wsne_dgl.clustering.cop_kmeans import cop_kmeans
from wsne_dgl.constraints.closure import Closure

# A coarse grid, so that many points coincide.
POINTS = arrays(np.float32, (NODES, 2), elements=st.integers(0, 3))


@settings(max_examples=100)
@given(POINTS, pair_lists(4), pair_lists(), st.integers(1, 3))
def test_k_clusters_keep_every_must_link_and_break_the_fewest_cannot_links(points, must, cannot, n_clusters):
    constraints = judged(must, cannot, weights=[1000] * len(must) + [1] * len(cannot))
    found = cop_kmeans(points, n_clusters, Closure.of(constraints), seed=0)
    least = reference.broken_weight(reference.labellings(NODES, n_clusters), constraints).min()
    assert set(found.labels) == set(range(n_clusters))
    assert reference.broken_weight(found.labels, constraints) == least


@given(POINTS, pair_lists(4), st.integers(1, NODES))
def test_centroids_and_inertia_are_those_of_the_labels(points, must, n_clusters):
    closure = Closure.of(judged(must))
    assume(n_clusters <= len(closure.sizes) + len(closure.free_nodes(NODES)))
    found = cop_kmeans(points, n_clusters, closure, seed=0)
    means = np.array([points[found.labels == cluster].mean(axis=0) for cluster in range(n_clusters)])
    np.testing.assert_allclose(found.centroids, means, atol=1e-5)
    assert found.inertia == pytest.approx(np.square(points - means[found.labels]).sum(), abs=1e-3)


def test_clusters_far_from_the_origin_are_found():
    points, classes = blobs(300, 5)
    assert accuracy(classes, cop_kmeans(points + 1e4, 5, Closure.of(judged()), seed=0).labels) > 0.99


def test_a_group_goes_where_most_of_its_members_would():
    points, _ = blobs(300, 3)
    labels = cop_kmeans(points, 3, Closure.of(judged([(1, 0), (0, 3), (3, 6)])), seed=0).labels
    assert labels[1] == labels[9] != labels[4]


@pytest.mark.parametrize("large_width", [8, 400], ids=["sketched", "plain"])
def test_relocation_finds_each_of_many_clusters_in_one_run(large_width, monkeypatch):
    monkeypatch.setattr("wsne_dgl.clustering.cop_kmeans.LARGE_WIDTH", large_width)
    rng, classes = np.random.default_rng(0), np.arange(3000) % 100
    points = (rng.normal(scale=3, size=(100, 16))[classes] + rng.normal(size=(3000, 16))).astype(np.float32)
    closure = Closure.of(judged([(0, 100)], [(0, 1)]))
    plain, relocated = (cop_kmeans(points, 100, closure, seed=0, restarts=1, relocate=flag) for flag in (False, True))
    assert accuracy(classes, plain.labels) < 0.97 and accuracy(classes, relocated.labels) > 0.99
    assert relocated.inertia < plain.inertia


def test_starts_that_are_compared_on_a_sample_end_as_well_as_those_on_every_point(monkeypatch):
    rng = np.random.default_rng(0)
    points = (rng.normal(size=(3000, 4)) + 4 * np.eye(4)[np.arange(3000) % 4]).astype(np.float32)
    constraints = judged([(0, 1)], [(2, 6)])
    whole = cop_kmeans(points, 4, Closure.of(constraints), seed=0)
    monkeypatch.setattr("wsne_dgl.clustering.cop_kmeans.TRIAL_NODES", 100)
    sampled = cop_kmeans(points, 4, Closure.of(constraints), seed=0)
    assert constraints.satisfied_by(sampled.labels).all() and accuracy(whole.labels, sampled.labels) > 0.995
    assert sampled.inertia == pytest.approx(whole.inertia, rel=1e-3)
