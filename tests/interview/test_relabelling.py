import numpy as np
import pandas as pd
import pytest
from cases import accuracy

from wsne_dgl import WSNE, Interview, read_constraints
from wsne_dgl.evaluation.synthetic import draw_judgements
from wsne_dgl.interview.relabelling import is_from_interview


def test_an_interview_is_known_by_its_answers(planted, fitted):
    interview = Interview(fitted).ask(lambda source, target: source % 4 == target % 4, n_questions=30)
    assert is_from_interview(read_constraints(interview.answers_), len(planted.classes))


def test_a_refit_that_is_told_the_number_of_clusters_keeps_the_interviews_classes(planted):
    model = WSNE(4, random_state=0)
    interview = Interview(model.fit(planted.graph))
    interview.ask(lambda source, target: bool(planted.classes[source] == planted.classes[target]), n_questions=40)
    model.set_params(noisy=True).fit(planted.graph, constraints=interview.answers_)
    assert model.summary_["settings"]["strategy"] == "interview"
    assert accuracy(interview.labels_, model.labels_) > 0.98


@pytest.mark.parametrize("n_nodes", [30, 300, 3000])
@pytest.mark.parametrize("each", [10, 50, 200])
def test_random_pairs_are_not_taken_for_one(n_nodes, each):
    assert not is_from_interview(read_constraints(draw_judgements(np.arange(n_nodes) % 4, each)), n_nodes)


def test_examples_of_groups_are_not_taken_for_one():
    table = pd.DataFrame({"node": range(30), "group": list("abc") * 10})
    assert not is_from_interview(read_constraints(table), 1000)
