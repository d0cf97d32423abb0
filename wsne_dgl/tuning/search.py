"""Choose the settings, and predict each judged pair with a model that never saw it."""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np
import torch

from wsne_dgl.clustering.assignment import assign, soft_clusters
from wsne_dgl.clustering.head import ClusterHead
from wsne_dgl.clustering.likelihood import best_sharpness
from wsne_dgl.clustering.strategy import FREE_NODES, find_clusters
from wsne_dgl.config import Settings
from wsne_dgl.constraints.closure import Closure
from wsne_dgl.constraints.contradictions import find_doubts
from wsne_dgl.constraints.judgements import Constraints
from wsne_dgl.evaluation.scores import auc
from wsne_dgl.nn.adjacency import Adjacency
from wsne_dgl.nn.operator import GCNOperator
from wsne_dgl.pairs.classifier import PairClassifier, pair_scores
from wsne_dgl.training.fitting import Problem, train_encoder
from wsne_dgl.training.inference import infer
from wsne_dgl.training.ranks import Ranks
from wsne_dgl.training.workspace import Workspace
from wsne_dgl.tuning.candidates import SampleHops
from wsne_dgl.tuning.sample import Sample
from wsne_dgl.tuning.screening import Screen
from wsne_dgl.utils.seeds import derive_seed

FOLDS = 4
MIN_PAIRS = 20


@dataclass(frozen=True)
class HeldOut:
    """What the folds learnt from pairs that they had not seen."""

    classifier: PairClassifier
    log_odds: np.ndarray  # that each of the sample's constraints is a must-link
    sharpness: float  # the factor on cluster logits that suits such pairs
    auc: float | None


@dataclass(frozen=True)
class _Fold:
    held: np.ndarray  # which constraints it never saw
    z: np.ndarray
    head: ClusterHead

    def best_sharpness(self, unseen: Constraints) -> float:
        rows = np.union1d(unseen.pairs, np.arange(0, len(self.z), 1 + len(self.z) // FREE_NODES))
        among_rows = replace(unseen, pairs=np.searchsorted(rows, unseen.pairs))
        return best_sharpness(self.head.logits(self.z[rows]), among_rows, reach=1.0)[0]


def search(
    hops: SampleHops,
    sample: Sample,
    start: Settings,
    fixed: Collection[str],
    *,
    n_clusters: int | None,
    noisy: bool,
    seed: int,
    device: torch.device,
    ranks: Ranks,
) -> tuple[Settings, HeldOut]:
    """Each fold makes its own choice of settings and of k, so its pairs take no part in training or choosing."""
    constraints = sample.constraints
    fold = np.empty(len(constraints), int)
    fold[np.lexsort((np.random.default_rng(seed).random(len(fold)), constraints.must))] = np.arange(len(fold)) % FOLDS
    screen = Screen(hops, constraints, fold, seed)
    adjacency = Adjacency.of(sample.graph, device)
    # The hops already hold the sampled layer's sum, so here that layer passes its input through.
    identity = GCNOperator(adjacency, torch.ones(adjacency.n_nodes, device=device), self_share=1.0)

    def fit_fold(held: int) -> _Fold:
        settings, fold_seed = screen.choose(start, fixed, without=held), derive_seed(seed, held)
        known = constraints[fold != held]
        in_doubt = find_doubts(known, noisy)
        problem = Problem(adjacency, identity, torch.from_numpy(hops.inputs(settings)).to(device))
        encoder, _ = train_encoder(problem, Closure.of(known, in_doubt), settings, fold_seed, device)
        z = infer(encoder, identity, problem.inputs, Workspace(device)).cpu().numpy()
        return _Fold(fold == held, z, find_clusters(z, known, in_doubt, n_clusters, settings, fold_seed, merges=3).head)

    folds = ranks.map(fit_fold, range(FOLDS))
    return ranks.on_first(lambda: (screen.choose(start, fixed), _judge_folds(folds, constraints, noisy)))


def _judge_folds(folds: list[_Fold], constraints: Constraints, noisy: bool) -> HeldOut:
    # A pair that the other folds imply says nothing about how well new pairs are predicted.
    novel, log_sharpness = np.empty(len(constraints), bool), np.zeros(len(folds))
    for place, fold in enumerate(folds):
        novel[fold.held] = ~np.logical_or(*Closure.of(constraints[~fold.held]).implied(constraints.pairs[fold.held]))
        if len(unseen := constraints[fold.held & novel]):
            log_sharpness[place] = np.log(fold.best_sharpness(unseen))

    scores = np.empty((len(constraints), 2))
    for place, fold in enumerate(folds):
        head, known = fold.head.sharpened(np.exp(np.delete(log_sharpness, place).mean())), constraints[~fold.held]
        soft, in_doubt = soft_clusters(fold.z, head), find_doubts(known, noisy)
        labels = assign(fold.z, head, soft, known, in_doubt, noisy=noisy, n_clusters=head.n_clusters).labels
        scores[fold.held] = pair_scores(fold.z, soft, constraints.pairs[fold.held])

    classifier = PairClassifier.uncalibrated(folds[0].z.shape[1], labels).calibrated(scores[novel], constraints[novel])
    # The classifier has seen every pair by now, so the estimate ranks them by a fixed sum instead.
    ranking = scores.sum(axis=1)
    kinds = ranking[novel & constraints.must], ranking[novel & ~constraints.must]
    estimate = auc(*kinds) if min(map(len, kinds)) >= MIN_PAIRS else None
    return HeldOut(classifier, classifier.score_log_odds(scores), float(np.exp(log_sharpness.mean())), estimate)
