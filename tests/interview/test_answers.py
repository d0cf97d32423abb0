from functools import reduce

from cases import judged, pair_lists
from hypothesis import given
from hypothesis import strategies as st

from wsne_dgl.constraints.contradictions import contradicted
from wsne_dgl.interview.answers import Answer, Evidence


def after(*answers):
    return reduce(Evidence.after, (Answer(answer[:2], answer[2]) for answer in answers), Evidence(judged()))


@given(pair_lists(20), st.randoms(use_true_random=False))
def test_the_judgements_that_stand_never_contradict_one_another(pairs, random):
    evidence = after(*((*pair, random.choice(["same", "different"])) for pair in pairs))
    assert not contradicted(evidence.judgements).any()
    assert not any(map(evidence.is_open, pairs[-1:]))


def test_a_correction_frees_one_node_and_keeps_two_classes_apart():
    evidence = after(
        (0, 1, "different"), (2, 0, "same"), (3, 0, "same"), (4, 1, "same"), (5, 1, "same"), (2, 1, "same")
    )
    assert evidence.unit(2) == evidence.unit(4) != evidence.unit(0) == evidence.unit(3)
    assert not evidence.is_open((3, 4))


def test_a_skipped_question_does_not_come_back_through_a_must_link():
    evidence = after((0, 1, "unsure"), (1, 2, "same"), (0, 3, "same"))
    assert not evidence.is_open((2, 3)) and evidence.is_open((2, 4))


def test_repeats_tell_how_often_the_judge_is_wrong():
    once, again, reversal = (0, 1, "same"), (1, 0, "same"), (0, 1, "different")
    assert after(once, again).error_rate < after(once).error_rate < after(once, reversal).error_rate
    assert after(once).may_repeat((1, 0)) and not after(once, again).may_repeat((0, 1))
