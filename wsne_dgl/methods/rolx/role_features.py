"""Features that describe a node's place in a graph and not its identity, so that they carry over to other graphs.

References
----------
Henderson et al., "It's Who You Know: Graph Mining Using Recursive Structural Features", KDD 2011.
"""

from collections import deque
from typing import TypeAlias

import numpy as np
import pandas as pd
import scipy.sparse as sp

from wsne_dgl.data.graph import Graph
from wsne_dgl.utils.jit import kernel

# A base measure, then the aggregates applied to it in turn: ("degree", "mean") is the neighbours' mean degree.
Recipe: TypeAlias = tuple[str, ...]

DAMPING = 0.85  # PageRank's usual
PAGERANK_TOLERANCE = 1e-7  # the features are float32
MAX_FEATURES = 128  # a bound on memory, which pruning seldom lets a graph reach
ROUNDING_VARIANCE = 1e-12  # a feature that varies less is constant


class RoleFeatures:
    """The base measures of a graph's nodes, and their sums and means over neighbours to any depth."""

    def __init__(self, graph: Graph) -> None:
        self.measures = base_measures(graph)
        links = _links(graph)
        sides = {"out_": links, "in_": links.T} if graph.directed else {"": links}
        self._aggregates = {}
        for side, matrix in sides.items():
            self._aggregates[f"{side}sum"] = matrix, 1
            self._aggregates[f"{side}mean"] = matrix, np.maximum(matrix.sum(axis=1), 1)
        self._columns: dict[Recipe, np.ndarray] = {(name,): column.to_numpy() for name, column in self.measures.items()}

    def column(self, recipe: Recipe) -> np.ndarray:
        """(n,) values of one feature."""
        if recipe not in self._columns:
            matrix, divisor = self._aggregates[recipe[-1]]
            self._columns[recipe] = matrix @ self.column(recipe[:-1]) / divisor
        return self._columns[recipe]

    def log_matrix(self, recipes: list[Recipe]) -> np.ndarray:
        """(n, len(recipes)) float32 of log(1 + feature): on the raw scale, a few hubs hold all the variance."""
        return np.stack([np.log1p(self.column(recipe)).astype(np.float32) for recipe in recipes], axis=1)

    def discover(self, depth: int, tolerance: float, sample: np.ndarray) -> list[Recipe]:
        """The features worth keeping, simplest first. Each generation aggregates the survivors of the last.

        A candidate is pruned when, on a log scale, the features kept so far predict all but `tolerance` of its
        variance over the `sample` nodes. Unlike a test of pairs, this catches a sum that is a degree times a mean.
        """
        basis = np.empty((MAX_FEATURES, len(sample)))  # orthonormal rows that span the kept features
        kept: list[Recipe] = []
        candidates: deque[Recipe] = deque((name,) for name in self.measures)
        while candidates and len(kept) < MAX_FEATURES:
            recipe = candidates.popleft()
            values = np.log1p(self.column(recipe)[sample])
            known = basis[: len(kept)]
            residual = values - values.mean()
            residual -= (known @ residual) @ known
            if residual.var() > max(tolerance * values.var(), ROUNDING_VARIANCE):
                basis[len(kept)] = residual / np.linalg.norm(residual)
                kept.append(recipe)
                if len(recipe) <= depth:
                    candidates.extend((*recipe, aggregate) for aggregate in self._aggregates)
            elif len(recipe) > 1:
                del self._columns[recipe]
        return kept or [("degree",)]


def feature_name(recipe: Recipe) -> str:
    """Such as "sum(mean(degree))"."""
    name, *aggregates = recipe
    for aggregate in aggregates:
        name = f"{aggregate}({name})"
    return name


def base_measures(graph: Graph) -> pd.DataFrame:
    """One row a node. Degree, triangles, clustering and the egonet's boundary ignore weights and direction."""
    links, weights = _links(graph), graph.adjacency().astype(np.float64)
    undirected = links.maximum(links.T) if graph.directed else links
    degree = undirected.sum(axis=1)
    triangles = count_triangles(undirected)
    measures = {
        "degree": degree,
        "squared_degree": degree**2,
        "triangles": triangles,
        "clustering": 2 * triangles / np.maximum(degree * (degree - 1), 1),
        "egonet_boundary": undirected @ degree - degree - 2 * triangles,
        # Relative to the average edge and node, which keeps these two comparable between graphs.
        "strength": (weights.sum(axis=0) + weights.sum(axis=1)) / 2 / (weights.data.mean() if weights.nnz else 1),
        "pagerank": pagerank(graph) * graph.n_nodes,
    }
    if graph.directed:
        measures |= {"in_degree": links.sum(axis=0), "out_degree": links.sum(axis=1)}
    return pd.DataFrame(measures, index=graph.ids, dtype=np.float64)


def pagerank(graph: Graph) -> np.ndarray:
    """(n,) weighted PageRank, which sums to 1. A dead end passes its rank to all the nodes alike."""
    adjacency, n = graph.adjacency().astype(np.float64), graph.n_nodes
    strength = adjacency.sum(axis=1)
    share = np.divide(DAMPING, strength, out=np.zeros(n), where=strength > 0)
    rank, change = np.full(n, 1 / n), np.inf
    while change > PAGERANK_TOLERANCE:  # the change shrinks by DAMPING or more in each round
        following = (rank * share) @ adjacency
        following += (1 - following.sum()) / n
        rank, change = following, np.abs(following - rank).sum()
    return rank


def count_triangles(links: sp.csr_array) -> np.ndarray:
    """(n,) triangles at each node of a symmetric matrix, in O(edges^1.5) time whatever the hubs."""
    order = np.argsort(np.diff(links.indptr), kind="stable")
    upward = sp.triu(links[order][:, order], k=1, format="csr")
    counts = np.empty(len(order), np.int64)
    counts[order] = _close_wedges(upward.indptr, upward.indices)
    return counts


def _links(graph: Graph) -> sp.csr_array:
    """The adjacency matrix with every weight 1."""
    return sp.csr_array((np.ones(len(graph.indices)), graph.indices, graph.indptr), shape=(graph.n_nodes,) * 2)


@kernel()
def _close_wedges(indptr: np.ndarray, indices: np.ndarray) -> np.ndarray:
    """Edges point towards higher degree, so each triangle is met once, and no row is longer than √(2·edges)."""
    n = len(indptr) - 1
    counts, marked_by = np.zeros(n, np.int64), np.full(n, -1)
    for low in range(n):
        row = indices[indptr[low] : indptr[low + 1]]
        for middle in row:
            marked_by[middle] = low
        for middle in row:
            for high in indices[indptr[middle] : indptr[middle + 1]]:
                if marked_by[high] == low:
                    counts[low] += 1
                    counts[middle] += 1
                    counts[high] += 1
    return counts
