"""The one training loop."""

from collections.abc import Callable
from contextlib import closing
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim.adam import adam

from wsne_dgl.errors import TrainingError
from wsne_dgl.training.checkpoints import NO_CHECKPOINTS, Checkpoints
from wsne_dgl.training.feeding import feed
from wsne_dgl.training.ranks import ALONE, Ranks
from wsne_dgl.utils.seeds import derive_seed

ADAM_DEFAULTS: dict[str, Any] = {
    "beta1": 0.9,
    "beta2": 0.999,
    "eps": 1e-8,
    "weight_decay": 0.0,
    "amsgrad": False,
    "maximize": False,
}


class Trainer:
    """Adam on the sum of the named terms that `objective(batch)` returns, averaged over the ranks."""

    def __init__(self, objective: nn.Module, ranks: Ranks = ALONE) -> None:
        self.objective = objective
        self.weights: list[Tensor] = [weight for weight in objective.parameters() if weight.requires_grad]
        self.device = self.weights[0].device
        self.forward = objective
        if ranks.size > 1:
            group = ranks.host_group if self.device.type == "cpu" else None
            self.forward = nn.parallel.DistributedDataParallel(objective, process_group=group)
        # torch.optim.Adam would hold this state, but making one imports the compiler, which takes over a second.
        self.averages = [torch.zeros_like(weight) for weight in self.weights]
        self.squares = [torch.zeros_like(weight) for weight in self.weights]
        self.counts = [torch.zeros((), device=self.device) for _ in self.weights]

    @property
    def state(self) -> list[Tensor]:
        return [tensor.detach() for tensor in (*self.weights, *self.averages, *self.squares, *self.counts)]

    def step(self, batch: Any, learning_rate: float) -> dict[str, Tensor]:
        for weight in self.weights:
            weight.grad = None
        terms = self.forward(batch)
        torch.stack(list(terms.values())).sum().backward()
        gradients = [torch.zeros_like(weight) if weight.grad is None else weight.grad for weight in self.weights]
        with torch.no_grad():
            moments = self.averages, self.squares
            adam(self.weights, gradients, *moments, [], self.counts, fused=True, lr=learning_rate, **ADAM_DEFAULTS)
        return terms


def train(
    objective: nn.Module,
    draw_batch: Callable[[int], Any],
    *,
    steps: int,
    learning_rate: float,
    seed: int,
    decay: bool = False,
    prefetch: bool = False,
    ranks: Ranks = ALONE,
    checkpoints: Checkpoints = NO_CHECKPOINTS,
    on_step: Callable[[int], object] = lambda done: None,
) -> dict[str, np.ndarray]:
    """Minimise `objective(draw_batch(batch_seed))` and return the curve of each term.

    `draw_batch` must be a pure function of the seed it is given, which mixes `seed`, the rank and the step: that is
    all that resuming needs. With `decay`, the rate falls linearly to 0.
    """
    trainer = Trainer(objective, ranks)
    done, names, curves = 0, [], torch.zeros(0, steps)
    if saved := ranks.on_first(lambda: checkpoints.read("training")):
        done, names, curves = saved["done"], saved["names"], torch.as_tensor(saved["curves"], device=trainer.device)
        for tensor, values in zip(trainer.state, saved["state"], strict=True):
            tensor.copy_(torch.as_tensor(values))

    seeds = (derive_seed(seed, ranks.rank, step) for step in range(done, steps))
    with closing(feed(draw_batch, seeds, trainer.device, prefetch)) as batches, torch.enable_grad():
        for step, batch in enumerate(batches, start=done):
            terms = trainer.step(batch, learning_rate * (1 - decay * step / steps))
            if not names:
                names, curves = list(terms), torch.zeros(len(terms), steps, device=trainer.device)
            curves[:, step] = torch.stack(list(terms.values())).detach()
            on_step(step + 1)
            if ranks.rank == 0 and checkpoints.is_due():
                state = [tensor.cpu().numpy() for tensor in trainer.state]
                progress = {"done": step + 1, "names": names, "curves": curves.cpu().numpy()}
                checkpoints.write("training", progress | {"state": state})
    if not all(ranks.gather(bool(curves.isfinite().all()))):
        raise TrainingError("the loss is not finite: lower the learning rate, or scale the features and edge weights")
    return dict(zip(names, curves.cpu().numpy(), strict=True))
