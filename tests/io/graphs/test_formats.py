"""One graph of 12 trees and 19 edges, in every format and layout."""

import json
import re
import shlex
import zipfile

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.io
import scipy.sparse as sp

from wsne_dgl.cli.inputs import load_constraints, load_graph
from wsne_dgl.cli.main import build_parser
from wsne_dgl.errors import InputError
from wsne_dgl.io.graphs.files import read_graph
from wsne_dgl.io.labels import read_labelled_graph

TREES = ["alder", "birch", "cedar", "elm", "fir", "hazel", "larch", "maple", "oak", "pine", "rowan", "yew"]


@pytest.fixture(scope="module")
def trees(cases):
    return pd.read_csv(cases / "answer-words/edges.csv")


@pytest.fixture(scope="module")
def adjacency(trees):
    return nx.to_pandas_adjacency(nx.from_pandas_edgelist(trees), TREES, dtype=int)


def assert_trees(graph, adjacency):
    """Whether the nodes go by name or by number, they sort into the same order."""
    names = graph.ids.astype(str).str.replace(r"^(id|V)?(\d+)$", lambda found: found[2].zfill(2), regex=True)
    order = np.argsort(names)
    np.testing.assert_array_equal(graph.adjacency().toarray()[order][:, order] > 0, adjacency)


def command(*arguments):
    return build_parser().parse_args(["fit", *map(str, arguments), "--out", "unused"])


@pytest.mark.parametrize(
    "name",
    [
        "sif/net.sif",
        "matrix-id-columns/labelled.csv",
        "matrix-id-columns/no-row-names.csv",
        "matrix-named/matrix.csv",
        "ends-not-first/triples.tsv",
        "adjacency-list/ragged.adjlist",
        "networkx-weights/edges.edgelist",
        "networkx-weights/hash-header.txt",
        "other-formats/net.net",
        "other-formats/net.json",
        "other-formats/net.cyjs",
        "other-formats/net.mat",
        "other-formats/edges.zip",
        "other-formats/spark.parquet",
        "nodexl/book.xlsx",
        "nodexl/edges-sheet-only.xlsx",
    ],
)
def test_files_that_read_as_they_are(name, cases, adjacency):
    graph = read_graph(cases / name)
    assert_trees(graph, adjacency)
    assert graph.features is None
    assert (graph.weights is None) if "weights" not in name else set(graph.weights) == {1, 2, 3}


@pytest.mark.parametrize(
    ("name", "n_edges"),
    [
        ("ends-not-first/scores.csv", 19),
        ("ends-not-first/contacts.csv", 19),
        ("all-pairs-with-tie-column/pairs.csv", 19),
        ("signed/ratings.csv", 18),
        ("adjacency-list/nominations.csv", 19),
        ("adjacency-list/two-each.csv", 24),
    ],
)
def test_the_advice_of_a_refusal_leads_to_the_right_graph(name, n_edges, cases, adjacency):
    with pytest.raises(InputError) as refusal:
        read_graph(cases / name)
    advice = re.search(r"--[\w-]+ [\w-]+( --[\w-]+( \d+)?)?", str(refusal.value))[0]
    graph, _ = load_graph(command(cases / name, *shlex.split(advice)))
    assert (graph.n_nodes, graph.n_edges) == (12, n_edges)
    if n_edges == 19:
        assert_trees(graph, adjacency)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("names-with-spaces/edges.edg", "names seem to contain spaces"),
        ("other-formats/net.dot", "Graphviz DOT"),
        ("other-formats/net.dl", "UCINET DL"),
    ],
)
def test_files_that_are_refused_by_cause(name, message, cases):
    with pytest.raises(InputError, match=message):
        read_graph(cases / name)


def as_r_table(frame):
    lines = frame.to_csv(sep=" ", quoting=2).splitlines()
    return "\n".join([lines[0].removeprefix('"" '), *lines[1:]])


NUMBERS = list(range(1, 13))
MATRICES = {
    "bare": lambda frame: frame.to_csv(header=False, index=False),
    "numpy": lambda frame: frame.to_csv(header=False, index=False, sep=" ").replace("0", "0.0"),
    "row names only": lambda frame: frame.to_csv(header=False),
    "column names only": lambda frame: frame.to_csv(index=False),
    "named corner": lambda frame: frame.to_csv(index_label="name"),
    "columns in another order": lambda frame: frame.iloc[:, ::-1].to_csv(),
    "blanks for zeros": lambda frame: frame.to_csv().replace(",0", ","),
    "upper triangle": lambda frame: (frame * np.triu(np.ones((12, 12), int))).to_csv(),
    "flags": lambda frame: frame.astype(bool).to_csv(sep=";"),
    "pandas' numbers": lambda frame: pd.DataFrame(frame.to_numpy()).to_csv(),
    "pandas' numbers, no index": lambda frame: pd.DataFrame(frame.to_numpy()).to_csv(index=False),
    "numbers under id": lambda frame: pd.DataFrame(frame.to_numpy(), NUMBERS, NUMBERS).to_csv(index_label="id"),
    "names last": lambda frame: frame.assign(name=frame.index).to_csv(index=False),
    "capitals on top": lambda frame: frame.rename(columns=str.upper).to_csv(),
    "row numbers": lambda frame: frame.reset_index(drop=True).to_csv(),
    "R's V1": lambda frame: pd.DataFrame(frame.to_numpy(), NUMBERS, NUMBERS).add_prefix("V").to_csv(),
    "R's write.table": as_r_table,
}


@pytest.mark.parametrize("save", MATRICES.values(), ids=MATRICES)
def test_a_matrix_however_it_is_labelled(save, adjacency, write):
    assert_trees(read_graph(write("matrix.csv", save(adjacency))), adjacency)


def test_a_matrix_in_other_containers(adjacency, tmp_path):
    adjacency.to_excel(tmp_path / "matrix.xlsx")
    adjacency.to_parquet(tmp_path / "matrix.parquet")
    for source in (adjacency, adjacency.iloc[::-1], pd.DataFrame(adjacency.to_numpy()), *tmp_path.iterdir()):
        assert_trees(read_graph(source), adjacency)


@pytest.mark.parametrize(
    ("save", "message"),
    [
        (lambda frame: frame.assign(Total=frame.sum()).to_csv(), "'Total' holds totals"),
        (lambda frame: frame.assign(note="seen").to_csv(), "expected a number in 'note'"),
        (lambda frame: frame.to_csv().replace("birch,1", "birch,#REF!"), "line 3: expected a number in 'alder'"),
        (
            lambda frame: pd.DataFrame(np.arange(96).reshape(12, 8) % 5 + 1).add_prefix("q").to_csv(index=False),
            "--layout matrix",
        ),
    ],
)
def test_a_doubtful_matrix_is_refused(save, message, adjacency, write):
    with pytest.raises(InputError, match=message):
        read_graph(write("matrix.csv", save(adjacency)))


def numbered(trees):
    return trees.map(TREES.index) + 1


EDGE_LISTS = {
    "a weight and a time": lambda e: numbered(e).assign(w=np.arange(19) % 3 + 1, t=np.arange(19) + 10**9),
    "two times": lambda e: e.assign(t0=np.arange(19), t1=np.arange(19) + 1),
    "a kind": lambda e: e.assign(kind=["knows", "likes"] * 9 + ["knows"]),
    "two flags": lambda e: numbered(e).assign(a=np.arange(19) % 2, b=np.arange(19) // 10),
    "a date": lambda e: e.assign(day="2020-01-15"),
    "a score": lambda e: numbered(e).assign(score=np.linspace(0.1, 0.9, 19)),
}


@pytest.mark.parametrize("extend", EDGE_LISTS.values(), ids=EDGE_LISTS)
def test_the_first_two_columns_are_the_ends_where_the_data_agrees(extend, trees, adjacency, write):
    assert_trees(read_graph(write("edges.txt", extend(trees).to_csv(header=False, index=False, sep=" "))), adjacency)


MISLEADING = {
    "time first": lambda e: numbered(e).assign(t=np.arange(19) * 20 + 1000)[["t", "source", "target"]],
    "a count first": lambda e: e.assign(n=np.arange(19) % 3)[["n", "source", "target"]],
    "a date first": lambda e: e.assign(d=pd.date_range("2020-01-01", periods=19))[["d", "source", "target"]],
    "a verb between": lambda e: e.assign(verb="knows")[["source", "verb", "target"]],
    "whole times first": lambda e: (
        numbered(e).assign(a=np.arange(19) + 100, b=np.arange(19) + 101).iloc[:, [2, 3, 0, 1]]
    ),
    "small times first": lambda e: numbered(pd.concat([e, e.iloc[:, ::-1].set_axis(e.columns, axis=1)])).assign(
        t=np.arange(38) // 2 + 1
    )[["t", "source", "target"]],
    "a row id first": lambda e: numbered(e).assign(k=np.arange(19) + 1)[["k", "source", "target"]],
}


@pytest.mark.parametrize("extend", MISLEADING.values(), ids=MISLEADING)
def test_other_columns_never_become_nodes(extend, trees, write):
    frame = extend(trees).rename(columns={"source": "caller", "target": "callee"})
    for source in (frame, write("edges.csv", frame.to_csv(index=False))):
        with pytest.raises(InputError, match="the nodes seem to be in 'caller' and 'callee'"):
            read_graph(source, header=True)


def test_a_column_of_ties_is_not_ignored(trees, adjacency):
    frame = pd.concat(
        [trees.assign(connected="yes"), pd.DataFrame([["alder", "yew", "no"]], columns=[*trees, "connected"])]
    )
    with pytest.raises(InputError, match="--weight-column connected"):
        read_graph(frame)
    assert_trees(read_graph(frame, weight_column="connected"), adjacency)


def test_a_period_is_not_the_ends(trees, adjacency):
    frame = trees.set_axis(["caller", "callee"], axis=1).assign(start=np.arange(19), end=np.arange(19) + 1)
    assert_trees(read_graph(frame), adjacency)


def test_the_ends_may_be_an_index(trees, adjacency, tmp_path):
    grouped = trees.assign(count=np.arange(19), days=np.arange(19) + 3).groupby(["source", "target"]).sum()
    grouped.to_parquet(tmp_path / "edges.parquet")
    sources = (grouped, grouped["count"], tmp_path / "edges.parquet", trees.set_index("source"), trees[::-1])
    for source in sources:
        assert_trees(read_graph(source), adjacency)


@pytest.mark.parametrize("signs", [("1", "-1"), ("0.8", "-0.3"), ("+", "-"), ("positive", "negative")])
def test_negative_ties_are_never_edges(signs, write, edges_of):
    path = write("edges.csv", "source,target,tie\na,b,{0}\nb,c,{1}\nc,d,{0}\n".format(*signs))
    with pytest.raises(InputError, match="--weight-column tie --drop-negative"):
        read_graph(path)
    assert set(edges_of(read_graph(path, weight_column="tie", drop_negative=True))) == {("a", "b"), ("c", "d")}
    assert read_graph(path, weight_column="none").n_edges == 3


@pytest.mark.parametrize("delimiter", [" ", ",", "\t"])
def test_networkx_edge_lists_keep_their_weights(delimiter, tmp_path, edges_of):
    network = nx.Graph([(1, 2, {"weight": np.float64(0.5), "kind": "a"}), (2, 3, {})])
    nx.write_edgelist(network, tmp_path / "edges.txt", delimiter=delimiter)
    assert edges_of(read_graph(tmp_path / "edges.txt")) == {(1, 2): 0.5, (2, 3): 1}


def test_sif_has_lone_nodes_several_targets_and_names_with_spaces(write, edges_of):
    graph = read_graph(write("net.sif", "Al B\tpp\tCy\tDi\nEve\nCy\tpd\tDi\n"))
    assert (graph.n_nodes, set(edges_of(graph))) == (4, {("Al B", "Cy"), ("Al B", "Di"), ("Cy", "Di")})


@pytest.mark.parametrize(
    ("text", "edges"),
    [
        ('*Vertices 3\n1 "a" 0.1 0.2 0.5\n2 "b"\n3 "c"\n*Arcs\n*Edges\n1 2 2\n3 2', {("a", "b"): 2, ("b", "c"): 1}),
        ("*Vertices 3\n*Arcs\n1 2 2\n*Edges\n2 3 4\n", {(1, 2): 2, (2, 3): 4}),
        ("% c\n*vertices 3\n*arcslist\n1 2 3\n", {(1, 2): 1, (1, 3): 1}),
        ("*Vertices 2\n*Matrix\n0 3\n3 0\n", {(1, 2): 3}),
        ("1 2\n2 3\n", {(1, 2): 1, (2, 3): 1}),
    ],
)
def test_pajek(text, edges, write, edges_of):
    graph = read_graph(write("graph.net", text))
    assert (edges_of(graph), graph.features) == (edges, None)


def test_json_from_networkx_and_d3(write, edges_of):
    network = nx.Graph([("a", "b", {"weight": 2}), ("b", "c", {"weight": 1})])
    nx.set_node_attributes(network, {"a": 1.5, "b": 2.5, "c": 4}, "age")
    nodes = [{"name": name, "age": age} for name, age in network.nodes(data="age")]
    d3 = {"nodes": nodes, "links": [{"source": 0, "target": 1, "value": 2}, {"source": 1, "target": 2, "value": 1}]}
    for data in (nx.node_link_data(network, edges="edges"), nx.cytoscape_data(network), d3):
        graph = read_graph(write("graph.json", json.dumps(data)))
        assert (edges_of(graph), graph.feature_names) == ({("a", "b"): 2, ("b", "c"): 1}, ["age"])


def test_a_mat_file_with_features_and_labels(adjacency, tmp_path):
    features, classes = np.arange(24.0).reshape(12, 2), np.arange(12) // 6
    matrices = {
        "Network": sp.csc_matrix(adjacency),
        "Attributes": features,
        "Label": classes,
        "group": np.eye(2)[classes],
    }
    scipy.io.savemat(tmp_path / "graph.mat", matrices)
    for name in ("Label", "group"):
        graph, labels = read_labelled_graph(tmp_path / "graph.mat", labels=name)
        assert (graph.features.tolist(), labels.tolist()) == (features.tolist(), classes.tolist())
    scipy.io.savemat(tmp_path / "two.mat", {"friends": adjacency.to_numpy(), "rivals": adjacency.to_numpy()})
    with pytest.raises(InputError, match="any of friends, rivals could be the adjacency matrix"):
        read_graph(tmp_path / "two.mat")


@pytest.mark.parametrize("name", ["other-formats/net.mat", "nodexl/book.xlsx", "other-formats/net.net", "sif/net.sif"])
def test_a_zip_holds_any_one_file(name, cases, adjacency, tmp_path):
    with zipfile.ZipFile(tmp_path / "graph.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.write(cases / name, name)
        archive.writestr("__MACOSX/._graph", "hidden")
    assert_trees(read_graph(tmp_path / "graph.zip"), adjacency)
    with zipfile.ZipFile(tmp_path / "graph.zip", "a") as archive:
        archive.writestr("nodes.csv", "id\n")
    with pytest.raises(InputError, match="expected one file in it, found 2"):
        read_graph(tmp_path / "graph.zip")


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_the_encoding_reaches_every_file(encoding, write):
    edges = write("edges.txt", "source\ttarget\r\nZoë\tAl\r\n".encode(encoding))
    nodes = write("nodes.csv", "id,âge\nZoë,1\nAl,2\n".encode(encoding))
    judged = write("judged.csv", "source,target,link\nZoë,Al,must\n".encode(encoding))
    args = command(edges, "--features", nodes, "--constraints", judged, "--encoding", encoding)
    graph, _ = load_graph(args)
    assert (graph.ids.tolist(), graph.feature_names) == (["Al", "Zoë"], ["âge"])
    assert load_constraints(args)[0].pairs.tolist() == [["Zoë", "Al"]]
    plain = write("plain.csv", "id,âge\nZoë,1\nAl,2\n")
    assert load_graph(command(edges, "--features", plain, "--encoding", f"graph={encoding}"))[0].n_nodes == 2


def test_the_delimiter_and_the_sheet(write, tmp_path, edges_of):
    nodes = write("nodes.csv", "id,x\nc,1\nd,2\n")
    assert set(edges_of(read_graph(write("e.txt", "a, b:c\nc:d\n"), nodes, delimiter=":"))) == {
        ("a, b", "c"),
        ("c", "d"),
    }
    with pd.ExcelWriter(book := tmp_path / "book.xlsx") as writer:
        for name in ("2019", "2020"):
            pd.DataFrame({"source": ["a"], "target": [f"y{name}"]}).to_excel(writer, sheet_name=name, index=False)
        pd.DataFrame({"id": ["a", "y2020"], "x": [1, 2]}).to_excel(writer, sheet_name="People", index=False)
    with pytest.raises(InputError, match="name one with --sheet"):
        read_graph(book)
    graph = read_graph(book, book, sheet="2020")
    assert (graph.ids.tolist(), graph.feature_names) == (["a", "y2020"], ["x"])
    assert read_graph(book, sheet=1).ids.tolist() == ["a", "y2019"]
