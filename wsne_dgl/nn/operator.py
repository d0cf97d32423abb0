"""The GCN operator: the adjacency matrix with self loops, normalised by whole-graph degrees."""

from dataclasses import dataclass
from typing import Self

from torch import Tensor

from wsne_dgl.nn.adjacency import Adjacency
from wsne_dgl.nn.blocks import Block


@dataclass(frozen=True)
class GCNOperator:
    """The operator s·I + (1 − s)·Â, where Â = D^-½ (A + I) D^-½ and s is `self_share`."""

    adjacency: Adjacency
    scale: Tensor  # D^-½
    self_share: float = 0.0

    @classmethod
    def of(cls, adjacency: Adjacency, extra_degree: float = 0.0) -> Self:
        return cls(adjacency, (adjacency.strengths() + 1 + extra_degree).rsqrt())

    def own_weights(self, nodes: Tensor | slice) -> Tensor:
        return self.self_share + (1 - self.self_share) * self.scale[nodes].square()

    def edge_weights(self, row_scales: Tensor, neighbors: Tensor, entries: Tensor | slice) -> Tensor:
        weights = (1 - self.self_share) * row_scales * self.scale.index_select(0, neighbors)
        return weights if self.adjacency.weights is None else weights * self.adjacency.weights[entries]

    def aggregate(self, table: Tensor, rows: slice) -> Tensor:
        """The exact float32 product with `table`, for a range of rows."""
        own = table[rows] * self.own_weights(rows)[:, None]
        if self.self_share == 1:
            return own
        indptr = self.adjacency.indptr[rows.start : rows.stop + 1]
        entries = slice(int(indptr[0]), int(indptr[-1]))
        neighbors = self.adjacency.indices[entries]
        weights = self.edge_weights(self.scale[rows].repeat_interleave(indptr.diff()), neighbors, entries)
        return own.add_(Block(indptr - entries.start, neighbors, weights).aggregate(table))
