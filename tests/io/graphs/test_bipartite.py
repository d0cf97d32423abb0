import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp

from wsne_dgl.errors import InputError
from wsne_dgl.io.graphs.bipartite import name_two_kinds
from wsne_dgl.io.graphs.convert import as_graph
from wsne_dgl.io.graphs.files import read_graph
from wsne_dgl.io.graphs.store import write_store
from wsne_dgl.io.labels import read_labelled_graph

TIES = pd.DataFrame({"user_id": [1, 1, 2, 3, 3, 3], "item_id": [1, 2, 2, 4, 1, 1]})
INCIDENCE = [[1, 1, 0], [0, 1, 0], [1, 0, 1]]


def test_ids_that_overlap_are_refused_until_the_kinds_are_declared():
    with pytest.raises(InputError, match="--bipartite if they are two kinds of thing"):
        read_graph(TIES)
    assert read_graph(TIES, bipartite=False).n_nodes == 4
    graph = read_graph(TIES, bipartite=True)
    assert (graph.ids.tolist(), graph.n_edges, graph.feature_names) == ([1, 2, 3], 0, ["1", "2", "4"])
    assert graph.features.toarray().tolist() == INCIDENCE


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ("userId", "movieId", True),
        ("paper", "word", True),
        ("clinic_id", "vaccine_id", True),
        ("follower_id", "followee_id", False),
        ("employee_id", "manager_id", False),
        ("user_id", "other_user_id", False),
        ("a_id", "b_id", False),
        ("caller", "callee", False),
    ],
)
def test_names_for_two_kinds(first, second, expected):
    assert name_two_kinds(first, second) is expected


def test_every_container_gives_the_same_features(write, tmp_path):
    network = nx.Graph([(f"i{item}", user) for user, item in TIES.to_numpy()])
    nx.set_node_attributes(network, {node: int(isinstance(node, str)) for node in network}, "bipartite")
    matrix = pd.crosstab(TIES.user_id, TIES.item_id).clip(upper=1)
    write_store(read_graph(TIES, bipartite=True), tmp_path / "store")
    pajek = write("ties.net", "*Vertices 6 3\n*Edges\n1 4\n1 5\n2 5\n3 6\n3 4\n")
    sources = (network, matrix, write("m.csv", matrix.to_csv()), sp.csr_array(INCIDENCE), pajek, tmp_path / "store")
    for source in sources:
        assert read_graph(source, bipartite=True).features.toarray().tolist() == INCIDENCE


def test_a_two_mode_matrix_is_one_graph_unless_declared(cases):
    path = cases / "two-mode-matrix/visits.csv"
    assert (read_graph(path).n_nodes, read_graph(path).n_edges) == (10, 12)
    assert read_graph(path, bipartite=True).feature_names == ["cafe", "dock", "mill", "park"]


def test_a_later_graph_lines_up_by_name():
    recipe = read_graph(TIES, bipartite=True).recipe
    later = pd.DataFrame({"user_id": [9, 9, 9], "item_id": [0, 4, 2]})
    for source in (later, read_graph(later, bipartite=True)):
        assert as_graph(source, recipe=recipe).features.toarray().tolist() == [[0, 1, 1]]


def test_a_node_table_adds_to_the_ties():
    users = pd.DataFrame({"id": [3, 2, 1, 7], "age": [20.0, 30, 40, 50], "team": list("aabb")})
    graph, labels = read_labelled_graph(TIES, users, "team", bipartite=True)
    assert (graph.feature_names, labels.tolist()) == (["1", "2", "4", "age"], [1, 0, 0, 1])
    assert graph.features[:, :3].toarray().tolist() == [*INCIDENCE, [0, 0, 0]]
    again = as_graph(TIES, users, recipe=graph.recipe)
    np.testing.assert_allclose(again.features.toarray(), graph.features.toarray())


@pytest.mark.parametrize("header", ["uid,iid", "student,class", "user_id,recipe_id", "buyer_id,product_id"])
def test_numbers_under_one_known_kind_are_refused(header, write):
    with pytest.raises(InputError, match="--bipartite"):
        read_graph(write("e.csv", f"{header}\n1,2\n2,1\n3,1\n"))


@pytest.mark.parametrize("text", ["author,coauthor\n1,2\n2,3\n", "user,friend\n1,2\n2,3\n", "gene,tf\na,b\nb,c\n"])
def test_roles_and_shared_names_are_one_kind(text, write):
    assert read_graph(write("e.csv", text), header=True).n_nodes == 3


@pytest.mark.parametrize("rows", [4, 30])
@pytest.mark.parametrize("cells", ["counts", "shares"])
@pytest.mark.parametrize("index_name", [None, "person"])
@pytest.mark.parametrize("bipartite", [None, True])
def test_a_matrix_of_two_columns_is_never_read_as_edges(rows, cells, index_name, bipartite, write):
    rng = np.random.default_rng(0)
    values = rng.poisson(3, (rows, 2)) if cells == "counts" else rng.random((rows, 2)).round(2)
    matrix = pd.DataFrame(values, pd.Index([f"p{row}" for row in range(rows)], name=index_name), ["cafe", "dock"])
    for source in (matrix, write("visits.csv", matrix.to_csv())):
        with pytest.raises(InputError, match="--layout matrix"):
            read_graph(source, bipartite=bipartite)
        graph = read_graph(source, bipartite=True, layout="matrix")
        assert (graph.ids.tolist(), graph.feature_names) == (matrix.index.tolist(), ["cafe", "dock"])


def test_two_unnamed_columns_of_flags_or_shares_are_refused(write):
    shares = np.random.default_rng(0).random((40, 2)).round(2)
    flags = shares.round().astype(int)
    for source in (flags, write("flags.csv", pd.DataFrame(flags).to_csv(index=False)), pd.DataFrame(shares)):
        with pytest.raises(InputError, match="--layout matrix"):
            read_graph(source)


@pytest.mark.parametrize("header", [False, ["sender", "receiver"]])
def test_a_log_with_repeats_and_loops_is_edges(header, write):
    log = pd.DataFrame(np.random.default_rng(0).integers(20, size=(2000, 2)))
    assert read_graph(write("log.csv", log.to_csv(index=False, header=header))).n_nodes == 20
