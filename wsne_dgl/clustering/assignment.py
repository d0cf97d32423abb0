"""Put every node in a cluster, keeping the judgements that can and should be kept."""

from dataclasses import dataclass

import numpy as np

from wsne_dgl.clustering.beliefs import propagate_beliefs
from wsne_dgl.clustering.colouring import colour
from wsne_dgl.clustering.cop_kmeans import fill_empty_clusters
from wsne_dgl.clustering.head import ClusterHead
from wsne_dgl.clustering.nearest import top_products
from wsne_dgl.clustering.soft import SoftClusters, chance_agreement
from wsne_dgl.constraints.closure import Closure
from wsne_dgl.constraints.contradictions import restore_harmless
from wsne_dgl.constraints.judgements import Constraints
from wsne_dgl.utils.chunks import row_chunks
from wsne_dgl.utils.linear import softmax
from wsne_dgl.utils.threads import parallel_map

GROUP_CANDIDATES = 32
KEPT_CANDIDATES = 8
# The log odds that a judgement of weight 1 is right: normally, and when the user expects errors.
TRUST = 7.0
NOISY_TRUST = 3.0
UNDECIDED = 0.35
MAX_EVIDENCE = 10.0  # the most log odds that one node's embedding can set against a judgement


@dataclass(frozen=True)
class Assignment:
    labels: np.ndarray
    confidence: np.ndarray
    soft: SoftClusters
    pinned: np.ndarray  # nodes whose cluster does not follow from their embedding alone


def soft_clusters(z: np.ndarray, head: ClusterHead) -> SoftClusters:
    """From each node's embedding alone."""
    shape = (len(z), min(KEPT_CANDIDATES, head.n_clusters))
    soft = SoftClusters(np.empty(shape, np.int32), np.empty(shape, np.float16))

    def fill(rows: slice) -> None:
        logits, soft.clusters[rows] = top_products(head.points(z[rows]), head.weights, shape[1], head.offsets)
        soft.probabilities[rows] = softmax(logits)

    parallel_map(fill, row_chunks(*z.shape))
    return soft


def assign(
    z: np.ndarray,
    head: ClusterHead,
    soft: SoftClusters,
    constraints: Constraints,
    in_doubt: np.ndarray,
    *,
    noisy: bool,
    n_clusters: int,
) -> Assignment:
    """`n_clusters` non-empty clusters. A judgement in doubt is kept unless the rest of the evidence outweighs it.

    `soft` comes from `soft_clusters`, and its rows for the judged nodes are updated in place.
    """
    labels, confidence = soft.best()
    chance = min(chance_agreement(labels), 0.5)
    closure = Closure.of(constraints, in_doubt)
    if len(constraints):
        candidates, beliefs = _group_beliefs(z, head, closure, noisy, chance)
        if in_doubt.any():
            ends = closure.group_of(constraints.pairs).T
            agree = np.equal(*candidates[:, 0][ends])
            # Two groups that a cannot-link leaves undecided can share a likeliest cluster, and still be parted.
            undecided = softmax(beliefs)[:, 0][ends].prod(axis=0) < UNDECIDED
            kept = ~in_doubt | np.where(constraints.must, agree, ~agree | undecided)
            closure = Closure.of(constraints[kept if noisy else restore_harmless(constraints, kept)])
            if len(closure.sizes) + len(z) - len(closure.nodes) < n_clusters:
                closure = Closure.of(constraints[~in_doubt])
            candidates, beliefs = _group_beliefs(z, head, closure, noisy, chance)
        chosen, posterior = colour(candidates, beliefs, closure.links, n_clusters), softmax(beliefs)
        certainty = np.minimum((posterior * (candidates == chosen[:, None])).sum(axis=1), 1)
        labels[closure.nodes], confidence[closure.nodes] = chosen[closure.group], certainty[closure.group]
        soft.clusters[closure.nodes] = candidates[:, :KEPT_CANDIDATES][closure.group]
        soft.probabilities[closure.nodes] = posterior[:, :KEPT_CANDIDATES][closure.group]

    # One member stands for each group while the empty clusters are filled.
    leaders = closure.members[closure.starts]
    items = np.r_[leaders, closure.free_nodes(len(z))]
    item_labels = labels[items]
    fit = confidence[items] + np.r_[closure.sizes, np.zeros(len(items) - len(leaders))]
    moved = items[fill_empty_clusters(item_labels, n_clusters, fit)]
    labels[items], confidence[moved] = item_labels, 0
    own_leader = leaders[closure.group]
    labels[closure.nodes], confidence[closure.nodes] = labels[own_leader], confidence[own_leader]
    return Assignment(
        labels, confidence * _reliabilities(labels, closure, head.reliability), soft, np.r_[closure.nodes, moved]
    )


def _reliabilities(labels: np.ndarray, closure: Closure, reliability: float) -> np.ndarray:
    """A must-link group vouches for the share of its cluster that it fills, however poor the model."""
    vouched = np.zeros(len(labels), np.float32)
    vouched[closure.nodes] = closure.sizes[closure.group] / np.bincount(labels)[labels[closure.nodes]]
    return reliability + (1 - reliability) * vouched


def _group_beliefs(
    z: np.ndarray, head: ClusterHead, closure: Closure, noisy: bool, chance: float
) -> tuple[np.ndarray, np.ndarray]:
    """Each group's likeliest clusters and their logits, best first. `chance` is that of a random pair being one."""
    sizes = closure.sizes[:, None].astype(np.float32)
    shape = (len(sizes), min(GROUP_CANDIDATES, head.n_clusters))
    logits, candidates = np.empty(shape, np.float32), np.empty(shape, np.int32)
    bounds = np.r_[closure.starts, len(closure.nodes)]
    for groups in row_chunks(len(sizes), 4 * z.shape[1]):
        points = head.points(z[closure.members[bounds[groups.start] : bounds[groups.stop]]])
        means = np.add.reduceat(points, bounds[groups] - bounds[groups.start]) / sizes[groups]
        logits[groups], candidates[groups] = top_products(means, head.weights, shape[1], head.offsets)
    links = closure.links
    # Random pairs are mostly apart, so a must-link says more than a cannot-link that is as reliable.
    surprise = np.where(links.must, 1, -1) * np.log((1 - chance) / chance)
    trust = np.where(closure.link_in_doubt & noisy, np.maximum(NOISY_TRUST + surprise, 1), TRUST)
    weights = np.where(closure.link_in_doubt, links.weights, np.maximum(links.weights, 1))
    logits = logits - logits[:, :1]
    if closure.link_in_doubt.any():
        logits[:] = MAX_EVIDENCE * np.tanh(logits / MAX_EVIDENCE)
    beliefs = propagate_beliefs(candidates, logits * sizes, links, trust * weights)
    order = np.argsort(-beliefs, axis=1, kind="stable")
    return np.take_along_axis(candidates, order, axis=1), np.take_along_axis(beliefs, order, axis=1)
