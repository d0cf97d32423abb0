"""One training step's batch: every kind of pair, and one set of neighbourhoods for them all."""

from dataclasses import dataclass, replace

import torch
from torch import Tensor

from wsne_dgl.config import Settings
from wsne_dgl.nn.adjacency import Adjacency
from wsne_dgl.nn.blocks import Block
from wsne_dgl.nn.weighted_pairs import WeightedPairs
from wsne_dgl.samplers.edges import sample_edges, sample_non_edges
from wsne_dgl.samplers.neighbors import TorchSampler
from wsne_dgl.samplers.pairs import PairSampler

MIN_POOL = 128


@dataclass(frozen=True)
class Batch:
    """The pairs and the node lists hold rows of the encoder's output."""

    inputs: Tensor
    blocks: list[Block]  # one for each hidden layer
    edges: WeightedPairs
    non_edges: WeightedPairs
    must: WeightedPairs
    cannot: WeightedPairs
    uniform: Tensor  # drawn from all nodes
    free: Tensor  # drawn from the unconstrained nodes
    noise_seed: int


@dataclass(frozen=True)
class BatchSampler:
    """A pure function from a seed to a batch."""

    adjacency: Adjacency  # the graph to reconstruct; `neighbors` may follow an optimised one
    neighbors: TorchSampler
    pairs: PairSampler
    inputs: Tensor
    settings: Settings

    def __call__(self, seed: int) -> Batch:
        adjacency, size, n_pairs = self.adjacency, self.settings.batch_size, self.settings.pairs_per_batch
        generator = torch.Generator(adjacency.device).manual_seed(seed)
        edges = sample_edges(adjacency, size, generator)
        must, cannot = (self.pairs.pairs(n_pairs, kind, generator) for kind in (True, False))
        pool = torch.randint(
            adjacency.n_nodes, (max(MIN_POOL, size // 4),), generator=generator, device=adjacency.device
        )
        non_edges = sample_non_edges(adjacency, pool, size, generator)
        parts = [edges.ends, must.ends, cannot.ends, pool, self.pairs.free_nodes(n_pairs, generator)]

        nodes, places = self.neighbors.distinct(torch.cat([part.flatten() for part in parts]))
        edge_rows, must_rows, cannot_rows, uniform, free = places.split([part.numel() for part in parts])
        inputs, blocks = self._receptive_field(nodes, generator)
        return Batch(
            inputs,
            blocks,
            replace(edges, ends=edge_rows.view_as(edges.ends)),
            replace(non_edges, ends=uniform[non_edges.ends]),
            replace(must, ends=must_rows.view_as(must.ends)),
            replace(cannot, ends=cannot_rows.view_as(cannot.ends)),
            uniform,
            free,
            noise_seed=seed + 2**31,
        )

    def _receptive_field(self, nodes: Tensor, generator: torch.Generator) -> tuple[Tensor, list[Block]]:
        if not self.settings.hidden:
            # No weight comes before this sum, so it can read the input table in place.
            return self.neighbors.sample(nodes, generator).aggregate(self.inputs), []
        blocks: list[Block] = []
        for _ in self.settings.hidden:
            nodes, block = self.neighbors.compact(self.neighbors.sample(nodes, generator))
            blocks.insert(0, block)
        return self.inputs.index_select(0, nodes), blocks
