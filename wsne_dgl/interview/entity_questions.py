"""Which merge or split of entities is most worth asking about."""

from collections.abc import Iterator

import numpy as np
from scipy.special import expit, logit

from wsne_dgl.constraints.judgements import Constraints
from wsne_dgl.entities.candidates import Candidates
from wsne_dgl.entities.linkage import Dendrogram
from wsne_dgl.utils.jit import kernel

# Both were chosen on interviews about image vectors and author names.
SLOPE = 1.3  # from a merge's distance to the cut, in log odds, to the chance that it is right
TRIED = 0.7  # each must-link inside a cluster makes a further split of it worth this much


def merges_and_splits(
    tree: Dendrogram, cut: float, labels: np.ndarray, typicality: np.ndarray, judgements: Constraints
) -> Iterator[np.ndarray]:
    """The typical records of the two sides of each merge in the tree, whether it was made or is the next to be.

    They come in order of the B-cubed recall or precision that is expected to be lost there.
    """
    by_typicality = np.argsort(typicality, kind="stable")
    typical = np.empty(tree.groups.max() + 1, np.int64)
    typical[tree.groups[by_typicality]] = by_typicality
    sizes, records = _sides(tree.merges, np.bincount(tree.groups), typical, typicality.astype(np.float64))

    right = expit(SLOPE * (logit(tree.strengths.clip(1e-6, 1 - 1e-6)) - logit(cut)))
    worth = np.minimum(right, 1 - right) * sizes.prod(axis=1) / sizes.sum(axis=1)
    cluster_sizes, clusters = np.bincount(labels), labels[records]
    tried = np.bincount(labels[judgements.pairs[judgements.must, 0]], minlength=len(cluster_sizes))
    worth *= np.where(tree.strengths > cut, TRIED ** tried[clusters[:, 0]], 1)
    # Further up the tree, a side is several clusters, which one record cannot stand for.
    rows = np.flatnonzero((sizes <= cluster_sizes[clusters]).all(axis=1))
    for row in rows[np.argsort(-worth[rows], kind="stable")]:
        yield records[row, np.argsort(sizes[row], kind="stable")]


def chance_wrong_of_latest(candidates: Candidates, log_odds: np.ndarray, judged: Constraints, error: float) -> float:
    """By the pair model, if a share `error` of answers are wrong. It has no opinion of a pair that is no candidate."""
    row = candidates.find(judged.pairs[-1:])[0]
    if row < 0:
        return error
    against = -log_odds[row] if judged.must[-1] else log_odds[row]
    return float(expit(against + logit(error)))


@kernel()
def _sides(
    merges: np.ndarray, sizes: np.ndarray, typical: np.ndarray, typicality: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For each merge, the size and the most typical record of either side. `sizes` and `typical` are used up."""
    parents = np.arange(len(sizes))
    side_sizes, side_records = np.empty((len(merges), 2), np.int64), np.empty((len(merges), 2), np.int64)
    roots = np.empty(2, np.int64)
    for step in range(len(merges)):
        for side in range(2):
            root = np.int64(merges[step, side])
            while parents[root] != root:
                parents[root] = parents[parents[root]]
                root = parents[root]
            roots[side], side_sizes[step, side], side_records[step, side] = root, sizes[root], typical[root]
        gone, kept = roots[0], roots[1]
        parents[gone] = kept
        sizes[kept] += sizes[gone]
        if typicality[typical[gone]] > typicality[typical[kept]]:
            typical[kept] = typical[gone]
    return side_sizes, side_records
