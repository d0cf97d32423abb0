"""The variational GCN."""

from collections.abc import Sequence
from itertools import pairwise

import torch
import torch.nn.functional as F
from torch import Generator, Tensor, nn

from wsne_dgl.nn.blocks import Block

START_LOG_STD = -4.5
MAX_LOG_STD = 10.0


def glorot(rows: int, columns: int, generator: Generator) -> nn.Parameter:
    return nn.Parameter(nn.init.xavier_uniform_(torch.empty(rows, columns), generator=generator))


class Encoder(nn.Module):
    """H′ = Â·ReLU(H·W) for each hidden layer, then linear heads for μ and log σ. The inputs come propagated.

    With `spherical`, μ has unit length and each node has one σ, which starts small.

    Reference: Kipf and Welling, "Variational Graph Auto-Encoders", 2016.
    """

    def __init__(self, widths: Sequence[int], spherical: bool, generator: Generator) -> None:
        """`widths` are those of the input, of each hidden layer and of the output."""
        super().__init__()
        self.spherical = spherical
        self.layers = nn.ParameterList(glorot(after, before, generator) for before, after in pairwise(widths))
        self.log_std = (
            nn.Parameter(torch.zeros(1, widths[-2])) if spherical else glorot(widths[-1], widths[-2], generator)
        )

    @torch.no_grad()
    def start_at(self, components: Tensor) -> None:
        """Make μ the projection on `components`, (columns, inputs), by passing ReLU(x) − ReLU(−x) through."""
        *hidden, head = self.layers
        for layer in hidden:
            half = min(len(layer) // 2, len(components))
            layer[: 2 * half] = torch.cat([components[:half], -components[:half]])
            components = F.pad(torch.cat([torch.eye(half), -torch.eye(half)], dim=1), (0, len(layer) - 2 * half))
        head.zero_()[: len(components)] = components[: len(head)]

    def forward(
        self, inputs: Tensor, blocks: Sequence[Block], column_mask: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        """μ and log σ, in at least float32, for the rows of the last block."""
        h = inputs
        for depth, block in enumerate(blocks):
            h = block.aggregate(self.hidden(depth, h, column_mask))
        log_std = F.linear(h, self.log_std).to(self.log_std.dtype)
        if self.spherical:
            log_std = log_std + START_LOG_STD
        return self.mean(h, column_mask), log_std.clamp(max=MAX_LOG_STD)

    def hidden(self, depth: int, h: Tensor, column_mask: Tensor | None = None) -> Tensor:
        """One hidden layer up to its aggregation."""
        return self._linear(depth, h, column_mask).relu_()

    def mean(self, h: Tensor, column_mask: Tensor | None = None) -> Tensor:
        """μ from the aggregated rows of the last hidden layer."""
        mean = self._linear(len(self.layers) - 1, h, column_mask).to(self.log_std.dtype)
        return unit_rows(mean) if self.spherical else mean

    def _linear(self, depth: int, h: Tensor, column_mask: Tensor | None) -> Tensor:
        # Masking the first weights drops the same columns as masking the inputs would, and is cheaper.
        weight = self.layers[depth]
        return F.linear(h, weight * column_mask if depth == 0 and column_mask is not None else weight)


def unit_rows(rows: Tensor) -> Tensor:
    return rows * (rows.square().sum(dim=1, keepdim=True) + 1e-20).rsqrt()
