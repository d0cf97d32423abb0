"""The one training loop."""

from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from wsne_dgl.errors import TrainingError
from wsne_dgl.training.checkpoints import NO_CHECKPOINTS, Checkpoints
from wsne_dgl.training.feeding import feed
from wsne_dgl.training.ranks import ALONE, Ranks
from wsne_dgl.training.trainer import Trainer
from wsne_dgl.utils.seeds import derive_seed

Callback = Callable[[int, dict[str, float]], object]

# Reading the loss makes a GPU, and every other rank, wait. At this interval that costs about 1% of the time.
STEPS_BETWEEN_CHECKS = 16


@dataclass
class _History:
    """How far training has come."""

    names: list[str]  # of the terms of the loss
    curves: Tensor  # (terms, steps)
    done: int = 0
    stopped: bool = False  # by a callback

    def record(self, terms: dict[str, Tensor]) -> None:
        values = torch.stack(list(terms.values())).detach()
        if not self.names:
            self.names = list(terms)
            self.curves = values.new_zeros(len(terms), self.curves.shape[1])
        self.curves[:, self.done] = values
        self.done += 1

    def is_finite(self) -> bool:
        return bool(self.curves[:, max(0, self.done - STEPS_BETWEEN_CHECKS) : self.done].isfinite().all())


def train(
    objective: nn.Module,
    draw_batch: Callable[[int], Any],
    *,
    steps: int,
    learning_rate: float,
    seed: int,
    decay: bool = False,
    weight_decay: float = 0.0,
    prefetch: bool = False,
    unused_weights: bool = False,
    ranks: Ranks = ALONE,
    checkpoints: Checkpoints = NO_CHECKPOINTS,
    checkpoint_name: str = "training",
    callbacks: Sequence[Callback] = (),
    on_step: Callable[[int], object] = lambda done: None,
) -> dict[str, np.ndarray]:
    """Minimise the sum of the named terms of `objective(draw_batch(batch_seed))`, by AdamW.

    Parameters
    ----------
    objective : torch.nn.Module
        Maps a batch to a dict of scalar tensors. It is trained in place, and left in evaluation mode.
    draw_batch : callable
        A pure function of its seed, which mixes `seed`, the rank and the step. That is all that resuming needs.
    steps, learning_rate, seed
        The most steps to take, the starting rate, and the seed of the batches.
    decay : bool, default=False
        Let the rate fall linearly to 0.
    weight_decay : float, default=0.0
        AdamW's decoupled decay.
    prefetch : bool, default=False
        Draw batches ahead in a thread.
    unused_weights : bool, default=False
        Whether a step may leave some weights out. DistributedDataParallel must then look for them.
    ranks : Ranks, default=ALONE
        Every rank makes this same call, and ends with the same weights and buffers.
    checkpoints : Checkpoints, default=NO_CHECKPOINTS
        Where to keep the state, every few seconds and at the end. A finished phase is not trained again.
    checkpoint_name : str, default="training"
        Tells the phases of one fit apart.
    callbacks : sequence of callable, default=()
        Each is called on every rank as `callback(steps_done, losses)`, with the mean losses of all ranks. If one
        returns True on any rank, all stop. One that has `state_dict` and `load_state_dict` is checkpointed: its state
        may hold NumPy arrays and JSON values.
    on_step : callable, optional
        Told the number of steps done. Unlike a callback, it does not make a GPU wait.

    Returns
    -------
    dict of str to ndarray of shape (steps taken,)
        The curve of each term on this rank.
    """
    trainer = Trainer(objective.train(), ranks, weight_decay=weight_decay, unused_weights=unused_weights)
    stateful: list[Any] = [callback for callback in callbacks if hasattr(callback, "load_state_dict")]
    history = _History(names=[], curves=torch.zeros(0, steps))
    if saved := ranks.on_first(lambda: checkpoints.read(checkpoint_name)):
        history = _restore(saved, trainer, stateful)

    remaining = range(history.done, history.done if history.stopped else steps)
    seeds = (derive_seed(seed, ranks.rank, step) for step in remaining)
    with closing(feed(draw_batch, seeds, trainer.device, prefetch)) as batches, torch.enable_grad():
        for batch in batches:
            rate = learning_rate * (1 - history.done / steps) if decay else learning_rate
            history.record(trainer.step(batch, rate))
            on_step(history.done)
            if callbacks:
                history.stopped = _run_callbacks(callbacks, history, ranks)
            is_last = history.stopped or history.done == steps
            if (is_last or history.done % STEPS_BETWEEN_CHECKS == 0) and ranks.any(not history.is_finite()):
                raise TrainingError(
                    f"the loss is not finite by step {history.done}: "
                    "lower the learning rate, or scale the features and edge weights"
                )
            if ranks.rank == 0 and checkpoints.is_due(now=is_last) and history.is_finite():
                checkpoints.write(checkpoint_name, _snapshot(history, trainer, stateful))
            if history.stopped:
                break
    trainer.share_buffers()
    objective.eval()
    return dict(zip(history.names, history.curves[:, : history.done].cpu().numpy(), strict=True))


def _run_callbacks(callbacks: Sequence[Callback], history: _History, ranks: Ranks) -> bool:
    """Whether any callback, on any rank, asks to stop."""
    values = ranks.mean(history.curves[:, history.done - 1].cpu())
    losses = dict(zip(history.names, values.tolist(), strict=True))
    answers = [callback(history.done, dict(losses)) for callback in callbacks]
    return ranks.any(any(map(_is_true, answers)))


def _is_true(answer: object) -> bool:
    """Only a true boolean stops training: a callback that ends in `file.write(…)` returns a count by accident."""
    if isinstance(answer, np.generic | Tensor):
        answer = answer.tolist()
    return answer is True


def _snapshot(history: _History, trainer: Trainer, stateful: list[Any]) -> dict[str, Any]:
    return {
        "history": vars(history) | {"curves": history.curves.cpu().numpy()},
        "tensors": [tensor.cpu().numpy() for tensor in trainer.state],
        "callbacks": [callback.state_dict() for callback in stateful],
    }


def _restore(saved: dict[str, Any], trainer: Trainer, stateful: list[Any]) -> _History:
    trainer.load_state(saved["tensors"])
    for callback, state in zip(stateful, saved["callbacks"], strict=False):
        callback.load_state_dict(state)
    curves = torch.as_tensor(saved["history"]["curves"], device=trainer.device)
    return _History(**saved["history"] | {"curves": curves})
