"""One step of the optimiser, and the state that it keeps."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim.adamw import adamw

from wsne_dgl.errors import InputError
from wsne_dgl.training.ranks import ALONE, Ranks

ADAM_DEFAULTS: dict[str, Any] = {"beta1": 0.9, "beta2": 0.999, "eps": 1e-8, "amsgrad": False, "maximize": False}
FUSES_ON_CPU = torch.__version__ >= "2.4"  # torch compares its version by number, not as text


class Trainer:
    """AdamW on the sum of the named terms that `objective(batch)` returns, averaged over the ranks."""

    def __init__(
        self, objective: nn.Module, ranks: Ranks = ALONE, *, weight_decay: float = 0.0, unused_weights: bool = False
    ) -> None:
        self.objective, self.ranks = objective, ranks
        self.weights: list[Tensor] = [weight for weight in objective.parameters() if weight.requires_grad]
        self.device = self.weights[0].device
        self.forward = objective
        if ranks.size > 1:
            group = ranks.host_group if self.device.type == "cpu" else None
            self.forward = nn.parallel.DistributedDataParallel(
                objective, process_group=group, find_unused_parameters=unused_weights
            )
        # torch.optim.AdamW would hold this state, but making one imports the compiler, which takes over a second.
        self.averages = [torch.zeros_like(weight) for weight in self.weights]
        self.squares = [torch.zeros_like(weight) for weight in self.weights]
        self.counts = [torch.zeros((), device=self.device) for _ in self.weights]
        fused = FUSES_ON_CPU or self.device.type == "cuda"
        self.options: dict[str, Any] = ADAM_DEFAULTS | {"weight_decay": weight_decay, "fused": fused}

    @property
    def state(self) -> list[Tensor]:
        """Every tensor that a step changes."""
        tensors = [*self.weights, *self.objective.buffers(), *self.averages, *self.squares, *self.counts]
        return [tensor.detach() for tensor in tensors]

    def load_state(self, arrays: Sequence[np.ndarray]) -> None:
        """Go back to an earlier `state`."""
        if [tuple(tensor.shape) for tensor in self.state] != [array.shape for array in arrays]:
            raise InputError("cannot resume: the checkpoint holds the weights of another network")
        for tensor, values in zip(self.state, arrays, strict=True):
            tensor.copy_(torch.as_tensor(values))

    def step(self, batch: Any, learning_rate: float) -> dict[str, Tensor]:
        """Update the weights, and return the terms of the loss from before the update."""
        for weight in self.weights:
            weight.grad = None
        terms = self.forward(batch)
        torch.stack(list(terms.values())).sum().backward()
        gradients = [torch.zeros_like(weight) if weight.grad is None else weight.grad for weight in self.weights]
        with torch.no_grad():
            adamw(
                self.weights,
                gradients,
                exp_avgs=self.averages,
                exp_avg_sqs=self.squares,
                max_exp_avg_sqs=[],
                state_steps=self.counts,
                lr=learning_rate,
                **self.options,
            )
        return terms

    def share_buffers(self) -> None:
        """Give every rank the first one's buffers, such as running means, which each has updated on its own batch."""
        for buffer in self.objective.buffers() if self.ranks.size > 1 else ():
            self.ranks.broadcast(buffer, source=0)
