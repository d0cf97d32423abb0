"""The few clusters that each node may join, so that work on soft clusters does not grow with their number."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy.sparse as sp

from wsne_dgl.clustering.head import ClusterHead
from wsne_dgl.clustering.nearest import top_products
from wsne_dgl.utils.chunks import row_chunks

# Next to no probability lies beyond a node's likeliest 24 clusters. Up to twice that, dense products are faster.
LENGTH = 24
COMPLETE_UP_TO = 48


@dataclass(frozen=True)
class Shortlist:
    """Arrays that go with a shortlist have a value for each entry of `clusters`."""

    clusters: np.ndarray  # (n, m)
    n_clusters: int

    @classmethod
    def complete(cls, n_nodes: int, n_clusters: int) -> Self:
        """Every node lists every cluster, in order."""
        return cls(np.broadcast_to(np.arange(n_clusters), (n_nodes, n_clusters)), n_clusters)

    @classmethod
    def best(cls, points: np.ndarray, weights: np.ndarray, offsets: np.ndarray | None = None) -> Self:
        """The clusters with the highest `points·weights + offsets`."""
        if len(weights) <= COMPLETE_UP_TO:
            return cls.complete(len(points), len(weights))
        return cls(top_products(points, weights, LENGTH, offsets)[1], len(weights))

    @classmethod
    def with_logits(cls, head: ClusterHead, z: np.ndarray) -> tuple[Self, np.ndarray]:
        """Each row's likeliest clusters under `head`, and their logits."""
        points = head.points(z)
        shortlist = cls.best(points, head.weights, head.offsets)
        return shortlist, shortlist.products(points, head.weights) + shortlist.pick(head.offsets)

    @property
    def is_complete(self) -> bool:
        return self.clusters.shape[1] == self.n_clusters

    def including(self, labels: np.ndarray) -> Self:
        """With each node's label in last place, where its list lacks it."""
        missing = ~(self.clusters == labels[:, None]).any(axis=1)
        clusters = self.clusters.copy()
        clusters[missing, -1] = labels[missing]
        return type(self)(clusters, self.n_clusters)

    def pick(self, per_cluster: np.ndarray) -> np.ndarray:
        """A (k,) vector at each node's clusters."""
        return per_cluster if self.is_complete else per_cluster[self.clusters]

    def products(self, points: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """The product of each of (n, d) points with the (k, d) weights of its clusters."""
        if self.is_complete:
            return points @ weights.T
        chunks = row_chunks(len(points), self.n_clusters)
        return np.concatenate([np.take_along_axis(points[rows] @ weights.T, self.clusters[rows], 1) for rows in chunks])

    def spread(self, values: np.ndarray) -> np.ndarray | sp.csr_array:
        """The (n, k) matrix that holds `values` at the listed clusters."""
        if self.is_complete:
            return values
        bounds = np.arange(len(values) + 1) * values.shape[1]
        return sp.csr_array((values.ravel(), self.clusters.ravel(), bounds), shape=(len(values), self.n_clusters))

    def totals(self, values: np.ndarray, node_weights: np.ndarray) -> np.ndarray:
        """The weighted sum of the values of each cluster."""
        return node_weights @ self.spread(values)

    def smallest(self, values: np.ndarray, rank: int) -> np.ndarray:
        """For each cluster, the value that has `rank` smaller ones. 0 for a cluster that no node lists."""
        if self.is_complete:
            return np.partition(values.T, rank, axis=1)[:, rank]
        by_cluster = self.clusters.ravel() + values.ravel().astype(np.float64) / (2 * values.max() + 1)
        counts = np.bincount(self.clusters.ravel(), minlength=self.n_clusters)
        places = np.cumsum(counts) - counts + np.minimum(rank, counts - 1)
        return np.where(counts > 0, values.ravel()[np.argsort(by_cluster)[places]], np.float32(0))
