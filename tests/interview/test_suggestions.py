from itertools import combinations

import numpy as np
import pytest
import reference
from cases import NODES, judged, ragged_graph

from wsne_dgl import WSNE, InputError


def unordered(pairs):
    return [tuple(sorted(pair)) for pair in pairs.tolist()]


def test_suggestions_are_open_distinct_varied_and_repeatable(fitted):
    pairs = fitted.suggest_pairs(40)
    assert pairs.shape == (40, 2) and len(set(unordered(pairs))) == 40
    assert not np.isin(fitted.predict_pairs(pairs), [0, 1]).any()
    assert len(np.unique(pairs)) >= 40 and len(set(fitted.labels_[pairs.ravel()])) == 4
    np.testing.assert_array_equal(fitted.suggest_pairs(40), pairs)


@pytest.mark.parametrize("count", [1, 3, 100])
def test_answering_the_suggestions_settles_every_pair_and_none_is_implied_when_asked(count):
    classes, must, cannot = np.arange(NODES) % 3, [], []
    for _ in range(NODES**2):
        model = WSNE(3, steps=0, random_state=0).fit(ragged_graph(NODES), must_link=must, cannot_link=cannot)
        implied = np.logical_or(*reference.closed_sets(NODES, judged(must, cannot)))
        still_open = {pair for pair in combinations(range(NODES), 2) if not implied[pair]}
        pairs = model.suggest_pairs(count)
        assert pairs.shape[1:] == (2,) and len(pairs) == len(set(unordered(pairs))) <= count
        assert set(unordered(pairs)) <= still_open
        if len(pairs) == 0:
            break
        for i, j in pairs:
            (must if classes[i] == classes[j] else cannot).append((i, j))
    assert not still_open


def test_a_count_below_one_is_refused(fitted):
    with pytest.raises(InputError, match="at least 1, found 0"):
        fitted.suggest_pairs(0)
