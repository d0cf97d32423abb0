"""A graph's compressed rows as tensors, on the host or on a device."""

import warnings
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np
import torch
from torch import Tensor

if TYPE_CHECKING:  # pandas is slow to import, and a loss does not need it
    from wsne_dgl.data.graph import Graph


def as_tensor(array: np.ndarray, device: torch.device | str = "cpu") -> Tensor:
    """On the host this shares the array's memory. Nothing writes to it, so it may be read-only."""
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        return torch.from_numpy(np.ascontiguousarray(array)).to(device)


@dataclass(frozen=True)
class Adjacency:
    """The edges of a `Graph`. No method waits for the device."""

    indptr: Tensor
    indices: Tensor
    weights: Tensor | None
    max_degree: int
    host_indptr: np.ndarray  # says where rows lie without asking the device

    @classmethod
    def of(cls, graph: "Graph", device: torch.device | str = "cpu") -> Self:
        """On the host, the tensors share the graph's memory."""
        weights = None if graph.weights is None else as_tensor(graph.weights, device)
        max_degree = int(np.diff(graph.indptr).max())
        indptr, indices = as_tensor(graph.indptr, device), as_tensor(graph.indices, device)
        return cls(indptr, indices, weights, max_degree, host_indptr=graph.indptr)

    @property
    def n_nodes(self) -> int:
        """The number of rows."""
        return len(self.indptr) - 1

    @property
    def device(self) -> torch.device:
        """Where the tensors are."""
        return self.indptr.device

    def strengths(self) -> Tensor:
        """Each node's summed edge weight."""
        if self.weights is None:
            return self.indptr.diff().float()
        return torch.segment_reduce(self.weights, "sum", offsets=self.indptr.long())

    def has_edges(self, sources: Tensor, targets: Tensor) -> Tensor:
        """Whether each source lists its target, by one binary search over all the rows at once."""
        if self.max_degree == 0:
            return torch.zeros_like(sources, dtype=torch.bool)
        position = self.indptr[sources].long()
        last = self.indptr[sources + 1].long() - 1
        has_neighbors = position <= last
        last = last.clamp(min=0)
        position = position.minimum(last)
        # Advance by each power of two that does not pass the target.
        for bit in reversed(range((self.max_degree - 1).bit_length())):
            probe = (position + (1 << bit)).minimum(last)
            position = torch.where(self.indices.take(probe) <= targets, probe, position)
        return has_neighbors & (self.indices.take(position) == targets)
