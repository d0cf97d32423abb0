"""Clusters, and how many, from the shape of an embedding when there are few judgements or none.

Small k-means pieces are joined by average linkage, which unlike k-means lets classes differ in size.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from wsne_dgl.clustering.head import ClusterHead
from wsne_dgl.clustering.nearest import kmeans
from wsne_dgl.clustering.spectral import SpectralMap
from wsne_dgl.constraints.closure import Closure
from wsne_dgl.utils.linear import principal_components, unit_rows
from wsne_dgl.utils.seeds import derive_seed

# The constants were chosen together on fourteen labelled graphs, and are the same for all.
DIRECTIONS = 32
EMPHASIS = 0.25  # a direction is scaled by this power of its variance, since classes lie along the strongest
SAMPLE_NODES = 6000  # enough to place the centres, whatever the size of the graph
PIECES = 80
NODES_PER_PIECE = 4
TREES = 3  # one tree now and then joins two classes early
MOST_CLUSTERS = 30
PATIENCE = 5  # counts past the best that are still tried
SETTLING_ROUNDS = 3
UNRELATED = 0.075  # a mean cosine below which two clusters are no more alike than any two nodes
CLUSTER_GAIN = 0.028  # the share of the variance that one more cluster must explain,
SMALL_SAMPLE_GAIN = 2.0  # and this many nodes' worth, which any cluster explains by chance
SHARPNESS = 10.0  # from cosines to logits
# A must-link group of this size counts as examples of a class. Pairs are too often strays.
MIN_EXAMPLES = 3
CLAIM_SHARE = 0.3  # of a group's examples, for a second cluster to belong to its class
EXAMPLE_PULL = 0.5  # of the examples on their centre, against 1 for all the cluster's members
FEW_EXAMPLES = 15  # of a class: measured at 5 and 10, where the likelihood of the pairs does worse
# Random pairs form large groups only once they take in most nodes.
IN_GROUPS_SHARE, MOST_EXAMPLE_SHARE = 0.9, 0.2


class _Tree(NamedTuple):
    """Nested clusterings of small pieces."""

    pieces: np.ndarray  # of each point
    cuts: list[np.ndarray]  # each piece's cluster, for 1, 2, … clusters
    likeness: np.ndarray  # the mean cosine of the two clusters that each further cut parts

    def centres(self, points: np.ndarray, count: int) -> np.ndarray:
        """After a few rounds of spherical k-means, which mend the borders and leave the sizes much as they are."""
        centres = _centres(points, self.cuts[min(count, len(self.cuts)) - 1][self.pieces])
        for _ in range(SETTLING_ROUNDS):
            centres = _centres(points, _nearest(points, centres))
        return centres


def start_clusters(z: np.ndarray, closure: Closure, seed: int, *, n_clusters: int | None = None) -> ClusterHead:
    """Find clusters in an embedding. Classes with examples stay whole, and the rest are discovered.

    Parameters
    ----------
    z : ndarray of shape (n, d)
        The embedding.
    closure : Closure
        The judgements, which may be none. Only its larger must-link groups are used.
    seed : int
        For the sample and for k-means.
    n_clusters : int or None, default=None
        How many clusters to find, without regard to the judgements. None chooses it.

    Returns
    -------
    ClusterHead
        The nearest-centre rule. It has fewer than `n_clusters` clusters if the points do not have so many.

    Examples
    --------
    >>> from wsne_dgl.constraints.judgements import Constraints
    >>> z = np.repeat(np.eye(3, dtype=np.float32), 20, axis=0)
    >>> nothing = Closure.of(Constraints(np.empty((0, 2), int), np.empty(0, bool), np.empty(0)))
    >>> start_clusters(z, nothing, seed=0).n_clusters
    3
    """
    sample = z[np.sort(np.random.default_rng(seed).permutation(len(z))[:SAMPLE_NODES])]
    view = emphasised_view(sample, DIRECTIONS)
    points = view(sample)
    n_pieces = max(min(PIECES, len(points) // NODES_PER_PIECE), 2 * (n_clusters or 2))
    trees = [_tree(points, min(n_pieces, len(points)), derive_seed(seed, turn)) for turn in range(TREES)]
    count = n_clusters or _best_count(points, trees)
    centres = max((tree.centres(points, count) for tree in trees), key=lambda option: _explained(points, option))
    if n_clusters is None:
        centres = _around_examples(points, centres, view(z[closure.nodes]), closure)
    return ClusterHead(SHARPNESS * centres, np.zeros(len(centres), np.float32), view)


def are_few_examples(closure: Closure, n_nodes: int) -> bool:
    """Whether the judgements are a few examples of each of some classes, which `start_clusters` makes most of."""
    sizes = closure.sizes[closure.sizes >= MIN_EXAMPLES]
    most = min(FEW_EXAMPLES * len(sizes), MOST_EXAMPLE_SHARE * n_nodes)
    return bool(0 < IN_GROUPS_SHARE * len(closure.nodes) <= sizes.sum() <= most)


def emphasised_view(sample: np.ndarray, n_directions: int) -> SpectralMap:
    """The leading principal components at unit length, with the strong ones stressed."""
    view = SpectralMap.signed(sample, n_directions)
    variances = principal_components(sample - view.mean, n_directions)[1]
    scales = (variances / max(variances[0], 1e-20)) ** EMPHASIS
    return replace(view, basis=(view.basis * scales).astype(np.float32))


def cluster_sums(rows: np.ndarray, labels: np.ndarray, n_clusters: int) -> np.ndarray:
    """(n_clusters, columns): the sum of the rows with each label."""
    entries = (np.ones(len(labels), rows.dtype), labels, np.arange(len(labels) + 1))
    return sp.csc_array(entries, shape=(n_clusters, len(labels))) @ rows


def _nearest(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """Labels from 0 with no gaps: a centre that no point chooses is dropped."""
    return _without_gaps((points @ centres.T).argmax(axis=1))


def _without_gaps(labels: np.ndarray) -> np.ndarray:
    return (np.cumsum(np.bincount(labels) > 0) - 1)[labels]


def _centres(points: np.ndarray, labels: np.ndarray) -> np.ndarray:
    labels = _without_gaps(labels)
    return unit_rows(cluster_sums(points, labels, labels.max() + 1))


def _tree(points: np.ndarray, n_pieces: int, seed: int) -> _Tree:
    """Average linkage of k-means pieces. SciPy's cannot weigh a piece by its size."""
    pieces = _nearest(points, unit_rows(kmeans(points, n_pieces, seed)))
    sizes = np.bincount(pieces).astype(np.float64)
    means = cluster_sums(points, pieces, len(sizes)) / sizes[:, None]
    cosines = means @ means.T
    np.fill_diagonal(cosines, -np.inf)
    cuts, likeness = [np.arange(len(sizes))], []
    for _ in range(len(sizes) - 1):
        kept, gone = np.unravel_index(cosines.argmax(), cosines.shape)
        likeness.append(cosines[kept, gone])
        cosines[kept] = cosines[:, kept] = np.average(cosines[[kept, gone]], axis=0, weights=sizes[[kept, gone]])
        cosines[gone] = cosines[:, gone] = -np.inf
        sizes[kept] += sizes[gone]
        cuts.append(np.where(cuts[-1] == gone, kept, cuts[-1]))
    return _Tree(pieces, cuts[::-1], np.array(likeness[::-1]))


def _explained(points: np.ndarray, centres: np.ndarray) -> float:
    """The share of the variance that lies between the clusters."""
    labels = _nearest(points, centres)
    sizes = np.bincount(labels)
    return float((np.square(cluster_sums(points, labels, len(sizes))).sum(axis=1) / sizes).sum() / len(points))


def _best_count(points: np.ndarray, trees: list[_Tree]) -> int:
    """Cut for as long as a cut parts unrelated clusters, or explains enough of the variance."""
    price = CLUSTER_GAIN + SMALL_SAMPLE_GAIN / len(points)
    merits: list[float] = []
    for count in range(1, MOST_CLUSTERS + 1):
        merits.append(max(_explained(points, tree.centres(points, count)) for tree in trees) - price * count)
        if count > np.argmax(merits) + PATIENCE:
            break
    unrelated_cuts = np.median([np.count_nonzero(tree.likeness < UNRELATED) for tree in trees])
    return 1 + max(int(np.argmax(merits)), min(int(unrelated_cuts), MOST_CLUSTERS - 1))


def _around_examples(points: np.ndarray, centres: np.ndarray, judged: np.ndarray, closure: Closure) -> np.ndarray:
    """Give each class with examples one centre, in place of the clusters that its examples fall in."""
    groups = np.flatnonzero(closure.sizes >= MIN_EXAMPLES)
    if len(groups) == 0:
        return centres
    chosen = np.eye(len(centres))[(judged @ centres.T).argmax(axis=1)]
    votes = closure.sum_by_group(chosen)[groups]
    claims = votes >= np.maximum(CLAIM_SHARE * closure.sizes[groups, None], 2)
    claims[np.arange(len(groups)), votes.argmax(axis=1)] = True

    classes = _classes_of(groups, claims, closure)
    examples = _centres(closure.sum_by_group(judged)[groups], classes)
    centres = np.r_[examples, centres[~claims.any(axis=0)]]
    for _ in range(SETTLING_ROUNDS):
        labels = (points @ centres.T).argmax(axis=1)
        centres = unit_rows(cluster_sums(points, labels, len(centres)))
        centres[: len(examples)] = unit_rows(centres[: len(examples)] + EXAMPLE_PULL * examples)
    return centres[centres.any(axis=1)]


def _classes_of(groups: np.ndarray, claims: np.ndarray, closure: Closure) -> np.ndarray:
    """Groups that claim one cluster are of one class, unless a cannot-link parts them."""
    apart = set(map(frozenset, closure.links.pairs[~closure.links.must].tolist()))
    classes = np.full(len(groups), -1)
    for place in np.argsort(-closure.sizes[groups], kind="stable"):
        placed = np.flatnonzero(classes >= 0)
        barred = {classes[other] for other in placed if frozenset((groups[place], groups[other])) in apart}
        fellows = [classes[other] for other in placed if (claims[place] & claims[other]).any()]
        classes[place] = next((fellow for fellow in fellows if fellow not in barred), classes.max() + 1)
    return classes
