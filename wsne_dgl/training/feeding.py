"""Getting batches to the model: drawn ahead in a thread, and copied to its device."""

from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future
from dataclasses import fields, is_dataclass, replace
from typing import Any

import torch

from wsne_dgl.utils.threads import single_threaded_pool, thread_count, thread_limit

BATCHES_AHEAD = 3  # enough to even out batches of different costs


def feed(
    draw_batch: Callable[[int], Any], seeds: Iterable[int], device: torch.device, prefetch: bool
) -> Generator[Any, None, None]:
    """The batch of each seed, in order. Prefetching takes one of the threads, when there is one to spare."""
    threads = thread_count()
    if not prefetch or (threads == 1 and device.type == "cpu"):
        yield from (to_device(draw_batch(seed), device) for seed in seeds)
        return
    ready: deque[Future] = deque()
    with single_threaded_pool(1) as worker, thread_limit(max(1, threads - 1)):
        for seed in seeds:
            ready.append(worker.submit(lambda seed: to_device(draw_batch(seed), device), seed))
            if len(ready) > BATCHES_AHEAD:
                yield ready.popleft().result()
        yield from (future.result() for future in ready)


def to_device(value: Any, device: torch.device) -> Any:
    """Copy the host tensors in nested dataclasses and lists to a GPU, through pinned memory and without waiting."""
    if device.type == "cpu":
        return value
    if isinstance(value, torch.Tensor):
        with torch.cuda.device(device):  # or pinning would open a context on GPU 0 in every rank
            return value.pin_memory().to(device, non_blocking=True) if value.is_cpu else value
    if isinstance(value, list):
        return [to_device(item, device) for item in value]
    if hasattr(value, "is_block"):  # one of DGL's
        return value.to(device)
    if is_dataclass(value) and not isinstance(value, type):
        return replace(value, **{field.name: to_device(getattr(value, field.name), device) for field in fields(value)})
    return value
