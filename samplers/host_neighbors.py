"""Neighbour sampling on the host, where a block can have any shape and no node need be computed twice."""

from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Generator, Tensor

from wsne_dgl.nn.blocks import Block
from wsne_dgl.nn.operator import GCNOperator
from wsne_dgl.samplers.kernels import relabel, sample_rows, transpose
from wsne_dgl.samplers.neighbors import TorchSampler
from wsne_dgl.utils.dgl_import import import_dgl

NO_NODES = np.empty(0, np.int64)
SIZE_BITS = 5  # padding to the leading five bits of a count leaves 16 sizes to a doubling, and wastes 3% on average


class HostSampler(TorchSampler):
    """Draws what `TorchSampler` does, in compiled loops. As in DGL, a block's outputs come first among its inputs."""

    def distinct(self, nodes: Tensor) -> tuple[Tensor, Tensor]:
        """The nodes without repeats, and the place of each of `nodes` among them."""
        unique, places = relabel(NO_NODES, nodes.numpy())
        return torch.from_numpy(unique), torch.from_numpy(places)

    def sample(self, nodes: Tensor, generator: Generator) -> Block:
        """Evenly spaced neighbours from a random start: each has the same chance, and none comes twice."""
        shifts = torch.rand(len(nodes), generator=generator)
        return _as_block(*sample_rows(self.graph.arrays(), nodes.numpy(), self.fanout, shifts.numpy()))

    def whole(self, nodes: Tensor) -> Block:
        """Every neighbour of the nodes."""
        fanout, shifts = self.graph.adjacency.max_degree, np.zeros(len(nodes), np.float32)
        return _as_block(*sample_rows(self.graph.arrays(), nodes.numpy(), fanout, shifts))

    def compact(self, block: Block) -> tuple[Tensor, Block]:
        """The nodes that the layer below must compute, and the block over those rows."""
        nodes, block = _relabelled(block)
        # oneDNN builds a kernel for each new shape, so repeat the last node up to one of a few sizes.
        step = 1 << max(0, len(nodes).bit_length() - SIZE_BITS)
        nodes = torch.cat([nodes, nodes[-1:].expand(-len(nodes) % step)])
        columns = transpose(block.indptr.numpy(), block.sources.numpy(), block.weights.numpy(), len(nodes))
        return nodes, replace(block, transposed=_as_block(*columns))

    def compact_for_dgl(self, block: Block) -> tuple[Tensor, Any]:
        """As `compact`, but with one of DGL's blocks and no node repeated."""
        nodes, block = _relabelled(block)
        return nodes, block.to_dgl(nodes)


class DGLSampler(HostSampler):
    """Samples by LABOR, whose nodes share more neighbours: the one DGL sampler that repeats under a seed."""

    def __init__(self, graph: GCNOperator, fanout: int) -> None:
        super().__init__(graph, fanout)
        self.dgl = import_dgl()
        indptr, indices = graph.adjacency.indptr, graph.adjacency.indices
        self.dgl_graph = self.dgl.graph(("csc", (indptr, indices, indices[:0])), num_nodes=len(indptr) - 1)

    def sample(self, nodes: Tensor, generator: Generator) -> Block:
        """Keep each neighbour of the distinct `nodes` with chance fanout / degree. Padding gets none."""
        if self.fanout == 0:
            return super().sample(nodes, generator)
        graph, indptr = self.graph, self.graph.adjacency.indptr
        random_seed = self.dgl.backend.to_dgl_nd(torch.randint(2**31, (1,), generator=generator))
        frontier, _ = self.dgl.sampling.sample_labors(
            self.dgl_graph,
            nodes.unique_consecutive().to(indptr.dtype),
            self.fanout,
            random_seed=random_seed,
            copy_ndata=False,
            copy_edata=graph.adjacency.weights is not None,
        )
        neighbors, centres = frontier.edges()  # node after node, in the order of `nodes`
        _, rows = relabel(nodes.numpy(), centres.long().numpy())
        bounds = np.searchsorted(rows, np.arange(len(nodes) + 1))
        degrees = indptr[nodes + 1] - indptr[nodes]
        row_scales = graph.scale[nodes] * (degrees / self.fanout).clamp(min=1)
        weights = graph.edge_weights(row_scales[rows], neighbors, frontier.edata.get(self.dgl.EID))

        def with_own(sampled: Tensor, own: Tensor) -> Tensor:
            return torch.from_numpy(np.insert(sampled.numpy(), bounds[:-1], own.numpy()))

        return Block(
            indptr=torch.from_numpy(bounds + np.arange(len(bounds))),
            sources=with_own(neighbors.long(), nodes),
            weights=with_own(weights, graph.own_weights(nodes)),
        )


def _as_block(indptr: np.ndarray, sources: np.ndarray, weights: np.ndarray) -> Block:
    return Block(torch.from_numpy(indptr), torch.from_numpy(sources), torch.from_numpy(weights))


def _relabelled(block: Block) -> tuple[Tensor, Block]:
    sources = block.sources.numpy()
    outputs = sources[block.indptr.numpy()[:-1]]  # each row starts with the node itself
    nodes, places = relabel(outputs, sources)
    return torch.from_numpy(nodes), replace(block, sources=torch.from_numpy(places))
