from itertools import pairwise

import numpy as np
import pytest
import reference
from cases import graph_of, graphs, judged, true_judgements
from hypothesis import given
from scipy.sparse.csgraph import shortest_path

from wsne_dgl.constraints.closure import Closure
from wsne_dgl.constraints.topology import CLIQUE_LIMIT, optimise_topology


def one_group(size):
    return Closure.of(judged(list(pairwise(range(size)))))


@given(graphs(), true_judgements())
def test_the_optimised_graph_is_the_papers_and_the_input_is_untouched(graph, constraints):
    before = reference.dense(graph)
    result = optimise_topology(graph, Closure.of(constraints))
    expected = reference.optimised(before, constraints)
    np.testing.assert_array_equal(reference.dense(result), expected)
    np.testing.assert_array_equal(result.indices, np.nonzero(expected)[1])
    np.testing.assert_array_equal(reference.dense(graph), before)
    assert result.indptr.dtype == result.indices.dtype


@pytest.mark.parametrize("size", range(2, CLIQUE_LIMIT + 1))
def test_a_group_up_to_the_limit_becomes_a_clique(size):
    result = optimise_topology(graph_of([], size), one_group(size))
    np.testing.assert_array_equal(reference.dense(result), 1 - np.eye(size))


@pytest.mark.parametrize("size", [CLIQUE_LIMIT + 1, 28, 1000])
def test_a_larger_group_gets_bounded_degrees_and_short_paths(size):
    result = optimise_topology(graph_of([(0, 5)], size, np.array([7.0])), one_group(size))
    adjacency = reference.dense(result)
    assert adjacency[0, 5] == adjacency.max() == 1
    assert (adjacency == adjacency.T).all() and not adjacency.diagonal().any()
    assert adjacency.sum(axis=1).max() <= CLIQUE_LIMIT
    assert shortest_path(result.adjacency(), indices=0).max() <= np.log2(size)
