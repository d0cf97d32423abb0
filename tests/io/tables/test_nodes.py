import json

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp

from wsne_dgl.errors import InputError
from wsne_dgl.io.graphs.convert import as_graph
from wsne_dgl.io.graphs.files import read_graph
from wsne_dgl.io.labels import read_labelled_graph

NODES = """id,name,age,city,bio,member,joined
c,Cy,40,Oslo,likes red boats,true,2024-01-03
a,Al,20,Rome,likes blue cars,FALSE,2024-01-01
z,Zed,,oslo,sells red cars,true,
b,Bo,30,,,false,2024-01-02
"""


@pytest.fixture
def edges(write):
    return write("edges.csv", "source,target\na,b\nb,c\nc,d\n")


def test_a_mixed_table(edges, write):
    graph = read_graph(edges, write("nodes.csv", NODES))
    assert graph.ids.tolist() == ["a", "b", "c", "d", "z"]
    assert (graph.notes["nodes_only_in_table"], graph.notes["nodes_without_row"], graph.notes["components"]) == (
        1,
        1,
        2,
    )
    np.testing.assert_array_equal(graph.node_table.age, [20, 30, 40, np.nan, np.nan])
    assert graph.notes["columns"]["name"].startswith("ignored")
    words = ["bio: cars", "bio: likes", "bio: red"]
    assert graph.feature_names == ["age", "member", "joined", "city = oslo", "city = rome", *words]
    np.testing.assert_array_equal(np.sign(graph.features[:, 0]), [-1, 0, 1, 0, 0])
    np.testing.assert_array_equal(graph.features[:, 3] > 0, [0, 0, 1, 0, 1])
    for block in np.split(graph.features, [3, 5], axis=1):
        assert block.var(axis=0).sum() == pytest.approx(1, abs=1e-5)


def test_an_encoding_gives_a_changed_table_the_same_columns(edges, write):
    before = read_graph(edges, write("nodes.csv", NODES))
    changed = pd.read_csv(write("nodes.csv", NODES + "d,Di,900,Bern,new words,true,2020-01-01\n")).iloc[:, ::-1]
    after = read_graph(edges, changed.assign(extra=1.5), recipe=json.loads(json.dumps(before.recipe)))
    assert after.feature_names == before.feature_names
    np.testing.assert_array_equal(after.features[[0, 1, 2, 4]], before.features[[0, 1, 2, 4]])
    assert after.features[3, 0] > 10
    assert not after.features[3, 3:].any()
    with pytest.raises(InputError, match="no column 'age'"):
        read_graph(edges, changed.drop(columns="age"), recipe=before.recipe)


def test_counts_stay_sparse_counts():
    counts = np.random.default_rng(0).poisson(0.3, (40, 20))
    for frame in (pd.DataFrame(counts), pd.DataFrame.sparse.from_spmatrix(sp.csr_matrix(counts))):
        features = as_graph(np.zeros((40, 40)), frame[::-1]).features
        assert isinstance(features, sp.csr_array)
        np.testing.assert_array_equal(features.toarray(), counts)


def test_declared_categories_are_not_numbers():
    graph = as_graph(np.zeros((3, 3)), pd.DataFrame({"zone": pd.Categorical([10, 20, 10])}))
    assert graph.feature_names == ["zone = 10", "zone = 20"]


def test_very_long_rows(edges, write):
    rows = [",".join([node, *[f"{place}.{'5' * 500}"] * 300]) for place, node in enumerate("abcd")]
    assert read_graph(edges, write("nodes.csv", "\n".join(rows))).features.shape == (4, 300)


def test_many_categories_stay_sparse():
    frame = pd.DataFrame({"age": np.arange(900.0), "town": [f"t{node % 300}" for node in range(900)]})
    features = as_graph(sp.csr_array((900, 900)), frame).features
    assert (features.shape, features.nnz) == ((900, 301), 1800)


@pytest.mark.parametrize(
    "text",
    [
        "id,x\na,1.5\nb,2000\nc,-3\nd,NA\n",
        "Staff list\n\nX;Node ID\n1,5;a\n2 000,0;b\n−3;c\n;d\n",
        "person,x\nd,?\nc,-3\nb,2e3\na,1.5\n",
        "id,label,x\n0,a,1.5\n1,b,2000\n2,c,-3\n3,d,\n",
        "a 1.5\nb 2000\nc -3\nd nan\n",
    ],
)
def test_tables_as_people_save_them(text, edges, write):
    graph = read_graph(edges, write("nodes.txt", text))
    np.testing.assert_array_equal(graph.node_table.iloc[:, -1], [1.5, 2000, -3, np.nan])
    assert graph.features.shape == (4, 1)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,x\na,1\nb,2\na,3\n", "line 4: expected each node once in 'id', found 'a' again"),
        ("id,x\np,1\nq,2\n", "line 2: expected nodes of the graph"),
        ("id,x\na,1\nb,2\nc,#DIV/0!\n", "line 4: expected a number in 'x', found '#DIV/0!'"),
        ("id,x\na,1\nb,inf\n", "line 3: expected a finite number"),
        ("id;x;y\na;1.234;0,5\nb;12;1\n", "line 2: expected a number without thousands separators in 'x'"),
        ("id,x\na,1\nb,2\nTotal,3\n", "line 4: it is a row of totals"),
        ("id,x,x\na,1,2\n", "same name"),
    ],
)
def test_bad_tables(text, message, edges, write):
    with pytest.raises(InputError, match=rf"nodes\.csv.*{message}"):
        read_graph(edges, write("nodes.csv", text))


def test_ignored_columns_must_exist(edges, write):
    nodes = write("nodes.csv", NODES)
    assert read_graph(edges, nodes, ignore_columns=["AGE", 4, "bio", "last"]).feature_names == ["member"]
    with pytest.raises(InputError, match="no column 'clas'"):
        read_graph(edges, nodes, ignore_columns=["clas"])


def test_a_label_column_is_nowhere_on_the_graph(edges, write):
    graph, labels = read_labelled_graph(edges, write("nodes.csv", NODES), "City")
    assert labels.tolist() == [1, -1, 0, -1, 0]
    assert "city" not in f"{graph.node_table.columns} {graph.feature_names} {graph.recipe}"


def test_labels_from_files(edges, write, tmp_path):
    graph, labels = read_labelled_graph(edges, labels=write("labels.txt", "d 7\na 3\nb -1\nq 3\n"))
    assert (labels.tolist(), graph.notes["labels_of_unknown_nodes"]) == ([0, -1, -1, 1], 1)
    np.save(tmp_path / "labels.npy", [5, 5, -1, 9])
    assert read_labelled_graph(edges, labels=tmp_path / "labels.npy")[1].tolist() == [0, 0, -1, 1]
    both = write("nodes.csv", "id,x,class\na,1,p\nb,2,q\n")
    assert read_labelled_graph(edges, both, both)[0].feature_names == ["x"]
    with pytest.raises(InputError, match="not a file"):
        read_labelled_graph(edges, labels="class")


@pytest.mark.parametrize("classes", ["pqpq", "0120"])
def test_the_unnamed_last_column_cannot_slip_in(classes, edges, write):
    rows = [f"{node} {'0 1 ' * 8}{name}" for node, name in zip("abcd", classes, strict=True)]
    graph = read_graph(edges, write("nodes.content", "\n".join(rows)))
    assert graph.features.shape == (4, 16)
    assert "--labels last" in graph.notes["columns"]["column 18"]


@pytest.mark.parametrize("counter", ["id", "rank", "Position"])
@pytest.mark.parametrize("start", [0, 1])
def test_a_count_of_the_rows_never_beats_the_real_ids(counter, start, write):
    nodes = start + np.arange(30)
    ring = pd.DataFrame({"source": nodes, "target": np.roll(nodes, 1)})
    members = np.random.default_rng(0).permutation(nodes)
    table = pd.DataFrame({counter: nodes, "member": members, "x": members + 0.5})
    for source in (table, write("nodes.csv", table.to_csv(index=False))):
        with pytest.raises(InputError, match=f"{counter}, member could each be the node ids.*--id-column"):
            read_graph(ring, source)
        np.testing.assert_array_equal(read_graph(ring, source, id_column="member").node_table.x, nodes + 0.5)


def test_a_rank_beside_the_ids_is_a_feature():
    nodes, ranks = np.arange(30), np.random.default_rng(0).permutation(30)
    graph = read_graph(np.c_[nodes, np.roll(nodes, 1)], pd.DataFrame({"id": nodes, "sales_rank": ranks}))
    np.testing.assert_array_equal(graph.node_table.sales_rank, ranks)
