import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from wsne_dgl.clustering.shortlist import COMPLETE_UP_TO, Shortlist


@given(st.sampled_from([3, COMPLETE_UP_TO + 5]), st.integers(0, 100))
def test_a_shortlist_does_what_the_dense_matrix_would(n_clusters, seed):
    rng = np.random.default_rng(seed)
    points, weights = (rng.standard_normal((count, 4), np.float32) for count in (30, n_clusters))
    labels = rng.integers(n_clusters, size=30)
    shortlist = Shortlist.best(points, weights).including(labels)
    assert (shortlist.clusters == labels[:, None]).sum(axis=1).tolist() == [1] * 30

    values = np.abs(shortlist.products(points, weights))
    dense = np.full((30, n_clusters), np.nan)
    np.put_along_axis(dense, shortlist.clusters, values, axis=1)
    listed = ~np.isnan(dense)
    np.testing.assert_allclose(dense[listed], np.abs(points @ weights.T)[listed], atol=1e-5)
    np.testing.assert_allclose(shortlist.totals(values, np.ones(30)), np.nansum(dense, axis=0), atol=1e-4)
    least = np.where(listed.any(axis=0), np.where(listed, dense, np.inf).min(axis=0), 0)
    np.testing.assert_allclose(shortlist.smallest(values, rank=0), least, atol=1e-5)
