"""Tables with a row for each node: computed in chunks, by all ranks, in the place where they fit."""

import math
import mmap
import os
import tempfile
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from wsne_dgl.nn.rows import empty_rows
from wsne_dgl.training.ranks import ALONE, Ranks
from wsne_dgl.utils.chunks import row_chunks
from wsne_dgl.utils.files import GIB
from wsne_dgl.utils.threads import parallel_map

CPU = torch.device("cpu")
FILE_BACKED_BYTES = GIB  # smaller tables would save too little memory to be worth a file
HALF_PRECISION_VALUES = 2**25  # beyond the caches, a pass takes as long as its bytes do
ROUGH_HALF_PRECISION_VALUES = 2**22  # from here the compiled bfloat16 pass repays its loading
GPU_CHUNK_FACTOR = 16  # a GPU finishes a chunk of the host's size sooner than its kernels can be launched
SPAN_VALUES = 2**26  # a span travels in one collective, and at 256 MiB its latency no longer counts


@dataclass(frozen=True)
class Workspace:
    """A host table is backed by a file when memory is short, or when several ranks on the host can share it."""

    device: torch.device = CPU
    ranks: Ranks = ALONE
    folder: Path | None = None  # for the backing files; None is the system's temporary folder
    has_room: bool = False  # for every table in private memory, whose huge pages make random reads faster
    is_rough: bool = False  # for tables that `apply` need not compute again, which are rounded from a smaller size

    @property
    def rough(self) -> "Workspace":
        return replace(self, is_rough=True)

    def chunks(self, n_rows: int, width: int) -> list[slice]:
        """Ranges of rows, of the size that suits the place."""
        return row_chunks(n_rows, width, larger=1 if self.device == CPU else GPU_CHUNK_FACTOR)

    def fill(
        self,
        shape: tuple[int, int],
        compute: Callable[[slice], Tensor],
        dtype: torch.dtype | None = None,
        *,
        chunks: list[slice] | None = None,
        threads: bool | None = None,
    ) -> Tensor:
        """The table whose rows are `compute(rows)`. Unless `dtype` says otherwise, a large one is bfloat16.

        `chunks` are consecutive ranges that cover the rows. With `threads` they are computed side by side, as a host
        table's are by default.
        """
        return self.write(shape, lambda rows, out: out.copy_(compute(rows)), dtype, chunks=chunks, threads=threads)

    def write(
        self,
        shape: tuple[int, int],
        write_rows: Callable[[slice, Tensor], object],
        dtype: torch.dtype | None = None,
        *,
        chunks: list[slice] | None = None,
        threads: bool | None = None,
        spare: Tensor | None = None,
    ) -> Tensor:
        """As `fill`, but `write_rows(rows, out)` puts the rows in their place itself.

        A `spare` table of the same kind is overwritten: the first touch of new memory can take as long as a pass.
        """
        ranks = self.ranks
        table = self._allocate(shape, dtype or table_dtype(*shape, rough=self.is_rough)) if spare is None else spare
        spans = _spans(chunks or self.chunks(*shape), ranks.size, n_values=shape[0] * shape[1])
        own_chunks = [rows for span in spans[ranks.rank :: ranks.size] for rows in span]
        if self.device == CPU if threads is None else threads:
            parallel_map(lambda rows: write_rows(rows, table[rows]), own_chunks)
        else:
            for rows in own_chunks:
                write_rows(rows, table[rows])
        self._exchange(table, spans)
        return table

    def to_host(self, table: Tensor) -> np.ndarray:
        """A table as an array, of which the ranks on a host share one copy."""
        if not table.is_cpu:
            torch.cuda.synchronize(table.device)  # the copying threads are not on the stream that computed it
            shape = (len(table), table.shape[1])
            table = replace(self, device=CPU).fill(shape, table.__getitem__, table.dtype)
        return table.numpy()

    def backs_with_file(self, size: int) -> bool:
        """Whether a host table of this many bytes lies in a file."""
        return self.ranks.size > 1 or (size >= FILE_BACKED_BYTES and not self.has_room)

    def _exchange(self, table: Tensor, spans: list[list[slice]]) -> None:
        """Send each span to the copies of the table that its rank could not write to."""
        ranks = self.ranks
        # For each rank, the lowest rank that has the same memory.
        keepers = ranks.hosts if self.device == CPU else range(ranks.size)
        if self.device == CPU:
            ranks.gather(None)  # a keeper sends what its neighbours wrote
        if not any(keepers):
            return
        for index, span in enumerate(spans):
            rows = table[span[0].start : span[-1].stop]
            is_keeper = keepers[ranks.rank] == ranks.rank
            ranks.broadcast(rows if is_keeper else torch.empty_like(rows), source=keepers[index % ranks.size])
        if self.device == CPU:
            ranks.gather(None)

    def _allocate(self, shape: tuple[int, int], dtype: torch.dtype) -> Tensor:
        ranks, size = self.ranks, shape[0] * shape[1] * dtype.itemsize
        if self.device != CPU:
            return torch.empty(shape, dtype=dtype, device=self.device)
        if not self.backs_with_file(size):
            return empty_rows(shape, dtype)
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
            mapped = mmap.mmap(file.fileno(), size)
            ranks.gather(None)
        return torch.frombuffer(mapped, dtype=dtype).view(shape)


def _spans(chunks: list[slice], n_ranks: int, n_values: int) -> list[list[slice]]:
    """Runs of chunks, which the ranks take in turn. Their number is a multiple of the ranks', where it can be."""
    n_rounds = math.ceil(n_values / (n_ranks * SPAN_VALUES))
    n_spans = min(len(chunks), n_rounds * n_ranks)
    return [chunks[index * len(chunks) // n_spans : (index + 1) * len(chunks) // n_spans] for index in range(n_spans)]


def table_dtype(n_rows: int, width: int, rough: bool = False) -> torch.dtype:
    """bfloat16 for a large table, and else float32."""
    limit = ROUGH_HALF_PRECISION_VALUES if rough else HALF_PRECISION_VALUES
    return torch.bfloat16 if n_rows * width > limit else torch.float32
