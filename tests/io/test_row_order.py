"""Rows reach the right node, whatever holds them. Here a node's feature is its own number."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st

from wsne_dgl.errors import InputError
from wsne_dgl.io.graphs.convert import as_graph
from wsne_dgl.io.graphs.files import read_graph
from wsne_dgl.io.labels import read_labelled_graph

N = 12
SHUFFLED = np.random.default_rng(0).permutation(N)
PATH = nx.path_graph(N)
TABLE = pd.DataFrame({"id": SHUFFLED, "x": SHUFFLED + 0.5})


def assert_own_numbers(graph):
    values = graph.features if graph.node_table is None else graph.node_table[["x"]].to_numpy()
    values = values.toarray() if sp.issparse(values) else values
    known = ~np.isnan(values[:, 0])
    assert known.sum() >= N - 2
    np.testing.assert_array_equal(values[known, 0] - 0.5, graph.ids[known])


FRAMES = {
    "an id column": TABLE,
    "sorted by id": TABLE.sort_values("id"),
    "after dropna": TABLE.assign(x=TABLE.x.where(TABLE.index > 1)).dropna(),
    "ids last": TABLE.sort_values("id")[["x", "id"]],
    "indexed by id": TABLE.set_index("id"),
    "an unnamed index": TABLE.set_index("id").rename_axis(None),
    "an index under another name": TABLE.set_index("id").rename_axis("person"),
    "first, under another name": TABLE.rename(columns={"id": "person"}),
    "customer_id, sorted": TABLE.rename(columns={"id": "customer_id"}).sort_values("x"),
    "categories, under another name": TABLE.rename(columns={"id": "person"}).astype({"person": "category"}),
    "after a count of the rows": TABLE.rename(columns={"id": "person"}).rename_axis("row_no").sort_values("x"),
    "beside months": TABLE.assign(month=pd.period_range("2020-01", periods=N, freq="M")),
    "reset twice": TABLE.sort_values("id").reset_index(),
    "in node order": TABLE.sort_values("id")[["x"]].reset_index(drop=True),
}


@pytest.mark.parametrize("frame", FRAMES.values(), ids=FRAMES)
def test_one_rule_joins_a_frame_a_parquet_file_and_a_csv(frame, tmp_path):
    frame.to_parquet(tmp_path / "nodes.parquet")
    frame.to_csv(tmp_path / "nodes.csv")
    for source in (frame, tmp_path / "nodes.parquet", tmp_path / "nodes.csv"):
        graph = as_graph(nx.path_graph(SHUFFLED[::-1].tolist()), source)
        assert_own_numbers(graph)
        assert graph.feature_names == ["x"]


@pytest.mark.parametrize("name", ["nodes.csv", "nodes-id.csv"])
def test_row_names_from_r_are_neither_ids_nor_features(name, cases):
    graph = read_graph(cases / "r-row-names/edges.csv", cases / "r-row-names" / name)
    assert graph.node_table.to_dict("list") == {"team": ["north"] * 6 + ["south"] * 6}


@pytest.mark.parametrize(
    "frame",
    [
        TABLE.assign(node=np.arange(N)),
        TABLE.rename(columns={"id": "rank"}).sort_values("x", ascending=False),
        TABLE.rename(columns={"id": "rank"})[["x", "rank"]],
    ],
)
def test_two_readings_that_disagree_are_refused(frame):
    with pytest.raises(InputError, match="could each be the node ids: name them with --id-column"):
        as_graph(PATH, frame)


@given(st.permutations(range(N)), st.sampled_from([0, 1]), st.sampled_from([np.asarray, sp.csr_array, pd.DataFrame]))
def test_a_matrix_follows_the_ids_not_the_order_of_insertion(order, first, container):
    matrix = container(np.arange(N)[:, None] + first + 0.5)
    matrix = matrix.set_axis(["x"], axis=1) if isinstance(matrix, pd.DataFrame) else matrix
    assert_own_numbers(as_graph(nx.path_graph([node + first for node in order]), matrix))


def test_rows_that_no_edge_mentions_are_isolated_nodes():
    for graph in (nx.Graph([(5, 0), (0, 3)]), [(5, 0), (0, 3)]):
        assert_own_numbers(as_graph(graph, np.arange(N) + 0.5))
        assert_own_numbers(as_graph(graph, TABLE.sort_values("id")[["x"]].reset_index(drop=True)))


def test_a_multi_index_names_nodes_that_are_tuples():
    frame = pd.DataFrame({"x": [3.0, 1.0]}, index=pd.MultiIndex.from_tuples([(0, 1), (0, 0)]))
    assert as_graph(nx.grid_2d_graph(1, 2), frame).node_table.to_dict("list") == {"x": [1, 3]}


def test_graphml_with_npy_features_and_labels(tmp_path):
    nx.write_graphml(nx.path_graph(SHUFFLED.tolist()), tmp_path / "graph.graphml")
    np.save(tmp_path / "x.npy", np.arange(N) + 0.5)
    np.save(tmp_path / "labels.npy", np.arange(N))
    graph, labels = read_labelled_graph(*(tmp_path / name for name in ("graph.graphml", "x.npy", "labels.npy")))
    assert_own_numbers(graph)
    assert labels.tolist() == graph.ids.tolist()


@pytest.mark.parametrize(
    ("graph", "n_rows", "message"),
    [
        ([(1, 2), (2, 3)], 4, "numbered 1 to 3, counting from 0 or from 1"),
        (nx.Graph([("b", "a"), ("a", "c")]), 3, "which named node"),
        ([("b", "a"), ("a", "c")], 3, "which named node"),
    ],
)
def test_an_order_that_cannot_be_known_is_refused(graph, n_rows, message):
    for features in (np.eye(n_rows), pd.DataFrame(np.eye(n_rows))):
        with pytest.raises(InputError, match=f"{message}.*--feature-ids"):
            as_graph(graph, features)


def test_a_graph_that_the_user_has_seen_takes_rows_in_its_order():
    graph = as_graph(nx.Graph([("b", "a"), ("a", "c")]))
    assert as_graph(graph, np.arange(3.0)).features.ravel().tolist() == [0, 1, 2]


def test_a_matrix_with_a_list_of_ids(write, tmp_path):
    np.save(tmp_path / "x.npy", SHUFFLED + 0.5)
    np.save(tmp_path / "ids.npy", SHUFFLED)
    lines = "\n".join(map(str, SHUFFLED))
    files = [write("ids.txt", lines), write("bare.csv", lines), write("ids.csv", f"person\n{lines}")]
    for ids in (SHUFFLED.tolist(), tmp_path / "ids.npy", write("table.csv", TABLE.to_csv(index=False)), *files):
        assert_own_numbers(read_graph([(0, 1), (1, 5)], tmp_path / "x.npy", feature_ids=ids))
        assert_own_numbers(read_graph(None, tmp_path / "x.npy", feature_ids=ids))
    with pytest.raises(InputError, match="no row for node '99'"):
        read_graph([(0, 99)], tmp_path / "x.npy", feature_ids=SHUFFLED)
    write("x.nodes.csv", f"node\n{lines}\n")  # as `wsne embed` leaves it
    assert_own_numbers(read_graph(PATH, tmp_path / "x.npy"))


@pytest.mark.parametrize(
    ("text", "ids", "fields"),
    [
        ("name,id\nAl B,r2\nCy,r1\n", ["r2", "r1"], ["name"]),
        ("record_id,name\n7,Al\n5,Al\n", [7, 5], ["name"]),
        (",name,town\n4,Al,Oslo\n9,Cy,Rome\n", [4, 9], ["name", "town"]),
        ("name,phone\nAl,555\nCy,556\n", [0, 1], ["name", "phone"]),
        ("title\nred boats\nblue cars\n", [0, 1], ["title"]),
        ("p 0.5 1\nq 1.5 0\n", ["p", "q"], ["column 2", "column 3"]),
        ("0.5,1\n1.5,0\n", [0, 1], ["column 1", "column 2"]),
    ],
)
def test_a_table_alone_names_its_records_or_counts_them(text, ids, fields, write):
    graph = read_graph(None, write("records.csv", text))
    assert (graph.ids.tolist(), graph.node_table.columns.tolist(), graph.n_edges) == (ids, fields, 0)


@pytest.mark.parametrize("counter", ["No", "#"])
def test_a_spreadsheets_count_of_the_rows_is_not_the_ids(counter, write):
    text = f"{counter},person,x\n" + "".join(f"{row},{node},{node}.5\n" for row, node in enumerate(SHUFFLED))
    assert_own_numbers(read_graph(PATH, write("nodes.csv", text)))


@pytest.mark.parametrize(("first", "second"), [("id", "user_id"), ("rank", "user_id"), ("", "person")])
def test_a_count_and_a_column_that_both_fit_are_refused(first, second, write):
    text = f"{first},{second},x\n" + "".join(f"{row},{node}.0,{node}.5\n" for row, node in enumerate(SHUFFLED))
    path = write("nodes.csv", text)
    source = path if first else pd.read_csv(path, index_col=0).reset_index(drop=True)
    with pytest.raises(InputError, match="--id-column"):
        read_graph(PATH, source)
    assert_own_numbers(read_graph(PATH, source, id_column=second))


def test_ids_that_no_feature_lists_by_chance_are_found_in_any_column():
    table = pd.DataFrame({"x": SHUFFLED * 7 + 1000.5, "person": SHUFFLED * 7 + 1000})
    assert_own_numbers(read_graph(nx.relabel_nodes(PATH, lambda node: node * 7 + 1000), table))


@pytest.mark.parametrize(("first_node", "first_row"), [(0, 1), (1, 0)])
def test_rows_that_count_from_another_start_are_refused(first_node, first_row, write):
    path = write("x.csv", pd.DataFrame({"x": SHUFFLED + 0.5}, index=range(first_row, first_row + N)).to_csv())
    with pytest.raises(InputError, match=f"counts from {first_row}, and the nodes from {first_node}"):
        read_graph(nx.path_graph(range(first_node, first_node + N)), path)


def test_a_matrix_saved_as_text_does_not_give_its_first_column_as_ids(write):
    path = write("x.csv", pd.DataFrame(np.column_stack([SHUFFLED + 0.5, SHUFFLED / 7])).to_csv(index=False))
    with pytest.raises(InputError, match=r"save a matrix as \.npy"):
        read_graph(PATH, path)
