import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st

from wsne_dgl.data.graph import Graph
from wsne_dgl.errors import InputError

NODES = 6
edge_lists = st.lists(st.tuples(st.integers(0, NODES - 1), st.integers(0, NODES - 1), st.sampled_from([0, 0.5, 2])))


def build(edges, **options):
    sources, targets, weights = np.array(edges).reshape(-1, 3).T
    return Graph.from_edges(sources.astype(int), targets.astype(int), pd.RangeIndex(NODES), weights, **options)


@given(edge_lists, st.booleans(), st.sampled_from([np.array, sp.csr_array, sp.csc_matrix, sp.lil_array]))
def test_edges_and_matrices_give_the_dense_reference(edges, directed, layout):
    summed = np.zeros((NODES, NODES))
    for source, target, weight in edges:
        summed[source, target] += weight
    expected = (summed if directed else np.maximum(summed, summed.T)) * (1 - np.eye(NODES))
    for graph in (build(edges, directed=directed), Graph.from_adjacency(layout(summed), directed=directed)):
        np.testing.assert_array_equal(graph.adjacency().toarray(), expected)
        assert graph.adjacency().has_canonical_format
        assert len(graph.indices) == np.count_nonzero(expected)
        assert graph.indptr.dtype == graph.indices.dtype == np.int32
        assert graph.count_components() == sp.csgraph.connected_components(expected, directed=False)[0]


def test_notes_count_what_was_done():
    graph = build([(0, 1, 2), (0, 1, 2), (1, 0, 2), (2, 2, 2), (2, 3, 2), (4, 5, 0)])
    assert graph.notes == {"self_loops": 1, "zero_weights": 1, "duplicates": 1, "mirrored": 1}


def test_repeats_do_not_give_weights_to_an_unweighted_graph():
    assert build([(0, 1, 1), (0, 1, 1), (1, 2, 1)]).weights is None


def test_a_clean_matrix_is_shared_and_one_changed_entry_is_noticed():
    half = sp.random_array((2000, 2000), density=0.05, dtype=np.float32, random_state=0)
    matrix = sp.csr_array(sp.triu(half, 1) + sp.triu(half, 1).T)
    matrix.indices, matrix.indptr = matrix.indices.astype(np.int32), matrix.indptr.astype(np.int32)
    assert np.shares_memory(Graph.from_adjacency(matrix).indices, matrix.indices)
    matrix.data[-1] = 5
    assert (Graph.from_adjacency(matrix).weights == 5).sum() == 2


def test_a_cycle_is_not_mistaken_for_symmetric():
    assert Graph.from_adjacency(sp.csr_array(np.roll(np.eye(4), 1, axis=1))).n_edges == 4


@pytest.mark.parametrize(
    ("edge", "message"),
    [
        ((0, 6, 1), "node 6, which is out of the range 0 to 5"),
        ((-1, 2, 1), "node -1"),
        ((0, 1, -2), "negative or NaN, found -2"),
        ((0, 1, np.nan), "found nan"),
        ((0, 1, 1e39), "finite"),
    ],
)
def test_bad_edges_are_refused(edge, message):
    with pytest.raises(InputError, match=message):
        build([edge])


@pytest.mark.parametrize(
    ("matrix", "message"),
    [
        (np.zeros((0, 0)), "empty"),
        (np.zeros((2, 3)), "square"),
        (sp.coo_array((10**9, 10**9)), "limit"),
        (sp.csr_array(([1.0, 1.0], [1, 7], [0, 1, 2]), shape=(2, 2)), "index 7"),
        (sp.csr_array(([1.0, 1.0], [1, 0], [0, 9, 2]), shape=(2, 2)), "out of order"),
    ],
)
def test_bad_matrices_are_refused(matrix, message):
    with pytest.raises(InputError, match=message):
        Graph.from_adjacency(matrix)
