"""Tables with a row for each node: computed in chunks, by all ranks, in the place where they fit."""

import mmap
import os
import tempfile
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from wsne_dgl.training.ranks import ALONE, Ranks
from wsne_dgl.utils.chunks import row_chunks
from wsne_dgl.utils.files import GIB

CPU = torch.device("cpu")
FILE_BACKED_BYTES = GIB
HALF_PRECISION_VALUES = 2**25
NEIGHBORS_PER_CHUNK = 2**16  # at a few hundred columns, tens of megabytes for each activation


@dataclass(frozen=True)
class Workspace:
    """A host table is backed by a file when it is large, or when several ranks on the host can share it."""

    device: torch.device = CPU
    ranks: Ranks = ALONE
    folder: Path | None = None  # for the backing files; None is the system's temporary folder

    def fill(
        self,
        shape: tuple[int, int],
        compute: Callable[[slice], Tensor],
        dtype: torch.dtype | None = None,
        indptr: Tensor | None = None,
    ) -> Tensor:
        """The table whose rows are `compute(rows)`. Unless `dtype` says otherwise, a large one is bfloat16.

        Give the graph's `indptr` where `compute` holds a row for each neighbour: chunks are then cut by degree.
        """
        ranks = self.ranks
        table = self._allocate(shape, dtype or table_dtype(*shape))
        chunks = row_chunks(*shape) if indptr is None else _chunks_of_even_degree(indptr)
        for rows in chunks[ranks.rank :: ranks.size]:
            table[rows] = compute(rows)
        # For each rank, the lowest rank that has the same memory.
        keepers = ranks.hosts if self.device == CPU else range(ranks.size)
        ranks.gather(None)
        if any(keepers):
            for index, rows in enumerate(chunks):
                source = keepers[index % ranks.size]
                keeps_table = keepers[ranks.rank] == ranks.rank
                ranks.broadcast(table[rows] if keeps_table else torch.empty_like(table[rows]), source)
            ranks.gather(None)
        return table

    def to_host(self, table: Tensor) -> np.ndarray:
        """A table as an array, of which the ranks on a host share one copy."""
        if not table.is_cpu:
            shape = (len(table), table.shape[1])
            table = replace(self, device=CPU).fill(shape, table.__getitem__, table.dtype)
        return table.numpy()

    def _allocate(self, shape: tuple[int, int], dtype: torch.dtype) -> Tensor:
        ranks, size = self.ranks, shape[0] * shape[1] * dtype.itemsize
        if self.device != CPU:
            return torch.empty(shape, dtype=dtype, device=self.device)
        if ranks.size == 1 and size < FILE_BACKED_BYTES:
            # NumPy asks for huge pages and torch does not. Random reads of rows are much faster with them.
            return torch.from_numpy(np.empty(size, np.uint8)).view(dtype).view(shape)
        keeper = ranks.hosts[ranks.rank]
        # The file loses its name as soon as every rank has mapped it, so a kill leaves nothing behind.
        with ExitStack() as files:
            name = None
            if keeper == ranks.rank:
                created = files.enter_context(tempfile.NamedTemporaryFile(dir=self.folder, prefix=".wsne-"))
                # Reserve the blocks: a full disk is an error here, but a bus error once the pages are written.
                reserve = getattr(os, "posix_fallocate", lambda file, _, size: os.ftruncate(file, size))
                reserve(created.fileno(), 0, size)
                name = created.name
            file = files.enter_context(Path(str(ranks.gather(name)[keeper])).open("r+b"))
            memory = mmap.mmap(file.fileno(), size)
            ranks.gather(None)
        return torch.frombuffer(memory, dtype=dtype).view(shape)


def _chunks_of_even_degree(indptr: Tensor) -> list[slice]:
    n_rows = len(indptr) - 1
    work = indptr.cpu().numpy() + np.arange(n_rows + 1)  # each node counts as its own neighbour
    starts = np.searchsorted(work, np.arange(0, work[-1], NEIGHBORS_PER_CHUNK))
    return [slice(start, stop) for start, stop in pairwise(np.union1d(starts, [n_rows]).tolist())]


def table_dtype(n_rows: int, width: int) -> torch.dtype:
    return torch.bfloat16 if n_rows * width > HALF_PRECISION_VALUES else torch.float32
