"""Find the clusters of an embedding: try several starts and counts, and keep what explains the pairs best."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from wsne_dgl.clustering.colouring import fewest_clusters
from wsne_dgl.clustering.cop_kmeans import cop_kmeans
from wsne_dgl.clustering.counting import count_cost, plausible_counts
from wsne_dgl.clustering.head import ClusterHead, average_heads
from wsne_dgl.clustering.likelihood import fit_head
from wsne_dgl.clustering.merging import MAX_PIECES, Pieces, merge_to
from wsne_dgl.clustering.nearest import top_products
from wsne_dgl.clustering.refinement import Refiner
from wsne_dgl.clustering.spectral import SpectralMap
from wsne_dgl.clustering.unguided import are_few_examples, start_clusters
from wsne_dgl.config import Settings
from wsne_dgl.constraints.closure import Closure
from wsne_dgl.constraints.judgements import Constraints
from wsne_dgl.utils.seeds import derive_seed
from wsne_dgl.utils.threads import parallel_map, threads_for

MIN_MUST_LINKS = 10  # fewer say too little to choose by
PIECES_PER_CLUSTER = (4, 2, 3)  # starts that differ in this make different mistakes
NODES_PER_PIECE = 5
SPREAD_DIRECTIONS = 2.5  # members spread along far fewer directions than there are columns
# The unjudged nodes that stand for the rest: in all, and at least for each cluster.
FREE_NODES = 3000
FREE_NODES_PER_CLUSTER = 10
# A start costs rows × clusters. Large problems hold much evidence and need few starts, so they share this much work.
START_BUDGET = 1_200_000
VOTE_TEMPERATURE = 4.0  # in log likelihood: starts that the pairs can hardly tell apart are averaged
# In the same unit, for explaining all of the embedding's variance. It decides between starts while the pairs are few,
# which would otherwise pick a poor start that happens to suit them.
SHAPE_WEIGHT = 200.0

Start = tuple[str, Callable[[], np.ndarray]]  # its name, and what finds its label for each row


@dataclass(frozen=True)
class Solution:
    """A rule for the clusters, and where it came from."""

    strategy: str
    head: ClusterHead
    evidence: float = -np.inf  # the log likelihood ratio of all the pairs


def find_clusters(
    z: np.ndarray,
    constraints: Constraints,
    in_doubt: np.ndarray,
    n_clusters: int | None,
    settings: Settings,
    seed: int,
    *,
    merges: int = 8,
) -> Solution:
    """`z` is small enough to hold in memory several times over: on a large graph, it is a sample.

    `merges` is the most starts by over-clustering, beside the one by COP-k-means.
    """
    closure = Closure.of(constraints, in_doubt)
    finder = _Finder(z, constraints, closure, settings, seed, n_expected=n_clusters or 0)
    if n_clusters is not None:
        return finder.polished(finder.best(n_clusters, merges))

    fewest = fewest_clusters(closure.links[~closure.link_in_doubt], len(closure.sizes))
    unguided = Solution("shape", start_clusters(z, closure, seed))
    by_shape = unguided.head.n_clusters
    if not finder.informed or are_few_examples(closure, len(z)):
        return unguided if by_shape >= fewest else finder.best(fewest, merges)
    counts = plausible_counts(z[finder.rows], finder.constraints, by_shape, seed)
    solutions = [finder.best(count, merges // 3) for count in sorted({max(fewest, count) for count in counts})]
    best = max(solutions, key=lambda found: found.evidence - count_cost(found.head.n_clusters, by_shape))
    return finder.polished(best)


def telling_rows(closure: Closure, n_rows: int, n_clusters: int, seed: int) -> np.ndarray:
    """The judged nodes, then enough of the others: all that the likelihood of the pairs needs."""
    free = np.random.default_rng(seed).permutation(closure.free_nodes(n_rows))
    return np.r_[closure.nodes, free[: max(FREE_NODES, FREE_NODES_PER_CLUSTER * n_clusters)]]


class _Finder:
    """The starts for one embedding and one set of judgements, whatever the number of clusters."""

    def __init__(
        self,
        z: np.ndarray,
        constraints: Constraints,
        closure: Closure,
        settings: Settings,
        seed: int,
        n_expected: int,
    ) -> None:
        self.z, self.closure, self.settings, self.seed = z, closure, settings, seed
        self.most_clusters = len(closure.sizes) + len(z) - len(closure.nodes)
        self.informed = min(constraints.must.sum(), len(z)) >= MIN_MUST_LINKS
        self.refines = settings.refine and self.informed
        self.rows = telling_rows(closure, len(z), n_expected, seed)
        self.constraints = replace(constraints, pairs=np.searchsorted(closure.nodes, constraints.pairs))

    @cached_property
    def refiner(self) -> Refiner:
        return Refiner(self.z[self.rows], self.constraints)

    def best(self, n_clusters: int, merges: int) -> Solution:
        """The refined starts, averaged by how likely each makes the pairs."""
        # A sample can hold fewer groups than the graph does. The clusters that it lacks are filled at the end.
        n_clusters = min(n_clusters, self.most_clusters)
        spectral = self._spectral_map(n_clusters)
        if not self.refines or n_clusters == 1:
            return self._plain(n_clusters, spectral)
        points, refiner = spectral(self.z), self.refiner

        def refine(start: Start) -> tuple[Solution, float]:
            strategy, find_labels = start
            head, likelihood = refiner.refine(find_labels(), n_clusters)
            evidence = likelihood * len(self.constraints)
            return Solution(strategy, head, evidence), evidence + SHAPE_WEIGHT * self._explained(head, points)

        results = parallel_map(refine, self._starts(points, n_clusters, merges))
        refined, merits = [solution for solution, _ in results], np.array([merit for _, merit in results])
        votes = np.exp((merits - merits.max()) / VOTE_TEMPERATURE)
        head = average_heads([solution.head for solution in refined], votes, self.z[self.rows])
        return replace(refined[merits.argmax()], head=head)

    def polished(self, solution: Solution) -> Solution:
        if not self.refines or solution.head.n_clusters == 1:
            return solution
        with threads_for(len(self.rows) * solution.head.weights.size):
            return replace(solution, head=self.refiner.polish(solution.head))

    def _explained(self, head: ClusterHead, points: np.ndarray) -> float:
        """The share of the variance of the unit `points` that lies between the head's clusters."""
        labels = top_products(self.z[self.rows], head.weights, 1, head.offsets)[1][:, 0]
        members = Pieces.by_labels(labels).soft
        return float((np.square(members.T @ points[self.rows]).sum(axis=1) / members.sum(axis=0)).sum() / len(labels))

    def _starts(self, points: np.ndarray, n_clusters: int, merges: int) -> Iterator[Start]:
        affordable = START_BUDGET // (len(self.rows) * n_clusters)
        can_merge = n_clusters < min(MAX_PIECES, len(self.rows) // NODES_PER_PIECE)
        if affordable or not can_merge:
            yield "cop-k-means", partial(self._kmeans_start, points, n_clusters)
        if affordable > merges:
            yield "shape", partial(self._shape_start, n_clusters)
        for attempt in range(min(merges, max(1, affordable)) if can_merge else 0):
            yield "merge", partial(self._merged_start, points, n_clusters, attempt)

    def _kmeans_start(self, points: np.ndarray, n_clusters: int) -> np.ndarray:
        return cop_kmeans(points, n_clusters, self.closure, self.seed, restarts=2, iterations=5).labels[self.rows]

    def _shape_start(self, n_clusters: int) -> np.ndarray:
        head = start_clusters(self.z, self.closure, self.seed, n_clusters=n_clusters)
        return head.logits(self.z[self.rows]).argmax(axis=1)

    def _merged_start(self, points: np.ndarray, n_clusters: int, attempt: int) -> np.ndarray:
        """Every other one is refined a few clusters early, so that its last merges can undo a mistake."""
        points = points[self.rows]
        wanted = PIECES_PER_CLUSTER[attempt % len(PIECES_PER_CLUSTER)] * n_clusters
        n_pieces = min(wanted, MAX_PIECES, len(points) // NODES_PER_PIECE)
        pieces = Pieces.by_kmeans(points, n_pieces, derive_seed(self.seed, attempt))
        early = n_clusters + max(2, n_clusters // 3)
        if attempt % 2 and early < n_pieces:
            head, _ = self.refiner.refine(merge_to(early, pieces, points, self.constraints), early)
            pieces = Pieces.by_logits(self.z[self.rows], head.weights, head.offsets)
        return merge_to(n_clusters, pieces, points, self.constraints)

    def _plain(self, n_clusters: int, spectral: SpectralMap) -> Solution:
        """COP-k-means alone, as in the paper."""
        points = spectral(self.z)
        restarts = 5 if n_clusters <= 64 else 1  # many clusters average out the luck of a start
        found = cop_kmeans(points, n_clusters, self.closure, self.seed, restarts)
        variance = found.inertia / len(points) / min(points.shape[1], SPREAD_DIRECTIONS)
        head = ClusterHead.of_centroids(found.centroids, variance, spectral)
        if not self.informed:
            return Solution("cop-k-means", head)
        fit = fit_head(head, self.z[self.rows], self.constraints, tempered=False, reach=1.5)
        return Solution("cop-k-means", head.sharpened(fit.sharpness), fit.likelihood * len(self.constraints))

    def _spectral_map(self, n_clusters: int) -> SpectralMap:
        count = self.settings.eigenvectors
        if self.settings.kernel == "absolute":
            return SpectralMap.absolute(self.z, count or n_clusters, self.seed)
        return SpectralMap.signed(self.z, count or max(16, 2 * n_clusters))
