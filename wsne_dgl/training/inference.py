"""Any encoder's output for every node, from whole neighbourhoods, one layer at a time."""

from collections.abc import Callable
from functools import partial
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn

from wsne_dgl.nn.operator import GCNOperator
from wsne_dgl.nn.rows import unit_rows
from wsne_dgl.nn.sum_encoder import SumEncoder
from wsne_dgl.training.workspace import Workspace

NEIGHBORS_PER_CHUNK = 2**16  # at a few hundred columns, tens of megabytes for each activation

# From the inputs and the output of each earlier layer, to a range of rows of this layer's output.
Layer = Callable[[list[Tensor], slice], Tensor]


@torch.no_grad()
def infer(encoder: nn.Module, graph: GCNOperator, inputs: Tensor, workspace: Workspace, unit: bool = False) -> Tensor:
    """The (n, dim) float32 embedding, with rows of length 1 if `unit`. The encoder is left in evaluation mode."""
    device = next(encoder.eval().parameters()).device
    layers: list[Layer]
    if isinstance(encoder, SumEncoder):
        depths = range(1 if encoder.sums_first else 0, encoder.n_layers + 1)
        layers = [partial(_sum_layer, encoder, graph, depth, device) for depth in depths]
        chunks, threads = None, device.type == "cpu"
    else:
        from wsne_dgl.training.dgl_layers import split_into_layers

        layers = split_into_layers(encoder, graph, inputs, device)
        chunks, threads = _chunks_of_even_degree(graph.adjacency.host_indptr), False

    tables = [inputs]
    for layer in layers:

        @torch.no_grad()  # in whichever thread
        def compute(rows: slice, layer: Layer = layer) -> Tensor:
            output = layer(tables, rows).flatten(start_dim=1)
            return unit_rows(output) if unit and layer is layers[-1] else output

        width = compute(slice(0, 1)).shape[1]
        tables.append(workspace.fill((len(inputs), width), compute, torch.float32, chunks=chunks, threads=threads))
        if isinstance(encoder, SumEncoder):
            del tables[:-1]
    return tables[-1]


def _sum_layer(
    encoder: SumEncoder, graph: GCNOperator, depth: int, device: torch.device, tables: list[Tensor], rows: slice
) -> Tensor:
    h = graph.aggregate(tables[-1], rows) if depth else tables[-1][rows]
    return encoder.transform(depth, h.to(device, torch.float32))


def _chunks_of_even_degree(indptr: np.ndarray) -> list[slice]:
    """For layers that hold a row for each neighbour."""
    n_rows = len(indptr) - 1
    work = indptr + np.arange(n_rows + 1)  # each node is its own neighbour too
    starts = np.searchsorted(work, np.arange(0, work[-1], NEIGHBORS_PER_CHUNK))
    return [slice(start, stop) for start, stop in pairwise(np.union1d(starts, [n_rows]).tolist())]
