"""Find the clusters of an embedding: try each strategy, and each plausible k, and keep what explains the pairs best."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import cycle

import numpy as np

from wsne_dgl.clustering.colouring import fewest_clusters
from wsne_dgl.clustering.cop_kmeans import cop_kmeans
from wsne_dgl.clustering.head import ClusterHead, average_heads
from wsne_dgl.clustering.likelihood import best_sharpness, pair_likelihood
from wsne_dgl.clustering.merging import merge_path, merge_to, over_cluster
from wsne_dgl.clustering.refinement import Refiner
from wsne_dgl.clustering.spectral import SpectralMap
from wsne_dgl.config import Settings
from wsne_dgl.constraints.closure import Closure
from wsne_dgl.constraints.judgements import Constraints
from wsne_dgl.utils.linear import softmax
from wsne_dgl.utils.seeds import derive_seed

MIN_MUST_LINKS = 10  # fewer say too little to choose by
MAX_REFINED_CLUSTERS = 64
MAX_AUTO_CLUSTERS = 48
PIECES_PER_CLUSTER = (4, 2, 3)
SPREAD_DIRECTIONS = 2.5
NODES_PER_PIECE = 5
FREE_NODES = 3000
CLUSTER_COST = 4.5  # in log likelihood, summed over the pairs
VOTE_TEMPERATURE = 4.0  # in the same unit: starts that the pairs can hardly tell apart are averaged


@dataclass(frozen=True)
class Solution:
    strategy: str
    head: ClusterHead
    likelihood: float = -np.inf


def find_clusters(
    z: np.ndarray,
    constraints: Constraints,
    in_doubt: np.ndarray,
    n_clusters: int | None,
    settings: Settings,
    seed: int,
    merges: int = 8,
) -> Solution:
    """`z` is small enough to hold in memory several times over: on a large graph, it is a sample.

    `merges` is the number of starts by over-clustering, beside the one by COP-k-means.
    """
    finder = _Finder(z, constraints, Closure.of(constraints, in_doubt), settings, seed)
    if n_clusters is not None:
        return finder.best(n_clusters, merges)
    links = finder.closure.links[~finder.closure.link_in_doubt]
    fewest = fewest_clusters(links, len(finder.closure.sizes))
    if not finder.informed:
        return finder.best(max(fewest, finder.count_by_shape()), merges)
    counts = {max(fewest, count) for count in finder.counts_by_pairs()}
    solutions = [finder.best(count, merges // 3) for count in counts]
    return max(solutions, key=lambda found: found.likelihood * len(constraints) - CLUSTER_COST * found.head.n_clusters)


class _Finder:
    def __init__(
        self, z: np.ndarray, constraints: Constraints, closure: Closure, settings: Settings, seed: int
    ) -> None:
        self.z, self.closure, self.settings, self.seed = z, closure, settings, seed
        free = closure.free_nodes(len(z))
        self.most_clusters = len(closure.sizes) + len(free)
        self.informed = min(constraints.must.sum(), len(z)) >= MIN_MUST_LINKS
        # The judged nodes and enough of the others: all that the likelihood needs.
        self.rows = np.r_[closure.nodes, np.random.default_rng(seed).permutation(free)[:FREE_NODES]]
        self.constraints = replace(constraints, pairs=np.searchsorted(closure.nodes, constraints.pairs))
        self.refiner = Refiner(z[self.rows], self.constraints) if settings.refine and self.informed else None

    def best(self, n_clusters: int, merges: int) -> Solution:
        # A sample can hold fewer groups than the graph does. The clusters that it lacks are filled at the end.
        n_clusters = min(n_clusters, self.most_clusters)
        spectral = self._spectral_map(n_clusters)
        points = spectral(self.z)
        if self.refiner is None or not 1 < n_clusters <= MAX_REFINED_CLUSTERS:
            return self._plain(points, n_clusters, spectral)
        starts = [("cop-k-means", cop_kmeans(points, n_clusters, self.closure, self.seed, 2, 5).labels[self.rows])]
        merged = self._merged_starts(self.refiner, points[self.rows], n_clusters, merges)
        starts += [("merge", labels) for labels in merged]
        refined = [Solution(name, *self.refiner.refine(labels, n_clusters)) for name, labels in starts]
        best = max(refined, key=lambda solution: solution.likelihood)
        gaps = np.array([best.likelihood - solution.likelihood for solution in refined]) * len(self.constraints)
        votes = np.exp(-gaps / VOTE_TEMPERATURE)
        head = average_heads([solution.head for solution in refined], votes, self.z[self.rows])
        return replace(best, head=self.refiner.polish(head))

    def _merged_starts(self, refiner: Refiner, points: np.ndarray, n_clusters: int, count: int) -> Iterator[np.ndarray]:
        """Every other one is refined a few clusters early, so that its last merges can undo a mistake."""
        early = n_clusters + max(2, n_clusters // 3)
        for attempt, pieces in zip(range(count), cycle(PIECES_PER_CLUSTER)):
            if (n_pieces := min(pieces * n_clusters, len(points) // NODES_PER_PIECE)) > n_clusters:
                soft = over_cluster(points, n_pieces, derive_seed(self.seed, attempt))
                if attempt % 2 and early < n_pieces:
                    head, _ = refiner.refine(merge_to(early, points, soft, self.constraints), early)
                    soft = softmax(head.logits(self.z[self.rows]))
                yield merge_to(n_clusters, points, soft, self.constraints)

    def _plain(self, points: np.ndarray, n_clusters: int, spectral: SpectralMap) -> Solution:
        restarts = 1 if n_clusters > MAX_REFINED_CLUSTERS else 5
        found = cop_kmeans(points, n_clusters, self.closure, self.seed, restarts)
        # Members spread along far fewer directions than there are columns.
        variance = found.inertia / len(points) / min(points.shape[1], SPREAD_DIRECTIONS)
        head = ClusterHead.of_centroids(found.centroids, variance, spectral)
        if not self.informed:
            return Solution("cop-k-means", head)
        sharpness, likelihood = best_sharpness(head.logits(self.z[self.rows]), self.constraints)
        return Solution("cop-k-means", head.sharpened(sharpness), likelihood)

    def counts_by_pairs(self) -> list[int]:
        """The counts around the point where merging more clusters stops explaining the pairs better."""
        n_pieces = int(min(4 * np.sqrt(self.constraints.must.sum()), 2 * MAX_AUTO_CLUSTERS, len(self.rows) / 2))
        points = self._spectral_map(n_pieces // 4)(self.z[self.rows])
        path = merge_path(points, over_cluster(points, max(3, n_pieces), self.seed), self.constraints, n_pieces // 4)
        scores = {
            soft.shape[1]: pair_likelihood(soft, self.constraints) * len(self.constraints)
            - CLUSTER_COST * soft.shape[1]
            for soft in path
        }
        peak = min(MAX_AUTO_CLUSTERS, max(scores, key=lambda count: scores[count]))
        step = 1 + peak // 12
        return [count for count in range(peak - 2 * step, peak + 3 * step, step) if 2 <= count <= MAX_REFINED_CLUSTERS]

    def count_by_shape(self) -> int:
        """The count with the best silhouette, for when the pairs are too few to tell."""
        from sklearn.metrics import silhouette_score

        points = self._spectral_map(1)(self.z)
        most = min(MAX_AUTO_CLUSTERS, self.most_clusters, int(np.sqrt(len(points))) + 1, len(points) - 1)

        def merit(count: int) -> tuple[float, float]:
            found = cop_kmeans(points, count, self.closure, self.seed, restarts=1, iterations=3)
            rows = self.rows[-1500:]
            if not 1 < len(np.unique(found.labels[rows])) < len(rows):
                return -found.broken, -1.0
            return -found.broken, silhouette_score(points[rows], found.labels[rows])

        return max((count for count in range(2, most + 1) if count <= 16 or count % 4 == 0), key=merit, default=1)

    def _spectral_map(self, n_clusters: int) -> SpectralMap:
        count = self.settings.eigenvectors
        if self.settings.kernel == "absolute":
            return SpectralMap.absolute(self.z, count or n_clusters, self.seed)
        return SpectralMap.signed(self.z, count or max(16, 2 * n_clusters))
