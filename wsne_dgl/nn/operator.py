"""The GCN operator: the adjacency matrix with self loops, normalised by whole-graph degrees."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

from wsne_dgl.nn.adjacency import Adjacency
from wsne_dgl.nn.blocks import Block
from wsne_dgl.nn.rows import empty_rows


class OperatorArrays(NamedTuple):
    """A `GCNOperator` on the host, as compiled loops take it."""

    indptr: np.ndarray
    indices: np.ndarray
    edge_weights: np.ndarray  # empty on an unweighted graph
    scale: np.ndarray
    self_share: float


@dataclass(frozen=True)
class GCNOperator:
    """The operator s·I + (1 − s)·Â, where Â = D^-½ (A + I) D^-½ and s is `self_share`."""

    adjacency: Adjacency
    scale: Tensor  # D^-½
    self_share: float = 0.0

    @classmethod
    def of(cls, adjacency: Adjacency) -> Self:
        """Â alone."""
        return cls(adjacency, scale=(adjacency.strengths() + 1).rsqrt())

    def arrays(self) -> OperatorArrays:
        """Views of an operator that is on the host."""
        edges = self.adjacency
        weights = np.empty(0, np.float32) if edges.weights is None else edges.weights.numpy()
        indptr, indices = edges.indptr.numpy(), edges.indices.numpy()
        return OperatorArrays(indptr, indices, weights, self.scale.numpy(), float(self.self_share))

    def own_weights(self, nodes: Tensor | slice) -> Tensor:
        """The diagonal, at these nodes."""
        return self.self_share + (1 - self.self_share) * self.scale[nodes].square()

    def edge_weights(self, row_scales: Tensor, neighbors: Tensor, entries: Tensor | slice) -> Tensor:
        """The values at these entries of the adjacency, given each one's column and the `scale` of its row."""
        weights = (1 - self.self_share) * row_scales * self.scale.index_select(0, neighbors)
        return weights if self.adjacency.weights is None else weights * self.adjacency.weights[entries]

    def aggregate(self, table: Tensor, rows: slice) -> Tensor:
        """A range of rows of the product with `table`, as float32. It never waits for the device."""
        if self.self_share < 1 and _suits_kernels(table):
            from wsne_dgl.nn.kernels import sum_rows

            sums = empty_rows((rows.stop - rows.start, table.shape[1]), torch.float32)
            sum_rows(self.arrays(), _bits(table), rows.start, sums.numpy())
            return sums
        own = table[rows] * self.own_weights(rows)[:, None]
        if self.self_share == 1:
            return own
        first, last = self.adjacency.host_indptr[[rows.start, rows.stop]].tolist()
        indptr = self.adjacency.indptr[rows.start : rows.stop + 1] - first
        neighbors = self.adjacency.indices[first:last]
        row_scales = self.scale[rows].repeat_interleave(indptr.diff(), output_size=last - first)
        weights = self.edge_weights(row_scales, neighbors, slice(first, last))
        return own.add_(Block(indptr, neighbors, weights).aggregate(table))

    def hop(self, table: Tensor, rows: slice, out: Tensor, *, factor: float, addend: Tensor, weight: float) -> None:
        """Write a range of rows of factor·operator·table + weight·addend to `out`."""
        if all(map(_suits_kernels, (table, addend, out))):
            from wsne_dgl.nn.kernels import hop_rows

            hop_rows(
                self.arrays(),
                _bits(table),
                np.float32(factor),
                _bits(addend),
                np.float32(weight),
                rows.start,
                _bits(out),
            )
        else:
            out.copy_(self.aggregate(table, rows).mul_(factor).add_(addend[rows], alpha=weight))


def _suits_kernels(table: Tensor) -> bool:
    """Only large tables are bfloat16, and only they repay loading compiled code."""
    return table.is_cpu and table.dtype == torch.bfloat16 and table.is_contiguous() and not table.requires_grad


def _bits(table: Tensor) -> np.ndarray:
    return table.view(torch.int16).numpy().view(np.uint16)
