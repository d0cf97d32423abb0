"""COP-k-means as an estimator, on any array or on a graph's features."""

from typing import Any, Self

import numpy as np
import pandas as pd
import scipy.sparse as sp
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils.validation import check_is_fitted

from wsne_dgl.clustering.cop_kmeans import cop_kmeans
from wsne_dgl.clustering.nearest import top_products
from wsne_dgl.constraints.closure import Closure, check_cluster_count
from wsne_dgl.data.feature_map import FeatureMap, can_be_dense
from wsne_dgl.data.graph import Matrix
from wsne_dgl.errors import InputError
from wsne_dgl.io.arrays import as_features
from wsne_dgl.io.constraints import as_constraints
from wsne_dgl.io.graphs.convert import as_graph
from wsne_dgl.utils.checks import check_count
from wsne_dgl.utils.seeds import resolve_seed


class COPKMeans(ClusterMixin, BaseEstimator):
    """k-means that keeps must-links together and cannot-links apart, and always gives k non-empty clusters.

    A cannot-link inside a must-link group, or one that k clusters cannot meet, is left broken. Sparse features that
    are too large to make dense are first reduced by SVD.

    Attributes:
        labels_: (n,). cluster_centers_: (k, d). inertia_: the summed squared distance to the centres.
        satisfied_: for each constraint, whether it holds.

    Example:
        >>> COPKMeans(3, random_state=0).fit_predict(points, must_link=[(0, 1)], cannot_link=[(1, 2)])
    """

    def __init__(
        self, n_clusters: int = 8, *, n_init: int = 10, max_iter: int = 100, random_state: int | None = None
    ) -> None:
        self.n_clusters = n_clusters
        self.n_init = n_init
        self.max_iter = max_iter
        self.random_state = random_state

    def fit(
        self,
        data: Any,
        y: None = None,
        *,
        features: Any = None,
        must_link: Any = None,
        cannot_link: Any = None,
        constraints: Any = None,
    ) -> Self:
        """`data` is an (n, d) array, whose rows the constraints number, or a graph with features."""
        check_count("n_init", self.n_init)
        check_count("max_iter", self.max_iter)
        rows, self.node_ids_ = _rows_and_ids(data, features)
        given = as_constraints(self.node_ids_, must_link, cannot_link, constraints)
        closure, seed = Closure.of(given), resolve_seed(self.random_state)
        check_cluster_count(self.n_clusters, rows.shape[0], closure)
        self.n_features_in_ = rows.shape[1]
        self.feature_map_ = FeatureMap.fit(rows, True, seed) if sp.issparse(rows) and not can_be_dense(rows) else None
        found = cop_kmeans(self._points(rows), self.n_clusters, closure, seed, self.n_init, self.max_iter)
        self.labels_, self.cluster_centers_, self.inertia_ = found.labels, found.centroids, found.inertia
        self.satisfied_ = given.satisfied_by(found.labels)
        return self

    def predict(self, data: Any, features: Any = None) -> np.ndarray:
        """The nearest centre of each row."""
        check_is_fitted(self)
        rows, origin = _rows_and_ids(data, features)[0], self.cluster_centers_.mean(axis=0)
        if rows.shape[1] != self.n_features_in_:
            raise InputError(f"the model was fitted on {self.n_features_in_:,} columns, found {rows.shape[1]:,}")
        centres = self.cluster_centers_ - origin
        return top_products(self._points(rows) - origin, centres, 1, -np.square(centres).sum(axis=1) / 2)[1][:, 0]

    def _points(self, rows: Matrix) -> np.ndarray:
        if self.feature_map_ is not None:
            return self.feature_map_(rows)
        return rows.toarray() if isinstance(rows, sp.sparray) else rows


def is_array(data: Any) -> bool:
    return hasattr(data, "shape") or isinstance(data, list)


def _rows_and_ids(data: Any, features: Any) -> tuple[Matrix, pd.Index]:
    if features is None and is_array(data):
        rows = as_features(data)
        return rows, data.index if isinstance(data, pd.DataFrame) else pd.RangeIndex(rows.shape[0])
    graph = as_graph(data, features)
    if graph.features is None:
        raise InputError("COPKMeans clusters a graph by its features, and this one has none: try SpectralClustering")
    return graph.features, graph.ids
