"""A few extreme values leave the other rows' features, and the other edges' weights, much as they were."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st

from wsne_dgl.data.extremes import fences, find_nines, with_scaled_weights
from wsne_dgl.data.feature_map import FeatureMap
from wsne_dgl.data.graph import Graph
from wsne_dgl.io.graphs.convert import as_graph
from wsne_dgl.io.graphs.files import read_graph

N = 1000
RNG = np.random.default_rng(0)
CLEAN = {
    "measurements": RNG.normal(size=(N, 30)) + 3,
    "words": (RNG.random((N, 200)) < 0.03) * 1.0,
    "signed and sparse": RNG.normal(size=(N, 60)) * (RNG.random((N, 60)) < 0.2),
}


def wild_row(matrix):
    matrix[0] = 99999


def placeholders(matrix):
    matrix[np.random.default_rng(1).random(matrix.shape) < 0.002] = -999


def large_unit(matrix):
    matrix[:, 0] *= 1e4


def likeness(features):
    """The inner products of the mapped rows, without the first."""
    features = as_graph(None, features).features
    rows = FeatureMap.fit(features, reduce=True, seed=0)(features)[1:300]
    return (rows @ rows.T)[np.triu_indices(len(rows), k=1)]


@pytest.mark.parametrize("container", [np.asarray, sp.csr_array, pd.DataFrame])
@pytest.mark.parametrize("spoil", [wild_row, placeholders])
@pytest.mark.parametrize("clean", CLEAN.values(), ids=CLEAN)
def test_stray_values_change_little(clean, spoil, container):
    spoilt = clean.copy()
    spoil(spoilt)
    assert np.corrcoef(likeness(container(clean)), likeness(container(spoilt)))[0, 1] > 0.93


@pytest.mark.parametrize("container", [np.asarray, sp.csr_array])
@pytest.mark.parametrize("name", ["words", "signed and sparse"])
def test_a_sparse_column_in_large_units_changes_little(name, container):
    spoilt = CLEAN[name].copy()
    large_unit(spoilt)
    assert np.corrcoef(likeness(container(CLEAN[name])), likeness(container(spoilt)))[0, 1] > 0.97


def test_ordinary_values_and_small_groups_are_left_alone():
    values = RNG.normal(size=2000)
    low, high = fences(values)
    assert low < values.min() and values.max() < high
    values[:60] += 8
    assert fences(values)[1] > 8


@given(st.lists(st.floats(-1e30, 1e30), min_size=1, max_size=40))
def test_fences_hold_the_median(values):
    low, high = fences(np.array(values))
    assert low <= np.sort(values)[len(values) // 2] <= high


@pytest.mark.parametrize("n_edges", [19, 5000])
def test_one_heavy_edge_does_not_switch_the_others_off(n_edges):
    weights = np.r_[1e6, np.full(n_edges - 1, 2.0)]
    graph = Graph.from_edges(np.arange(n_edges), np.arange(n_edges) + 1, pd.RangeIndex(n_edges + 1), weights)
    scaled = with_scaled_weights(graph).weights
    assert with_scaled_weights(graph, capped=False).weights.max() > 0.9 * n_edges
    assert scaled.mean() == pytest.approx(1)
    assert scaled.min() > 0.6 and scaled.max() == pytest.approx(10 * scaled.min())


@pytest.mark.parametrize("container", [np.asarray, pd.DataFrame])
def test_frequent_placeholders_among_measurements_are_missing(container):
    rng = np.random.default_rng(0)
    clean = rng.normal(50, 10, size=(400, 6))
    is_missing = rng.random(clean.shape) < 0.05
    features = read_graph(None, container(np.where(is_missing, -999, clean))).features
    mapped = FeatureMap.fit(features, reduce=True, seed=0)(features)
    assert np.corrcoef(mapped.ravel(), np.where(is_missing, 50, clean).ravel())[0, 1] > 0.98


def test_nines_among_their_like_are_values():
    assert not len(find_nines([np.arange(900.0, 1000), np.arange(-100.0, 0)]))


def test_a_dense_column_in_other_units_weighs_as_one_of_the_rest():
    features = np.random.default_rng(0).normal(size=(400, 6)).astype(np.float32)
    features[:, 0] *= 1e6
    spread = FeatureMap.fit(features, reduce=True, seed=0)(features).std(axis=0)
    assert spread.max() < 1.3 * spread.min()
