"""Node features from the edges alone, for graphs that have no features or weak ones."""

import numpy as np
import torch
from torch import Tensor

from wsne_dgl.data.graph import Graph
from wsne_dgl.nn.adjacency import Adjacency
from wsne_dgl.nn.encoder import unit_rows
from wsne_dgl.nn.operator import GCNOperator
from wsne_dgl.training.propagation import propagate
from wsne_dgl.training.workspace import Workspace
from wsne_dgl.utils.chunks import row_chunks
from wsne_dgl.utils.seeds import derive_seed

STRUCTURE_WIDTH = 128
STRUCTURE_WIDTH_BESIDE_FEATURES = 64
ROUNDS = 3
FILTER_DEGREE = 6
FILTER_SHIFT = 0.25  # damps the negative end of the spectrum, which describes near-bipartite parts


def structure_features(adjacency: Adjacency, width: int, workspace: Workspace, seed: int) -> np.ndarray:
    """(n, width) float16: the leading eigenspace of the regularised Â, by filtered subspace iteration.

    Adding the mean degree to every degree keeps small components and dangling trees from taking the eigenvectors.

    Reference: Qin and Rohe, "Regularized Spectral Clustering under the Degree-Corrected Stochastic Blockmodel", 2013.
    """
    strengths = adjacency.strengths()
    graph = GCNOperator.of(adjacency, extra_degree=float(strengths.mean()))
    shape = (adjacency.n_nodes, min(width, max(2, adjacency.n_nodes // 4)))
    hop_weights = np.polynomial.polynomial.polypow([FILTER_SHIFT, 1], FILTER_DEGREE).tolist()

    def noise(rows: slice) -> Tensor:
        generator = torch.Generator().manual_seed(derive_seed(seed, rows.start))
        # Nothing tells isolated nodes apart, so they all stay at 0, and what is learnt of one holds for the rest.
        return torch.randn(rows.stop - rows.start, shape[1], generator=generator) * (strengths[rows, None] > 0).cpu()

    def whiten(table: Tensor, last: bool) -> Tensor:
        gram = sum(chunk.T @ chunk for chunk in (table[rows].float() for rows in row_chunks(*shape)))
        values, vectors = workspace.ranks.on_first(lambda: torch.linalg.eigh(torch.as_tensor(gram).cpu().double()))
        values = values.clamp(min=float(values[-1]) * 1e-6) / shape[0]
        # The last round leaves each direction weighted by the square of its eigenvalue.
        basis = (vectors * values ** (last / FILTER_DEGREE - 0.5)).to(table.device, torch.float32)
        if last:
            return workspace.fill(shape, lambda rows: unit_rows(table[rows].float() @ basis), torch.float16)
        return workspace.fill(shape, lambda rows: table[rows].float() @ basis)

    table = workspace.fill(shape, noise)
    for turn in range(1, ROUNDS + 1):
        table = whiten(propagate(graph, table, hop_weights, workspace), last=turn == ROUNDS)
    return table.cpu().numpy()


def extend_to_new_nodes(graph: Graph, known: np.ndarray, earlier_rows: np.ndarray) -> np.ndarray:
    """Features for a changed graph. A new node, whose earlier row is -1, takes the mean of its nearest known nodes."""
    features = known[earlier_rows]
    features[earlier_rows < 0] = 0
    adjacency, has_features = graph.adjacency(), earlier_rows >= 0
    frontier = np.flatnonzero(~has_features)
    while len(frontier):
        rows = adjacency[frontier]
        neighbors = np.unique(rows.indices[has_features[rows.indices]])
        sums = rows[:, neighbors] @ features[neighbors].astype(np.float32)
        reached = np.diff(rows[:, neighbors].indptr) > 0
        features[frontier[reached]] = unit_rows(torch.from_numpy(sums[reached])).numpy()
        has_features[frontier[reached]] = True
        beyond = np.unique(rows[reached].indices)
        frontier = beyond[~has_features[beyond]]
    return features
