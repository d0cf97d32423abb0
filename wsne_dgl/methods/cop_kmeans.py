"""COP-k-means as an estimator, on any array or on a graph's features."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
import scipy.sparse as sp
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils.validation import check_is_fitted

from wsne_dgl.clustering.cop_kmeans import cop_kmeans, useful_starts
from wsne_dgl.clustering.nearest import top_products
from wsne_dgl.constraints.closure import Closure, check_cluster_count
from wsne_dgl.data.feature_map import FeatureMap, can_be_dense
from wsne_dgl.data.graph import Matrix
from wsne_dgl.errors import InputError
from wsne_dgl.io.arrays import as_features
from wsne_dgl.io.constraints import as_constraints
from wsne_dgl.io.graphs.convert import as_graph
from wsne_dgl.methods.base import summarize
from wsne_dgl.utils.checks import check_count
from wsne_dgl.utils.seeds import resolve_seed


@dataclass(eq=False, repr=False)
class COPKMeans(ClusterMixin, BaseEstimator):
    """k-means that keeps must-links together and cannot-links apart, and always gives k non-empty clusters.

    A cannot-link inside a must-link group, or one that k clusters cannot meet, is left broken. Sparse features that
    are too large to make dense are first reduced by SVD.

    Parameters
    ----------
    n_clusters : int, default=8
        The number of clusters, k.
    n_init : int or "auto", default="auto"
        Runs from different starts, of which the best is kept. "auto" is 10 up to k = 30, and falls to 1 past k = 150:
        each run merges and splits its misplaced clusters, which at large k gains far more than another start.
    max_iter : int, default=100
        The most iterations of a run.
    random_state : int, default=None
        The seed. None draws a new one.

    Attributes
    ----------
    labels_ : ndarray of shape (n,)
        The cluster of each of `node_ids_`.
    cluster_centers_ : ndarray of shape (k, d)
    inertia_ : float
        The summed squared distance to the centres.
    satisfied_ : ndarray of shape (m,), bool
        Whether each judgement holds.
    summary_ : dict
        Under "constraints", how many hold, and the chain of judgements that overruled each of the others.

    References
    ----------
    Wagstaff, Cardie, Rogers and Schrödl, "Constrained K-means Clustering with Background Knowledge", ICML 2001.

    Examples
    --------
    >>> labels = COPKMeans(2, random_state=0).fit_predict([[0], [1], [5], [9], [10]], must_link=[(1, 2)])
    >>> (labels == labels[0]).tolist()
    [True, True, True, False, False]
    """

    n_clusters: int = 8
    _: KW_ONLY
    n_init: int | str = "auto"
    max_iter: int = 100
    random_state: int | None = None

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
        """Cluster the rows of an array, or the nodes of a graph by their features.

        Parameters
        ----------
        data : array-like of shape (n, d), or a graph with features
            The judgements name an array's rows by number, a DataFrame's by index, and a graph's by node id.
        y : None
            Ignored, as in scikit-learn's clusterers.
        features : array of shape (n, d), DataFrame or path, default=None
            The features, if `data` is a graph that lacks them.
        must_link, cannot_link : array-like of shape (m, 2), default=None
            Pairs that belong together, and that belong apart.
        constraints : Constraints, DataFrame, path or a list of these, default=None
            Judgements of both kinds, as a table.

        Returns
        -------
        self

        Examples
        --------
        >>> model = COPKMeans(2, random_state=0).fit([[0], [1], [9]], must_link=[(0, 1)], cannot_link=[(0, 1), (1, 2)])
        >>> model.satisfied_.tolist()
        [True, False, True]
        """
        if self.n_init != "auto":
            check_count("n_init", self.n_init)
        check_count("max_iter", self.max_iter)
        seed = resolve_seed(self.random_state)
        rows, self.node_ids_ = _rows_and_ids(data, features)
        given = as_constraints(self.node_ids_, must_link, cannot_link, constraints)
        closure = Closure.of(given)
        check_cluster_count(self.n_clusters, rows.shape[0], closure)

        self.n_features_in_ = rows.shape[1]
        too_large = sp.issparse(rows) and not can_be_dense(rows)
        self.feature_map_ = FeatureMap.fit(rows, reduce=True, seed=seed) if too_large else None
        restarts = useful_starts(self.n_clusters, most=10) if self.n_init == "auto" else int(self.n_init)
        points = self._points(rows)
        found = cop_kmeans(
            points, self.n_clusters, closure, seed, restarts=restarts, iterations=self.max_iter, relocate=True
        )
        self.labels_, self.cluster_centers_, self.inertia_ = found.labels, found.centroids, found.inertia
        self.satisfied_ = given.satisfied_by(found.labels)
        self.summary_ = summarize(given, self.satisfied_, self.node_ids_)
        return self

    def predict(self, data: Any, features: Any = None) -> np.ndarray:
        """The nearest centre of each row. Judgements play no part.

        Parameters
        ----------
        data : array-like of shape (n, d), or a graph with features
            With the columns that were fitted.
        features : array of shape (n, d), DataFrame or path, default=None
            The features, if `data` is a graph that lacks them.

        Returns
        -------
        ndarray of shape (n,), int

        Examples
        --------
        >>> model = COPKMeans(2, random_state=0).fit([[0], [1], [9], [10]])
        >>> model.cluster_centers_[model.predict([[2], [7]])].tolist()
        [[0.5], [9.5]]
        """
        check_is_fitted(self)
        rows, _ = _rows_and_ids(data, features)
        if rows.shape[1] != self.n_features_in_:
            raise InputError(f"the model was fitted on {self.n_features_in_:,} columns, found {rows.shape[1]:,}")
        origin = self.cluster_centers_.mean(axis=0)  # float32 products lose their digits far from it
        centres = self.cluster_centers_ - origin
        _, nearest = top_products(self._points(rows) - origin, centres, 1, -np.square(centres).sum(axis=1) / 2)
        return nearest[:, 0]

    def _points(self, rows: Matrix) -> np.ndarray:
        if self.feature_map_ is not None:
            return self.feature_map_(rows)
        return rows.toarray() if isinstance(rows, sp.sparray) else rows


def _is_array(data: Any) -> bool:
    return hasattr(data, "shape") or isinstance(data, list)


def _rows_and_ids(data: Any, features: Any) -> tuple[Matrix, pd.Index]:
    if features is None and _is_array(data):
        rows = as_features(data)
        return rows, data.index if isinstance(data, pd.DataFrame) else pd.RangeIndex(rows.shape[0])
    graph = as_graph(data, features)
    if graph.features is None:
        raise InputError("COPKMeans clusters a graph by its features, and this one has none: try SpectralClustering")
    return graph.features, graph.ids
