"""The table of every node's input columns, and smoothing it over the whole graph before training."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from wsne_dgl.data.graph import Graph
from wsne_dgl.data.input_columns import InputColumns
from wsne_dgl.nn.operator import GCNOperator
from wsne_dgl.training.workspace import Workspace
from wsne_dgl.utils.chunks import row_chunks
from wsne_dgl.utils.mapping import release_pages


def input_table(
    graph: Graph,
    columns: InputColumns,
    workspace: Workspace,
    dtype: torch.dtype | None,
    scales: np.ndarray | None = None,
) -> Tensor:
    """Every node's row of `columns`, times any `scales`. With no `dtype`, the workspace chooses."""

    def compute(rows: slice) -> Tensor:
        chunk = columns.rows(graph.features, rows)
        release_pages(graph.features)
        return torch.from_numpy(chunk if scales is None else chunk * scales)

    # The host does this work, wherever the table lies.
    shape = (graph.n_nodes, sum(columns.widths))
    return workspace.fill(shape, compute, dtype, chunks=row_chunks(*shape), threads=True)


def propagate(graph: GCNOperator, table: Tensor, hop_weights: Sequence[float], workspace: Workspace) -> Tensor:
    """Σ hop_weights[k]·Âᵏ·table, by Horner's rule."""

    def hop(partial: Tensor, factor: float, weight: float) -> Tensor:
        def write(rows: slice, out: Tensor) -> None:
            graph.hop(partial, rows, out, factor=factor, addend=table, weight=weight)

        return workspace.write((len(table), table.shape[1]), write, table.dtype)

    # The highest weight multiplies the first product, which saves a pass to scale the table.
    *lower_weights, factor = hop_weights
    result = table
    for weight in reversed(lower_weights):
        result = hop(result, factor, weight)
        factor = 1.0
    return result if factor == 1 else result * factor
