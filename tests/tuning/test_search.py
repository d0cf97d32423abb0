import numpy as np
import pytest
import reference
import torch
from cases import accuracy, judged, ragged_graph

from wsne_dgl import WSNE
from wsne_dgl.config import Settings
from wsne_dgl.evaluation.synthetic import draw_judgements, planted_graph
from wsne_dgl.training.embedder import Embedder
from wsne_dgl.tuning.candidates import SMOOTHINGS, SampleHops
from wsne_dgl.tuning.sample import Sample


def searched(graph, classes, wrong=0.0, **settings):
    model = WSNE(3, settings={"steps": 20} | settings, random_state=0)
    return model.fit(graph, constraints=draw_judgements(classes, 150, wrong=wrong))


def test_the_estimate_is_near_one_half_on_random_judgements():
    estimate = searched(*planted_graph(600, n_classes=3), wrong=0.5).summary_["pair_auc_estimate"]
    assert estimate == pytest.approx(0.5, abs=0.12)


def test_no_estimate_rests_on_the_few_pairs_of_a_densely_judged_graph_that_the_rest_do_not_imply():
    estimate = searched(*planted_graph(100, n_classes=3, seed=2), wrong=0.5).summary_["pair_auc_estimate"]
    assert estimate is None or estimate == pytest.approx(0.5, abs=0.12)


def test_the_search_stops_propagating_when_neighbours_say_nothing():
    graph, classes = planted_graph(900, n_classes=3, homophily=0, signal=3)
    fixed = searched(graph, classes, hop_weights=[0, 1], self_share=0, pull=0.5)
    assert accuracy(classes, searched(graph, classes).labels_) > 0.9 > accuracy(classes, fixed.labels_)
    chosen = fixed.summary_["settings"]
    assert (list(chosen["hop_weights"]), chosen["self_share"], chosen["pull"]) == ([0, 1], 0, 0.5)


def test_the_search_turns_to_the_edges_when_the_features_say_nothing():
    graph, classes = planted_graph(900, n_classes=3, homophily=0.75, signal=0)
    assert accuracy(classes, searched(graph, classes).labels_) > 0.9


@pytest.mark.parametrize("tune", [True, False])
def test_given_steps_are_those_of_the_final_training_and_only_tune_skips_the_search(planted, tune):
    model = WSNE(4, steps=7, settings={"tune": tune}, random_state=0).fit(planted.graph, constraints=planted.judgements)
    assert model.summary_["settings"]["searched"] == tune
    assert {len(curve) for curve in model.loss_curves_.values()} == {7}


@pytest.mark.parametrize("smoothing", SMOOTHINGS, ids=str)
def test_a_candidate_is_screened_on_the_inputs_that_it_would_be_trained_on(smoothing):
    graph, settings, nodes = ragged_graph(weighted=False), Settings().updated(smoothing), np.arange(0, 40, 3)
    embedder = Embedder(graph, settings, torch.device("cpu"))
    columns = embedder.fit_columns(settings, False, seed=0)
    table, adjacency = embedder.table(columns, settings), reference.dense(graph)
    hops = SampleHops.collect(embedder, columns, nodes, settings)
    powers = [np.linalg.matrix_power(reference.normalised(adjacency), hop) for hop in range(len(settings.hop_weights))]
    mix = reference.normalised(adjacency, settings.self_share) @ np.tensordot(settings.hop_weights, powers, 1)
    expected = (mix @ table.numpy())[nodes]
    expected /= np.linalg.norm(expected, axis=1, keepdims=True)
    np.testing.assert_allclose(hops.inputs(settings), expected, atol=1e-5)


def test_the_sample_of_a_large_problem_keeps_its_pairs_and_edges_in_its_own_positions():
    graph, _ = planted_graph(60_000, degree=2, n_features=0)
    constraints = judged(*np.random.default_rng(0).integers(60_000, size=(2, 20_000, 2)))
    sample = Sample.draw(graph, constraints, n_clusters=5, seed=0)
    assert len(sample.nodes) < 30_000 and 0 < sample.constraints.must.mean() < 1
    np.testing.assert_array_equal(sample.nodes[sample.constraints.pairs], constraints.pairs[sample.rows])
    assert graph.adjacency()[*sample.nodes[np.array(sample.graph.adjacency().nonzero())]].all()
