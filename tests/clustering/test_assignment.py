import numpy as np
import pytest
import reference
from cases import NODES, any_judgements, blobs, judged, true_judgements
from hypothesis import given
from hypothesis import strategies as st

from wsne_dgl.clustering.assignment import assign, soft_clusters
from wsne_dgl.clustering.head import ClusterHead
from wsne_dgl.constraints.closure import Closure
from wsne_dgl.constraints.contradictions import find_doubts

HEAD = ClusterHead(12 * np.eye(3, 8, dtype=np.float32), np.zeros(3, np.float32))
CLEAR = blobs(60, 3, spread=0.01)[0]  # node i is plainly in cluster i % 3


def assigned(z, constraints, noisy=False):
    in_doubt = find_doubts(constraints, noisy)
    return assign(z, HEAD, soft_clusters(z, HEAD), constraints, in_doubt, noisy=noisy, n_clusters=3)


def leaves_three_groups(constraints):
    closure = Closure.of(constraints)
    return len(closure.sizes) + len(closure.free_nodes(NODES)) >= 3


def random_points(seed):
    return np.random.default_rng(seed).random((NODES, 8), np.float32)


@given(true_judgements().filter(leaves_three_groups), st.integers(0, 100))
def test_a_satisfiable_set_is_satisfied_whatever_the_embedding_says(constraints, seed):
    assert constraints.satisfied_by(assigned(random_points(seed), constraints).labels).all()


@given(any_judgements().filter(leaves_three_groups), st.booleans(), st.integers(0, 100))
def test_any_judgements_give_k_clusters_and_probabilities(constraints, noisy, seed):
    result = assigned(random_points(seed), constraints, noisy)
    assert set(result.labels) == {0, 1, 2}
    assert 0 <= result.confidence.min() <= result.confidence.max() <= 1
    np.testing.assert_allclose(result.soft.probabilities.sum(axis=1), 1, atol=0.01)


def test_noisy_must_links_that_chain_every_node_still_leave_k_clusters():
    constraints = judged([(node, node + 1) for node in range(NODES - 1)])
    assert set(assigned(CLEAR[::3][:NODES], constraints, noisy=True).labels) == {0, 1, 2}


def test_one_wrong_must_link_in_a_contradicted_group_does_not_fuse_two_classes():
    chains = [(node, node + 3) for node in range(57) if node % 3 < 2]
    constraints = judged([(0, 1), *chains], [(30, 31)])
    labels = assigned(CLEAR, constraints).labels
    assert (labels == np.arange(60) % 3).all()
    assert reference.broken_weight(labels, constraints) == 1


@pytest.mark.parametrize(("noisy", "weight", "holds"), [(False, 1, True), (True, 1, False), (True, 20, True)])
def test_strong_evidence_overrules_a_judgement_only_if_noisy_and_light(noisy, weight, holds):
    constraints = judged([(0, 1)], [(2, 5)], weights=[weight] * 2)
    assert constraints.satisfied_by(assigned(CLEAR, constraints, noisy).labels).tolist() == [holds] * 2
