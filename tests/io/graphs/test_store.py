import json
import shutil
import subprocess
import sys
from argparse import ArgumentParser
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp

from wsne_dgl.cli import prepare
from wsne_dgl.errors import InputError
from wsne_dgl.io.graphs.convert import as_graph
from wsne_dgl.io.graphs.files import read_graph
from wsne_dgl.io.graphs.store import open_store, write_store

VERSION_1 = Path(__file__).parent / "data/store-v1"
VERSION_2 = Path(__file__).parent / "data/store-v2"


def test_version_1_keeps_opening(edges_of):
    graph = read_graph(VERSION_1)
    assert edges_of(graph) == {("007", "ann"): 2, ("ann", "bob"): 0.5}
    assert graph.ids.tolist() == ["007", "ann", "bob", "cy"]
    assert graph.node_table.age.tolist() == [20, 40, 20, 40]
    assert graph.features.tolist() == [[-1], [1], [-1], [1]]


def test_version_2_keeps_opening(edges_of):
    graph = read_graph(VERSION_2)
    assert edges_of(graph) == {("007", "ann"): 2, ("ann", "bob"): 0.5}
    assert graph.ids.tolist() == ["007", "ann", "bob", "cy"]
    assert graph.ignored_table.desk.tolist() == ["north", "south", "east", "west"]
    assert graph.feature_names == ["age", "team = blue", "team = red"]
    assert np.sign(graph.features).tolist() == [[-1, 0, 1], [1, 0, 1], [-1, 1, 0], [1, 1, 0]]
    encoded_again = read_graph(graph, graph.node_table.assign(id=graph.ids), recipe=graph.recipe)
    np.testing.assert_allclose(encoded_again.features, graph.features)


def test_prepare(write, tmp_path, capsys, edges_of):
    edges, nodes = write("e.csv", "from,to\nb,a\nb,c\n"), write("n.csv", "id,x,y,kind\na,1,5,p\nb,2,,q\nc,4,6,p\n")
    parser = ArgumentParser()
    prepare.add_arguments(parser)
    arguments = [edges, "--features", nodes, "--labels", "kind", "--directed", "--out", tmp_path / "store"]
    for _ in range(2):
        prepare.run(parser.parse_args(map(str, arguments)))
    assert "features from numbers: x, y" in capsys.readouterr().out

    stored, direct = read_graph(tmp_path / "store"), read_graph(edges, nodes, ignore_columns=["kind"])
    assert edges_of(stored) == edges_of(direct)
    assert edges_of(read_graph(tmp_path / "store", directed=True)) == {("b", "a"): 1, ("b", "c"): 1}
    assert (stored.recipe, stored.feature_names) == (direct.recipe, direct.feature_names)
    pd.testing.assert_frame_equal(stored.node_table, direct.node_table)
    assert isinstance(stored.features.base, np.memmap)
    np.testing.assert_array_equal(read_graph(tmp_path / "store", ignore_columns=["y"]).features, direct.features[:, :1])


def test_sparse_features_and_no_edges(tmp_path):
    features = sp.csr_array(np.eye(3, 5))
    write_store(as_graph(np.zeros((3, 3)), features), tmp_path / "store")
    graph = open_store(tmp_path / "store")
    assert (graph.n_nodes, graph.n_edges, (graph.features != features).nnz) == (3, 0, 0)


def test_only_a_store_is_overwritten(tmp_path):
    store = shutil.copytree(VERSION_1, tmp_path / "store")
    (store / "thesis.txt").write_text("mine")
    for path in (store, tmp_path, store / "thesis.txt"):
        with pytest.raises(InputError, match="something other than a store"):
            write_store(open_store(VERSION_1), path)
    assert (store / "thesis.txt").read_text() == "mine"


def test_a_later_version_is_refused(tmp_path):
    (tmp_path / "store.json").write_text(json.dumps({"format_version": 3}))
    with pytest.raises(InputError, match="format version 3"):
        read_graph(tmp_path)


def test_reading_waits_for_no_heavy_library():
    script = "import sys, wsne_dgl.cli.prepare; assert 'numpy' not in sys.modules;"
    script += "import wsne_dgl.io.labels, wsne_dgl.io.graphs.convert, wsne_dgl.io.constraints; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert not {"torch", "dgl", "sklearn", "networkx", "openpyxl", "numba"} & set(loaded)
