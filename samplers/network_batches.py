"""Batches for the network, whose losses need other shares of each kind of pair than the linear model's."""

from dataclasses import dataclass
from math import ceil

import torch
from torch import Generator, Tensor

from wsne_dgl.nn.operator import GCNOperator
from wsne_dgl.nn.rows import unit_rows
from wsne_dgl.samplers.edges import draw_edges
from wsne_dgl.samplers.neighbors import TorchSampler
from wsne_dgl.samplers.pairs import PairSampler

# Beside each must-link. They say far less than it does, so they get less of a batch.
EDGE_SHARE = 0.75
CANNOT_SHARE = 0.25


@dataclass(frozen=True)
class Views:
    """The tables that the network reads, with a row for each node."""

    graph: GCNOperator
    summed: Tensor  # what the GCN layer sums over a node's neighbours
    own: Tensor  # the other views, side by side
    widths: list[int]  # of every view, the summed one first

    def sample(self, nodes: Tensor, fanout: int, generator: Generator) -> Tensor:
        """The network's input for these nodes, from a sample of their neighbours."""
        sums = TorchSampler(self.graph, fanout).sample(nodes, generator).aggregate(self.summed)
        return self._joined(sums, self.own.index_select(0, nodes))

    def whole(self, rows: slice) -> Tensor:
        """The network's input for a range of nodes, from all their neighbours."""
        return self._joined(self.graph.aggregate(self.summed, rows), self.own[rows])

    def _joined(self, sums: Tensor, own: Tensor) -> Tensor:
        return torch.cat([unit_rows(sums.float()).to(own.dtype), own], dim=1)


@dataclass(frozen=True)
class NetworkBatch:
    """Input rows for the two ends of each must-link, cannot-link and edge, and then for uniform nodes."""

    inputs: Tensor
    counts: tuple[int, ...]  # of the rows of each kind
    noise_seed: int


@dataclass(frozen=True)
class NetworkBatchSampler:
    """A pure function from a seed to a batch."""

    views: Views
    pairs: PairSampler
    n_must: int
    n_uniform: int
    fanout: int

    def __call__(self, seed: int) -> NetworkBatch:
        adjacency = self.views.graph.adjacency
        generator = torch.Generator(adjacency.device).manual_seed(seed)
        parts = [
            self.pairs.pairs(self.n_must, must=True, generator=generator).ends.flatten(),
            self.pairs.pairs(ceil(CANNOT_SHARE * self.n_must), must=False, generator=generator).ends.flatten(),
            draw_edges(adjacency, ceil(EDGE_SHARE * self.n_must), generator).ends.flatten(),
            torch.randint(adjacency.n_nodes, (self.n_uniform,), generator=generator, device=adjacency.device),
        ]
        inputs = self.views.sample(torch.cat(parts), self.fanout, generator)
        return NetworkBatch(inputs, tuple(map(len, parts)), noise_seed=seed + 2**31)  # above every batch's own seed
