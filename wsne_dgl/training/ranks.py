"""The processes of one job. A single process is a job of one rank, so callers need no second path."""

import atexit
import os
import socket
import sys
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeVar

import torch
import torch.distributed as dist

from wsne_dgl.utils.threads import parallel_map

Item = TypeVar("Item")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Ranks:
    rank: int = 0
    size: int = 1
    hosts: tuple[int, ...] = (0,)  # for each rank, the lowest rank on its host
    host_group: Any = None  # gloo, for host tensors, whichever backend the user's own group has

    def gather(self, value: Item) -> list[Item]:
        """Every rank's value. This is also a barrier."""
        values = [value] * self.size
        if self.size > 1:
            dist.all_gather_object(values, value, self.host_group)
        return values

    def mean(self, values: torch.Tensor) -> torch.Tensor:
        """The mean over the ranks of a host tensor."""
        if self.size == 1:
            return values
        total = values.clone(memory_format=torch.contiguous_format)
        dist.all_reduce(total, group=self.host_group)
        return total / self.size

    def any(self, flag: bool) -> bool:
        """Whether `flag` is true on any rank."""
        return flag if self.size == 1 else bool(self.mean(torch.tensor([float(flag)])) > 0)

    def on_first(self, function: Callable[[], Result]) -> Result:
        """Call `function` on rank 0 alone. Every rank gets its result, or raises its error."""
        outcome: Any = None
        if self.rank == 0:
            try:
                outcome = function()
            except (ValueError, RuntimeError, OSError) as error:
                outcome = error
        outcome = self.gather(outcome)[0]
        if isinstance(outcome, Exception):
            raise outcome
        return outcome

    def map(self, function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        """Share out the items among the ranks and their threads; every rank gets all the results."""
        shares = self.gather(parallel_map(function, items[self.rank :: self.size]))
        return [shares[index % self.size][index // self.size] for index in range(len(items))]

    def broadcast(self, tensor: torch.Tensor, source: int) -> None:
        # gloo lacks some dtypes, and a copy needs none.
        dist.broadcast(tensor.view(-1).view(torch.uint8), source, None if tensor.is_cuda else self.host_group)


ALONE = Ranks()


def is_first_rank() -> bool:
    """Whether this process is the one that writes. It neither starts a group nor waits for the others."""
    return dist.get_rank() == 0 if dist.is_initialized() else int(os.environ.get("RANK", 0)) == 0


def join_ranks(device: torch.device) -> Ranks:
    """Use the process group that the user started, or start the one that torchrun describes."""
    if not dist.is_initialized():
        if int(os.environ.get("WORLD_SIZE", 1)) == 1:
            return ALONE
        dist.init_process_group("nccl" if device.type == "cuda" else "gloo")
        atexit.register(lambda: dist.is_initialized() and dist.destroy_process_group())
    return _describe(dist.group.WORLD)


@cache
def _describe(world: Any) -> Ranks:
    rank, size, group = dist.get_rank(world), dist.get_world_size(world), _new_host_group()
    # Containers can share a host name without sharing files, so torchrun's node number counts too.
    names = Ranks(rank, size, host_group=group).gather((socket.gethostname(), os.environ.get("GROUP_RANK")))
    return Ranks(rank, size, tuple(map(names.index, names)), group)


def _new_host_group() -> Any:
    """A gloo group whose threads inherit Linux's batch scheduling.

    Otherwise, when every core is busy, its polling thread preempts the one whose lock it needs, and a step then
    waits out a time slice of about 3 ms.
    """
    with ExitStack() as restore:
        if sys.platform == "linux" and os.sched_getscheduler(0) == os.SCHED_OTHER:
            with suppress(OSError):  # some sandboxes forbid it
                os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
                restore.callback(os.sched_setscheduler, 0, os.SCHED_OTHER, os.sched_param(0))
        return dist.new_group(backend="gloo")
