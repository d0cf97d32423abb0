import tracemalloc

import numpy as np
import pytest
import reference
from cases import NODES, any_judgements, graph_of, judged, seeded, true_judgements
from hypothesis import given

from wsne_dgl.constraints.closure import Closure, check_cluster_count
from wsne_dgl.constraints.topology import optimise_topology
from wsne_dgl.errors import InputError
from wsne_dgl.samplers.pairs import PairSampler

ALL_PAIRS = np.indices((NODES, NODES)).reshape(2, -1).T


@given(true_judgements())
def test_implied_pairs_are_the_closed_sets(constraints):
    together, apart = reference.closed_sets(NODES, constraints)
    implied = np.reshape(Closure.of(constraints).implied(ALL_PAIRS), (2, NODES, NODES))
    np.testing.assert_array_equal(implied, [together | np.eye(NODES, dtype=bool), apart])


@given(any_judgements())
def test_groups_and_free_nodes_partition_the_graph(constraints):
    closure = Closure.of(constraints)
    assert sorted([*closure.members, *closure.free_nodes(NODES)]) == list(range(NODES))
    assert (closure.group_of(closure.free_nodes(NODES)) == -1).all()
    sums = closure.sum_by_group(closure.nodes.astype(float))
    for group, (start, size) in enumerate(zip(closure.starts, closure.sizes, strict=True)):
        members = closure.members[start : start + size]
        assert (closure.group_of(members) == group).all()
        assert sums[group] == members.sum()


def test_judgements_between_two_groups_become_one_link_with_their_summed_weight():
    closure = Closure.of(judged([(0, 1), (2, 3)], [(0, 2), (3, 1)], weights=[1, 2, 3, 4]))
    assert closure.group_weights.tolist() == [1, 2]
    assert (closure.links.pairs.tolist(), closure.links.weights.tolist()) == ([[0, 1]], [7])
    assert closure.mean_weights.tolist() == [1, 2, 3.5]


def test_judgements_in_doubt_imply_nothing_but_stay_as_links():
    closure = Closure.of(judged([(0, 1), (1, 2)], [(2, 3)]), in_doubt=np.array([False, True, True]))
    together, apart = closure.implied(np.array([(0, 1), (1, 2), (2, 3)]))
    assert (together.tolist(), apart.any()) == ([True, False, False], False)
    assert closure.links.must.tolist() == [True, False]


@pytest.mark.parametrize(
    ("count", "message"), [(0, "at least 1, found 0"), (5, "only 4 nodes"), (4, "must-links leave only 3 groups")]
)
def test_an_impossible_number_of_clusters_is_refused(count, message):
    with pytest.raises(InputError, match=message):
        check_cluster_count(count, 4, Closure.of(judged([(0, 1)])))


def test_a_group_of_100_000_nodes_takes_linear_memory():
    size = 100_000
    constraints = judged(np.c_[np.arange(size - 1), np.arange(1, size)], [(0, size)])
    graph = graph_of([(size - 1, size), (size, size + 1)], size + 2)
    tracemalloc.start()
    closure = Closure.of(constraints)
    optimised = optimise_topology(graph, closure)
    ends = PairSampler(closure, graph.n_nodes, balance=False).pairs(1000, True, seeded()).ends.T
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2000 * size
    assert optimised.n_edges < 20 * size
    assert optimised.count_components() == 2
    assert ends.max() < size
    assert (ends[0] - ends[1]).abs().float().mean() == pytest.approx(size / 3, rel=0.1)
