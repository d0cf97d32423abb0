"""What models say of judged pairs that they never saw: the basis of every probability and of the verdict."""

from dataclasses import dataclass

import numpy as np

from wsne_dgl.clustering.assignment import assign, soft_clusters
from wsne_dgl.clustering.head import ClusterHead
from wsne_dgl.clustering.likelihood import PairFit, fit_head
from wsne_dgl.constraints.closure import Closure
from wsne_dgl.constraints.contradictions import find_doubts
from wsne_dgl.constraints.judgements import Constraints
from wsne_dgl.evaluation.scores import auc
from wsne_dgl.pairs.classifier import PairClassifier, pair_scores
from wsne_dgl.tuning.reliability import Reliability, Tally
from wsne_dgl.tuning.sample import Sample

FOLDS = 4
# How far held-out pairs may scale the logits, as a log. A network that has memorised its pairs is far too sure.
REACH, NETWORK_REACH = 1.0, 2.0
MIN_PAIRS = 20  # for a search; and of each kind, for an estimate of the AUC


def assign_folds(constraints: Constraints, seed: int) -> np.ndarray:
    """Each judgement's fold, with both kinds spread evenly."""
    shuffled = np.random.default_rng(seed).random(len(constraints))
    fold = np.empty(len(constraints), int)
    fold[np.lexsort((shuffled, constraints.must))] = np.arange(len(fold)) % FOLDS
    return fold


def novel_rows(held: np.ndarray, constraints: Constraints) -> np.ndarray:
    """The `held` rows whose answer does not follow from the other rows. Only those test a model."""
    others = np.delete(np.arange(len(constraints)), held)
    together, apart = Closure.of(constraints[others]).implied(constraints.pairs[held])
    return held[~together & ~apart]


@dataclass(frozen=True)
class Fold:
    """A model that never saw some of the sample's judgements."""

    held: np.ndarray  # those rows of the sample's constraints
    novel: np.ndarray  # the held rows that nothing it saw implies
    z: np.ndarray  # for the sample's nodes
    head: ClusterHead
    tempered: bool = False  # whether doubt favours large clusters. Only the network has the pairs to know their sizes

    def fit(self, sample: Sample) -> PairFit:
        """How well it explains the novel pairs."""
        if len(self.novel) == 0:
            return PairFit(sharpness=1.0, likelihood=0.0)
        places, unseen = sample.around(self.novel)
        return fit_head(
            self.head, self.z[places], unseen, tempered=self.tempered, reach=NETWORK_REACH if self.tempered else REACH
        )


@dataclass(frozen=True)
class HeldOut:
    """What the folds learnt from pairs that they had not seen."""

    classifier: PairClassifier
    rows: np.ndarray  # of the given constraints: those that some fold held out
    log_odds: np.ndarray  # that each of those is a must-link
    sharpness: float  # the factor on cluster logits that suits such pairs
    first_fold: np.ndarray  # the rows of the sample's constraints that it held out
    likelihood: float  # the mean log likelihood ratio of those
    n_clusters: int  # of the first fold
    tally: Tally
    reliability: Reliability | None
    auc: float | None


def judge_folds(folds: list[Fold], sample: Sample, noisy: bool) -> HeldOut:
    """Calibrate on the held-out pairs of all the folds, which may be only some of the sample's."""
    constraints = sample.constraints
    fits = [fold.fit(sample) for fold in folds]
    log_sharpness = np.log([fit.sharpness for fit in fits])
    scores, tally = np.empty((len(constraints), 2)), Tally()
    for place, fold in enumerate(folds):
        # A fold's own pairs set its sharpness only where there is no other fold.
        others = np.delete(log_sharpness, place) if len(folds) > 1 else log_sharpness
        factor = np.exp(others.mean())
        head = fold.head.tempered(factor, fold.z[sample.uniform]) if fold.tempered else fold.head.sharpened(factor)
        known = constraints[np.delete(np.arange(len(constraints)), fold.held)]
        soft = soft_clusters(fold.z, head)
        tally += Tally.of(soft.best()[0], constraints[fold.novel], sample.uniform)
        labels = assign(fold.z, head, soft, known, find_doubts(known, noisy), noisy=noisy, n_clusters=1).labels
        scores[fold.held] = pair_scores(fold.z, soft, constraints.pairs[fold.held])

    held, novel = np.concatenate([fold.held for fold in folds]), np.concatenate([fold.novel for fold in folds])
    classifier = PairClassifier.uncalibrated(folds[0].z.shape[1], labels).calibrated(scores[novel], constraints[novel])
    # The classifier has seen every pair by now, so the estimate ranks them by a fixed sum instead.
    ranking, must = scores[novel].sum(axis=1), constraints.must[novel]
    has_enough = min(must.sum(), (~must).sum()) >= MIN_PAIRS
    return HeldOut(
        classifier,
        rows=sample.rows[held],
        log_odds=classifier.score_log_odds(scores[held]),
        sharpness=float(np.exp(log_sharpness.mean())),
        first_fold=folds[0].held,
        likelihood=fits[0].likelihood,
        n_clusters=folds[0].head.n_clusters,
        tally=tally,
        reliability=Reliability.of(tally, folds[0].head.n_clusters, noisy),
        auc=auc(ranking[must], ranking[~must]) if has_enough else None,
    )
