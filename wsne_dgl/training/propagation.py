"""Exact passes over the whole graph: the propagation before training, and the inference after it."""

from collections.abc import Sequence

import torch
from torch import Tensor

from wsne_dgl.nn.encoder import Encoder
from wsne_dgl.nn.operator import GCNOperator
from wsne_dgl.training.workspace import Workspace


def propagate(graph: GCNOperator, table: Tensor, hop_weights: Sequence[float], workspace: Workspace) -> Tensor:
    """Σ hop_weights[k]·Âᵏ·table, by Horner's rule."""

    def hop(partial: Tensor, factor: float, weight: float) -> Tensor:
        def compute(rows: slice) -> Tensor:
            return graph.aggregate(partial, rows).mul_(factor).add_(table[rows], alpha=weight)

        return workspace.fill((len(table), table.shape[1]), compute, table.dtype)

    *lower, factor = hop_weights
    result = table
    for weight in reversed(lower):
        result, factor = hop(result, factor, weight), 1.0
    return result if factor == 1 else result * factor


@torch.no_grad()
def infer(encoder: Encoder, graph: GCNOperator, inputs: Tensor, workspace: Workspace) -> Tensor:
    """μ for every node, from whole neighbourhoods, one layer at a time. `inputs` are already propagated."""
    device, n_hidden = encoder.log_std.device, len(encoder.layers) - 1

    def layer(depth: int, below: Tensor) -> Tensor:
        def compute(rows: slice) -> Tensor:
            h = below[rows] if depth == 0 and n_hidden else graph.aggregate(below, rows)
            h = h.to(device, torch.float32)
            return encoder.hidden(depth, h) if depth < n_hidden else encoder.mean(h)

        return workspace.fill((len(below), len(encoder.layers[depth])), compute, torch.float32)

    for depth in range(n_hidden + 1):
        inputs = layer(depth, inputs)
    return inputs
