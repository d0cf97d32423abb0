from unittest.mock import patch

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

pytestmark = pytest.mark.filterwarnings("ignore:Sparse CSR tensor support is in beta")


def dgl_graph():
    graph = import_dgl().graph(tuple(ENDS))
    graph.ndata["feat"], graph.edata["weight"] = FEATURES, WEIGHTS[:, None]
    return graph


def pyg():
    # PyG 2.8 compiles some layers as it is imported, with a function that torch 2.16 no longer has.
    with patch.object(torch.jit, "script", lambda code: code, create=True):
        return pytest.importorskip("torch_geometric.data")


def pyg_data(**weights):
    return pyg().Data(x=FEATURES, edge_index=ENDS, **(weights or {"edge_weight": WEIGHTS}))


def pyg_adj_t():
    return pyg().Data(x=FEATURES, adj_t=torch.tensor(DENSE.T).to_sparse_csr())


def pyg_of_one_type():
    data = pyg().HeteroData()
    data["paper"].x = FEATURES
    data["paper", "cites", "paper"].update({"edge_index": ENDS, "edge_weight": WEIGHTS})
    return data


def pyg_data_set(n_graphs=1):
    data_set = pyg().InMemoryDataset()
    data_set._data, data_set.slices = data_set.collate([pyg_data()] * n_graphs)
    return data_set


def igraph_graph():
    return pytest.importorskip("igraph").Graph(ENDS.T.tolist(), directed=True, edge_attrs={"weight": WEIGHTS.tolist()})


@pytest.mark.parametrize(
    "make",
    [
        dgl_graph,
        pyg_data,
        lambda: pyg_data(weight=WEIGHTS),
        lambda: pyg_data(edge_attr=WEIGHTS[:, None]),
        pyg_adj_t,
        pyg_of_one_type,
        pyg_data_set,
        igraph_graph,
        lambda: [(0, 1, 2.0), (1, 2, 3.0)],
        lambda: nx.DiGraph(DENSE).edges(data=True),
        lambda: DENSE.tolist(),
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


@pytest.mark.parametrize("make", [dgl_graph, pyg_data, pyg_adj_t, pyg_of_one_type, pyg_data_set])
def test_own_features_are_used_unless_replaced(make):
    np.testing.assert_array_equal(as_graph(make()).features, FEATURES)
    assert as_graph(make(), torch.ones(3, dtype=torch.bfloat16, requires_grad=True)).features.tolist() == [[1]] * 3


@pytest.mark.parametrize(
    "pairs", [[(0, 1), (1, 2), (2, 3)], [[0, 1], [1, 2], [2, 3]], {(0, 1), (1, 2), (2, 3)}, nx.path_graph(4).edges]
)
def test_a_list_of_pairs(pairs, edges_of):
    array = np.array(list(pairs))
    for graph in (pairs, array, torch.tensor(array.T), zip(*array.T, strict=True)):
        assert list(edges_of(as_graph(graph))) == [(0, 1), (1, 2), (2, 3)]


def test_igraph_names_and_attributes(edges_of):
    network = igraph_graph()
    network.vs["name"], network.vs["age"] = ["c", "b", "a"], [20, 30, 50]
    graph = as_graph(network)
    assert (edges_of(graph), graph.feature_names) == ({("c", "b"): 2, ("b", "a"): 3}, ["age"])


def test_what_pyg_holds_beyond_one_graph_is_named():
    assert as_graph(pyg_data(edge_attr=torch.ones(2, 4))).notes["unused_edge_columns"] == ["edge_attr"]
    several = pyg_of_one_type()
    several["author"].x = FEATURES
    refused = {"to_homogeneous": several, "holds 2 graphs": pyg_data_set(2), "no edge_index": pyg().Data(x=FEATURES)}
    for message, graph in refused.items():
        with pytest.raises(InputError, match=message):
            as_graph(graph)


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
