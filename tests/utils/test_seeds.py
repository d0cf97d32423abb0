import networkx as nx
import pytest
from hypothesis import given
from hypothesis import strategies as st

import wsne_dgl as wsne
from wsne_dgl.utils.seeds import resolve_seed


@given(st.integers(min_value=0, max_value=2**200))
def test_any_seed_becomes_one_that_every_library_takes_and_then_stays(seed):
    resolved = resolve_seed(seed)
    assert 0 <= resolved < 2**31 and resolve_seed(resolved) == resolved
    assert resolved == seed or seed >= 2**31


@pytest.mark.parametrize("options", [{"n_clusters": None}, {"n_clusters": 2, "preset": "paper"}])
def test_a_fit_takes_a_large_seed(options):
    model = wsne.WSNE(steps=2, random_state=2**31, **options).fit(nx.karate_club_graph(), cannot_link=[(0, 33)])
    assert model.labels_[0] != model.labels_[33]
