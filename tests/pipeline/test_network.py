"""Many judgements bring in the network, where it does better than the linear model."""

import numpy as np
import pandas as pd
import pytest
from cases import accuracy
from pretend_cuda import pretend_cuda

from wsne_dgl import WSNE, Graph, InputError, load
from wsne_dgl.evaluation.synthetic import draw_judgements, planted_graph
from wsne_dgl.training.trainer import Trainer
from wsne_dgl.tuning.trial import StepRule

# Each class is fifty small communities that have nothing else in common, so it has to be learnt from the pairs.
GRAPH, _COMMUNITIES = planted_graph(4500, n_classes=150, homophily=0.75, n_features=16, signal=0.5)
CLASSES = _COMMUNITIES % 3
JUDGEMENTS = draw_judgements(CLASSES, 1200)


@pytest.fixture
def short_phases(monkeypatch):
    monkeypatch.setattr("wsne_dgl.tuning.trial.EMBEDDING_STEPS", StepRule(base=4, links_per_step=1, most=4))
    monkeypatch.setattr("wsne_dgl.tuning.trial.MOST_HEAD_STEPS", StepRule(base=6, links_per_step=1, most=6))


def network(**options):
    return WSNE(3, steps=4, dim=16, settings={"capacity": "network"}, random_state=0, **options)


@pytest.fixture(scope="module")
def chosen():
    return WSNE(3, dim=32, device="cpu", random_state=0).fit(GRAPH, constraints=JUDGEMENTS)


def test_held_out_judgements_choose_the_network_where_the_linear_model_fails(chosen):
    linear = WSNE(3, dim=32, settings={"capacity": "linear"}, random_state=0).fit(GRAPH, constraints=JUDGEMENTS)
    assert chosen.summary_["settings"]["capacity"] == "network"
    assert accuracy(CLASSES, chosen.labels_) > max(0.88, accuracy(CLASSES, linear.labels_) + 0.02)
    assert chosen.constraints_.satisfied.all()
    assert chosen.confidence_.mean() == pytest.approx(accuracy(CLASSES, chosen.labels_), abs=0.07)


def test_a_graph_that_the_linear_model_gets_right_is_spared_the_network(fitted):
    assert fitted.summary_["settings"]["capacity"] == "linear"


def test_a_saved_network_gives_its_own_graph_the_same_answers_and_places_new_nodes(chosen, tmp_path):
    chosen.save(tmp_path)
    again = load(tmp_path).set_params(device="cpu").apply(GRAPH)
    np.testing.assert_allclose(again.embedding_, chosen.embedding_, atol=1e-5)
    np.testing.assert_allclose(again.confidence_, chosen.confidence_, atol=2e-3)

    edges, twins = GRAPH.adjacency().tocoo(), np.arange(100)
    ends = np.r_[edges.row, twins], np.r_[edges.col, 4500 + twins]
    grown = Graph.from_edges(*ends, pd.RangeIndex(4600), features=np.r_[GRAPH.features, GRAPH.features[twins]])
    assert np.mean(chosen.predict(grown)[4500:] == chosen.labels_[twins]) > 0.8  # chance is a third


@pytest.mark.parametrize("stop_at", [2, 7, 12], ids=["embedding", "trial", "final"])
def test_resuming_in_any_phase_equals_an_unbroken_fit(short_phases, monkeypatch, tmp_path, stop_at):
    monkeypatch.setattr("wsne_dgl.training.checkpoints.CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr("wsne_dgl.tuning.trial.PATIENCE", 6)
    unbroken = network(device="cpu").fit(GRAPH, constraints=JUDGEMENTS)
    step, taken = Trainer.step, []

    def interrupted(trainer, *arguments):
        if hasattr(trainer.objective, "network"):
            taken.append(None)
            if len(taken) == stop_at:
                raise KeyboardInterrupt
        return step(trainer, *arguments)

    monkeypatch.setattr(Trainer, "step", interrupted)
    with pytest.raises(KeyboardInterrupt):
        network(device="cpu").fit(GRAPH, constraints=JUDGEMENTS, checkpoint=tmp_path)
    resumed = network(device="cpu").fit(GRAPH, constraints=JUDGEMENTS, checkpoint=tmp_path, resume=True)
    assert len(taken) == 4 + 6 + 4 + 1
    np.testing.assert_array_equal(resumed.embedding_, unbroken.embedding_)
    np.testing.assert_array_equal(resumed.labels_, unbroken.labels_)


@pytest.mark.parametrize("sampler", ["auto", "dgl"], ids=["graph on the device", "graph on the host"])
def test_no_tensor_is_misplaced_on_a_pretend_gpu(short_phases, sampler):
    with pretend_cuda():
        model = network(device="cuda")
        model.settings["sampler"] = sampler
        model.fit(GRAPH, constraints=JUDGEMENTS)
        np.testing.assert_allclose(model.transform(GRAPH), model.embedding_, atol=1e-4)
    assert model.summary_["settings"]["device"] == "cuda:0"


def test_callbacks_see_the_final_training_with_its_named_terms(short_phases):
    seen = []
    network(callbacks=[lambda step, losses: seen.append(set(losses))]).fit(GRAPH, constraints=JUDGEMENTS)
    assert len(seen) == 4 and {"kl", "reconstruction", "constraints", "head"} <= seen[0]


def test_the_network_is_refused_without_judgements_to_hold_out():
    with pytest.raises(InputError, match="the network needs tune=true and 20 judgements"):
        network().fit(GRAPH, constraints=JUDGEMENTS[:5])


SMALL, _SMALL_CLASSES = planted_graph(120, n_classes=3, degree=2)
_PAIRS = draw_judgements(_SMALL_CLASSES, 30)
AWKWARD = {
    "only must-links": (3, {"constraints": _PAIRS[_PAIRS.link == "must"]}),
    "every node labelled": (3, {"constraints": pd.DataFrame({"node": range(120), "group": _SMALL_CLASSES})}),
    "contradictions": (3, {"constraints": draw_judgements(_SMALL_CLASSES, 200, wrong=0.1)}),
    "one cluster": (1, {"constraints": _PAIRS[_PAIRS.link == "must"]}),
    "many clusters": (60, {"constraints": _PAIRS}),
    "no count": (None, {"constraints": _PAIRS}),
    "constant features": (3, {"constraints": _PAIRS, "features": np.ones((120, 4))}),
}


@pytest.mark.parametrize("case", AWKWARD)
def test_the_network_copes_with_awkward_jobs(short_phases, case):
    n_clusters, inputs = AWKWARD[case]
    model = network().set_params(n_clusters=n_clusters).fit(SMALL, **inputs)
    assert model.summary_["settings"]["capacity"] == "network"
    assert model.n_clusters_ == (n_clusters or model.n_clusters_) and np.isfinite(model.embedding_).all()
    assert model.constraints_.satisfied.mean() > (0.8 if case == "contradictions" else 0.999)
