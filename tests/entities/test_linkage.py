from itertools import combinations

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.cluster import hierarchy

from wsne_dgl.constraints.contradictions import contradicted
from wsne_dgl.constraints.judgements import Constraints
from wsne_dgl.entities.linkage import Dendrogram
from wsne_dgl.entities.resolution import believed


def judged(pairs=(), must=()):
    return Constraints(np.array(pairs, int).reshape(-1, 2), np.array(must, bool), np.ones(len(must)))


def grow(n_records, pairs, chances, kept=None, settled=(), floor=0.22):
    is_settled = np.isin(np.arange(n_records), settled)
    return Dendrogram.grow(np.array(pairs), np.array(chances), kept or judged(), is_settled, floor=floor)


def test_with_every_pair_a_candidate_it_is_average_linkage():
    pairs = list(combinations(range(25), 2))
    chances = np.random.default_rng(0).random(len(pairs))
    expected = 1 - hierarchy.linkage(1 - chances, "average")[:, 2]
    np.testing.assert_allclose(grow(25, pairs, chances, floor=0).strengths, expected, atol=1e-6)


def test_one_bad_link_does_not_chain_two_entities():
    inside = [*combinations(range(4), 2), *combinations(range(4, 8), 2)]
    across = [(first, second) for first in range(4) for second in range(4, 8)]
    labels = grow(8, inside + across, [0.9] * 12 + [0.85] + [0.01] * 15).labels()
    assert labels.tolist() == [0] * 4 + [1] * 4


def test_an_entity_far_larger_than_the_lists_stays_whole():
    pairs = np.c_[np.arange(2000).repeat(10), np.random.default_rng(0).integers(2000, size=20_000)]
    assert grow(2000, pairs, [0.999] * len(pairs)).labels().max() == 0


def test_a_new_record_does_not_join_two_settled_entities():
    assert grow(3, [(0, 2), (1, 2)], [0.8, 0.9], settled=[0, 1]).labels().tolist() == [0, 1, 1]


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.integers(0, 10**6), st.integers(1, 20))
def test_believed_judgements_all_hold_and_no_other_could(seed, count):
    rng = np.random.default_rng(seed)
    pairs = np.array(list(combinations(range(9), 2)))
    asked = judged(rng.permutation(pairs)[:count], rng.random(count) < 0.5)
    kept = believed(asked, rng.normal(size=count), noisy=False)
    labels = grow(9, pairs, rng.choice([0.1, 0.5, 0.9], len(pairs)), kept).labels()
    assert kept.satisfied_by(labels).all()
    for row in np.flatnonzero(~asked.satisfied_by(labels)):
        assert contradicted(judged([*kept.pairs, asked.pairs[row]], [*kept.must, asked.must[row]])).any()
