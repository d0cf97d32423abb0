"""The encoder for many judgements: a hidden layer over several views of a node, which it weighs itself."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Generator, Tensor, nn

from wsne_dgl.nn.encoder import MAX_LOG_STD, START_LOG_STD, glorot
from wsne_dgl.nn.rows import unit_rows
from wsne_dgl.nn.sum_encoder import SumEncoder

HIDDEN_WIDTH = 256
START_ACTIVATION = 0.5  # the spread of a hidden unit's input, which then starts level with the linear path


class Network(SumEncoder):
    """μ = unit(W₂·ReLU(W₁·x + b) + W₃·x), where x holds the views side by side, each with a learnt gain.

    The first view is the GCN layer's sum over a node's neighbours. The others are the node's own rows of tables that
    were propagated beforehand, and come at unit length.
    """

    n_layers = 1
    sums_first = True

    def __init__(self, view_widths: Sequence[int], dim: int, generator: Generator) -> None:
        super().__init__()
        self.view_widths, width = list(view_widths), sum(view_widths)
        spread = START_ACTIVATION / len(view_widths) ** 0.5
        self.log_gains = nn.Parameter(torch.zeros(len(view_widths)))
        self.hidden = nn.Parameter(torch.randn(HIDDEN_WIDTH, width, generator=generator) * spread)
        self.hidden_bias = nn.Parameter(torch.zeros(HIDDEN_WIDTH))
        self.output = glorot(dim, HIDDEN_WIDTH, generator)
        self.direct = nn.Parameter(torch.randn(dim, width, generator=generator) / width**0.5)
        self.log_std = nn.Parameter(torch.zeros(1, HIDDEN_WIDTH))

    def transform(self, depth: int, h: Tensor) -> Tensor:
        """μ, once the sum has been taken."""
        return self.distribution(h)[0] if depth else h

    def distribution(self, x: Tensor, masks: tuple[Tensor, Tensor] | None = None) -> tuple[Tensor, Tensor]:
        """μ and log σ for (rows, width) views. `masks` are dropout on the inputs and on the hidden layer."""
        views = zip(self.log_gains.exp(), self.view_widths, strict=True)
        gains = torch.cat([gain.expand(width) for gain, width in views])
        if masks is not None:
            x = x * masks[0]
        hidden = F.linear(x, self.hidden * gains, self.hidden_bias).relu_()
        if masks is not None:
            hidden = hidden * masks[1]
        mean = (F.linear(hidden, self.output) + F.linear(x, self.direct * gains)).float()
        log_std = F.linear(hidden, self.log_std).float() + START_LOG_STD
        return unit_rows(mean), log_std.clamp(max=MAX_LOG_STD)
