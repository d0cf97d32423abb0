"""COP-k-means, with each must-link group contracted to one weighted point.

Reference: Wagstaff, Cardie, Rogers and Schrödl, "Constrained K-means Clustering with Background Knowledge", 2001.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import scipy.sparse as sp

from wsne_dgl.clustering.colouring import colour
from wsne_dgl.clustering.nearest import kmeans, top_products
from wsne_dgl.constraints.closure import Closure
from wsne_dgl.utils.chunks import row_chunks
from wsne_dgl.utils.seeds import derive_seed

CANDIDATES = 16  # nearest clusters that a group may choose among: cannot-links seldom rule out more
TOLERANCE = 1e-4  # of the inertia: an iteration that gains less moves few points
START_SAMPLE = 16  # points for each cluster: k-means++ passes over them k times
START_TRIES = 2
# With this many clusters and columns, a run on a random projection first leaves few of the costly iterations to do.
LARGE_WIDTH, SKETCH_WIDTH = 400, 128
SPLIT_ROUNDS = 3  # of 2-means inside a cluster, which soon finds two groups that are well apart
# A run leaves about the same share of its clusters misplaced however many there are, so with many, all runs end
# alike. Starts are then a poor use of time, and `relocate` mends those clusters.
CLUSTER_STARTS = 300
# Of many free nodes, starts are compared on so many, or so many for each cluster. Only the best start gets them all.
TRIAL_NODES, TRIAL_NODES_PER_CLUSTER = 20_000, 200


@dataclass(frozen=True)
class Clustering:
    """The result of one run."""

    labels: np.ndarray
    centroids: np.ndarray
    broken: float  # the weight of the cannot-links that k clusters left unmet
    inertia: float


@dataclass(frozen=True)
class _Items:
    """Weighted points: the groups, and then the free nodes."""

    means: np.ndarray
    sizes: np.ndarray
    energy: float  # the inertia of one cluster at the origin

    @classmethod
    def of(cls, means: np.ndarray, sizes: np.ndarray) -> Self:
        return cls(means, sizes, energy=sizes @ np.square(means, dtype=np.float64).sum(axis=1))

    def thinned(self, n_groups: int, n_free: int, seed: int) -> Self:
        """Every group, and some free nodes that weigh as much as all of them."""
        n_all_free = len(self.sizes) - n_groups
        chosen = n_groups + np.random.default_rng(seed).choice(n_all_free, n_free, replace=False)
        sizes = np.r_[self.sizes[:n_groups], np.full(n_free, n_all_free / n_free, np.float32)]
        return self.of(self.means[np.r_[:n_groups, chosen]], sizes)


def useful_starts(n_clusters: int, most: int) -> int:
    """How many runs with `relocate` are worth making."""
    return int(np.clip(CLUSTER_STARTS // n_clusters, 1, most))


def cop_kmeans(
    points: np.ndarray,
    n_clusters: int,
    closure: Closure,
    seed: int,
    restarts: int = 3,
    iterations: int = 20,
    *,
    relocate: bool = False,
) -> Clustering:
    """The best of several runs: k non-empty clusters that keep every group whole. There must be k groups.

    With `relocate`, each iteration also merges near clusters and splits wide ones, where that lowers the inertia.
    """
    # Distances come from float32 products, which lose their digits far from the origin.
    origin = points.mean(axis=0, dtype=np.float64).astype(np.float32)
    points = points - origin
    energy = np.einsum("ij,ij->", points, points, dtype=np.float64)

    # An item is a group or a free node.
    free = closure.free_nodes(len(points))
    item_of = np.empty(len(points), np.int64)
    item_of[closure.nodes] = closure.group
    item_of[free] = len(closure.sizes) + np.arange(len(free))
    sizes = np.bincount(item_of).astype(np.float32)
    means = np.concatenate([closure.sum_by_group(points[closure.nodes]), points[free]])
    means /= sizes[:, None]
    del points
    apart = closure.links[~closure.links.must]

    def converge(items: _Items, following: np.ndarray) -> Clustering:
        """Its labels are the items'."""
        inertia = np.inf
        for _ in range(iterations):
            labels = _assign(items.means, items.sizes, following, closure)
            centroids, counts = _centroids(items.means, items.sizes, labels, n_clusters)
            previous = inertia
            inertia = items.energy - counts @ np.square(centroids, dtype=np.float64).sum(axis=1)
            if previous - inertia <= TOLERANCE * inertia:
                break
            following = _relocated(items.means, items.sizes, labels, centroids, counts) if relocate else centroids
        broken = apart.weights[~apart.satisfied_by(labels)].sum()
        return Clustering(labels, centroids, float(broken), float(inertia))

    def start(seed: int) -> np.ndarray:
        if min(n_clusters, means.shape[1]) < LARGE_WIDTH:
            return kmeans(means[item_of], n_clusters, seed, restarts=START_TRIES, sample=START_SAMPLE)
        sketch = means @ np.random.default_rng(seed).standard_normal((means.shape[1], SKETCH_WIDTH), np.float32)
        rough = kmeans(sketch[item_of], n_clusters, seed, sample=START_SAMPLE)
        return _centroids(means, sizes, converge(_Items.of(sketch, sizes), rough).labels, n_clusters)[0]

    everything = trial = _Items(means, sizes, energy)
    n_trial = max(TRIAL_NODES, TRIAL_NODES_PER_CLUSTER * n_clusters)
    if restarts > 1 and len(free) > 2 * n_trial:
        trial = everything.thinned(len(closure.sizes), n_trial, seed)
    runs = (converge(trial, start(derive_seed(seed, turn))) for turn in range(restarts))
    best = min(runs, key=lambda result: (result.broken, result.inertia))
    if trial is not everything:
        best = converge(everything, best.centroids)
    return replace(best, labels=best.labels[item_of], centroids=best.centroids + origin)


def fill_empty_clusters(labels: np.ndarray, n_clusters: int, fit: np.ndarray) -> np.ndarray:
    """Move the items that `fit` worst into the empty clusters, in place, emptying no other. Returns those items."""
    empty = np.flatnonzero(np.bincount(labels, minlength=n_clusters) == 0)
    if len(empty) == 0:
        return empty
    best_first = np.argsort(-fit, kind="stable")
    _, best_of_each = np.unique(labels[best_first], return_index=True)
    worst_first = np.delete(best_first, best_of_each)[::-1]
    moved = worst_first[: len(empty)]
    labels[moved] = empty[: len(moved)]
    return moved


def _assign(means: np.ndarray, sizes: np.ndarray, centroids: np.ndarray, closure: Closure) -> np.ndarray:
    """The first rows of `means` are the closure's groups."""
    offsets = -np.square(centroids).sum(axis=1) / 2  # the largest product plus offset is the least distance
    n_groups = len(closure.sizes)
    closeness, nearest = top_products(means, centroids, 1, offsets)
    labels = nearest[:, 0]
    if len(closure.links):
        scores, candidates = top_products(means[:n_groups], centroids, CANDIDATES, offsets)
        labels[:n_groups] = colour(candidates, scores * sizes[:n_groups, None], closure.links, len(centroids))
    fill_empty_clusters(labels, len(centroids), closeness[:, 0] - np.einsum("ij,ij->i", means, means) / 2)
    return labels


def _centroids(
    means: np.ndarray, sizes: np.ndarray, labels: np.ndarray, n_clusters: int
) -> tuple[np.ndarray, np.ndarray]:
    """Each cluster's centroid, 0 if it is empty, and its number of nodes."""
    membership = sp.csc_array((sizes, labels, np.arange(len(labels) + 1)), shape=(n_clusters, len(labels)))
    counts = np.bincount(labels, sizes, minlength=n_clusters)
    return (membership @ means / np.maximum(counts, 1)[:, None]).astype(np.float32), counts


def _relocated(
    means: np.ndarray, sizes: np.ndarray, labels: np.ndarray, centroids: np.ndarray, counts: np.ndarray
) -> np.ndarray:
    """The centroids after the cheapest merges have each freed one for a split that gains more than the merge costs."""
    if len(centroids) < 3:
        return centroids
    clusters = np.arange(len(centroids))
    two_nearest = top_products(centroids, centroids, 2, -np.square(centroids).sum(axis=1) / 2)[1]
    nearest = np.where(two_nearest[:, 0] == clusters, two_nearest[:, 1], two_nearest[:, 0])
    costs = _merge_costs(centroids, counts, centroids[nearest], counts[nearest])
    halves, gains = _best_splits(means, sizes, labels, centroids)

    result, touched = centroids.copy(), np.zeros(len(centroids), bool)
    widest = iter(np.argsort(-gains, kind="stable"))
    for freed in np.argsort(costs, kind="stable"):
        merged = [freed, nearest[freed]]
        if touched[merged].any():
            continue
        touched[merged] = True
        split = next((cluster for cluster in widest if not touched[cluster]), None)
        if split is None or gains[split] <= costs[freed]:
            break
        touched[split] = True
        result[nearest[freed]] = np.average(centroids[merged], axis=0, weights=counts[merged])
        result[[split, freed]] = halves[split]
    return result


def _best_splits(
    means: np.ndarray, sizes: np.ndarray, labels: np.ndarray, centroids: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The centroids of two halves of each cluster, (k, 2, d), and the inertia that parting them would save."""
    _, first_members = np.unique(labels, return_index=True)
    directions, middles = means[first_members] - centroids, centroids
    for _ in range(SPLIT_ROUNDS):
        heights = [np.einsum("ij,ij->i", means[rows], directions[labels[rows]]) for rows in row_chunks(*means.shape)]
        side = np.concatenate(heights) > np.einsum("ij,ij->i", middles, directions)[labels]
        halves, counts = _centroids(means, sizes, 2 * labels + side, 2 * len(centroids))
        lower, upper = halves[0::2], halves[1::2]
        directions, middles = upper - lower, (upper + lower) / 2
    return np.stack([lower, upper], axis=1), _merge_costs(lower, counts[0::2], upper, counts[1::2])


def _merge_costs(first: np.ndarray, first_counts: np.ndarray, second: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Ward's rise in inertia when each cluster of `first` joins its row of `second`, whose sizes are `counts`."""
    return first_counts * counts / (first_counts + counts) * np.square(first - second).sum(axis=1)
