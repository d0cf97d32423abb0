"""Over-cluster, then merge by the constraints. It keeps large classes whole, where k-means splits them."""

from collections.abc import Iterator

import numpy as np

from wsne_dgl.clustering.nearest import kmeans
from wsne_dgl.constraints.judgements import Constraints
from wsne_dgl.utils.linear import softmax, unit_rows

SHARPNESS = 15.0
NEARNESS = 3.0


def over_cluster(points: np.ndarray, n_pieces: int, seed: int) -> np.ndarray:
    """Soft assignments of the points to k-means clusters of their directions."""
    points = unit_rows(points)
    centroids = kmeans(points, n_pieces, seed)
    return softmax(SHARPNESS * (points @ centroids.T - np.square(centroids).sum(axis=1) / 2))


def merge_to(count: int, points: np.ndarray, soft: np.ndarray, constraints: Constraints) -> np.ndarray:
    """Each point's cluster, when the columns of `soft` have been merged down to `count`."""
    return next(part for part in merge_path(points, soft, constraints, count) if part.shape[1] == count).argmax(axis=1)


def merge_path(points: np.ndarray, soft: np.ndarray, constraints: Constraints, n_expected: int) -> Iterator[np.ndarray]:
    """Soft assignments of the points to one cluster fewer than `soft` has, then to one fewer each time, down to 2.

    Each merge joins the two clusters that have the most must-links between them, for the number that chance would
    give and the cannot-links seen. Their nearness counts as one more must-link, and decides where there are none.
    """
    soft, shares = soft.copy(), soft.mean(axis=0) + 1e-9

    def between(pairs: Constraints) -> np.ndarray:
        counts = (soft[pairs.pairs[:, 0]] * pairs.weights[:, None]).T @ soft[pairs.pairs[:, 1]]
        return counts + counts.T

    must = between(constraints[constraints.must])
    exposure = (np.outer(shares, shares) * must.sum() + between(constraints[~constraints.must])) / 2
    sums, alive = soft.T @ unit_rows(points) / len(soft), np.arange(len(shares))
    while len(alive) > 2:
        means, live = sums[alive] / shares[alive, None], np.ix_(alive, alive)
        affinity = (must[live] + n_expected * np.exp(NEARNESS * (means @ means.T - 1))) / (exposure[live] + 1)
        np.fill_diagonal(affinity, -1)
        kept, gone = alive[list(np.unravel_index(affinity.argmax(), affinity.shape))]
        for table in (must, must.T, exposure, exposure.T, sums, shares, soft.T):
            table[kept] += table[gone]
        alive = alive[alive != gone]
        yield soft[:, alive]
