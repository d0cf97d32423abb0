import subprocess
import sys

import numpy as np
import pytest
from cases import NODES, accuracy, ragged_graph
from hypothesis import given, settings
from hypothesis import strategies as st

from wsne_dgl import WSNE, InputError, Interview
from wsne_dgl.evaluation.synthetic import draw_judgements, planted_graph
from wsne_dgl.interview import classes as class_guide


@pytest.fixture(scope="module")
def graph_and_classes():
    return planted_graph(900, n_classes=5, homophily=0.8)


@pytest.fixture(scope="module")
def model(graph_and_classes):
    return WSNE(5, steps=5, random_state=0).fit(graph_and_classes[0])


@pytest.fixture(scope="module")
def tiny():
    return WSNE(3, steps=0, random_state=0).fit(ragged_graph(NODES))


@pytest.fixture
def classes(graph_and_classes):
    return graph_and_classes[1]


def judge_by(classes):
    return lambda source, target: classes[source] == classes[target]


@pytest.mark.parametrize("which", ["model", "fitted"])
def test_it_starts_as_the_model_ends(request, which):
    model = request.getfixturevalue(which)
    interview = Interview(model)
    np.testing.assert_array_equal(interview.labels_, model.labels_)
    np.testing.assert_array_equal(interview.confidence_, model.confidence_)
    assert interview.next_pair() == interview.next_pair()
    assert 0 < model.predict_pairs([interview.next_pair()])[0] < 1


@pytest.mark.parametrize("grain", ["coarser", "finer"])
def test_answers_find_the_classes_from_too_few_clusters_and_from_too_many(model, classes, grain):
    interview = Interview(model, grain=grain)
    assert len(set(interview.labels_)) == interview.grains_[grain] != 5
    interview.ask(judge_by(classes), n_questions=50)
    assert len(set(interview.labels_)) == 5 and accuracy(classes, interview.labels_) > 0.9


def test_the_judge_and_not_the_graph_says_what_a_class_is(model, classes):
    merged = np.minimum(classes, 2)
    interview = Interview(model).ask(judge_by(merged), n_questions=40)
    assert len(set(interview.labels_)) == 3 and accuracy(merged, interview.labels_) > 0.9
    assert set(interview.labels_) <= set(model.labels_)


def test_answers_do_not_spoil_a_fit_with_many_judgements(planted, fitted):
    interview = Interview(fitted).ask(judge_by(planted.classes), n_questions=20)
    assert accuracy(planted.classes, interview.labels_) > accuracy(planted.classes, fitted.labels_) - 0.01
    assert interview.to_run().satisfied.all()


def test_a_merge_is_asked_again_and_a_second_answer_takes_it_back(model):
    interview = Interview(model)
    source, target = interview._state.view.landmarks[:2]
    interview.answer(source, target, "same")
    assert len(set(interview.labels_)) == 4
    assert interview.is_repeat_ and interview.next_pair() == (source, target)
    interview.answer(source, target, "different")
    assert accuracy(model.labels_, interview.labels_) > 0.95


def test_a_third_answer_settles_a_pair_that_has_one_each_way(model):
    interview = Interview(model)
    pair = tuple(interview._state.view.landmarks[:2])
    interview.replay([(*pair, "different"), (*pair, "same")])
    assert interview.is_repeat_ and interview.next_pair() == pair
    interview.answer(*pair, "different")
    assert not interview._state.evidence.may_repeat(pair) and len(set(interview.labels_)) == 5


def test_a_class_that_the_fit_cut_in_two_is_joined_although_its_cannot_links_cross_the_cut():
    graph, classes = planted_graph(1500, n_classes=3, homophily=0.6, signal=1.2)
    model = WSNE(6, steps=5, random_state=0).fit(graph, constraints=draw_judgements(classes, 150))
    interview = Interview(model).ask(judge_by(classes), n_questions=30)
    assert len(set(interview.labels_)) == 3


def test_confidence_falls_when_the_graph_does_not_foretell_the_answers(model, classes):
    unrelated = np.random.default_rng(0).permutation(classes)
    sure, unsure = (Interview(model).ask(judge_by(truth), n_questions=100) for truth in (classes, unrelated))
    assert sure.confidence_.mean() > 0.8 and unsure.confidence_.mean() < 0.55


def test_undo_restores_the_clusters_their_numbers_and_the_question(model, classes):
    interview, seen = Interview(model, grain="finer"), []
    for _ in range(12):
        seen.append((interview.labels_, interview.next_pair()))
        interview.ask(judge_by(classes), n_questions=1)
    for labels, pair in reversed(seen):
        assert interview.undo() == pair == interview.next_pair()
        np.testing.assert_array_equal(interview.labels_, labels)
    assert interview.undo() is None


def test_a_replay_ends_where_the_interview_did(model, classes):
    first = Interview(model).ask(judge_by(classes), n_questions=15)
    first.answer(*first.next_pair(), "unsure")
    second = Interview(model).replay(first.answers_)
    np.testing.assert_array_equal(second.labels_, first.labels_)
    assert second.next_pair() == first.next_pair()
    assert (first.recent().answers, second.recent().answers) == (15, 0)


def test_it_tells_what_was_foreseen_and_how_many_nodes_moved(model):
    interview = Interview(model)
    first, second = np.flatnonzero(model.labels_ == 0)[:2]
    interview.answer(first, second, "different")
    assert interview.recent() == (1, 0, [np.count_nonzero(interview.labels_ != model.labels_)])


def test_moving_a_judged_node_or_a_seed_leaves_its_class_behind(model, classes):
    judged = np.flatnonzero(classes == 0)[:2]
    interview = Interview(model).replay([(*judged, "same")])
    seeds = np.setdiff1d(interview._state.view.landmarks, interview.answers_[["source", "target"]])
    for node in (judged[0], seeds[-1]):
        before, cluster = interview.labels_, (interview.labels_[node] + 1) % 5
        interview.move_to(node, cluster)
        assert interview.labels_[node] == cluster
        assert np.mean(interview.labels_[before == before[node]] == before[node]) > 0.25


def test_a_node_that_the_judge_cannot_read_is_not_shown_again(model):
    shown = Interview(model).ask(lambda source, target: None, n_questions=20).answers_[["source", "target"]]
    assert shown.stack().is_unique and len(shown) == 20


def test_a_large_graph_is_labelled_as_a_small_one_is(model, classes, monkeypatch):
    small = Interview(model).ask(judge_by(classes), n_questions=10)
    monkeypatch.setattr(class_guide, "EAGER_NODES", 100)
    monkeypatch.setattr("wsne_dgl.interview.start.SAMPLE_NODES", 300)
    large = Interview(model).replay(small.answers_)
    assert np.mean(large.labels_ == small.labels_) > 0.97


def test_the_finished_run_applies_with_the_same_numbers_and_resumes(model, graph_and_classes, classes):
    interview = Interview(model).ask(judge_by(np.minimum(classes, 3)), n_questions=25)
    finished = WSNE()
    finished.run_ = interview.to_run()
    np.testing.assert_array_equal(finished.predict(graph_and_classes[0]), interview.labels_)
    assert len(finished.run_.pinned) < len(classes) / 5
    np.testing.assert_array_equal(Interview(finished).replay(interview.answers_).labels_, interview.labels_)


@given(st.lists(st.integers(0, 3), min_size=NODES, max_size=NODES))
@settings(max_examples=20)
def test_it_ends_with_any_true_classes_and_asks_nothing_implied(tiny, classes):
    interview = Interview(tiny)
    while pair := interview.next_pair():
        if not interview.is_repeat_:
            together, apart = interview._state.evidence.closure.implied(np.array([pair]))
            assert not together[0] and not apart[0]
        interview.answer(*pair, classes[pair[0]] == classes[pair[1]])
    assert accuracy(np.array(classes), interview.labels_) == 1
    assert interview.answers_.groupby(["source", "target"]).size().max() <= 2


@given(st.lists(st.tuples(st.permutations(range(NODES)), st.sampled_from([True, False, None])), max_size=15))
def test_the_latest_answer_always_holds(tiny, answers):
    interview = Interview(tiny)
    for (source, target, *_), verdict in answers:
        interview.answer(source, target, verdict)
        assert verdict in (None, interview.labels_[source] == interview.labels_[target])
    assert interview._state.evidence.judgements.satisfied_by(interview.labels_).all()
    assert ((interview.confidence_ >= 0) & (interview.confidence_ <= 1)).all()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda interview: interview.answer(0, 1, "maybe"), "found 'maybe'"),
        (lambda interview: interview.answer(0, 0, "same"), "found 0 twice"),
        (lambda interview: interview.answer(0, "nobody", "same"), "'nobody' is not in the graph"),
        (lambda interview: interview.replay([(0, 1, "same"), (0, 99, "same")]), "'99' is not in the graph"),
        (lambda interview: interview.move_to(0, 99), "cluster 99"),
        (lambda interview: interview.set_grain("fine"), "coarser, fitted, finer"),
        (lambda interview: Interview(WSNE()), "needs a fitted"),
    ],
)
def test_bad_input_is_refused_and_changes_nothing(tiny, call, message):
    interview = Interview(tiny)
    with pytest.raises(InputError, match=message):
        call(interview)
    assert interview.answers_.empty and interview.grain == "fitted"


def test_it_needs_no_torch(tiny, tmp_path):
    tiny.save(tmp_path / "run")
    code = "import sys, wsne_dgl as w; w.Interview(w.load(sys.argv[1])).ask(lambda *_: False, 3).to_run()"
    subprocess.run([sys.executable, "-c", f"{code}; assert 'torch' not in sys.modules", tmp_path / "run"], check=True)


def test_a_refit_on_the_answers_keeps_their_classes_whatever_the_seed(model, graph_and_classes, classes):
    merged = np.minimum(classes, 3)
    interview = Interview(model).ask(judge_by(merged), n_questions=40)
    refitted = WSNE(steps=5, random_state=1).fit(graph_and_classes[0], constraints=interview.answers_)
    assert refitted.n_clusters_ == 4 and refitted.constraints_.satisfied.all()
    assert accuracy(merged, refitted.labels_) > accuracy(merged, interview.labels_) - 0.01
