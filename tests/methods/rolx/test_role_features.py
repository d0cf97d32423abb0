import networkx as nx
import numpy as np
import pytest

from wsne_dgl.io.graphs.convert import as_graph
from wsne_dgl.methods.rolx.role_features import RoleFeatures, base_measures, feature_name


@pytest.mark.parametrize("directed", [False, True])
def test_base_measures_match_networkx(directed):
    graph = nx.gnp_random_graph(60, 0.06 if directed else 0.12, seed=0, directed=directed)
    graph.add_edges_from((node, 60) for node in range(0, 60, 2))  # a hub, and a dead end when directed
    graph.add_node(61)
    nx.set_edge_attributes(graph, {edge: 1 + sum(edge) % 5 for edge in graph.edges}, "weight")
    plain = nx.Graph(graph)
    expected = {
        "degree": dict(plain.degree),
        "triangles": nx.triangles(plain),
        "clustering": nx.clustering(plain),
        "egonet_boundary": {node: nx.cut_size(plain, {node, *plain[node]}) for node in plain},
        "pagerank": {node: 62 * rank for node, rank in nx.pagerank(graph, tol=1e-12, max_iter=500).items()},
    }
    if directed:
        expected |= {"in_degree": dict(graph.in_degree), "out_degree": dict(graph.out_degree)}
    else:
        mean_weight = graph.size("weight") / graph.size()
        expected["strength"] = {node: total / mean_weight for node, total in graph.degree(weight="weight")}
    measures = base_measures(as_graph(graph, directed=directed))
    for name, values in expected.items():
        assert measures[name].to_dict() == pytest.approx(values, rel=1e-5), name


def test_recipes_aggregate_from_the_inside_out():
    features, recipe = RoleFeatures(as_graph(nx.path_graph(4))), ("degree", "mean", "sum")
    assert feature_name(recipe) == "sum(mean(degree))"
    assert features.column(recipe[:2]).tolist() == [2, 1.5, 1.5, 2]
    assert features.column(recipe).tolist() == [1.5, 3.5, 3.5, 1.5]


def test_directed_recipes_tell_the_two_sides_apart():
    features = RoleFeatures(as_graph(nx.DiGraph([(0, 1), (0, 2)]), directed=True))
    assert features.column(("degree", "out_sum")).tolist() == [2, 0, 0]
    assert features.column(("degree", "in_mean")).tolist() == [0, 2, 2]


def test_pruning_keeps_only_features_that_add_something():
    features = RoleFeatures(as_graph(nx.barabasi_albert_graph(300, 1, seed=0)))
    recipes = features.discover(depth=3, tolerance=0.01, sample=np.arange(300))
    assert max(map(len, recipes)) == 4
    assert not {("triangles",), ("strength",)} & set(recipes)  # a tree has none, and no weights
    centred = features.log_matrix(recipes) - features.log_matrix(recipes).mean(axis=0)
    new_shares = np.linalg.qr(centred).R.diagonal() ** 2 / (centred**2).sum(axis=0)
    assert new_shares.min() > 0.01
