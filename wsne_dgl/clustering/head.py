"""The rule that takes an embedding to cluster logits, whichever way the clusters were found."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from wsne_dgl.clustering.spectral import SpectralMap
from wsne_dgl.utils.linear import softmax

NEGLIGIBLE_VOTE = 1e-3


@dataclass(frozen=True)
class ClusterHead:
    """logits = points(z)·weights + offsets. Nearest centroids and a linear classifier both have this form."""

    weights: np.ndarray  # (k, d)
    offsets: np.ndarray  # (k,)
    spectral: SpectralMap | None = None
    # The factor on a node's confidence, for the chance that the clusters themselves are not the user's classes.
    reliability: float = 1.0

    @classmethod
    def of_centroids(cls, centroids: np.ndarray, variance: float, spectral: SpectralMap | None) -> Self:
        """The logits of equal spherical Gaussians."""
        return cls(centroids, -np.square(centroids).sum(axis=1) / 2, spectral).sharpened(1 / max(variance, 1e-6))

    @property
    def n_clusters(self) -> int:
        return len(self.weights)

    def points(self, z: np.ndarray) -> np.ndarray:
        return z if self.spectral is None else self.spectral(z)

    def logits(self, z: np.ndarray) -> np.ndarray:
        return self.points(z) @ self.weights.T + self.offsets

    def sharpened(self, factor: float) -> Self:
        return replace(self, weights=self.weights * float(factor), offsets=self.offsets * float(factor))

    def tempered(self, factor: float, z: np.ndarray) -> Self:
        """`sharpened`, but what a factor below 1 takes away goes to the clusters' shares of the sample `z`.

        Flattening alone would hand a doubtful node to the many small clusters rather than to the few large ones.
        """
        sharpened = self.sharpened(factor)
        return replace(sharpened, offsets=sharpened.offsets + max(0.0, 1 - float(factor)) * self.log_shares(z))

    def log_shares(self, z: np.ndarray) -> np.ndarray:
        """The log of each cluster's share of these rows."""
        counts = np.bincount(self.logits(z).argmax(axis=1), minlength=self.n_clusters)
        return np.log((counts + 0.1) / len(z)).astype(np.float32)


def average_heads(heads: list[ClusterHead], votes: np.ndarray, z: np.ndarray) -> ClusterHead:
    """The weighted mean of the heads, with the clusters of each matched to those of the weightiest."""
    from scipy.optimize import linear_sum_assignment  # loading a run does not need it

    voting = votes > NEGLIGIBLE_VOTE * votes.max()
    heads, votes = [head for head, counts in zip(heads, voting, strict=True) if counts], votes[voting]
    if len(heads) == 1:
        return heads[0]
    soft = [softmax(head.logits(z)) for head in heads]
    orders = [linear_sum_assignment(soft[votes.argmax()].T @ other, maximize=True)[1] for other in soft]
    matched = [np.c_[head.weights, head.offsets][order] for head, order in zip(heads, orders, strict=True)]
    mean = np.average(matched, axis=0, weights=votes).astype(np.float32)
    return ClusterHead(mean[:, :-1], mean[:, -1])
