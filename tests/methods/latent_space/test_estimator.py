import pickle
from copy import copy

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from scipy.sparse.csgraph import shortest_path
from scipy.spatial import procrustes
from scipy.spatial.distance import cdist
from scipy.special import expit
from sklearn.base import clone
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score

from wsne_dgl import Graph, InputError, LatentSpace, read_graph
from wsne_dgl.methods.latent_space.layout import UNREACHED, path_lengths
from wsne_dgl.methods.latent_space.likelihood import ObservedEdges, expected_by_sampling


def formula(x, alpha, pair_term, sender_term, receiver_term):
    probabilities = expit(alpha - cdist(x, x, "sqeuclidean") + pair_term + sender_term[:, None] + receiver_term)
    return probabilities * (1 - np.eye(len(x)))


def planted(n, directed):
    """α = 1, β = 0.8, γ₁ = 0.5, and γ₂ = −0.4 when directed. The covariates are neither centred nor of unit scale."""
    rng = np.random.default_rng(0)
    x, z, pair = rng.normal(size=(n, 2)), rng.normal(-0.5, 1.5, n).astype(np.float32), rng.uniform(-2, 1, (n, n))
    pair = pair if directed else np.triu(pair) + np.triu(pair, 1).T
    links = rng.random((n, n)) < formula(x, 1, 0.8 * pair, 0.5 * z, (-0.4 if directed else 0.5) * z)
    edges = (links if directed else np.triu(links)).nonzero()
    return Graph.from_edges(*edges, pd.RangeIndex(n), directed=directed, features=z[:, None]), pair, x


@pytest.fixture(scope="module", params=[False, True], ids=["undirected", "directed"])
def fitted(request):
    graph, pair, _ = planted(40, request.param)
    model = LatentSpace(directed=graph.directed, random_state=0).fit(graph, pair_features=pair)
    effects = graph.features @ model.sender_coef_, graph.features @ model.receiver_coef_
    return model, graph, formula(model.embedding_, model.intercept_, model.pair_coef_ * pair, *effects)


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("exact", [True, False])
def test_planted_parameters_are_recovered(directed, exact):
    graph, pair, x = planted(250, directed)
    model = LatentSpace(directed=directed, exact=exact, steps=300, batch_size=8192, random_state=0)
    model.fit(graph, pair_features=pair)
    assert model.intercept_ == pytest.approx(1, abs=0.15)
    found = np.concatenate([model.pair_coef_, model.sender_coef_, model.receiver_coef_])
    np.testing.assert_allclose(found, [0.8, 0.5, -0.4 if directed else 0.5], atol=0.06)
    linked = np.unique(graph.adjacency().nonzero())  # nothing says where an isolated node lies
    assert procrustes(x[linked], model.embedding_[linked])[2] < 0.07


def test_probabilities_and_likelihood_follow_the_formula(fitted):
    model, graph, expected = fitted
    every_pair = np.argwhere(np.ones((40, 40)))
    np.testing.assert_allclose(pickle.loads(pickle.dumps(model)).predict_pairs(every_pair), expected.ravel(), atol=1e-5)
    total = np.log(np.where(graph.adjacency().toarray(), expected, 1 - expected)).sum()
    assert model.log_likelihood() == pytest.approx(total / (1 if graph.directed else 2), rel=1e-5)


def test_simulated_edges_have_the_model_probabilities(fitted):
    model, _, expected = fitted
    frequencies = sum(graph.adjacency() for graph in model.simulate(400)).toarray() / 400
    assert abs(frequencies - expected).max() < 0.1
    assert frequencies.mean() == pytest.approx(expected.mean(), rel=0.01)


def test_the_gradient_is_that_of_the_likelihood_and_all_the_shifts_together_give_it_exactly(fitted):
    model, graph, _ = fitted
    likelihood, rng = model._model, np.random.default_rng(0)
    vector, direction = rng.normal(size=(2, likelihood.size))
    at = likelihood.unpack(vector)
    observed = ObservedEdges(graph, likelihood.pairs).sums(at)
    sampled = expected_by_sampling(likelihood, at, rng.permutation(40), np.arange(1, 40))
    gradient = likelihood.gradient(vector, sampled, observed)

    def loss(point):
        moved = copy(model)
        moved._parameters = likelihood.unpack(point)
        return likelihood.prior_loss(point) - moved.log_likelihood()

    slope = (loss(vector + 1e-5 * direction) - loss(vector - 1e-5 * direction)) / 2e-5
    assert gradient @ direction == pytest.approx(slope, rel=1e-5)


def test_one_search_finds_the_path_lengths_from_64_pivots():
    adjacency = nx.to_scipy_sparse_array(nx.gnm_random_graph(200, 220, seed=0))
    pivots = np.arange(3, 195, 3)
    expected = np.nan_to_num(shortest_path(adjacency.toarray(), indices=pivots).T, posinf=UNREACHED)
    np.testing.assert_array_equal(path_lengths(adjacency.indptr, adjacency.indices, pivots), expected)


def test_every_form_of_covariate_gives_the_same_fit():
    graph, pair, _ = planted(40, True)
    model = LatentSpace(directed=True, random_state=0)
    dense = clone(model).fit(graph, pair_features=np.stack([pair, pair.T], axis=2))
    mixed = model.fit(
        graph.adjacency(),
        features=sp.csr_array(graph.features),
        pair_features=[sp.coo_array(pair), lambda sources, targets: pair[targets, sources]],
    )
    np.testing.assert_allclose(
        [*mixed.pair_coef_, *mixed.sender_coef_], [*dense.pair_coef_, *dense.sender_coef_], 0, 0.01
    )


def test_sampson_falls_into_its_three_groups(shared):
    path = shared / "data" / "sampson.npz"
    found = KMeans(3, n_init=10, random_state=0).fit_predict(
        LatentSpace(random_state=0).fit_transform(read_graph(path))
    )
    assert adjusted_rand_score(np.load(path)["labels"], found) == 1


def test_named_nodes_components_and_isolates():
    graph = nx.relabel_nodes(nx.caveman_graph(3, 5), "n{}".format)
    graph.add_node("alone")
    model = LatentSpace(random_state=0).fit(graph)
    assert model.predict_pairs([("n0", "n1"), ("n0", "n7"), ("alone", "n0")]).round().tolist() == [1, 0, 0]
    with pytest.raises(InputError, match="nobody"):
        model.predict_pairs([("n0", "nobody")])


def test_a_seed_repeats():
    model = LatentSpace(dim=70, exact=False, steps=5, batch_size=64, random_state=1)
    first, second = (clone(model).fit_transform(nx.karate_club_graph()) for _ in range(2))
    assert first.shape == (34, 70) and first.dtype == np.float32
    np.testing.assert_array_equal(first, second)


@pytest.mark.parametrize(
    ("settings", "pair_features", "message"),
    [
        ({"dim": 0}, None, "dim must be"),
        ({"penalty": -1}, None, "penalty must be"),
        ({"exact": "yes"}, None, "exact must be"),
        ({}, np.ones((3, 3)), "must have 6 rows and columns"),
        ({}, np.triu(np.ones((6, 6))), "must be symmetric"),
        ({}, np.full((6, 6), np.nan), "missing or infinite"),
        ({}, lambda sources, targets: np.ones(3), "must give numbers for each"),
    ],
)
def test_bad_input_is_refused(settings, pair_features, message):
    with pytest.raises(InputError, match=message):
        LatentSpace(**settings).fit(nx.path_graph(6), pair_features=pair_features)


def test_a_complete_graph_is_refused():
    with pytest.raises(InputError, match="one edge and one non-edge"):
        LatentSpace().fit(nx.complete_graph(4))
