"""Clusters, and how many, from the shape of an embedding when there are few judgements or none.

Small k-means pieces are joined by average linkage, which unlike k-means lets classes differ in size.
"""

from dataclasses import replace

import numpy as np
import scipy.sparse as sp

from wsne_dgl.clustering.head import ClusterHead
from wsne_dgl.clustering.nearest import kmeans
from wsne_dgl.clustering.spectral import SpectralMap
from wsne_dgl.constraints.closure import Closure
from wsne_dgl.utils.linear import principal_components, unit_rows

# The constants were chosen together on fourteen labelled graphs, and are the same for all.
DIRECTIONS = 32
EMPHASIS = 0.25  # a direction is scaled by this power of its variance, since classes lie along the strongest
SAMPLE_NODES = 6000  # enough to place the centres, whatever the size of the graph
PIECES = 80
NODES_PER_PIECE = 4
MOST_CLUSTERS = 30
SETTLING_ROUNDS = 3
UNRELATED = 0.075  # a mean cosine below which two clusters are no more alike than any two nodes
CLUSTER_GAIN = 0.028  # the share of the variance that one more cluster must explain,
SMALL_SAMPLE_GAIN = 2.0  # and this many nodes' worth, which any cluster explains by chance
SHARPNESS = 10.0  # from cosines to logits
# A must-link group of this size counts as examples of a class. Pairs are too often strays.
MIN_EXAMPLES = 3
CLAIM_SHARE = 0.3  # of a group's examples, for a second cluster to belong to its class
EXAMPLE_PULL = 0.5  # of the examples on their centre, against 1 for all the cluster's members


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
    pieces = _nearest(points, unit_rows(kmeans(points, min(n_pieces, len(points)), seed)))
    cuts, likeness = _average_linkage(points, pieces)
    if n_clusters is not None:
        centres = _settled(points, _centres(points, cuts[min(n_clusters, len(cuts)) - 1][pieces]))
    else:
        options = [_settled(points, _centres(points, cut[pieces])) for cut in cuts[:MOST_CLUSTERS]]
        centres = options[_best_option(points, options, likeness)]
        centres = _around_examples(points, centres, view(z[closure.nodes]), closure)
    return ClusterHead(SHARPNESS * centres, np.zeros(len(centres), np.float32), view)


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
    return np.unique((points @ centres.T).argmax(axis=1), return_inverse=True)[1]


def _centres(points: np.ndarray, labels: np.ndarray) -> np.ndarray:
    labels = np.unique(labels, return_inverse=True)[1]
    return unit_rows(cluster_sums(points, labels, labels.max() + 1))


def _settled(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """A few rounds of spherical k-means, which mend the borders and leave the sizes much as they are."""
    for _ in range(SETTLING_ROUNDS):
        centres = _centres(points, _nearest(points, centres))
    return centres


def _average_linkage(points: np.ndarray, pieces: np.ndarray) -> tuple[list[np.ndarray], np.ndarray]:
    """Each piece's cluster for 1, 2, … clusters, and the mean cosine of the two that each further cut parts.

    SciPy's linkage cannot weigh a piece by its size.
    """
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
    return cuts[::-1], np.array(likeness[::-1])


def _best_option(points: np.ndarray, options: list[np.ndarray], likeness: np.ndarray) -> int:
    """Cut for as long as a cut parts unrelated clusters, or explains enough of the variance."""
    price = CLUSTER_GAIN + SMALL_SAMPLE_GAIN / len(points)
    merits = []
    for centres in options:
        labels = _nearest(points, centres)
        sizes = np.bincount(labels)
        explained = np.square(cluster_sums(points, labels, len(sizes))).sum(axis=1) / sizes
        merits.append(explained.sum() / len(points) - price * len(sizes))
    unrelated_cuts = np.count_nonzero(likeness[: len(options) - 1] < UNRELATED)
    return max(int(np.argmax(merits)), int(unrelated_cuts))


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
