"""Where a head that is trained by gradient starts: pieces of the embedding, merged by the judgements."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from wsne_dgl.clustering.head import ClusterHead, average_heads
from wsne_dgl.clustering.merging import MAX_PIECES, Nearness, Pieces, merge_path
from wsne_dgl.clustering.nearest import kmeans, top_products
from wsne_dgl.constraints.judgements import Constraints
from wsne_dgl.utils.linear import unit_rows
from wsne_dgl.utils.seeds import derive_seed

PIECES_PER_CLUSTER = 6
# More pieces than this dilute the judgements, unless there are so many clusters that each needs two.
FEWEST_PIECES, MOST_PIECES = 40, 400
NODES_PER_PIECE = 30
PRIOR = Nearness(links=15.0, falloff=6.0)  # a trained embedding's cosines say more than principal components' do
# With no count given, clusters merge for as long as they have this share of the must-links that one class would.
SAME_CLASS_AFFINITY = 0.17
SHARPNESS = 10.0  # from cosines to logits


@dataclass(frozen=True)
class Points:
    """Unit rows of an embedding. The first are a fair sample of the nodes, and the rest are judged."""

    z: np.ndarray
    n_uniform: int
    constraints: Constraints  # as rows of `z`
    communities: np.ndarray | None  # of the fair sample


@dataclass(frozen=True)
class _Partition:
    head: ClusterHead
    evidence: float


def count_pieces(n_clusters: int) -> int:
    """How many k-means pieces to merge into about `n_clusters`."""
    usual = int(np.clip(PIECES_PER_CLUSTER * n_clusters, FEWEST_PIECES, MOST_PIECES))
    return max(usual, min(2 * n_clusters, max(MAX_PIECES, n_clusters)))


def start_head(points: Points, *, n_clusters: int | None, n_expected: int, attempts: int, seed: int) -> ClusterHead:
    """The nearest-centre rules of several partitions, averaged around the one that explains the must-links best."""
    partitions = []
    for centres in _piece_centres(points, n_expected, attempts, seed):
        piece = top_products(points.z, unit_rows(centres), 1)[1][:, 0]
        partitions.append(_merged(points, piece, n_clusters, n_expected))
    partitions.sort(key=lambda partition: -partition.evidence)

    best = partitions[0].head
    heads = [found.head for found in partitions[:attempts] if found.head.n_clusters == best.n_clusters]
    return average_heads(heads, np.ones(len(heads)), points.z[: points.n_uniform])


def _piece_centres(points: Points, n_expected: int, attempts: int, seed: int) -> Iterator[np.ndarray]:
    """Those of k-means for each attempt, and then those of the graph's largest communities."""
    uniform, n_pieces = points.z[: points.n_uniform], min(count_pieces(n_expected), points.n_uniform)
    for attempt in range(attempts):
        yield kmeans(uniform, n_pieces, derive_seed(seed, attempt), sample=NODES_PER_PIECE)
    if points.communities is not None:
        members = Pieces.by_labels(points.communities).soft
        largest = np.argsort(-members.sum(axis=0), kind="stable")[:n_pieces]
        if len(largest) > n_expected:
            yield (members.T @ uniform)[largest]


def _merged(points: Points, piece: np.ndarray, n_clusters: int | None, n_expected: int) -> _Partition:
    pieces = Pieces.by_labels(piece)
    pieces = replace(pieces, shares=pieces.soft[: points.n_uniform].mean(axis=0))
    cluster_of_piece = np.arange(pieces.count)
    for merge in merge_path(pieces, points.z, points.constraints, n_expected, PRIOR):
        if merge.count < (n_clusters or 2) or (n_clusters is None and merge.affinity < SAME_CLASS_AFFINITY):
            break
        cluster_of_piece = merge.cluster_of_piece.copy()

    labels = pieces.labels(cluster_of_piece)
    members = Pieces.by_labels(labels).soft
    shares = members[: points.n_uniform].mean(axis=0)
    # Half the log of the prior: the members of a large cluster are also further from its centre.
    head = ClusterHead(SHARPNESS * unit_rows(members.T @ points.z), np.log(shares + 1e-4).astype(np.float32) / 2)
    must = points.constraints[points.constraints.must]
    return _Partition(head, _divergence(must.satisfied_by(labels).mean(), shares @ shares))


def _divergence(kept: float, chance: float) -> float:
    """How far the share of must-links that lie within a cluster is from chance."""
    kept, chance = np.clip([kept, chance], 1e-6, 1 - 1e-6)
    return float(kept * np.log(kept / chance) + (1 - kept) * np.log((1 - kept) / (1 - chance)))
