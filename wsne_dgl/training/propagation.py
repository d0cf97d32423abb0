"""Smoothing a table over the whole graph, before training."""

from collections.abc import Sequence

from torch import Tensor

from wsne_dgl.nn.operator import GCNOperator
from wsne_dgl.training.workspace import Workspace


def propagate(graph: GCNOperator, table: Tensor, hop_weights: Sequence[float], workspace: Workspace) -> Tensor:
    """Σ hop_weights[k]·Âᵏ·table, by Horner's rule."""

    def hop(partial: Tensor, factor: float, weight: float) -> Tensor:
        def write(rows: slice, out: Tensor) -> None:
            graph.hop(partial, rows, out, factor=factor, addend=table, weight=weight)

        return workspace.write((len(table), table.shape[1]), write, table.dtype, threads=True)

    # The highest weight multiplies the first product, which saves a pass to scale the table.
    *lower_weights, factor = hop_weights
    result = table
    for weight in reversed(lower_weights):
        result = hop(result, factor, weight)
        factor = 1.0
    return result if factor == 1 else result * factor
