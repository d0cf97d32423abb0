import numpy as np
import pytest

from wsne_dgl import WSNE, Interview
from wsne_dgl.evaluation.people import people_table
from wsne_dgl.evaluation.scores import cluster_scores
from wsne_dgl.interview import entities
from wsne_dgl.interview.entity_questions import _sides


@pytest.fixture(scope="module")
def people():
    table, truth = people_table(600)
    model = WSNE(random_state=0).fit(None, features=table)
    assert model.run_.model.entities is not None
    return model, dict(zip(table["id"], truth, strict=True)), truth


@pytest.mark.parametrize("live_pairs", [10**6, 0])
@pytest.mark.parametrize("grain", ["coarser", "finer"])
def test_answers_mend_merges_and_splits(people, monkeypatch, grain, live_pairs):
    monkeypatch.setattr(entities, "LIVE_PAIRS", live_pairs)
    monkeypatch.setattr(entities, "FOCUS_RECORDS", 300)
    model, person, truth = people
    interview = Interview(model, grain=grain)
    assert len(set(interview.labels_)) == interview.grains_[grain]
    before = 1 - cluster_scores(truth, interview.labels_)["b3"]
    interview.ask(lambda source, target: person[source] == person[target], n_questions=30)
    assert 1 - cluster_scores(truth, interview.labels_)["b3"] < 0.8 * before

    run = interview.to_run()
    assert run.satisfied.all() and np.array_equal(run.labels, interview.labels_)
    replayed = Interview(model, grain=grain).replay(interview.answers_)
    assert cluster_scores(interview.labels_, replayed.labels_)["b3"] == 1


def test_an_answer_leaves_the_numbers_of_other_entities_and_can_be_undone(people):
    model, _, _ = people
    interview = Interview(model)
    np.testing.assert_array_equal(interview.labels_, model.labels_)
    members = np.flatnonzero(model.labels_ == np.bincount(model.labels_).argmax())
    interview.answer(*model.node_ids_[members[:2]], "different")
    assert set(np.flatnonzero(interview.labels_ != model.labels_)) < set(members)
    assert interview.labels_.max() > model.labels_.max()
    interview.undo()
    np.testing.assert_array_equal(interview.labels_, model.labels_)


def test_an_answer_that_the_records_belie_is_asked_once_more(people):
    model, _, _ = people
    found = model.run_.model.entities
    pair = tuple(model.node_ids_[found.candidates.pairs[found.log_odds.argmax()]])
    interview = Interview(model)
    interview.answer(*pair, "different")
    assert interview.is_repeat_ and interview.next_pair() == pair
    interview.answer(*pair, "different")
    assert not interview.is_repeat_


def test_the_sides_of_a_small_tree():
    merges = np.array([[0, 1], [2, 3], [1, 2]], np.int32)
    sizes, records = _sides(merges, np.ones(5, np.int64), np.arange(5), np.array([5.0, 1, 2, 3, 0]))
    assert sizes.tolist() == [[1, 1], [1, 1], [2, 2]] and records[2].tolist() == [0, 3]
