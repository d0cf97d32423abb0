from itertools import pairwise

import numpy as np
import pytest
import reference
from cases import NODES, judged, seeded, true_judgements
from hypothesis import given

from wsne_dgl.constraints.closure import Closure
from wsne_dgl.samplers.pairs import MAX_GROUP_SHARE, PairSampler


def shares(constraints, n_nodes, must, balance, count=20_000):
    """How often each unordered pair is drawn, as a symmetric matrix."""
    ends = PairSampler(Closure.of(constraints), n_nodes, balance).pairs(count, must, seeded()).ends.numpy()
    counts = np.zeros((n_nodes, n_nodes))
    np.add.at(counts, tuple(ends.T), 1 / count)
    return counts + counts.T


@pytest.mark.parametrize("balance", [False, True])
@given(constraints=true_judgements())
def test_every_pair_of_the_closed_sets_and_no_other_is_drawn(balance, constraints):
    for must, closed in zip((True, False), reference.closed_sets(NODES, constraints), strict=True):
        np.testing.assert_array_equal(shares(constraints, NODES, must, balance, 3000) > 0, closed)


@given(true_judgements())
def test_without_balance_every_pair_of_a_closed_set_is_as_likely(constraints):
    for must, closed in zip((True, False), reference.closed_sets(NODES, constraints), strict=True):
        expected = 2 * closed / max(1, closed.sum())
        np.testing.assert_allclose(shares(constraints, NODES, must, balance=False), expected, atol=0.02)


@given(true_judgements())
def test_free_nodes_are_those_in_no_constraint(constraints):
    drawn = PairSampler(Closure.of(constraints), NODES, True).free_nodes(500, seeded())
    assert set(drawn.tolist()) == set(np.nonzero(reference.unconstrained_pairs(NODES, constraints))[0])


@pytest.mark.parametrize("balance", [False, True])
def test_a_heavier_judgement_is_drawn_more_often(balance):
    pairs = np.arange(20).reshape(10, 2)
    drawn = shares(judged(pairs, weights=[2] + [1] * 9), 20, True, balance)
    assert drawn[0, 1] == pytest.approx(2 / 11, abs=0.02)


def test_balance_caps_the_share_of_a_large_group():
    constraints = judged([*pairwise(range(200)), *np.arange(200, 220).reshape(10, 2)])
    capped, plain = (shares(constraints, 220, True, balance)[:200].sum() / 2 for balance in (True, False))
    assert capped == pytest.approx(MAX_GROUP_SHARE, abs=0.03)
    assert plain > 0.99
