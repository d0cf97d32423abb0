"""Train the network without some judgements, which say when to stop and whether it beats the linear model."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from wsne_dgl.clustering.likelihood import fit_head
from wsne_dgl.constraints.judgements import Constraints
from wsne_dgl.training.network_fitting import NetworkModel
from wsne_dgl.tuning.folds import NETWORK_REACH


@dataclass(frozen=True)
class StepRule:
    """How the length of a phase follows the evidence."""

    base: int
    links_per_step: int
    most: int

    def steps(self, n_must: int, extra: int = 0) -> int:
        return min(self.base + extra + n_must // self.links_per_step, self.most)


# Each phase takes some steps in any case, and more for more must-links, up to a limit.
EMBEDDING_STEPS = StepRule(base=70, links_per_step=40, most=1000)
MOST_HEAD_STEPS = StepRule(base=40, links_per_step=16, most=3000)
# Many classes take the embedding longer to draw apart, until the larger batches make up for more.
STEPS_PER_CLUSTER, MOST_CLUSTER_STEPS = 2, 100
CHECKS = 6  # of the held-out pairs, over the most steps
PATIENCE = 2  # checks without a gain
FINAL_FACTOR = 2  # the last training lets its rate fall to 0, so it needs twice the steps to go as far
FEWEST_FINAL_STEPS = 150  # the held-out pairs stop a trial early by luck far more often than a head overfits in these


@dataclass(frozen=True)
class Validation:
    """Held-out judgements among some nodes, the rest of which stand for the whole graph."""

    nodes: np.ndarray
    constraints: Constraints  # as places in `nodes`


def try_network(model: NetworkModel, known: Constraints, validation: Validation) -> tuple[NetworkModel, int]:
    """Train `model`'s embedding in place, and a head on a copy. Returns that copy, and the steps that suit a head."""
    n_must = int(known.must.sum())
    for_clusters = min(STEPS_PER_CLUSTER * model.n_expected, MOST_CLUSTER_STEPS)
    model.train_embedding(known, steps=EMBEDDING_STEPS.steps(n_must, extra=for_clusters))
    trial = model.with_head(known, attempts=1)
    most_steps = MOST_HEAD_STEPS.steps(n_must)
    stopping = _EarlyStopping(trial, validation, interval=most_steps // CHECKS)
    trial.train_head(known, steps=most_steps, callbacks=[stopping], checkpoint_name="trial")
    stopping.restore_best()
    return trial, max(FEWEST_FINAL_STEPS, min(FINAL_FACTOR * stopping.best_step, most_steps))


class _EarlyStopping:
    """A callback that keeps the weights under which the held-out pairs were likeliest."""

    def __init__(self, model: NetworkModel, validation: Validation, interval: int) -> None:
        self.model, self.validation, self.interval = model, validation, interval
        self.inputs = model.inputs_of(validation.nodes)
        self.best_step, self.best_likelihood = 0, -1e30
        self.best_weights: list[np.ndarray] = []

    def __call__(self, step: int, losses: dict[str, float]) -> bool:
        if step % self.interval:
            return False
        head, z = self.model.cluster_head(), self.model.embed(self.inputs)
        likelihood = fit_head(head, z, self.validation.constraints, tempered=True, reach=NETWORK_REACH).likelihood
        if likelihood > self.best_likelihood:
            self.best_step, self.best_likelihood = step, likelihood
            self.best_weights = [weight.detach().cpu().numpy().copy() for weight in self.model.weights()]
        return step - self.best_step >= PATIENCE * self.interval

    @torch.no_grad()
    def restore_best(self) -> None:
        for weight, values in zip(self.model.weights(), self.best_weights, strict=True):
            weight.copy_(torch.as_tensor(values))

    def state_dict(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("best_step", "best_likelihood", "best_weights")}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
