"""A graph as the statistical models see it: pairs of nodes, some of which are edges."""

from dataclasses import replace

import numpy as np
import scipy.sparse as sp

from wsne_dgl.data.graph import Graph


def count_pairs(graph: Graph) -> int:
    """How many edges the graph could have."""
    return graph.n_nodes * (graph.n_nodes - 1) // (1 if graph.directed else 2)


def edge_list(graph: Graph) -> np.ndarray:
    """(m, 2) node positions. An undirected edge is listed once."""
    entries = graph.adjacency().tocoo() if graph.directed else sp.triu(graph.adjacency())
    return np.column_stack([entries.row, entries.col]).astype(np.int64)


def with_edges(graph: Graph, edges: np.ndarray) -> Graph:
    """The same nodes and features, linked by (m, 2) other edges."""
    linked = Graph.from_edges(edges[:, 0], edges[:, 1], graph.ids, directed=graph.directed)
    return replace(graph, indptr=linked.indptr, indices=linked.indices, weights=None, notes={})
