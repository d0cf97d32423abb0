from dataclasses import replace

import numpy as np
import pytest
from cases import accuracy

from wsne_dgl import WSNE, Graph, InputError, load
from wsne_dgl.evaluation.synthetic import draw_judgements, planted_graph

GROWN, CLASSES = planted_graph(400, n_classes=3, homophily=0.85, signal=2.5)
KNOWN = 300
VARIANTS = {
    "features": ({}, True),
    "no features": ({}, False),
    "both": ({"settings": {"structure_weight": 0.5}}, True),
    "paper": ({"preset": "paper", "settings": {"learning_rate": 0.02}}, True),
    "noisy": ({"noisy": True}, True),
}


def subgraph(graph, nodes):
    part = Graph.from_adjacency(graph.adjacency()[nodes][:, nodes], graph.ids[nodes])
    return replace(part, features=None if graph.features is None else graph.features[nodes])


@pytest.fixture(scope="module", params=VARIANTS)
def case(request, tmp_path_factory):
    """A model of the first nodes, read back from its folder, and the whole graph."""
    parameters, has_features = VARIANTS[request.param]
    grown, folder = GROWN if has_features else replace(GROWN, features=None), tmp_path_factory.mktemp("run")
    given = draw_judgements(CLASSES[:KNOWN], 30, wrong=0.1 if "noisy" in parameters else 0)
    model = WSNE(3, steps=30, random_state=0, **parameters)
    model.fit(subgraph(grown, np.arange(KNOWN)), constraints=given).save(folder)
    return load(folder), grown


def test_an_unchanged_graph_in_any_order_gets_the_same_answers(case):
    model, grown = case
    order = np.random.default_rng(0).permutation(KNOWN)
    graph, pairs = subgraph(grown, order), order.reshape(-1, 2)
    applied = model.apply(graph)
    np.testing.assert_allclose(model.transform(graph), model.embedding_[order], atol=1e-4)
    np.testing.assert_array_equal(model.predict(graph), model.labels_[order])
    np.testing.assert_allclose(applied.confidence_, model.confidence_[order], atol=0.01)
    np.testing.assert_allclose(applied.predict_pairs(pairs), model.predict_pairs(pairs), atol=0.01)
    assert applied.constraints_.equals(model.constraints_)


def test_new_nodes_join_their_classes_and_the_judgements_still_hold(case, tmp_path):
    model, grown = case
    model.apply(grown).save(tmp_path)
    applied = load(tmp_path)
    assert applied.summary_["new_nodes"] == 400 - KNOWN and len(model.labels_) == KNOWN
    cluster_of_class = np.array([np.bincount(model.labels_[CLASSES[:KNOWN] == c]).argmax() for c in range(3)])
    assert (applied.labels_ == cluster_of_class[CLASSES])[KNOWN:].mean() > 0.8
    assert applied.constraints_.satisfied[model.constraints_.satisfied].all()
    np.testing.assert_array_equal(applied.predict(grown), applied.labels_)


def test_judgements_about_removed_nodes_are_dropped(case):
    model, grown = case
    applied, table = model.apply(subgraph(grown, np.arange(100, 400))), model.constraints_
    assert applied.constraints_.source.tolist() == table.source[table.source >= 100].tolist()
    assert accuracy(CLASSES[100:], applied.labels_) > 0.8


def test_new_nodes_with_no_edges_get_finite_answers(case):
    model, grown = case
    lonely = replace(grown, indptr=np.zeros(401, np.int32), indices=np.zeros(0, np.int32))
    applied = model.apply(lonely)
    assert np.isfinite(applied.embedding_).all() and np.isfinite(applied.confidence_).all()


def test_a_graph_that_the_model_cannot_read_is_refused():
    with pytest.raises(InputError, match="fitted on 32 feature columns, but this graph has 5"):
        WSNE(3, steps=0).fit(GROWN).apply(GROWN, features=GROWN.features[:, :5])
    with pytest.raises(InputError, match="this graph has none of them"):
        WSNE(3, steps=0).fit(GROWN.adjacency()).apply(replace(GROWN, ids=GROWN.ids + 1000))
