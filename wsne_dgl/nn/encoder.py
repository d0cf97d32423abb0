"""The variational GCN."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import torch
import torch.nn.functional as F
from torch import Generator, Tensor, nn

from wsne_dgl.nn.rows import unit_rows
from wsne_dgl.nn.sum_encoder import SumEncoder

START_LOG_STD = -4.5  # noise of about a tenth of a unit row's length, at 128 columns
MAX_LOG_STD = 10.0  # keeps σ² finite in float32


def glorot(rows: int, columns: int, generator: Generator) -> nn.Parameter:
    """A weight matrix with Glorot's uniform start."""
    return nn.Parameter(nn.init.xavier_uniform_(torch.empty(rows, columns), generator=generator))


class Encoder(SumEncoder):
    """H′ = Â·ReLU(H·W) for each hidden layer, then linear heads for μ and log σ. The inputs come propagated.

    With `spherical`, μ has unit length and each node has one σ, which starts small.

    Reference: Kipf and Welling, "Variational Graph Auto-Encoders", 2016.
    """

    def __init__(self, widths: Sequence[int], spherical: bool, generator: Generator) -> None:
        """`widths` are those of the input, of each hidden layer and of the output."""
        super().__init__()
        self.spherical = spherical
        n_hidden = len(widths) - 2
        self.n_layers, self.sums_first = max(1, n_hidden), n_hidden == 0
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
        head.zero_()
        head[: len(components)] = components[: len(head)]

    def transform(self, depth: int, h: Tensor, column_mask: Tensor | None = None) -> Tensor:
        """A hidden layer up to its sum, or μ in at least float32. `column_mask` is dropout on the input columns."""
        if depth == 0 and self.sums_first:
            return h
        place = 0 if self.sums_first else depth
        weight = self.layers[place]
        if place == 0 and column_mask is not None:
            weight = weight * column_mask  # drops the same columns as masking the inputs would, and is cheaper
        h = F.linear(h, weight)
        if depth < self.n_layers:
            return h.relu_()
        mean = h.to(weight.dtype)
        return unit_rows(mean) if self.spherical else mean

    def distribution(
        self, blocks: Sequence[Any], x: Tensor, column_mask: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        """μ, which is what `forward` returns, and log σ."""
        h = self._last_sum(blocks, x, column_mask=column_mask)
        if self.sums_first:
            return self._heads(h, column_mask)
        # Behind a hidden layer the number of rows varies, and a CPU would build a bfloat16 kernel for each number.
        with torch.autocast(h.device.type, enabled=False):
            return self._heads(h.to(self.log_std.dtype), column_mask)

    def _heads(self, h: Tensor, column_mask: Tensor | None) -> tuple[Tensor, Tensor]:
        log_std = F.linear(h, self.log_std).to(self.log_std.dtype)
        if self.spherical:
            log_std = log_std + START_LOG_STD
        return self.transform(self.n_layers, h, column_mask), log_std.clamp(max=MAX_LOG_STD)
