"""Smoothing a table over the whole graph, before training."""

from collections.abc import Sequence

from torch import Tensor

from wsne_dgl.nn.operator import GCNOperator
from wsne_dgl.training.inference import infer  # noqa: F401  until tuning/search.py moves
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
