import numpy as np
import pandas as pd
import pytest
from cases import accuracy

from wsne_dgl import WSNE
from wsne_dgl.evaluation.synthetic import draw_judgements, planted_graph
from wsne_dgl.io.constraints import as_constraints
from wsne_dgl.tuning.reliability import Reliability, Tally


@pytest.mark.parametrize("scrambled", [0.0, 0.3, 0.6, 1.0])
def test_the_accuracy_follows_from_pairs_alone(scrambled):
    rng = np.random.default_rng(0)
    classes = rng.integers(6, size=20_000)
    labels = np.where(rng.random(len(classes)) < scrambled, rng.permutation(classes), classes)
    pairs = as_constraints(pd.RangeIndex(len(classes)), constraints=draw_judgements(classes, 2000))
    found = Reliability.of(Tally.of(labels, pairs, np.arange(len(labels))), n_clusters=6, noisy=False)
    assert found.accuracy == pytest.approx(accuracy(classes, labels), abs=0.07)


def test_clear_clusters_that_are_not_the_judged_classes_get_low_confidence_and_a_warning():
    graph, _ = planted_graph(1500, n_classes=4, homophily=0.8)
    unrelated = np.random.default_rng(5).integers(4, size=1500)
    model = WSNE(4, steps=20, dim=16, random_state=0).fit(graph, constraints=draw_judgements(unrelated, 120))
    assert model.confidence_.mean() == pytest.approx(accuracy(unrelated, model.labels_), abs=0.07)
    assert "cannot be predicted" in model.summary_["verdict"]
    assert model.apply(graph).confidence_.mean() == pytest.approx(model.confidence_.mean(), abs=1e-3)


def test_the_verdict_tells_good_evidence_from_too_little(fitted, planted):
    assert "can be predicted" in fitted.summary_["verdict"]
    few = WSNE(4, steps=1, random_state=0).fit(planted.graph, constraints=planted.judgements[::50])
    assert "too few judgements to tell" in few.summary_["verdict"]
