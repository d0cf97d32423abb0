from types import SimpleNamespace

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
import torch

from wsne_dgl.errors import InputError
from wsne_dgl.io.graphs.convert import as_graph
from wsne_dgl.utils.dgl_import import import_dgl

DENSE = np.array([[0, 2.0, 0], [0, 0, 3], [0, 0, 0]])
ENDS, WEIGHTS = torch.tensor([[0, 1], [1, 2]]), torch.tensor([2.0, 3.0])
FEATURES = torch.arange(6.0).reshape(3, 2)


def dgl_graph():
    graph = import_dgl().graph(tuple(ENDS))
    graph.ndata["feat"], graph.edata["weight"] = FEATURES, WEIGHTS[:, None]
    return graph


def pyg_data():
    return SimpleNamespace(edge_index=ENDS, edge_weight=WEIGHTS, x=FEATURES, num_nodes=3)


@pytest.mark.parametrize(
    "make",
    [
        dgl_graph,
        pyg_data,
        lambda: DENSE,
        lambda: sp.csc_matrix(DENSE),
        lambda: torch.tensor(DENSE).to_sparse(),
        lambda: nx.DiGraph(DENSE),
        lambda: pd.DataFrame({"src": [0, 1], "dst": [1, 2], "weight": [2, 3]}),
        lambda: as_graph(DENSE, directed=True),
    ],
)
def test_every_kind_of_graph(make):
    np.testing.assert_array_equal(as_graph(make()).adjacency().toarray(), DENSE + DENSE.T)
    np.testing.assert_array_equal(as_graph(make(), directed=True).adjacency().toarray(), DENSE)


@pytest.mark.parametrize("make", [dgl_graph, pyg_data])
def test_own_features_are_used_unless_replaced(make):
    np.testing.assert_array_equal(as_graph(make()).features, FEATURES)
    assert as_graph(make(), torch.ones(3, dtype=torch.bfloat16, requires_grad=True)).features.tolist() == [[1]] * 3


def test_the_users_matrices_are_not_changed():
    unsorted = sp.csr_matrix(([1.0, 2.0, 3.0], [2, 1, 1], [0, 3, 3, 3]), shape=(3, 3))
    graph = as_graph(unsorted, unsorted)
    assert graph.features.toarray()[0].tolist() == graph.adjacency().toarray()[0].tolist() == [0, 5, 1]
    assert (unsorted.indices.tolist(), unsorted.data.tolist(), unsorted.dtype) == ([2, 1, 1], [1, 2, 3], np.float64)


def test_networkx_names_and_vectors():
    network = nx.grid_2d_graph(1, 2)
    nx.set_node_attributes(network, {(0, 0): np.array([1.0, 9.0]), (0, 1): np.array([3.0, 5.0])}, "x")
    graph = as_graph(network)
    assert graph.ids.tolist() == [(0, 0), (0, 1)]
    assert (graph.feature_names, graph.features.tolist()) == (["x[0]", "x[1]"], [[-1, 1], [1, -1]])
    by_id = pd.DataFrame({"x": [3.0, 1.0]}, index=[(0, 1), (0, 0)])
    assert as_graph(network, by_id).features.tolist() == [[-1], [1]]


@pytest.mark.parametrize(
    "frame",
    [
        pd.DataFrame({"x": [3.0, 1.0]}, index=["b", "a"]),
        pd.DataFrame({"x": [3.0, 1.0], "id": ["b", "a"]}),
        pd.DataFrame({"user": ["b", "a"], "x": [3.0, 1.0]}),
        pd.DataFrame({"x": [1.0, 3.0]}),
    ],
)
def test_a_dataframe_is_joined_by_its_ids_if_it_has_any(frame):
    assert as_graph(nx.Graph([("a", "b")]), frame).features.tolist() == [[-1], [1]]


@pytest.mark.parametrize(
    ("graph", "features", "message"),
    [
        (nx.Graph(), None, "empty"),
        (nx.Graph([(7, "7")]), None, "both written '7'"),
        (nx.Graph([(1, 2, {"weight": np.nan})]), None, "edge 1 - 2: expected a weight"),
        (DENSE, np.ones((2, 2)), "2 rows for 3 nodes"),
        (DENSE, sp.csr_array([[0.0], [1.0], [np.nan]]), "NaN in row 2"),
        (DENSE, ["a", "b", "c"], "matrix of numbers"),
        ({"a": "b"}, None, "found dict"),
    ],
)
def test_bad_input(graph, features, message):
    with pytest.raises(InputError, match=message):
        as_graph(graph, features)
