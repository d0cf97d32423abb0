"""Spectral embedding and clustering, from the eigenvectors of the normalised Laplacian."""

from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import LinearOperator, eigsh
from sklearn.base import ClusterMixin

from wsne_dgl.clustering.nearest import nearest_neighbors
from wsne_dgl.data.graph import Graph
from wsne_dgl.errors import InputError
from wsne_dgl.io.arrays import as_features
from wsne_dgl.methods.base import GraphEmbedder
from wsne_dgl.utils.checks import check_count
from wsne_dgl.utils.linear import unit_rows

# In a large graph the eigenvalues past the clusters' own lie very close, and take most of the time to tell apart.
LARGE_GRAPH = 50_000
TOLERANCE, LARGE_TOLERANCE = 1e-4, 3e-3


class SpectralEmbedding(GraphEmbedder):
    """The leading eigenvectors of D^-½ A D^-½, with each row at unit length.

    Args:
        regularization: this many mean degrees are added to D. At 0, the textbook method, every connected component
            takes an eigenvector of its own, which on most real graphs leaves few or none for the large one.

    Reference: Qin and Rohe, "Regularized Spectral Clustering under the Degree-Corrected Stochastic Blockmodel", 2013.
    """

    def __init__(
        self,
        dim: int = 16,
        *,
        regularization: float = 1.0,
        n_clusters: int | None = None,
        random_state: int | None = None,
    ) -> None:
        self.dim = dim
        self.regularization = regularization
        self.n_clusters = n_clusters
        self.random_state = random_state

    def _embed(self, graph: Graph, seed: int) -> np.ndarray:
        return _embedding(graph, self.dim, self.regularization, seed)


class SpectralClustering(ClusterMixin, GraphEmbedder):
    """COP-k-means on a `SpectralEmbedding` with a column for each cluster.

    A dense array is taken as points, each joined to its `n_neighbors` nearest, unless `affinity` is "precomputed".
    Anything else is a graph.

    Example:
        >>> SpectralClustering(2, random_state=0).fit_predict(nx.karate_club_graph(), cannot_link=[(0, 33)])
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        affinity: str = "auto",
        n_neighbors: int = 10,
        regularization: float = 1.0,
        random_state: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.affinity = affinity
        self.n_neighbors = n_neighbors
        self.regularization = regularization
        self.random_state = random_state

    def _as_graph(self, graph: Any, features: Any) -> Graph:
        if self.affinity not in ("auto", "precomputed"):
            raise InputError(f"affinity must be auto or precomputed, found {self.affinity!r}")
        if self.affinity == "precomputed" or not isinstance(graph, np.ndarray | list):
            return super()._as_graph(graph, features)
        check_count("n_neighbors", self.n_neighbors)
        points = as_features(graph)
        neighbors = nearest_neighbors(points - points.mean(axis=0), self.n_neighbors + 1)
        return Graph.from_edges(np.nonzero(neighbors >= 0)[0], neighbors[neighbors >= 0], pd.RangeIndex(len(points)))

    def _embed(self, graph: Graph, seed: int) -> np.ndarray:
        return _embedding(graph, self.n_clusters or 0, self.regularization, seed)


def _embedding(graph: Graph, dim: int, regularization: float, seed: int) -> np.ndarray:
    check_count("dim", dim)
    if dim >= graph.n_nodes or graph.n_edges == 0 or not regularization >= 0:
        raise InputError(f"{dim:,} eigenvectors need more than {dim:,} nodes, an edge, and a regularization from 0")
    n, adjacency = graph.n_nodes, graph.adjacency()
    degrees = adjacency.sum(axis=1)
    scale = 1 / np.sqrt(np.maximum(degrees + regularization * degrees.mean(), 1e-30))
    # Lanczos can miss copies of a repeated eigenvalue, so those of eigenvalue 1 are written down and set aside.
    known = _component_vectors(adjacency, degrees, dim) if regularization == 0 else sp.csr_array((0, n))

    def multiply(vector: np.ndarray) -> np.ndarray:
        product = scale * (adjacency @ (scale * vector))
        return product - 2 * (known.T @ (known @ vector)) if known.shape[0] else product

    vectors = known.toarray().T
    if missing := dim - known.shape[0]:
        start = np.random.default_rng(seed).standard_normal(n, np.float32)
        operator = LinearOperator((n, n), multiply, dtype=np.float32)
        tolerance = LARGE_TOLERANCE if n > LARGE_GRAPH else TOLERANCE
        vectors = np.c_[vectors, eigsh(operator, missing, which="LA", v0=start, tol=tolerance, rng=seed)[1][:, ::-1]]
    # A component that no eigenvector reaches holds only rounding noise, which must not be scaled up.
    vectors[np.abs(vectors).max(axis=1) < 1e-7] = 0
    return unit_rows(vectors).astype(np.float32)


def _component_vectors(adjacency: sp.csr_array, degrees: np.ndarray, count: int) -> sp.csr_array:
    """A row for each of the `count` largest components that have an edge."""
    component = connected_components(adjacency, directed=False)[1]
    volume = np.bincount(component, degrees)
    values = np.sqrt(degrees / np.maximum(volume[component], 1e-30))
    largest = np.argsort(-volume, kind="stable")[: min(count, np.count_nonzero(volume))]
    return sp.csr_array((values, (component, np.arange(len(degrees)))))[largest]
