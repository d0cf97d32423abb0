"""Record one step as a CUDA graph and replay it, since launching its few hundred small kernels is most of its time."""

from collections.abc import Callable, Generator, Iterable
from functools import cache
from typing import Any

import torch
from torch import Tensor

from wsne_dgl.samplers.randomness import Randomness
from wsne_dgl.training.trainer import Trainer

RECORDS_STEPS = torch.__version__ >= "2.11"  # the earliest release on which a recording has been checked


def can_replay(trainer: Trainer) -> bool:
    """Several ranks take plain steps, whose gradients DistributedDataParallel exchanges."""
    return RECORDS_STEPS and trainer.device.type == "cuda" and trainer.ranks.size == 1


def replayed_steps(
    trainer: Trainer, draw_batch: Callable[[Randomness], Any], seeds: Iterable[int], rates: Iterable[float]
) -> Generator[dict[str, Tensor], None, None]:
    """The terms of each step, as plain steps give them. The next step overwrites them.

    Drawing a batch and the objective must run on the GPU alone, in fixed shapes, and never wait for it.
    """
    randomness, learning_rate = Randomness(0), torch.zeros((), device=trainer.device)

    def step() -> dict[str, Tensor]:
        return trainer.step(draw_batch(randomness), learning_rate)

    graph = None
    for number, (seed, rate) in enumerate(zip(seeds, rates, strict=True)):
        if number == 1:  # the first step has made the generators, and loaded the kernels
            graph, terms = _on_own_stream(lambda: _record(step, randomness), trainer.device)
        randomness.reseed(seed)
        learning_rate.fill_(rate)
        if graph is None:
            terms = _on_own_stream(step, trainer.device)
        else:
            with torch.cuda.device(trainer.device):
                graph.replay()
        yield terms


def _record(step: Callable[[], dict[str, Tensor]], randomness: Randomness) -> tuple[Any, dict[str, Tensor]]:
    """`torch.cuda.graph` would also empty torch's cache, which the next tables would have to fill again."""
    graph = torch.cuda.CUDAGraph()
    for generator in randomness.generators.values():
        graph.register_generator_state(generator)
    graph.capture_begin(capture_error_mode="thread_local")  # the user's other threads may go on using the GPU
    try:
        return graph, step()
    finally:
        graph.capture_end()


def _on_own_stream(work: Callable[[], Any], device: torch.device) -> Any:
    """CUDA cannot record on the default stream."""
    own, usual = _stream(device), torch.cuda.current_stream(device)
    own.wait_stream(usual)
    with torch.cuda.device(device), torch.cuda.stream(own):
        result = work()
    usual.wait_stream(own)
    return result


@cache
def _stream(device: torch.device) -> Any:
    """One for all fits, since cuBLAS keeps a workspace for each."""
    return torch.cuda.Stream(device)
