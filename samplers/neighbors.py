"""Neighbour samplers. Their blocks are unbiased estimates of rows of a `GCNOperator`."""

from dataclasses import replace

import numpy as np
import scipy.sparse as sp
import torch
from torch import Generator, Tensor

from wsne_dgl.nn.blocks import Block
from wsne_dgl.nn.operator import GCNOperator
from wsne_dgl.utils.dgl_import import import_dgl


class TorchSampler:
    """Samples where the graph lies, in fixed shapes, so that a step on a GPU never waits for the host."""

    def __init__(self, graph: GCNOperator, fanout: int) -> None:
        self.graph = graph
        self.fanout = 0 if graph.self_share == 1 else min(fanout, graph.adjacency.max_degree)

    def distinct(self, nodes: Tensor) -> tuple[Tensor, Tensor]:
        """The nodes to compute, and the place of each of `nodes` among them. Repeats cost less than a wait would."""
        if len(nodes) >= self.graph.adjacency.n_nodes:
            return torch.arange(self.graph.adjacency.n_nodes, device=nodes.device), nodes
        return nodes, torch.arange(len(nodes), device=nodes.device)

    def sample(self, nodes: Tensor, generator: Generator) -> Block:
        """Evenly spaced neighbours from a random start: each has the same chance, and none comes twice."""
        graph, adjacency = self.graph, self.graph.adjacency
        start = adjacency.indptr[nodes, None].long()
        degree = adjacency.indptr[nodes + 1, None] - start
        taken = degree.clamp(1, max(1, self.fanout))
        slot = torch.arange(self.fanout, device=nodes.device)
        shift = torch.randint(2**62, start.shape, generator=generator, device=nodes.device) % degree.clamp(min=1)
        entries = (start + (slot * degree + shift) // taken).clamp(max=len(adjacency.indices) - 1)
        neighbors = adjacency.indices[entries].long()
        row_scales = graph.scale[nodes, None] * (degree / taken) * (slot < degree)
        weights = graph.edge_weights(row_scales.flatten(), neighbors.flatten(), entries.flatten()).view_as(entries)
        return Block(
            torch.arange(len(nodes) + 1, device=nodes.device) * (self.fanout + 1),
            torch.cat([nodes[:, None], neighbors], dim=1).flatten(),
            torch.cat([graph.own_weights(nodes)[:, None], weights], dim=1).flatten(),
        )

    def compact(self, block: Block) -> tuple[Tensor, Block]:
        """The nodes that the layer below must compute, and the block over those rows."""
        nodes, places = self.distinct(block.sources)
        return nodes, replace(block, sources=places)


class DGLSampler(TorchSampler):
    """Samples on the host by LABOR, the one DGL sampler that repeats under a seed on any thread."""

    def __init__(self, graph: GCNOperator, fanout: int) -> None:
        super().__init__(graph, fanout)
        self.dgl = import_dgl()
        indptr, indices = graph.adjacency.indptr, graph.adjacency.indices
        self.dgl_graph = self.dgl.graph(("csc", (indptr, indices, indices[:0])), num_nodes=len(indptr) - 1)

    def distinct(self, nodes: Tensor) -> tuple[Tensor, Tensor]:
        unique, places = np.unique(nodes.numpy(), return_inverse=True)
        return torch.from_numpy(unique), torch.from_numpy(places)

    def sample(self, nodes: Tensor, generator: Generator) -> Block:
        """Keep each neighbour of the sorted `nodes` with chance fanout / degree. Padding gets none."""
        graph, indptr = self.graph, self.graph.adjacency.indptr
        seeds, weighted = nodes.to(indptr.dtype), graph.adjacency.weights is not None
        random_seed = self.dgl.backend.to_dgl_nd(torch.randint(2**31, (1,), generator=generator))
        frontier, _ = self.dgl.sampling.sample_labors(
            self.dgl_graph,
            seeds.unique_consecutive(),
            self.fanout,
            random_seed=random_seed,
            copy_ndata=False,
            copy_edata=weighted,
        )
        neighbors, centres = frontier.edges()
        bounds = np.r_[0, np.searchsorted(centres.numpy(), seeds.numpy(), "right")]
        row_scales = graph.scale[nodes] * ((indptr[nodes + 1] - indptr[nodes]) / self.fanout).clamp(min=1)
        row_scales = torch.from_numpy(row_scales.numpy().repeat(np.diff(bounds)))
        weights = graph.edge_weights(row_scales, neighbors, frontier.edata.get(self.dgl.EID))

        def with_own(sampled: Tensor, own: Tensor) -> Tensor:
            return torch.from_numpy(np.insert(sampled.numpy(), bounds[:-1], own.numpy()))

        return Block(
            torch.from_numpy(bounds + np.arange(len(bounds))),
            with_own(neighbors, seeds).long(),
            with_own(weights, graph.own_weights(nodes)),
        )

    def compact(self, block: Block) -> tuple[Tensor, Block]:
        nodes, places = self.distinct(block.sources)
        # oneDNN builds a kernel for each new shape, so repeat the last node up to one of a few sizes.
        padding = -len(nodes) % (1 << max(0, len(nodes).bit_length() - 5))
        nodes = torch.cat([nodes, nodes[-1:].expand(padding)])
        entries = (block.weights.numpy(), places.numpy(), block.indptr.numpy())
        columns = sp.csr_array(entries, shape=(len(block.indptr) - 1, len(nodes))).tocsc()
        indptr, rows, weights = map(torch.from_numpy, (columns.indptr, columns.indices, columns.data))
        return nodes, replace(block, sources=places, transposed=Block(indptr, rows, weights))
