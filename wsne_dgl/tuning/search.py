"""Choose the linear model's settings, and predict judged pairs with models that never saw them."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import torch

from wsne_dgl.clustering.strategy import find_clusters
from wsne_dgl.config import Settings
from wsne_dgl.constraints.closure import Closure
from wsne_dgl.constraints.contradictions import find_doubts
from wsne_dgl.nn.adjacency import Adjacency
from wsne_dgl.nn.operator import GCNOperator
from wsne_dgl.training.fitting import Problem, train_encoder
from wsne_dgl.training.inference import infer
from wsne_dgl.training.ranks import Ranks
from wsne_dgl.training.workspace import Workspace
from wsne_dgl.tuning.candidates import SampleHops
from wsne_dgl.tuning.folds import FOLDS, Fold, HeldOut, assign_folds, judge_folds, novel_rows
from wsne_dgl.tuning.sample import Sample
from wsne_dgl.tuning.screening import Screen
from wsne_dgl.utils.seeds import derive_seed

ENOUGH_HELD_OUT = 600  # pairs that calibrate to about two points. Further folds are left out
FOLD_MERGES = 3  # starts by merging: a fold need only be about as good as the final model
MOST_FOLD_STEPS = 200  # the linear model has settled by then, however many steps the user gives the final one


@dataclass(frozen=True)
class Search:
    """The settings that the search chose, and what its folds say of them."""

    settings: Settings
    held_out: HeldOut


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
) -> Search:
    """Each fold makes its own choice of settings and of k, so its pairs take no part in training or choosing."""
    constraints = sample.constraints
    fold = assign_folds(constraints, seed)
    screen = Screen(hops, constraints, fold, seed)
    adjacency = Adjacency.of(sample.graph, device)
    # The hops already hold the sampled layer's sum, so here that layer passes its input through.
    identity = GCNOperator(adjacency, torch.ones(adjacency.n_nodes, device=device), self_share=1.0)

    def fit_fold(number: int) -> Fold:
        settings, fold_seed = screen.choose(start, fixed, without=number), derive_seed(seed, number)
        settings = settings.updated({"steps": min(settings.steps, MOST_FOLD_STEPS)})
        held, known = np.flatnonzero(fold == number), constraints[fold != number]
        in_doubt = find_doubts(known, noisy)
        problem = Problem(adjacency, identity, torch.from_numpy(hops.inputs(settings)).to(device))
        encoder, _ = train_encoder(problem, Closure.of(known, in_doubt), settings, fold_seed, device)
        z = infer(encoder, identity, problem.inputs, Workspace(device)).cpu().numpy()
        head = find_clusters(z, known, in_doubt, n_clusters, settings, fold_seed, merges=FOLD_MERGES).head
        return Fold(held, novel_rows(held, constraints), z, head)

    # A judgement in doubt is weighed by a model that never saw it, so then every fold is needed.
    held_per_fold = max(1, len(novel_rows(np.flatnonzero(fold == 0), constraints)))
    n_folds = FOLDS if find_doubts(constraints, noisy).any() else min(FOLDS, -(-ENOUGH_HELD_OUT // held_per_fold))
    folds = ranks.map(fit_fold, range(n_folds))
    return ranks.on_first(lambda: Search(screen.choose(start, fixed), judge_folds(folds, sample, noisy)))
