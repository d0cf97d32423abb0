import networkx as nx
import numpy as np
import pytest
import reference
import scipy.sparse as sp
from cases import accuracy, ragged_graph
from sklearn import cluster, datasets
from sklearn.base import clone

from wsne_dgl import VGAE, DeepWalk, InputError, SpectralClustering, SpectralEmbedding
from wsne_dgl.evaluation.synthetic import planted_graph


@pytest.mark.parametrize("regularization", [0, 1])
def test_the_embedding_is_the_leading_eigenvectors_with_isolated_nodes_at_zero(regularization):
    adjacency = reference.dense(ragged_graph())
    degrees = adjacency.sum(axis=1)
    scale = np.maximum(degrees + regularization * degrees.mean(), 1e-9) ** -0.5
    vectors = reference.leading_eigenvectors(scale[:, None] * adjacency * scale, 4)
    vectors /= np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-6)
    found = clone(SpectralEmbedding(4, regularization=regularization, random_state=0)).fit_transform(adjacency)
    np.testing.assert_allclose(found @ found.T, vectors @ vectors.T, atol=0.01)


def test_without_constraints_it_agrees_with_scikit_learn():
    adjacency = planted_graph(400, n_classes=4, homophily=0.85, degree=14)[0].adjacency()
    theirs = cluster.SpectralClustering(4, affinity="precomputed", random_state=0).fit_predict(adjacency)
    for graph, affinity in ((adjacency, "auto"), (adjacency.toarray(), "precomputed")):
        assert accuracy(theirs, SpectralClustering(4, affinity=affinity, random_state=0).fit_predict(graph)) > 0.97


@pytest.mark.parametrize("regularization", [0, 1])
def test_identical_components_each_get_a_cluster(regularization):
    rings = sp.block_diag([nx.to_scipy_sparse_array(nx.complete_graph(8))] * 6)
    labels = SpectralClustering(6, regularization=regularization, random_state=0).fit_predict(rings)
    assert accuracy(np.arange(48) // 8, labels) == 1


def test_points_are_clustered_along_their_neighbours():
    points, classes = datasets.make_moons(400, noise=0.05, random_state=0)
    assert accuracy(classes, SpectralClustering(2, regularization=0, random_state=0).fit_predict(points)) == 1


def test_constraints_are_kept():
    model = SpectralClustering(2, random_state=0)
    labels = model.fit_predict(nx.karate_club_graph(), must_link=[(4, 33)], cannot_link=[(0, 1)])
    assert labels[4] == labels[33] and labels[0] != labels[1]


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (SpectralEmbedding(34), "more than 34 nodes"),
        (SpectralEmbedding(regularization=-1), "regularization"),
        (SpectralClustering(affinity="rbf"), "affinity"),
    ],
)
def test_bad_parameters_are_refused(model, message):
    with pytest.raises(InputError, match=message):
        model.fit(nx.karate_club_graph())


@pytest.mark.parametrize(
    "model",
    [SpectralClustering(4), VGAE(n_clusters=4, steps=60), DeepWalk(dim=16, walk_length=20, n_clusters=4)],
    ids=lambda model: type(model).__name__,
)
def test_one_huge_weight_does_not_decide_the_clusters(model):
    graph, classes = planted_graph(400, n_classes=4, homophily=0.85, degree=14)
    adjacency = graph.adjacency().tolil()
    adjacency[0, 1] = adjacency[1, 0] = 1e6
    labels = model.set_params(random_state=0).fit_predict(adjacency.tocsr(), features=graph.features)
    assert accuracy(classes, labels) > 0.9
