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


def hop(
    graph: GCNOperator,
    table: Tensor,
    workspace: Workspace,
    *,
    factor: float = 1.0,
    addend: Tensor | None = None,
    weight: float = 0.0,
    spare: Tensor | None = None,
) -> Tensor:
    """factor·Â·table + weight·addend, written over `spare` if there is one."""

    def write(rows: slice, out: Tensor) -> None:
        graph.hop(table, rows, out, factor=factor, addend=table if addend is None else addend, weight=weight)

    return workspace.write((len(table), table.shape[1]), write, table.dtype, spare=spare)


def propagate(graph: GCNOperator, table: Tensor, hop_weights: Sequence[float], workspace: Workspace) -> Tensor:
    """Σ hop_weights[k]·Âᵏ·table, by Horner's rule."""
    # The highest weight multiplies the first product, which saves a pass to scale the table.
    *lower_weights, factor = hop_weights
    result, spare = table, None
    for weight in reversed(lower_weights):
        partial = result
        result = hop(graph, partial, workspace, factor=factor, addend=table, weight=weight, spare=spare)
        factor, spare = 1.0, None if partial is table else partial
    return result if factor == 1 else result * factor
