import numpy as np
import pandas as pd
import pytest
from cases import accuracy

from wsne_dgl import WSNE, Interview, read_constraints
from wsne_dgl.evaluation.synthetic import draw_judgements
from wsne_dgl.interview.relabelling import classes_after, is_from_interview
from wsne_dgl.io.constraints import as_constraints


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


@pytest.fixture(scope="module")
def unguided(planted):
    return WSNE(steps=5, random_state=0).fit(planted.graph)


@pytest.fixture(scope="module")
def interview(planted, unguided):
    return Interview(unguided).ask(lambda source, target: planted.classes[source] == planted.classes[target], 40)


def test_a_refit_follows_a_corrected_answer_and_reports_the_first_as_broken(planted, interview):
    answers = interview.answers_.iloc[:, :3]
    slip = answers[answers.link == "same"][-1:].assign(link="different")
    model = WSNE(steps=5, random_state=0).fit(planted.graph, constraints=pd.concat([slip, answers]))
    assert accuracy(interview.labels_, model.labels_) > 0.98
    assert np.flatnonzero(~model.constraints_.satisfied).tolist() == [0]


def test_a_refit_for_more_clusters_than_were_found_still_takes_the_interviews_rule(planted, interview):
    model = WSNE(6, steps=5, random_state=0).fit(planted.graph, constraints=interview.answers_)
    assert (model.summary_["settings"]["strategy"], model.n_clusters_) == ("interview", 6)
    assert model.constraints_.satisfied.all()


@pytest.mark.parametrize("n_clusters", [4, 5, 9])
@pytest.mark.parametrize("n_started", [3, 12])
def test_the_classes_can_be_any_number_that_the_answers_allow(planted, interview, n_started, n_clusters):
    start = WSNE(n_started, steps=5, random_state=0).fit(planted.graph).run_
    answers = as_constraints(start.ids, None, None, interview.answers_)
    labels = classes_after(start, answers, n_clusters).labels
    assert len(set(labels)) == n_clusters and answers.satisfied_by(labels).all()
    assert accuracy(planted.classes, labels) > 0.85 * 4 / n_clusters


def test_a_long_interview_is_known_and_its_oldest_answers_hold(planted, unguided):
    classes, nodes = planted.classes, np.random.default_rng(0).permutation(len(planted.classes))[:1000]
    anchors = nodes[np.unique(classes[nodes], return_index=True)[1]]
    nodes = nodes[~np.isin(nodes, anchors)]
    stray = nodes[0]  # parted from the cluster where a fit puts it, and never placed
    rows = [(stray, anchors[classes[stray]], "different")]
    rows += [(node, anchors[classes[node] - 1], "different") for node in nodes[1::3]]
    rows += [(node, anchors[classes[node]], "same") for node in nodes[1:]]
    answers = as_constraints(unguided.node_ids_, None, None, pd.DataFrame(rows, columns=["source", "target", "link"]))
    assert is_from_interview(answers, len(classes))
    labels = classes_after(unguided.run_, answers).labels
    assert answers.satisfied_by(labels).all() and accuracy(classes, labels) > 0.95


@pytest.mark.parametrize("n_nodes", [30, 300, 3000])
@pytest.mark.parametrize("each", [10, 50, 200])
def test_random_pairs_are_not_taken_for_one(n_nodes, each):
    assert not is_from_interview(read_constraints(draw_judgements(np.arange(n_nodes) % 4, each)), n_nodes)


def test_examples_of_groups_are_not_taken_for_one():
    table = pd.DataFrame({"node": range(30), "group": list("abc") * 10})
    assert not is_from_interview(read_constraints(table), 1000)


def test_nor_is_a_large_table_of_them_with_some_random_pairs():
    classes = np.arange(5000) % 4
    table = pd.DataFrame({"node": range(2000), "group": classes[:2000]})
    pairs = draw_judgements(classes, 100).to_numpy()
    given = as_constraints(pd.RangeIndex(5000), pairs[:100, :2].astype(int), pairs[100:, :2].astype(int), table)
    assert not is_from_interview(given, 5000)
