import numpy as np
import pytest
import scipy.sparse as sp

from wsne_dgl.data.feature_map import RAW_LENGTH, REDUCED_WIDTH, FeatureMap

RNG = np.random.default_rng(0)
FEATURES = {
    "dense": RNG.standard_normal((300, 20), np.float32) + 5,
    "wide and dense": RNG.standard_normal((300, 400), np.float32),
    "words": sp.csr_array(RNG.random((300, 2000), np.float32) * (RNG.random((300, 2000)) < 0.01)),
    "signed and sparse": sp.csr_array(RNG.integers(-1, 2, (300, 20)).astype(np.float32)),
    "fewer rows than columns": RNG.standard_normal((5, 400), np.float32),
}


@pytest.mark.parametrize("features", FEATURES.values(), ids=FEATURES)
def test_mapped_features_are_narrow_centred_and_scaled_and_do_not_depend_on_the_chunk(features):
    feature_map = FeatureMap.fit(features, reduce=True, seed=0)
    rows = feature_map(features)
    assert rows.dtype == np.float32 and rows.shape[1] == feature_map.width <= REDUCED_WIDTH
    np.testing.assert_allclose(rows.mean(axis=0), 0, atol=1e-4)
    assert np.square(rows).sum(axis=1).mean() == pytest.approx(1, rel=0.01)
    np.testing.assert_allclose(feature_map(features[2:4]), rows[2:4], atol=1e-5)


@pytest.mark.parametrize("unit", [1e-3, 1, 1e3])
def test_without_reduction_features_only_lose_their_unit(unit):
    words = FEATURES["words"]
    expected = words.toarray() * RAW_LENGTH / np.sqrt(words.power(2).sum(axis=1).mean())
    np.testing.assert_allclose(FeatureMap.fit(words * unit, reduce=False, seed=0)(words * unit), expected, rtol=1e-5)


def test_one_column_in_large_units_does_not_drown_the_rest():
    features = FEATURES["dense"] * np.float32([1e6] + [1] * 19)
    assert FeatureMap.fit(features, reduce=True, seed=0)(features)[:, 0].var() < 0.6


def test_features_that_are_the_same_for_every_node_give_no_map():
    assert FeatureMap.fit(np.ones((10, 3), np.float32), reduce=True, seed=0) is None
