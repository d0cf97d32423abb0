"""COP-k-means, with each must-link group contracted to one weighted point.

Reference: Wagstaff, Cardie, Rogers and Schrödl, "Constrained K-means Clustering with Background Knowledge", 2001.
"""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from wsne_dgl.clustering.colouring import colour
from wsne_dgl.clustering.nearest import kmeans, top_products
from wsne_dgl.constraints.closure import Closure
from wsne_dgl.utils.seeds import derive_seed

CANDIDATES = 16
TOLERANCE = 1e-4
START_SAMPLE = 16  # points for each cluster: k-means++ passes over them k times


@dataclass(frozen=True)
class Clustering:
    labels: np.ndarray
    centroids: np.ndarray
    broken: float  # the weight of the cannot-links that k clusters left unmet
    inertia: float


def cop_kmeans(
    points: np.ndarray, n_clusters: int, closure: Closure, seed: int, restarts: int = 3, iterations: int = 20
) -> Clustering:
    """The best of several runs: k non-empty clusters that keep every group whole. There must be k groups."""
    # Distances come from float32 products, which lose their digits far from the origin.
    origin = points.mean(axis=0, dtype=np.float64).astype(np.float32)
    points, free = points - origin, closure.free_nodes(len(points))
    item = np.empty(len(points), np.int64)
    item[closure.nodes], item[free] = closure.group, len(closure.sizes) + np.arange(len(free))
    sizes = np.bincount(item).astype(np.float32)
    means = np.r_[closure.sum_by_group(points[closure.nodes]), points[free]] / sizes[:, None]
    energy = np.einsum("ij,ij->", points, points, dtype=np.float64)
    apart = closure.links[~closure.links.must]

    def run(centroids: np.ndarray) -> Clustering:
        inertia = np.inf
        for _ in range(iterations):
            labels = _assign(means, sizes, centroids, closure)
            membership = sp.csc_array((sizes, labels, np.arange(len(labels) + 1)), shape=(n_clusters, len(labels)))
            counts = np.bincount(labels, sizes)
            centroids = (membership @ means / counts[:, None]).astype(np.float32)
            previous, inertia = inertia, energy - counts @ np.square(centroids, dtype=np.float64).sum(axis=1)
            if previous - inertia <= TOLERANCE * inertia:
                break
        broken = apart.weights[~apart.satisfied_by(labels)].sum()
        return Clustering(labels[item], centroids + origin, float(broken), float(inertia))

    starts = (kmeans(means[item], n_clusters, derive_seed(seed, turn), 2, START_SAMPLE) for turn in range(restarts))
    return min(map(run, starts), key=lambda result: (result.broken, result.inertia))


def fill_empty_clusters(labels: np.ndarray, n_clusters: int, fit: np.ndarray) -> np.ndarray:
    """Move the items that `fit` worst into the empty clusters, in place, emptying no other. Returns those items."""
    empty = np.flatnonzero(np.bincount(labels, minlength=n_clusters) == 0)
    if len(empty) == 0:
        return empty
    order = np.argsort(-fit, kind="stable")
    moved = np.delete(order, np.unique(labels[order], return_index=True)[1])[::-1][: len(empty)]
    labels[moved] = empty[: len(moved)]
    return moved


def _assign(means: np.ndarray, sizes: np.ndarray, centroids: np.ndarray, closure: Closure) -> np.ndarray:
    """The first rows of `means` are the closure's groups."""
    offsets, n_groups = -np.square(centroids).sum(axis=1) / 2, len(closure.sizes)
    closeness, nearest = top_products(means, centroids, 1, offsets)
    labels = nearest[:, 0]
    if len(closure.links):
        scores, candidates = top_products(means[:n_groups], centroids, CANDIDATES, offsets)
        labels[:n_groups] = colour(candidates, scores * sizes[:n_groups, None], closure.links, len(centroids))
    fill_empty_clusters(labels, len(centroids), closeness[:, 0] - np.einsum("ij,ij->i", means, means) / 2)
    return labels
