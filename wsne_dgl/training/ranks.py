"""The processes of one job. A single process is a job of one rank, so callers need no second path and no torch."""

import atexit
import os
import pickle
import socket
import sys
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from datetime import timedelta
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from wsne_dgl.utils.threads import parallel_map

if TYPE_CHECKING:
    import torch

Item = TypeVar("Item")
Result = TypeVar("Result")

TIMEOUT = timedelta(minutes=30)  # the others wait while rank 0 clusters, which can outlast NCCL's ten minutes


@dataclass(frozen=True)
class Ranks:
    """This process's place in the job. Every rank must call the same methods in the same order."""

    rank: int = 0
    size: int = 1
    hosts: tuple[int, ...] = (0,)  # for each rank, the lowest rank on its host
    host_group: Any = None  # gloo, for host tensors, whichever backend the user's own group has

    @property
    def n_on_host(self) -> int:
        """How many ranks share this one's memory, itself included."""
        return self.hosts.count(self.hosts[self.rank])

    def gather(self, value: Item) -> list[Item]:
        """Every rank's value, which should be small. This is also a barrier."""
        values = [value] * self.size
        if self.size > 1:
            _distributed().all_gather_object(values, value, self.host_group)
        return values

    def mean(self, values: "torch.Tensor") -> "torch.Tensor":
        """The mean over the ranks of a host tensor."""
        if self.size == 1:
            return values
        total = values.contiguous().clone()
        _distributed().all_reduce(total, group=self.host_group)
        return total / self.size

    def any(self, flag: bool) -> bool:
        """Whether `flag` is true on any rank."""
        if self.size == 1:
            return flag
        import torch

        return bool(self.mean(torch.tensor([float(flag)])) > 0)

    def on_first(self, function: Callable[[], Result]) -> Result:
        """Call `function` on rank 0 alone. Every rank gets its result, or raises its error."""
        if self.size == 1:
            return function()
        outcome: Any = None
        if self.rank == 0:
            try:
                outcome = function()
            except (ValueError, RuntimeError, OSError) as error:
                outcome = error
        outcome = self._from_first(outcome)
        if isinstance(outcome, Exception):
            raise outcome
        return outcome

    def read(self, read_files: Callable[[], Result]) -> Result:
        """Like `on_first`, for files that rank 0 wrote. On one host each rank maps them itself, and nothing is sent."""
        return read_files() if self.n_on_host == self.size else self.on_first(read_files)

    def map(self, function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        """Share out the items among the ranks and their threads; every rank gets all the results."""
        shares = self.gather(parallel_map(function, items[self.rank :: self.size]))
        return [shares[index % self.size][index // self.size] for index in range(len(items))]

    def broadcast(self, tensor: "torch.Tensor", source: int) -> None:
        """Overwrite a contiguous tensor with that of rank `source`."""
        import torch

        as_bytes = tensor.view(-1).view(torch.uint8)  # gloo lacks some dtypes, and a copy needs none
        _distributed().broadcast(as_bytes, source, None if tensor.is_cuda else self.host_group)

    def _from_first(self, value: Any) -> Any:
        """Arrays travel beside the pickle, straight into their final place, so no rank holds one twice."""
        from wsne_dgl.nn.adjacency import as_tensor

        buffers: list[pickle.PickleBuffer] = []
        outline = pickle.dumps(value, protocol=5, buffer_callback=buffers.append)
        arrays = [np.frombuffer(buffer.raw(), np.uint8) for buffer in buffers]
        header: list[Any] = [(outline, [len(array) for array in arrays])]
        _distributed().broadcast_object_list(header, src=0, group=self.host_group)
        outline, sizes = header[0]
        if self.rank > 0:
            arrays = [np.empty(size, np.uint8) for size in sizes]
        for array in filter(len, arrays):
            self.broadcast(as_tensor(array), source=0)
        return value if self.rank == 0 else pickle.loads(outline, buffers=arrays)


ALONE = Ranks()


def is_first_rank() -> bool:
    """Whether this process is the one that writes. It neither starts a group nor waits for the others."""
    return _distributed().get_rank() == 0 if _has_group() else int(os.environ.get("RANK", 0)) == 0


def join_ranks(device: "str | torch.device") -> Ranks:
    """Use the process group that the user started, or start the one that torchrun describes."""
    if not _has_group() and int(os.environ.get("WORLD_SIZE", 1)) == 1:
        return ALONE
    import torch

    from wsne_dgl.training.devices import resolve_device

    dist, device = _distributed(), resolve_device(device)
    if device.type == "cuda":
        torch.cuda.set_device(device)  # NCCL works on the current GPU, which is otherwise GPU 0 in every rank
    if not dist.is_initialized():
        dist.init_process_group("nccl" if device.type == "cuda" else "gloo", timeout=TIMEOUT)
        atexit.register(lambda: dist.is_initialized() and dist.destroy_process_group())
    return _describe(dist.group.WORLD)


def _distributed() -> Any:
    return import_module("torch.distributed")


def _has_group() -> bool:
    return "torch.distributed" in sys.modules and _distributed().is_available() and _distributed().is_initialized()


@cache
def _describe(world: Any) -> Ranks:
    rank, size, group = world.rank(), world.size(), _new_host_group(timeout_of(world))
    # Containers can share a host name without sharing files, so torchrun's node number counts too.
    names = Ranks(rank, size, host_group=group).gather((socket.gethostname(), os.environ.get("GROUP_RANK")))
    return Ranks(rank, size, tuple(map(names.index, names)), group)


def timeout_of(group: Any) -> timedelta:
    """How long a group waits for a rank. torch has no public way to ask, and a new group does not inherit it."""
    try:
        return group._get_backend(group._device_types[0]).options._timeout
    except AttributeError:  # a backend without options, such as MPI
        return TIMEOUT


def _new_host_group(timeout: timedelta) -> Any:
    """A gloo group whose threads inherit Linux's batch scheduling.

    Otherwise, when every core is busy, its polling thread preempts the one whose lock it needs, and a step then
    waits out a time slice of about 3 ms.
    """
    with ExitStack() as restore:
        if sys.platform == "linux" and os.sched_getscheduler(0) == os.SCHED_OTHER:
            with suppress(OSError):  # some sandboxes forbid it
                os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
                restore.callback(os.sched_setscheduler, 0, os.SCHED_OTHER, os.sched_param(0))
        return _distributed().new_group(backend="gloo", timeout=timeout)
