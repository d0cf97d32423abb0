import pickle
from dataclasses import replace
from itertools import combinations
from types import SimpleNamespace

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
import torch
from cases import accuracy, assert_same_results, graph_of, ragged_graph
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

from wsne_dgl import WSNE, Graph, InputError, TrainingError
from wsne_dgl.config import PRESETS
from wsne_dgl.evaluation.synthetic import draw_judgements, planted_graph
from wsne_dgl.utils.dgl_import import import_dgl

GRAPH, CLASSES = planted_graph(240, n_classes=3, homophily=0.85, signal=2.5)
JUDGEMENTS = draw_judgements(CLASSES, 30)
CONTRADICTION = {"must_link": [(0, 1), (1, 2)], "cannot_link": [(0, 2)]}
FOUR_APART = {"cannot_link": list(combinations(range(4), 2))}


def quick(n_clusters=3, **parameters):
    return WSNE(n_clusters, **{"steps": 10, "device": "cpu", "random_state": 0} | parameters)


def assert_sound(model, n_clusters):
    n = len(model.node_ids_)
    assert set(model.labels_) == set(range(n_clusters)) and model.n_clusters_ == n_clusters
    assert model.embedding_.dtype == np.float32 and len(model.embedding_) == len(model.labels_) == n
    assert np.isfinite(model.embedding_).all()
    pairs = np.random.default_rng(0).choice(model.node_ids_, (20, 2))
    for chances in (model.confidence_, model.predict_pairs(pairs), model.constraints_.suspicion):
        assert ((chances >= 0) & (chances <= 1)).all()


def test_the_default_finds_the_classes_and_keeps_every_judgement(planted, fitted):
    assert_sound(fitted, 4)
    assert accuracy(planted.classes, fitted.labels_) > 0.8
    pd.testing.assert_frame_equal(fitted.constraints_[["source", "target", "link"]], planted.judgements)
    assert fitted.constraints_.satisfied.all()
    assert (fitted.summary_["nodes"], fitted.summary_["edges"]) == (1200, planted.graph.n_edges)


def test_confidence_is_calibrated_and_lower_where_the_cluster_is_wrong(planted, fitted):
    right = pd.Series(planted.classes).groupby(fitted.labels_).transform(lambda ours: ours == ours.mode()[0])
    assert fitted.confidence_.mean() == pytest.approx(right.mean(), abs=0.07)
    assert fitted.confidence_[~right].mean() < fitted.confidence_[right].mean() - 0.05


def test_the_paper_preset_learns_and_keeps_every_judgement():
    model = quick(preset="paper", steps=60, settings={"learning_rate": 0.01}).fit(GRAPH, constraints=JUDGEMENTS)
    assert_sound(model, 3)
    assert model.constraints_.satisfied.all() and accuracy(CLASSES, model.labels_) > 0.8


@pytest.mark.parametrize("preset", PRESETS)
def test_the_same_seed_gives_the_same_files_at_two_threads(preset, tmp_path):
    for name, seed in (("first", 0), ("again", 0), ("other", 1)):
        model = quick(preset=preset, n_threads=2, settings={"tune": preset == "default"}, random_state=seed)
        model.fit(GRAPH, constraints=JUDGEMENTS).save(tmp_path / name)
    assert_same_results(tmp_path / "first", tmp_path / "again")
    assert not np.array_equal(np.load(tmp_path / "first" / "embeddings.npy"), model.embedding_)


@pytest.mark.parametrize("kinds", [["must"], ["cannot"], []], ids=["must-links", "cannot-links", "nothing"])
@pytest.mark.parametrize("n_clusters", [3, None], ids=["k given", "k unknown"])
def test_one_kind_of_judgement_or_none_is_enough(kinds, n_clusters):
    given = JUDGEMENTS[JUDGEMENTS.link.isin(kinds)]
    model = quick(n_clusters, settings={"tune": True}).fit(GRAPH, constraints=given)
    assert_sound(model, model.n_clusters_)
    assert model.constraints_.satisfied.all() and model.summary_["pair_auc_estimate"] is None
    assert accuracy(CLASSES, model.labels_) > 0.8


FEATURES = {
    "none": None,
    "constant": np.ones((240, 4), np.float32),
    "one column": GRAPH.features[:, :1],
    "huge": GRAPH.features * 1e15,
    "tiny": GRAPH.features * 1e-15,
    "sparse": sp.csr_array(np.maximum(GRAPH.features - 1, 0)),
}


@pytest.mark.parametrize("features", FEATURES.values(), ids=FEATURES)
def test_features_of_any_kind_or_none_give_good_clusters(features):
    model = quick().fit(replace(GRAPH, features=features), constraints=JUDGEMENTS)
    assert accuracy(CLASSES, model.labels_) > 0.8


@pytest.mark.parametrize("scale", [1e-3, 1, 1e6])
def test_the_edges_make_up_for_weak_features_whatever_the_unit_of_their_weights(scale):
    weak = GRAPH.features + np.random.default_rng(0).standard_normal((240, 32))
    assert (
        accuracy(CLASSES, quick().fit_predict(GRAPH.adjacency() * scale, features=weak, constraints=JUDGEMENTS)) > 0.9
    )


def test_isolated_nodes_without_features_share_one_embedding():
    graph = nx.karate_club_graph()
    graph.add_nodes_from(range(34, 40))
    z = WSNE(2, steps=2, random_state=0).fit_transform(nx.to_scipy_sparse_array(graph))
    np.testing.assert_allclose(z[35:], z[34:39], atol=1e-6)


def test_edge_weights_are_followed():
    weights = np.where(CLASSES[:60, None] == CLASSES[:60], 10.0, 0.1)
    assert accuracy(CLASSES[:60], quick().fit_predict(weights)) > 0.95


TINY = {
    "one edge": graph_of([(0, 1)], 2, features=np.eye(2, dtype=np.float32)),
    "one bare edge": graph_of([(0, 1)], 2),
    "path": graph_of([(0, 1), (1, 2)], 3),
    "clique": graph_of(list(combinations(range(4), 2)), 4),
    "mostly isolated": graph_of([(2, 3)], 7),
    "ragged": ragged_graph(12),
}


@pytest.mark.parametrize("preset", PRESETS)
@pytest.mark.parametrize("graph", TINY.values(), ids=TINY)
def test_tiny_graphs_take_any_number_of_clusters(graph, preset):
    for n_clusters in (1, graph.n_nodes, None):
        model = quick(n_clusters, preset=preset, steps=2).fit(graph, cannot_link=[(0, 1)])
        assert_sound(model, n_clusters or model.n_clusters_)
        assert model.constraints_.satisfied.all() or n_clusters == 1


@pytest.mark.parametrize("n_clusters", [1, 2, 8, None])
def test_the_search_runs_on_a_tiny_graph_with_every_pair_judged(n_clusters):
    pairs = np.array(list(combinations(range(16), 2)))
    must = pairs[:, 0] // 2 == pairs[:, 1] // 2
    model = quick(n_clusters, steps=2, settings={"tune": True})
    model.fit(ragged_graph(16), must_link=pairs[must], cannot_link=pairs[~must])
    assert_sound(model, n_clusters or 8)
    assert model.constraints_.satisfied.all() == (model.n_clusters_ == 8)


@pytest.mark.parametrize(("name", "preset"), [("one edge", "default"), ("mostly isolated", "paper")])
def test_repeated_judgements_on_a_tiny_graph_leave_k_to_be_found(name, preset):
    model = quick(None, preset=preset, noisy=True).fit(TINY[name], must_link=[(0, 1)] * 30)
    assert_sound(model, model.n_clusters_)


def test_one_feature_column_alone_is_enough_to_run():
    assert_sound(quick(2, settings={"structure_weight": 0}).fit(GRAPH, features=GRAPH.features[:, :1]), 2)


def test_an_unknown_k_is_large_enough_for_the_cannot_links():
    leaders = list(combinations(range(6), 2))
    given = JUDGEMENTS[JUDGEMENTS.source >= 6]
    assert quick(None).fit(GRAPH, constraints=given, cannot_link=leaders).constraints_.satisfied.all()


def test_a_contradiction_breaks_one_judgement_and_shows_its_chain():
    model = quick().fit(GRAPH, **CONTRADICTION)
    facts, table = model.summary_["constraints"], model.constraints_
    assert (facts["contradictions"], facts["satisfied"]) == (1, 2)
    assert [set(pair["chain"].split()[::2]) for pair in facts["broken"]] == [{"0", "1", "2"}]
    assert not table.satisfied[table.suspicion.idxmax()]


@pytest.mark.parametrize("heavy", ["must_link", "cannot_link"])
def test_the_heavier_of_two_opposite_judgements_wins(heavy):
    links = {kind: [(0, 1, 10 if kind == heavy else 1)] for kind in ("must_link", "cannot_link")}
    table = quick().fit(GRAPH, **links).constraints_
    assert table.satisfied.tolist() == (table.weight == 10).tolist()


def test_cannot_links_that_k_clusters_cannot_meet_lose_only_the_lightest():
    pairs = np.c_[FOUR_APART["cannot_link"], [3, 3, 3, 1, 3, 3]]
    model = quick().fit(GRAPH, cannot_link=pairs)
    assert model.constraints_.satisfied.tolist() == (pairs[:, 2] == 3).tolist()
    assert model.summary_["constraints"]["broken"][0]["chain"]


def test_noisy_overrules_wrong_judgements_and_suspicion_finds_them(planted):
    given = draw_judgements(planted.classes, 150, wrong=0.1)
    wrong = given.link != planted.judgements.link
    model = WSNE(4, noisy=True, random_state=0).fit(planted.graph, constraints=given)
    table = model.constraints_
    assert accuracy(planted.classes, model.labels_) > 0.8
    assert table.satisfied[wrong].mean() < 0.7 < 0.9 < table.satisfied[~wrong].mean()
    assert (table.suspicion[wrong].to_numpy()[:, None] > table.suspicion[~wrong].to_numpy()).mean() > 0.85


@pytest.mark.parametrize(
    ("parameters", "inputs", "message"),
    [
        ({"strict": True}, CONTRADICTION, "0 cannot link 2, but 0 = 1 = 2"),
        ({"strict": True}, FOUR_APART, "no 3 clusters were found that part"),
        ({"strict": True, "noisy": True}, {}, "choose one"),
        ({"preset": "best"}, {}, "preset must be default or paper"),
        ({"n_clusters": 241}, {}, "only 240 nodes"),
        ({"n_clusters": 2.5}, {}, "n_clusters must be a whole number"),
        ({"random_state": -1}, {}, "seed must be a whole number"),
        ({}, {"must_link": [(0, 240)]}, "240"),
        ({}, {"cannot_link": [(5, 5)]}, "apart from itself"),
        ({}, {"features": np.full((240, 2), np.nan)}, "NaN"),
        ({}, {"resume": True}, "needs the checkpoint folder"),
    ],
)
def test_bad_input_is_refused_with_its_cause(parameters, inputs, message):
    with pytest.raises(InputError, match=message):
        quick(**parameters).fit(GRAPH, **inputs)


def test_a_model_that_is_not_finite_is_an_error():
    with pytest.raises(TrainingError, match="not finite"):
        quick(preset="paper", settings={"learning_rate": 1e30}).fit(GRAPH)


def test_a_collapsed_model_is_an_error():
    with pytest.raises(TrainingError, match="collapsed"):
        quick(2, preset="paper").fit(TINY["clique"], features=np.eye(4))


def test_every_kind_of_graph_in_memory_gives_the_same_model():
    adjacency, features = GRAPH.adjacency(), torch.from_numpy(GRAPH.features)
    ends = torch.from_numpy(np.array(adjacency.nonzero(), np.int64))
    dgl_graph = import_dgl().graph(tuple(ends), num_nodes=240)
    dgl_graph.ndata["feat"] = features
    matrices = (adjacency, sp.coo_matrix(adjacency), adjacency.toarray(), nx.from_scipy_sparse_array(adjacency))
    inputs = [(dgl_graph, None), (SimpleNamespace(edge_index=ends, x=features, num_nodes=240), None)]
    expected = quick(steps=2).fit_transform(GRAPH, constraints=JUDGEMENTS)
    for graph, columns in [*inputs, *((matrix, GRAPH.features) for matrix in matrices)]:
        found = quick(steps=2).fit_transform(graph, features=columns, constraints=JUDGEMENTS)
        np.testing.assert_array_equal(found, expected)


def test_read_only_arrays_with_wide_indices_give_the_same_model():
    arrays = GRAPH.indptr.astype(np.int64), GRAPH.indices.astype(np.int64), GRAPH.features.copy()
    for array in arrays:
        array.flags.writeable = False
    graph = Graph(*arrays[:2], None, GRAPH.ids, arrays[2])
    for preset in PRESETS:
        both = (quick(preset=preset).fit_transform(given, constraints=JUDGEMENTS) for given in (graph, GRAPH))
        np.testing.assert_array_equal(*both)


@pytest.mark.parametrize("name", ["member {}".format, lambda node: 100 - node, lambda node: (node, "a")])
def test_every_answer_is_in_the_users_node_ids(name):
    graph = nx.relabel_nodes(nx.karate_club_graph(), name)
    first, friend, rival = name(0), name(1), name(33)
    model = quick(2).fit(graph, must_link=[(first, friend)], cannot_link=[(first, rival)])
    assert model.node_ids_.tolist() == list(graph)
    assert model.predict_pairs([(friend, first), (friend, rival)]).tolist() == [1, 0]
    assert model.constraints_.target.tolist() == [friend, rival]
    assert set(model.most_similar(first, 3).node) | set(model.suggest_pairs(3).ravel()) <= set(graph)


def test_most_similar_lists_the_other_nodes_by_cosine(fitted, monkeypatch):
    monkeypatch.setattr("wsne_dgl.utils.chunks.CHUNK_VALUES", 20_000)
    unit = fitted.embedding_ / np.linalg.norm(fitted.embedding_, axis=1, keepdims=True)
    cosines, found = unit @ unit[700], fitted.most_similar(700, 5)
    assert found.node.tolist() == np.argsort(-cosines)[1:6].tolist()
    np.testing.assert_allclose(found.similarity, cosines[found.node], atol=1e-5)
    assert sorted(fitted.most_similar(0, 5000).node) == list(range(1, 1200))
    with pytest.raises(InputError, match="1200"):
        fitted.most_similar(1200)


def test_the_estimator_follows_scikit_learn(fitted):
    copy = clone(fitted)
    assert copy.get_params() == fitted.get_params()
    assert copy.set_params(settings={"pull": 1}).get_params()["settings"] == {"pull": 1}
    assert not hasattr(copy, "labels_")
    with pytest.raises(NotFittedError):
        copy.predict_pairs([(0, 1)])
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(fitted)).labels_, fitted.labels_)


def test_a_fit_trains_even_where_the_user_has_turned_gradients_off():
    expected = quick().fit_transform(GRAPH)
    with torch.no_grad():
        np.testing.assert_array_equal(quick().fit_transform(GRAPH), expected)
