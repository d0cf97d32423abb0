from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
import reference
from cases import NODES, any_judgements, judged, true_judgements
from hypothesis import given

from wsne_dgl.constraints.contradictions import (
    contradicted,
    explain,
    find_doubts,
    refuse_contradictions,
    restore_harmless,
)
from wsne_dgl.errors import InputError

IDS = pd.Index(list("abcdefgh"))


def is_consistent(constraints):
    return not np.logical_and(*reference.closed_sets(NODES, constraints)).any()


@given(any_judgements())
def test_contradicted_cannot_links_are_those_inside_a_group(constraints):
    together, _ = reference.closed_sets(NODES, constraints)
    np.testing.assert_array_equal(contradicted(constraints), ~constraints.must & together[*constraints.pairs.T])


@given(true_judgements())
def test_consistent_judgements_are_in_doubt_only_when_noisy(constraints):
    assert not find_doubts(constraints, noisy=False).any()
    assert find_doubts(constraints, noisy=True).all()


def test_doubt_reaches_only_the_judgements_that_touch_a_contradicted_group():
    constraints = judged([(0, 1), (1, 2), (4, 5)], [(0, 2), (2, 3), (5, 6)])
    assert find_doubts(constraints, noisy=False).tolist() == [True, True, False, True, True, False]


@given(any_judgements())
def test_restoring_keeps_what_was_kept_and_adds_no_contradiction(constraints):
    kept = ~find_doubts(constraints, noisy=False)
    restored = restore_harmless(constraints, kept)
    assert restored[kept].all()
    assert is_consistent(constraints[restored])


@pytest.mark.parametrize("lightest", range(3))
def test_restoring_breaks_only_the_lightest_link_of_a_cycle(lightest):
    weights = np.where(np.arange(3) == lightest, 1, 2)
    restored = restore_harmless(judged([(0, 1), (1, 2)], [(0, 2)], weights), np.zeros(3, bool))
    assert np.flatnonzero(~restored).tolist() == [lightest]


def test_a_chain_is_the_shortest_run_of_kept_judgements():
    constraints = judged([(0, 1), (1, 2), (2, 3), (1, 3), (0, 4), (6, 7)], [(0, 3), (3, 4)])
    kept = np.array([True, True, True, True, False, False, False, True])
    assert explain(constraints, kept, np.flatnonzero(~kept), IDS) == ["a = b = d ≠ e", "", "a = b = d"]


def test_a_long_chain_is_shortened_in_the_error():
    with pytest.raises(InputError, match=r"0 cannot link 999, but 0 = 1 = .* more … .* = 999$") as caught:
        refuse_contradictions(judged(list(pairwise(range(1000))), [(0, 999)]), pd.RangeIndex(1000))
    assert len(str(caught.value)) < 200
