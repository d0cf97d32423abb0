"""Graphs in matrices, NetworkX's formats and data set folders."""

import gzip
import pickle
import sys
from collections import defaultdict
from pathlib import Path

import networkx as nx
import numpy as np
import pytest
import scipy.io
import scipy.sparse as sp

from wsne_dgl.errors import InputError
from wsne_dgl.io import arrays
from wsne_dgl.io.graphs.export import export_clusters
from wsne_dgl.io.graphs.files import read_graph
from wsne_dgl.io.labels import read_labelled_graph
from wsne_dgl.utils.dgl_import import import_dgl

ADJACENCY = sp.csr_array(np.array([[0, 2, 0], [2, 0, 1], [0, 1, 0]], np.float32))
PARTS = {f"adj_{part}": getattr(ADJACENCY, part) for part in ("data", "indices", "indptr", "shape")}
FEATURES = np.arange(6, dtype=np.float32).reshape(3, 2)


class Touch:
    """Unpickling this would create the file."""

    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def test_matrix_files(tmp_path, edges_of):
    np.save(tmp_path / "dense.npy", ADJACENCY.toarray())
    np.savez_compressed(tmp_path / "benchmark.npz", **PARTS)
    for layout in ("csr", "csc", "coo"):
        sp.save_npz(tmp_path / f"{layout}.npz", ADJACENCY.asformat(layout))
    assert [edges_of(read_graph(path)) for path in tmp_path.iterdir()] == [{(0, 1): 2, (1, 2): 1}] * 5
    scipy.io.mmwrite(tmp_path / "graph.mtx", ADJACENCY)
    assert edges_of(read_graph(tmp_path / "graph.mtx")) == {(1, 2): 2, (2, 3): 1}


def test_matrix_market_that_scipy_would_crash_on_or_misread(write):
    head = "%%MatrixMarket matrix coordinate real general\n% a, b\n2 2 1\n"
    assert read_graph(write("graph.mtx", head + "1 2 2.5 ")).weights.tolist() == [2.5, 2.5]
    with pytest.raises(InputError, match="line 4: expected only numbers, found ','"):
        read_graph(write("graph.mtx", head + "1 2 2,5\n"))


def test_large_features_are_mapped_and_labels_left_alone(tmp_path, monkeypatch):
    monkeypatch.setattr(arrays, "MAP_ABOVE_BYTES", 0)
    np.savez(tmp_path / "graph.npz", **PARTS, attr_matrix=FEATURES, labels=[4, 4, 2], names=[Touch(tmp_path / "ran")])
    graph = read_graph(tmp_path / "graph.npz")
    np.testing.assert_array_equal(graph.features, FEATURES)
    assert isinstance(graph.features.base, np.memmap)
    assert graph.indices.flags.aligned
    assert read_labelled_graph(tmp_path / "graph.npz", labels="labels")[1].tolist() == [1, 1, 0]
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"adj_indices": [1, 0, 2, 3]}, "index 3, which is out of the range"),
        ({"adj_indices": [1.5, 0, 2, 1]}, "do not describe a sparse matrix"),
        ({"adj_data": [1, 1, -1, -1]}, "negative"),
        ({"attr_matrix": [[1.0], [np.nan], [0.0]]}, "found NaN in row 1"),
        ({"attr_matrix": [[1.0], [1e300], [0.0]]}, "found infinity in row 1"),
        ({"attr_matrix": FEATURES[:2]}, "2 rows for 3 nodes"),
        ({"attr_matrix": [None] * 3}, "pickle"),
    ],
)
def test_bad_archives(change, message, tmp_path):
    np.savez(tmp_path / "graph.npz", **PARTS | change)
    with pytest.raises(InputError, match=message):
        read_graph(tmp_path / "graph.npz")


@pytest.mark.parametrize(("text", "ids"), [("2 0", [0, 1, 2]), ("3 1", [1, 2, 3]), ("0 1\n2 1", [0, 1, 2])])
def test_matrix_rows_follow_node_numbers(text, ids, write, tmp_path, edges_of):
    sp.save_npz(tmp_path / "features.npz", sp.coo_array(FEATURES))
    graph = read_graph(write("edges.txt", text), tmp_path / "features.npz")
    assert graph.ids.tolist() == ids
    assert edges_of(graph) == edges_of(read_graph(tmp_path / "edges.txt"))
    np.testing.assert_array_equal(graph.features.toarray(), FEATURES)


@pytest.mark.parametrize(("text", "message"), [("a b\nb c", "which named node"), ("5 7\n7 9", "numbered 5 to 9")])
def test_matrix_rows_are_never_matched_by_guessing(text, message, write):
    with pytest.raises(InputError, match=message):
        read_graph(write("edges.txt", text), FEATURES)


@pytest.mark.parametrize("suffix", ["graphml", "gml", "gexf"])
def test_network_files(suffix, tmp_path, edges_of):
    network = nx.Graph()
    network.add_nodes_from([("007", {"age": 1.0}), ("Zoë", {"age": 3.0}), ("alone", {})])
    network.add_edge("007", "Zoë", weight=2.5)
    getattr(nx, f"write_{suffix}")(network, tmp_path / f"graph.{suffix}")
    graph = read_graph(tmp_path / f"graph.{suffix}")
    assert edges_of(graph) == {("007", "Zoë"): 2.5}
    assert graph.features.tolist() == [[-1], [1], [0]]


def test_gml_may_repeat_an_edge(write):
    edge = "edge [ source 1 target 2 ]"
    graph = read_graph(write("graph.gml", f"graph [ node [ id 1 ] node [ id 2 ] {edge} {edge} ]"))
    assert (graph.n_edges, graph.notes["duplicates"]) == (1, 1)


@pytest.mark.parametrize("suffix", ["graphml", "gexf"])
def test_export_reads_back(suffix, write, tmp_path, edges_of):
    nodes = write("nodes.csv", "node,start,ok\n<a>,1.5,true\nb&c,,false\n")
    graph = read_graph(write("edges.csv", "source,target,weight\n<a>,b&c,2\n"), nodes)
    export_clusters(graph, np.array([1, 0]), np.float32([0.5, 0.25]), tmp_path / f"out.{suffix}")
    back = read_graph(tmp_path / f"out.{suffix}")
    assert edges_of(back) == edges_of(graph)
    assert back.ignored_table[["cluster", "confidence"]].to_numpy().tolist() == [["1", "0.5"], ["0", "0.25"]]
    assert back.feature_names == ["ok"]


@pytest.mark.parametrize("protocol", range(pickle.HIGHEST_PROTOCOL + 1))
def test_planetoid(protocol, write, tmp_path, edges_of):
    parts = {
        "graph": defaultdict(list, {0: [1, 1], 1: [0, 3], 3: [1]}),
        "allx": sp.csr_matrix(FEATURES[:1]),
        "tx": sp.csr_matrix(FEATURES[1:]),
        "ally": np.array([[0, 1]]),
        "ty": np.array([[1, 0], [0, 1]]),
    }
    for name, value in parts.items():
        write(f"ind.toy.{name}", pickle.dumps(value, protocol))
    write("ind.toy.test.index", "3\n1\n")
    graph = read_graph(tmp_path)
    assert edges_of(graph) == {(0, 1): 1, (1, 3): 1}
    assert graph.features.toarray().tolist() == [[0, 1], [4, 5], [0, 0], [2, 3]]
    assert read_labelled_graph(tmp_path, labels=tmp_path)[1].tolist() == [1, 1, -1, 0]

    write("ind.toy.graph", pickle.dumps(Touch(tmp_path / "ran"), protocol))
    with pytest.raises(InputError, match="expected an array"):
        read_graph(tmp_path)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("binary", [False, True])
def test_ogb(binary, write, tmp_path, edges_of):
    (tmp_path / "raw").mkdir()
    if binary:
        np.savez(tmp_path / "raw/data.npz", edge_index=[[1], [0]], num_nodes_list=[3], node_feat=FEATURES)
        np.savez(tmp_path / "raw/node-label.npz", node_label=[[3], [np.nan], [0]])
    else:
        tables = {"edge": "1,0", "num-node-list": "3", "node-feat": "0,1.0\n2,3\n4,5", "node-label": "3\nnan\n0"}
        for name, text in tables.items():
            write(f"raw/{name}.csv.gz", gzip.compress(f"{text}\n".encode()))
    graph, labels = read_labelled_graph(tmp_path, labels=tmp_path)
    assert (edges_of(graph), labels.tolist()) == ({(0, 1): 1}, [1, -1, 0])
    np.testing.assert_array_equal(graph.features, FEATURES)


@pytest.mark.filterwarnings("ignore")
def test_a_data_set_that_ogb_itself_loaded(write, tmp_path, edges_of, monkeypatch):
    monkeypatch.setitem(sys.modules, "outdated", None)  # or else importing OGB asks the network for its latest version
    import_dgl()
    ogb = pytest.importorskip("ogb.nodeproppred")
    (tmp_path / "raw").mkdir()
    tables = {"edge": "1,0\n1,2", "num-node-list": "3", "num-edge-list": "2", "node-feat": "0,1.0\n2,3\n4,5"}
    for name, text in (tables | {"node-label": "0\n1\n1"}).items():
        write(f"raw/{name}.csv.gz", gzip.compress(f"{text}\n".encode()))
    (tmp_path / "processed").mkdir()
    write("RELEASE_v1.txt", "")
    facts = {"dir_path": str(tmp_path), "version": 1, "download_name": "toy", "num tasks": 1, "num classes": 2}
    facts |= {"task type": "multiclass classification", "eval metric": "acc"}
    facts |= dict.fromkeys(["is hetero", "binary", "add_inverse_edge"], "False")
    facts |= dict.fromkeys(["additional node files", "additional edge files"], "None")
    data_set = ogb.NodePropPredDataset("toy", meta_dict=facts)
    for source in (data_set, data_set[0], data_set[0][0], tmp_path):
        graph = read_graph(source)
        assert (edges_of(graph), graph.features.tolist()) == ({(0, 1): 1, (1, 2): 1}, FEATURES.tolist())
