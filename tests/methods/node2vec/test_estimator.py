import subprocess
import sys

import networkx as nx
import numpy as np
import pytest
from sklearn.base import clone
from sklearn.cluster import KMeans
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import cross_val_score

from wsne_dgl import DeepWalk, InputError, Node2Vec, read_graph

QUICK = {"dim": 16, "walk_length": 20, "window": 5, "random_state": 0}


def agreement(embedding, groups):
    return adjusted_rand_score(groups, KMeans(len(set(groups)), n_init=5, random_state=0).fit_predict(embedding))


@pytest.mark.parametrize("model", [DeepWalk(**QUICK), Node2Vec(p=0.5, q=2, **QUICK)], ids=["deepwalk", "node2vec"])
def test_planted_communities_are_found(model):
    embedding = model.fit_transform(nx.planted_partition_graph(4, 30, 0.4, 0.01, seed=0))
    assert (embedding.shape, embedding.dtype) == ((120, 16), np.float32)
    assert agreement(embedding, np.arange(120) // 30) == 1


def test_communities_that_exist_only_in_the_weights_are_found():
    groups = np.arange(40) // 20
    assert agreement(DeepWalk(**QUICK).fit_transform(np.where(groups[:, None] == groups, 30.0, 1.0)), groups) == 1


def test_direction_matters_and_dead_ends_are_embedded():
    graph = nx.DiGraph((source, "sink") for source in range(20))
    directed, undirected = (DeepWalk(directed=flag, **QUICK).fit_transform(graph) for flag in (True, False))
    assert directed.any(axis=1).all()
    assert not np.allclose(directed, undirected)


def test_hubs_that_fill_half_of_every_walk_do_not_diverge():
    embedding = DeepWalk(**QUICK).fit_transform(nx.disjoint_union(nx.star_graph(999), nx.star_graph(999)))
    assert np.abs(embedding).max() < 5
    assert agreement(embedding, np.arange(2000) // 1000) == 1


def test_only_isolated_nodes_get_zeros():
    graph = nx.empty_graph(4)
    graph.add_edge(1, 2)
    assert DeepWalk(**QUICK).fit_transform(graph).any(axis=1).tolist() == [False, True, True, False]


def test_a_seed_repeats_and_deepwalk_is_unbiased_node2vec():
    graph = nx.karate_club_graph()
    embedding = clone(DeepWalk(**QUICK)).fit_transform(graph)
    np.testing.assert_array_equal(embedding, clone(Node2Vec(**QUICK)).fit_transform(graph))
    assert not np.allclose(embedding, DeepWalk(**QUICK).set_params(random_state=1).fit_transform(graph))
    assert Node2Vec().get_params().keys() - DeepWalk().get_params().keys() == {"p", "q"}


def test_fits_leave_global_generators_alone_and_import_no_torch():
    script = """
import random, sys, numpy as np, wsne_dgl as wsne
models = wsne.Node2Vec(dim=4, walk_length=5, random_state=0), wsne.RolX(random_state=0)
np.random.seed(1), random.seed(1)
for model in models:
    model.fit(np.eye(9, k=1))
assert np.random.rand() == np.random.RandomState(1).rand() and random.random() == random.Random(1).random()
assert "torch" not in sys.modules
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


@pytest.mark.parametrize(
    "setting",
    [
        {"dim": 0},
        {"p": 0},
        {"q": float("nan")},
        {"walk_length": 1},
        {"walks_per_node": 2.5},
        {"window": 0},
        {"negatives": -1},
        {"learning_rate": "fast"},
        {"weight_decay": 1},
    ],
    ids=str,
)
def test_a_bad_setting_is_named(setting):
    with pytest.raises(InputError, match=f"^{next(iter(setting))} must be"):
        Node2Vec(**setting).fit(nx.path_graph(3))


def test_a_graph_with_no_edges_is_refused():
    with pytest.raises(InputError, match="no edges"):
        DeepWalk().fit(nx.empty_graph(3))


def test_cora_classes_can_be_read_from_the_embedding(shared):
    path = shared / "data" / "cora.npz"
    embedding = DeepWalk(dim=64, walk_length=30, random_state=0).fit_transform(read_graph(path))
    assert cross_val_score(LogisticRegression(), embedding, np.load(path)["labels"], cv=3).mean() > 0.72
