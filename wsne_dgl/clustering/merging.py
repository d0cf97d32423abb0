"""Over-cluster, then merge by the constraints. It keeps large classes whole, where k-means splits them."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy.sparse as sp

from wsne_dgl.clustering.nearest import kmeans, top_products
from wsne_dgl.constraints.judgements import Constraints
from wsne_dgl.utils.linear import softmax, unit_rows

SHARPNESS = 15.0  # a point halfway between two pieces counts for both, and hardly for a third
PIECES_PER_POINT = 4
MAX_PIECES = 8000  # the evidence is three tables of pieces × pieces: 0.7 GiB at this size
POINTS_PER_CENTROID = 20  # that k-means trains on: pieces need not be well placed, only small


@dataclass(frozen=True)
class Nearness:
    """The prior of a merge: two pieces count as joined by `links`·exp(`falloff`·(cosine − 1)) must-links."""

    links: float
    falloff: float


IN_COMPONENTS = Nearness(links=5.0, falloff=3.5)  # suits the few principal components of the spectral step


@dataclass(frozen=True)
class Pieces:
    """Small clusters of some points, to be merged."""

    soft: sp.csr_array  # (points, pieces): each row sums to 1
    shares: np.ndarray | None = None  # of all nodes in each piece, where the points are not a fair sample

    @classmethod
    def by_kmeans(cls, points: np.ndarray, count: int, seed: int) -> Self:
        """Soft k-means clusters of the points' directions."""
        points = unit_rows(points)
        centroids = kmeans(points, count, seed, sample=POINTS_PER_CENTROID)
        offsets = -np.square(centroids).sum(axis=1) / 2
        return cls.by_logits(points, SHARPNESS * centroids, SHARPNESS * offsets)

    @classmethod
    def by_logits(cls, points: np.ndarray, weights: np.ndarray, offsets: np.ndarray) -> Self:
        """The soft clusters of a linear classifier."""
        logits, pieces = top_products(points, weights, PIECES_PER_POINT, offsets)
        bounds = np.arange(len(points) + 1) * pieces.shape[1]
        return cls(sp.csr_array((softmax(logits).ravel(), pieces.ravel(), bounds), shape=(len(points), len(weights))))

    @classmethod
    def by_labels(cls, labels: np.ndarray) -> Self:
        """Hard pieces, such as the communities of the graph."""
        pieces = np.unique(labels, return_inverse=True)[1]
        return cls(sp.csr_array((np.ones(len(labels), np.float32), pieces, np.arange(len(labels) + 1))))

    @property
    def count(self) -> int:
        return self.soft.shape[1]

    def merged(self, cluster_of_piece: np.ndarray) -> sp.csr_array:
        """The (points, clusters) soft clusters."""
        return self.soft @ Pieces.by_labels(cluster_of_piece).soft

    def labels(self, cluster_of_piece: np.ndarray) -> np.ndarray:
        """Each point's cluster, numbered from 0: that of its likeliest piece, which is listed first."""
        clusters = np.unique(cluster_of_piece, return_inverse=True)[1]
        return clusters[self.soft.indices[self.soft.indptr[:-1]]]


@dataclass(frozen=True)
class Merge:
    """One step of `merge_path`."""

    count: int  # of the clusters that are left
    cluster_of_piece: np.ndarray  # the next step overwrites it
    affinity: float  # of the two that were joined: about 1 for parts of one class, and 0 for strangers


def merge_to(count: int, pieces: Pieces, points: np.ndarray, constraints: Constraints) -> np.ndarray:
    """Each point's cluster, when the pieces have been merged down to `count`."""
    cluster_of_piece = np.arange(pieces.count)
    if pieces.count > count:
        path = merge_path(pieces, points, constraints, n_expected=count)
        cluster_of_piece = next(merge.cluster_of_piece for merge in path if merge.count == count)
    return pieces.labels(cluster_of_piece)


def merge_path(
    pieces: Pieces, points: np.ndarray, constraints: Constraints, n_expected: int, prior: Nearness = IN_COMPONENTS
) -> Iterator[Merge]:
    """Merge two clusters at a time, until there is one.

    Each merge joins the two that have the most must-links between them, for the number that chance would give and
    the cannot-links seen. Their nearness is the prior, and decides where there are no must-links.
    """
    evidence = _Evidence(pieces, points, constraints, n_expected, prior)
    cluster_of_piece = np.arange(pieces.count)
    # Each cluster's best partner. A merge lowers most affinities, so a stale one is renewed only when it leads.
    best, partner = np.full(pieces.count, np.inf), np.zeros(pieces.count, int)
    fresh = np.zeros(pieces.count, bool)
    for count in range(pieces.count - 1, 0, -1):
        kept = int(best.argmax())
        while not fresh[kept]:
            affinities = evidence.affinities(kept)
            best[kept], partner[kept], fresh[kept] = affinities.max(), affinities.argmax(), True
            kept = int(best.argmax())
        gone, affinity = partner[kept], best[kept]
        evidence.merge(kept, gone)
        cluster_of_piece[cluster_of_piece == gone] = kept
        fresh[(partner == kept) | (partner == gone)] = False
        best[kept], best[gone] = np.inf, -np.inf
        yield Merge(count, cluster_of_piece, float(affinity))


class _Evidence:
    """What speaks for merging each pair of clusters. Every table adds up under a merge."""

    def __init__(
        self, pieces: Pieces, points: np.ndarray, constraints: Constraints, n_expected: int, prior: Nearness
    ) -> None:
        def between(judged: Constraints) -> np.ndarray:
            first, second = (pieces.soft[ends] for ends in judged.pairs.T)
            counts = (first.T @ (second * judged.weights[:, None].astype(np.float32))).toarray()
            return counts + counts.T

        shares = pieces.soft.mean(axis=0) if pieces.shares is None else pieces.shares
        self.must = between(constraints[constraints.must])
        by_chance = np.outer(shares, shares * self.must.sum())
        self.exposure = (by_chance + between(constraints[~constraints.must])) / 2
        sums = pieces.soft.T @ unit_rows(points)
        self.products = sums @ sums.T
        self.lengths = np.sqrt(self.products.diagonal()) + 1e-9
        self.prior = prior
        self.alive = np.ones(pieces.count, bool)
        # Must-links for each one that chance would give, between two parts of one class.
        self.rate = (self.must.trace() + prior.links) / (self.exposure.trace() + prior.links / n_expected)

    def affinities(self, cluster: int) -> np.ndarray:
        cosines = np.minimum(self.products[cluster] / (self.lengths * self.lengths[cluster]), 1)
        seen = self.must[cluster] + self.prior.links * np.exp(self.prior.falloff * (cosines - 1))
        affinities = np.where(self.alive, seen / (self.rate * self.exposure[cluster] + self.prior.links), -1)
        affinities[cluster] = -1
        return affinities

    def merge(self, kept: int, gone: int) -> None:
        for table in (self.must, self.exposure, self.products):
            table[kept] += table[gone]
            table[:, kept] += table[:, gone]
        self.lengths[kept] = np.sqrt(max(self.products[kept, kept], 0)) + 1e-9
        self.alive[gone] = False
