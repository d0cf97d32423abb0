import networkx as nx
import numpy as np
import pytest
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import NotFittedError
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import StratifiedShuffleSplit, cross_val_score

from wsne_dgl import InputError, RolX, read_graph
from wsne_dgl.methods.rolx import estimator as rolx

pytestmark = pytest.mark.filterwarnings("error")
each_method = pytest.mark.parametrize("method", ["nmf", "kmeans"])
HUB, LEAF, MEMBER = range(3)


def stars_and_cliques(copies, size):
    graph = nx.disjoint_union_all([nx.star_graph(size - 1), nx.complete_graph(size)] * copies)
    return graph, np.tile([HUB] + [LEAF] * (size - 1) + [MEMBER] * size, copies)


@each_method
def test_planted_roles_are_counted_found_and_explained(method):
    graph, parts = stars_and_cliques(4, 8)
    model = RolX(method=method, random_state=0).fit(nx.relabel_nodes(graph, "n{}".format))
    assert model.n_roles_ == 3
    assert adjusted_rand_score(parts, model.roles_) == 1
    np.testing.assert_allclose(model.memberships_.sum(axis=1), 1, rtol=1e-5)

    hub, leaf, member = (model.role_table_.loc[model.roles_[node]] for node in (0, 1, 8))
    assert (hub.nodes, leaf.nodes, member.nodes) == (4, 28, 32)
    assert parts[int(hub.example[1:])] == HUB
    assert hub.traits == "low triangles, high degree"
    assert "low degree" in leaf.traits
    assert "high triangles" in member.traits
    assert (hub.degree, leaf.degree, member.triangles) == pytest.approx((7, 1, 21), rel=0.1)


@each_method
def test_roles_transfer_to_another_graph(method):
    graph, parts = stars_and_cliques(4, 8)
    other, other_parts = stars_and_cliques(7, 9)
    model = RolX(method=method, random_state=0).fit(graph)
    role_of_part = model.roles_[np.unique(parts, return_index=True)[1]]
    np.testing.assert_array_equal(model.predict_roles(other).argmax(axis=1), role_of_part[other_parts])


@pytest.mark.parametrize("dim", [None, 3, 200])
def test_transform_ignores_the_order_of_nodes(dim):
    adjacency = nx.to_numpy_array(nx.karate_club_graph())
    model = clone(RolX(dim=dim, n_roles=4, random_state=0)).fit(adjacency)
    assert model.embedding_.shape == (34, dim or len(model.feature_names_))
    assert model.embedding_.dtype == np.float32
    np.testing.assert_allclose(model.transform(adjacency[::-1, ::-1])[::-1], model.embedding_, atol=1e-4)
    np.testing.assert_array_equal(model.predict_roles(adjacency), model.memberships_)


def test_direction_separates_senders_from_receivers():
    graph = nx.DiGraph([(0, 1), (2, 3)])
    assert RolX().fit(graph).n_roles_ == 1
    model = RolX(directed=True, random_state=0).fit(graph)
    assert adjusted_rand_score(model.roles_, [0, 1, 0, 1]) == 1
    with pytest.raises(InputError, match="this one is undirected"):
        model.transform(nx.path_graph(3))


@each_method
def test_a_regular_graph_has_one_role_and_isolated_nodes_get_another(method):
    graph = nx.cycle_graph(12)
    assert RolX(method=method).fit(graph).role_table_.traits.tolist() == ["average"]
    graph.add_nodes_from(range(12, 18))
    assert adjusted_rand_score(RolX(method=method, random_state=0).fit(graph).roles_, np.arange(18) >= 12) == 1


def test_sampling_does_not_miss_a_lone_hub(monkeypatch):
    monkeypatch.setattr(rolx, "SAMPLE_SIZE", 20)
    assert sorted(RolX(random_state=0).fit(nx.star_graph(2000)).role_table_.nodes) == [1, 2000]


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (RolX(dim=0), "dim must be"),
        (RolX(depth=-1), "depth must be"),
        (RolX(tolerance=1), "tolerance must be"),
        (RolX(method="svd"), "'nmf' or 'kmeans', found 'svd'"),
        (RolX(n_roles=3), "only 2 distinct structures"),
    ],
)
def test_a_bad_setting_is_named(model, message):
    with pytest.raises(InputError, match=message):
        model.fit(nx.star_graph(5))


def test_it_needs_edges_to_fit_and_a_fit_to_transfer():
    with pytest.raises(InputError, match="no edges"):
        RolX().fit(nx.empty_graph(3))
    with pytest.raises(NotFittedError):
        RolX().predict_roles(nx.path_graph(3))


def test_airport_activity_can_be_read_from_structure(shared):
    path = shared / "data" / "airports_usa.npz"
    embedding = RolX(random_state=0).fit_transform(read_graph(path))
    folds = StratifiedShuffleSplit(10, train_size=0.8, random_state=0)
    scores = cross_val_score(RandomForestClassifier(random_state=0), embedding, np.load(path)["labels"], cv=folds)
    assert scores.mean() >= 0.67
