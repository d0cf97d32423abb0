"""From the nodes to embed to what an encoder takes: its blocks and their input rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import torch
from torch import Generator, Tensor, nn

from wsne_dgl.config import Settings
from wsne_dgl.nn.blocks import AppliedBlock
from wsne_dgl.nn.operator import GCNOperator
from wsne_dgl.nn.rows import empty_rows
from wsne_dgl.nn.sum_encoder import SumEncoder
from wsne_dgl.samplers.neighbors import TorchSampler


@dataclass(frozen=True)
class ReceptiveField:
    """Samples a block for each layer of an encoder, in the form that the encoder takes."""

    layers: Sequence[TorchSampler]  # from the inputs up
    for_dgl: bool = False  # this needs samplers on the host
    sums_first: bool = False  # as in `SumEncoder`

    @classmethod
    def of(cls, encoder: nn.Module, graph: GCNOperator, settings: Settings) -> Self:
        """With the fastest sampler for this encoder and this graph's device, unless the settings name one."""
        n_layers: Any = encoder.n_layers
        for_dgl = not isinstance(encoder, SumEncoder)
        sums_first = isinstance(encoder, SumEncoder) and encoder.sums_first
        # One sum from the table needs no relabelling, so loading a compiled sampler would cost more than it saves.
        is_one_sum = sums_first and n_layers == 1
        prefers_torch = settings.sampler == "torch" or (settings.sampler == "auto" and is_one_sum)
        if not for_dgl and (prefers_torch or not graph.scale.is_cpu):
            sampler = TorchSampler(graph, settings.fanout)
        else:
            from wsne_dgl.samplers.host_neighbors import DGLSampler, HostSampler

            sampler = (DGLSampler if settings.sampler == "dgl" else HostSampler)(graph, settings.fanout)
        return cls([sampler] * n_layers, for_dgl=for_dgl, sums_first=sums_first)

    def sample(self, nodes: Tensor, table: Tensor, generator: Generator) -> tuple[list[Any], Tensor]:
        """The arguments of `forward(blocks, x)`, for `nodes` as the last layer's `distinct` gave them."""
        if not self.sums_first:
            nodes, blocks = self.blocks(nodes, generator)
            return blocks, _gather(table, nodes)
        nodes, blocks = self.blocks(nodes, generator, lowest=1)
        return [AppliedBlock(), *blocks], self.layers[0].sample(nodes, generator).aggregate(table)

    def blocks(self, nodes: Tensor, generator: Generator, lowest: int = 0) -> tuple[Tensor, list[Any]]:
        """The input nodes of layer `lowest`, and the blocks from there up."""
        blocks: list[Any] = []
        sampler: Any
        for sampler in reversed(self.layers[lowest:]):
            compact = sampler.compact_for_dgl if self.for_dgl else sampler.compact
            nodes, block = compact(sampler.sample(nodes, generator))
            blocks.insert(0, block)
        return nodes, blocks


def _gather(table: Tensor, nodes: Tensor) -> Tensor:
    if not table.is_cpu:
        return table.index_select(0, nodes)
    return torch.index_select(table, 0, nodes, out=empty_rows((len(nodes), table.shape[1]), table.dtype))
