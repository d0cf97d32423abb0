"""Neighbour sampling on any device. A block is an unbiased estimate of rows of a `GCNOperator`."""

from dataclasses import replace

import torch
from torch import Generator, Tensor

from wsne_dgl.nn.blocks import Block
from wsne_dgl.nn.operator import GCNOperator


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
        graph, adjacency, device = self.graph, self.graph.adjacency, nodes.device
        starts = adjacency.indptr[nodes, None].long()
        degrees = adjacency.indptr[nodes + 1, None] - starts
        n_taken = degrees.clamp(min=1, max=max(1, self.fanout))
        shifts = torch.randint(2**62, starts.shape, generator=generator, device=device) % degrees.clamp(min=1)

        # Every row has `fanout` slots. Those beyond its degree name some other entry, with weight 0.
        slots = torch.arange(self.fanout, device=device)
        entries = starts + (slots * degrees + shifts) // n_taken
        entries = entries.clamp(max=len(adjacency.indices) - 1)
        neighbors = adjacency.indices[entries].long()
        row_scales = graph.scale[nodes, None] * (degrees / n_taken) * (slots < degrees)
        weights = graph.edge_weights(row_scales.flatten(), neighbors.flatten(), entries.flatten()).view_as(entries)
        return Block(
            indptr=torch.arange(len(nodes) + 1, device=device) * (self.fanout + 1),
            sources=torch.cat([nodes[:, None], neighbors], dim=1).flatten(),
            weights=torch.cat([graph.own_weights(nodes)[:, None], weights], dim=1).flatten(),
        )

    def compact(self, block: Block) -> tuple[Tensor, Block]:
        """The nodes that the layer below must compute, and the block over those rows."""
        nodes, places = self.distinct(block.sources)
        return nodes, replace(block, sources=places)
