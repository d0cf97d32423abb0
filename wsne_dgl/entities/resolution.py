"""From candidates and judgements to entities. This needs no records, so it is quick enough to repeat after answers."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp
from scipy.cluster.hierarchy import DisjointSet
from scipy.special import expit

from wsne_dgl.clustering.soft import SoftClusters
from wsne_dgl.constraints.contradictions import find_doubts
from wsne_dgl.constraints.judgements import Constraints
from wsne_dgl.entities.candidates import Candidates
from wsne_dgl.entities.linkage import Dendrogram, components
from wsne_dgl.entities.pair_model import Learnt, learn
from wsne_dgl.pairs.suspicion import chance_wrong

# Clusters merge down to this strength. It is below a half because an entity's mean takes in its least alike pairs.
CUT = 0.22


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
    return Resolution(link(candidates, expit(learnt.log_odds), kept, n_clusters), learnt, kept)


def link(candidates: Candidates, chances: np.ndarray, kept: Constraints, n_clusters: int | None = None) -> np.ndarray:
    """Each record's cluster, from a probability for each candidate and judgements that do not contradict."""
    unsettled, floor = np.zeros(candidates.n_records, bool), CUT if n_clusters is None else 0
    spare = candidates.n_records - kept.must.sum() - (n_clusters or 0)
    kept = with_copies(candidates, chances, kept, most=max(0, spare))
    return Dendrogram.grow(candidates.pairs, chances, kept, unsettled, floor=floor).labels(n_clusters or 1)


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
    """Each record's own entity and its best rival. What their probabilities leave is for an entity of its own."""
    n_records, sizes = len(labels), np.bincount(labels)
    rows = candidates.find(kept.pairs)
    chances = chances.astype(np.float32)
    chances[rows[rows >= 0]] = kept.must[rows >= 0]
    own, rival = np.zeros(n_records, np.float32), np.zeros(n_records, np.float32)
    runner_up = labels.copy()
    records, others = np.r_[candidates.pairs, candidates.pairs[:, ::-1]].T
    cells, shape = (records, labels[others].astype(np.int32)), (n_records, len(sizes))
    means = sp.csr_array((np.tile(chances, 2) + 1j, cells), shape=shape).tocoo()
    support = means.data.real / means.data.imag
    is_own = means.col == labels[means.row]
    own[means.row[is_own]] = support[is_own]
    np.maximum.at(rival, means.row[~is_own], support[~is_own])
    is_best = ~is_own & (support == rival[means.row])
    runner_up[means.row[is_best]] = means.col[is_best]

    copies, originals = candidates.copies[:, :2].T
    own[copies], rival[copies], runner_up[copies] = own[originals], rival[originals], runner_up[originals]

    # Odds against being alone, on a scale where the cut is even.
    own_odds, rival_odds = (part / (1.001 - part) * (1 - CUT) / CUT for part in (own, rival))
    is_alone = sizes[labels] == 1
    own_odds[is_alone] = 1
    own_odds[kept.pairs[kept.must]] = np.maximum(own_odds[kept.pairs[kept.must]], 1000)
    probabilities = np.c_[own_odds, rival_odds] / (own_odds + rival_odds + ~is_alone)[:, None]
    return SoftClusters(np.c_[labels, runner_up].astype(np.int32), probabilities.astype(np.float16))
