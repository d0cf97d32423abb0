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
from wsne_dgl.utils.eigenspace import orthonormalizer, regularized_degrees
from wsne_dgl.utils.seeds import derive_seed

STRUCTURE_WIDTH = 128
STRUCTURE_WIDTH_BESIDE_FEATURES = 64
# The encoder needs the span, not converged eigenvectors, so a few rounds of a fixed filter are enough.
ROUNDS = 3
FILTER_DEGREE = 6
FILTER_SHIFT = 0.25  # damps the negative end of the spectrum, which describes near-bipartite parts
NODES_PER_COLUMN = 4  # a small graph has few eigenvectors that are more than noise


def structure_features(adjacency: Adjacency, width: int, workspace: Workspace, seed: int) -> np.ndarray:
    """(n, width) float16 unit rows: the leading eigenspace of the regularised Â, by filtered subspace iteration.

    It is the eigenspace of `utils.eigenspace`, found roughly, in the workspace's tables and so on any device and ranks.
    """
    strengths = adjacency.strengths()
    operator = GCNOperator(adjacency, scale=(regularized_degrees(strengths) + 1).rsqrt())
    width = min(width, max(2, adjacency.n_nodes // NODES_PER_COLUMN))
    shape = (adjacency.n_nodes, width)
    hop_weights = np.polynomial.polynomial.polypow([FILTER_SHIFT, 1], FILTER_DEGREE).tolist()

    def noise(rows: slice) -> Tensor:
        generator = torch.Generator().manual_seed(derive_seed(seed, rows.start))
        # Nothing tells isolated nodes apart, so they all stay at 0, and what is learnt of one holds for the rest.
        has_edges = (strengths[rows, None] > 0).cpu()
        return torch.randn(rows.stop - rows.start, width, generator=generator) * has_edges

    def whiten(table: Tensor) -> Tensor:
        basis, _ = _whitening(table, workspace)
        return workspace.fill(shape, lambda rows: table[rows].float() @ basis)

    table = propagate(
        operator, workspace.fill(shape, noise, chunks=row_chunks(*shape), threads=True), hop_weights, workspace
    )
    for _ in range(ROUNDS - 1):
        table = whiten(table)
        table = propagate(operator, table, hop_weights, workspace)

    # The filter multiplied each direction by its shifted eigenvalue FILTER_DEGREE times. Two of those factors stay.
    basis, gains = _whitening(table, workspace)
    weighted = basis * gains ** (2 / FILTER_DEGREE)
    return workspace.fill(shape, lambda rows: unit_rows(table[rows].float() @ weighted), torch.float16).cpu().numpy()


def _whitening(table: Tensor, workspace: Workspace) -> tuple[Tensor, Tensor]:
    """The basis in which the table's columns are uncorrelated and of unit size, and their size along each direction."""
    gram = torch.zeros(table.shape[1], table.shape[1], device=table.device)
    for rows in workspace.chunks(*table.shape):
        chunk = table[rows].float()
        gram.addmm_(chunk.T, chunk)
    mean_products = gram.cpu().numpy() / len(table)
    basis, gains = workspace.ranks.on_first(lambda: orthonormalizer(mean_products))
    return torch.from_numpy(basis).float().to(table.device), torch.from_numpy(gains).float().to(table.device)


def extend_to_new_nodes(graph: Graph, known: np.ndarray, earlier_rows: np.ndarray) -> np.ndarray:
    """Features for a changed graph. A new node, whose earlier row is -1, takes the mean of its nearest known nodes."""
    features = known[earlier_rows]
    features[earlier_rows < 0] = 0
    adjacency = graph.adjacency()
    has_features = earlier_rows >= 0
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
