"""From candidates and judgements to entities. This needs no records, so it is quick enough to repeat after answers."""

from collections import defaultdict
from dataclasses import dataclass, replace

import numpy as np
import scipy.sparse as sp
from scipy.cluster.hierarchy import DisjointSet
from scipy.special import expit

from wsne_dgl.clustering.soft import SoftClusters
from wsne_dgl.constraints.contradictions import find_doubts
from wsne_dgl.constraints.judgements import Constraints
from wsne_dgl.entities.candidates import Candidates
from wsne_dgl.entities.influence import cut_shift, with_surroundings
from wsne_dgl.entities.linkage import Dendrogram, components
from wsne_dgl.entities.pair_model import Learnt, learn
from wsne_dgl.pairs.suspicion import chance_wrong

CUT = 0.22  # a middling `PairModel.cut`, above which a pair counts as a match
BORDERLINE = 0.9  # the fairness below which the judgements are taken to come from an interview


@dataclass(frozen=True)
class Resolution:
    """Entities, and the pair model behind them."""

    labels: np.ndarray  # (n,) numbered from 0 in order of their first records
    learnt: Learnt
    kept: Constraints  # the judgements that the labels obey by construction

    @property
    def chances(self) -> np.ndarray:
        """The probability of a match for each candidate, from the pair model alone."""
        return expit(self.learnt.log_odds)


def resolve(
    candidates: Candidates, constraints: Constraints, *, n_clusters: int | None = None, noisy: bool = False
) -> Resolution:
    """Fit the pair model to the judgements, of which there may be none, and cluster under those that can hold.

    With `n_clusters` there may still be more, where no candidates or only cannot-links lie between them.
    """
    learnt = learn(candidates, constraints, noisy)
    kept = believed(constraints, learnt.held_out, noisy)
    if n_clusters is None:
        learnt = with_fitted_cut(learnt, candidates, kept, borderline=learnt.fairness < BORDERLINE)
    cut = learnt.model.cut if n_clusters is None else 0
    chances = expit(with_surroundings(candidates, learnt.log_odds, kept))
    return Resolution(link(candidates, chances, kept, cut=cut, n_clusters=n_clusters or 1), learnt, kept)


def with_fitted_cut(learnt: Learnt, candidates: Candidates, kept: Constraints, *, borderline: bool) -> Learnt:
    """The same pair model, with its cut where the judgements put it."""
    shift = cut_shift(candidates, expit(learnt.log_odds), kept, usual=learnt.model.cut, borderline=borderline)
    return replace(learnt, model=replace(learnt.model, cut_shift=shift))


def link(
    candidates: Candidates, chances: np.ndarray, kept: Constraints, *, cut: float, n_clusters: int = 1
) -> np.ndarray:
    """Each record's cluster, from a probability for each candidate and judgements that do not contradict."""
    unsettled = np.zeros(candidates.n_records, bool)
    spare = candidates.n_records - kept.must.sum() - n_clusters
    kept = with_copies(candidates, chances, kept, most=max(0, spare))
    return Dendrogram.grow(candidates.pairs, chances, kept, unsettled, floor=cut).labels(n_clusters)


def with_copies(candidates: Candidates, chances: np.ndarray, kept: Constraints, most: int | None = None) -> Constraints:
    """`kept`, and a must-link for each unjudged copy whose stand-ins are a match."""
    copies = candidates.copies[~np.isin(candidates.copies[:, 0], kept.pairs)]
    links = copies[chances[candidates.find(copies[:, 1:])] > CUT, :2][:most]
    ones = np.ones(len(links))
    return Constraints(np.r_[kept.pairs, links], np.r_[kept.must, ones > 0], np.r_[kept.weights, ones])


def believed(constraints: Constraints, log_odds: np.ndarray, noisy: bool) -> Constraints:
    """The judgements to obey. Of those that contradict one another, the likeliest to be right come first."""
    wrong = chance_wrong(log_odds, constraints.at_mean_weight_one())
    if noisy:
        constraints, wrong = constraints[wrong < 0.5], wrong[wrong < 0.5]
    kept = ~find_doubts(constraints, noisy=False)
    doubted = np.flatnonzero(~kept)
    if len(doubted) == 0:
        return constraints

    # Heavier judgements win first, as they do for classes.
    doubted = doubted[np.lexsort((wrong[doubted], -constraints.weights[doubted]))]
    ends = components(constraints.pairs.max() + 1, constraints.pairs[kept & constraints.must])[constraints.pairs]
    groups = DisjointSet(ends[doubted].ravel().tolist())
    enemies: dict[int, list[int]] = defaultdict(list)
    for row in doubted:
        first, second = (groups[end] for end in ends[row].tolist())
        if not constraints.must[row]:
            kept[row] = first != second
            if kept[row]:
                enemies[first].append(second)
                enemies[second].append(first)
        elif all(groups[enemy] != second for enemy in enemies[first]):
            kept[row] = True
            if groups.merge(first, second):
                root = groups[first]
                enemies[root] += enemies.pop(first + second - root, [])
    return constraints[kept]


def soft_entities(candidates: Candidates, chances: np.ndarray, labels: np.ndarray, kept: Constraints) -> SoftClusters:
    """Each record's own entity and its best rival.

    The first probability is the F1 to expect between a record's cluster and its true entity: it falls with weak links
    inside the cluster, and with strong ones that leave it.
    """
    n_records, sizes = len(labels), np.bincount(labels)[labels]
    rows = candidates.find(kept.pairs)
    chances = chances.astype(np.float32)
    chances[rows[rows >= 0]] = kept.must[rows >= 0]
    is_inside = np.equal(*labels[candidates.pairs.T])
    inner, outer = candidates.pairs[is_inside], candidates.pairs[~is_inside]

    counts = np.bincount(inner.ravel(), minlength=n_records)
    inside = np.bincount(inner.ravel(), chances[is_inside].repeat(2), n_records)
    mean_link = np.where(counts > 0, inside / counts.clip(min=1), 1)  # with none, only judgements put it there
    cells = outer.ravel(), labels[outer[:, ::-1].ravel()].astype(np.int32)
    rivals = sp.csr_array((chances[~is_inside].repeat(2), cells), shape=(n_records, labels.max() + 1))
    outside, best = rivals.sum(axis=1), rivals.max(axis=1).toarray().ravel()

    precision = (1 + mean_link * (sizes - 1)) / sizes
    recall = (1 + inside) / (1 + inside + outside)
    own = 2 * precision * recall / (precision + recall)
    runner_up, records = labels.copy(), np.arange(n_records).repeat(np.diff(rivals.indptr))
    is_best = rivals.data == best[records]
    runner_up[records[is_best]] = rivals.indices[is_best]
    second = np.minimum(own, (1 - own) * best / np.maximum(outside, 1e-9))

    clusters, probabilities = np.c_[labels, runner_up].astype(np.int32), np.c_[own, second].astype(np.float16)
    copies, originals = candidates.copies[:, :2].T
    clusters[copies, 1], probabilities[copies] = clusters[originals, 1], probabilities[originals]
    return SoftClusters(clusters, probabilities)
