"""Spectral embedding and clustering, from the eigenvectors of the normalised Laplacian."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import ClusterMixin

from wsne_dgl.clustering.nearest import nearest_neighbors
from wsne_dgl.data.extremes import with_scaled_weights
from wsne_dgl.data.graph import Graph
from wsne_dgl.errors import InputError
from wsne_dgl.io.arrays import as_features
from wsne_dgl.methods.base import GraphEmbedder
from wsne_dgl.utils.checks import check_count, check_number
from wsne_dgl.utils.eigenspace import leading_eigenvectors
from wsne_dgl.utils.linear import unit_rows

DEFAULT_DIM = 16
ROUNDING = 1e-7  # of an entry of a float32 eigenvector


@dataclass(eq=False, repr=False)
class SpectralEmbedding(GraphEmbedder):
    """The leading eigenvectors of D^-½ A D^-½, with each row at unit length.

    Parameters
    ----------
    dim : int, default=None
        Columns of the embedding. None is 16, or fewer on a graph too small for that.
    regularization : float, default=1.0
        This many mean degrees are added to D. At 0, the textbook method, every connected component takes an
        eigenvector of its own, which on most real graphs leaves few or none for the large one.
    n_clusters : int, default=None
        If given, also cluster the nodes, on one eigenvector for each cluster whatever `dim` is.
    random_state : int, default=None
        The seed. None draws a new one.

    Attributes
    ----------
    embedding_ : ndarray of shape (n, dim), float32
        One row for each of `node_ids_`.
    labels_ : ndarray of shape (n,)
        The clusters, if `n_clusters` is given.

    References
    ----------
    Qin and Rohe, "Regularized Spectral Clustering under the Degree-Corrected Stochastic Blockmodel", NIPS 2013.

    Examples
    --------
    >>> import networkx as nx
    >>> SpectralEmbedding(dim=4, random_state=0).fit_transform(nx.karate_club_graph()).shape
    (34, 4)
    """

    dim: int | None = None
    _: KW_ONLY
    regularization: float = 1.0
    n_clusters: int | None = None
    random_state: int | None = None

    def _embed(self, graph: Graph, seed: int) -> np.ndarray:
        return _unit_embedding(_eigenvectors(graph, self._dim_for(graph), self.regularization, seed))

    def _embed_for_clustering(self, graph: Graph, seed: int, n_clusters: int) -> tuple[np.ndarray, np.ndarray]:
        # Each eigenvector past the clusters' own would weigh as much as one of those, and holds only noise.
        dim = self._dim_for(graph)
        vectors = _eigenvectors(graph, max(dim, n_clusters), self.regularization, seed)
        return _unit_embedding(vectors[:, :dim]), _unit_embedding(vectors[:, :n_clusters])

    def _dim_for(self, graph: Graph) -> int:
        if self.dim is None:
            return min(DEFAULT_DIM, graph.n_nodes - 1)
        check_count("dim", self.dim)
        return self.dim


@dataclass(eq=False, repr=False)
class SpectralClustering(ClusterMixin, GraphEmbedder):
    """COP-k-means on a `SpectralEmbedding` with a column for each cluster.

    Parameters
    ----------
    n_clusters : int, default=8
        The number of clusters.
    affinity : {"auto", "precomputed"}, default="auto"
        Under "auto", a dense array is taken as points, and anything else as a graph. Under "precomputed", a dense
        array is an adjacency matrix.
    n_neighbors : int, default=10
        Each point is joined to this many of its nearest.
    regularization : float, default=1.0
        As in `SpectralEmbedding`.
    random_state : int, default=None
        The seed. None draws a new one.

    Attributes
    ----------
    labels_ : ndarray of shape (n,)
        The cluster of each of `node_ids_`.
    embedding_ : ndarray of shape (n, n_clusters), float32
        The points that were clustered.

    Examples
    --------
    >>> import networkx as nx
    >>> labels = SpectralClustering(2, random_state=0).fit_predict(nx.karate_club_graph(), cannot_link=[(0, 1)])
    >>> bool(labels[0] != labels[1])
    True
    """

    n_clusters: int = 8
    _: KW_ONLY
    affinity: str = "auto"
    n_neighbors: int = 10
    regularization: float = 1.0
    random_state: int | None = None

    def _as_graph(self, graph: Any, features: Any) -> Graph:
        if self.affinity not in ("auto", "precomputed"):
            raise InputError(f"affinity must be auto or precomputed, found {self.affinity!r}")
        if self.affinity == "precomputed" or not isinstance(graph, np.ndarray | list):
            return super()._as_graph(graph, features)
        check_count("n_neighbors", self.n_neighbors)
        points = as_features(graph)
        neighbors = nearest_neighbors(points - points.mean(axis=0), self.n_neighbors + 1)
        found = neighbors >= 0
        return Graph.from_edges(np.nonzero(found)[0], neighbors[found], pd.RangeIndex(len(points)))

    def _embed(self, graph: Graph, seed: int) -> np.ndarray:
        if self.n_clusters is None:
            raise InputError("SpectralClustering needs n_clusters")
        return _unit_embedding(_eigenvectors(graph, self.n_clusters, self.regularization, seed))


def _eigenvectors(graph: Graph, count: int, regularization: float, seed: int) -> np.ndarray:
    check_number("regularization", regularization, at_least=0)
    if count >= graph.n_nodes:
        raise InputError(f"{count:,} eigenvectors need more than {count:,} nodes, and the graph has {graph.n_nodes:,}")
    adjacency = with_scaled_weights(graph).adjacency()  # one huge weight would take an eigenvector for itself
    return leading_eigenvectors(adjacency, count, regularization=regularization, seed=seed)


def _unit_embedding(vectors: np.ndarray) -> np.ndarray:
    rows = unit_rows(vectors)
    # A component that no eigenvector reaches holds only rounding noise, which must not be scaled up.
    rows[np.abs(vectors).max(axis=1) < ROUNDING] = 0
    return np.ascontiguousarray(rows, np.float32)
