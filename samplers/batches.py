"""One training step's batch: every kind of pair, and one set of neighbourhoods for them all."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from wsne_dgl.config import Settings
from wsne_dgl.nn.adjacency import Adjacency
from wsne_dgl.samplers.batch_pairs import BatchPairs, draw_batch_pairs
from wsne_dgl.samplers.edges import draw_edges
from wsne_dgl.samplers.pairs import PairSampler
from wsne_dgl.samplers.receptive_field import ReceptiveField


@dataclass(frozen=True)
class Batch:
    """What the encoder takes, and the pairs of its output rows that the losses take."""

    blocks: list[Any]
    inputs: Tensor
    pairs: BatchPairs
    noise_seed: int  # for dropout and the like


@dataclass(frozen=True)
class BatchSampler:
    """A pure function from a seed to a batch."""

    adjacency: Adjacency  # the graph to reconstruct; `field` may follow an optimised one
    field: ReceptiveField
    pairs: PairSampler
    inputs: Tensor
    settings: Settings

    def __call__(self, seed: int) -> Batch:
        generator = torch.Generator(self.adjacency.device).manual_seed(seed)
        edges = draw_edges(self.adjacency, self.settings.batch_size, generator)
        neighbors, n_pairs = self.field.layers[-1], self.settings.pairs_per_batch
        nodes, pairs = draw_batch_pairs(
            edges, self.adjacency, self.pairs, neighbors, n_pairs=n_pairs, generator=generator
        )
        blocks, inputs = self.field.sample(nodes, self.inputs, generator)
        return Batch(blocks, inputs, pairs, noise_seed=seed + 2**31)  # above every batch's own seed
