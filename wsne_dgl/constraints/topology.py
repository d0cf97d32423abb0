"""Topology optimisation: the graph A* that has the must-links as edges and lacks the cannot-links."""

from dataclasses import replace

import numpy as np
import scipy.sparse as sp

from wsne_dgl.constraints.closure import Closure
from wsne_dgl.data.graph import Graph

# A group up to this size becomes a clique. In a larger one, each node gains at most 16 edges.
CLIQUE_LIMIT = 17
LONG_STRIDES = 3 ** np.arange(8)


def optimise_topology(graph: Graph, closure: Closure) -> Graph:
    """Set must-linked pairs to weight 1 and cannot-linked pairs to 0. Every other edge keeps its weight."""
    if len(closure.nodes) == 0:
        return graph
    shape = (graph.n_nodes, graph.n_nodes)
    data = np.ones(len(graph.indices), np.int8) if graph.weights is None else graph.weights
    adjacency = sp.csr_array((data, graph.indices, graph.indptr), shape=shape)

    def matrix(values: np.ndarray, pairs: np.ndarray) -> sp.csr_array:
        return sp.csr_array((values, tuple(pairs.T.astype(graph.indices.dtype))), shape=shape)

    touched = adjacency[closure.nodes].tocoo()
    edges = np.c_[closure.nodes[touched.row], touched.col]
    together, apart = closure.implied(edges)
    judged = together | apart
    joined = np.r_[_group_edges(closure), edges[together]]
    added = matrix(np.ones(len(joined), bool), joined)
    result = adjacency - matrix(touched.data[judged], edges[judged]) + (added + added.T).astype(data.dtype)
    weights = None if graph.weights is None else result.data
    return replace(graph, indptr=result.indptr, indices=result.indices, weights=weights)


def _group_edges(closure: Closure) -> np.ndarray:
    """Join each member to those a few strides further round its group. Strides that grow keep paths short."""
    size, start = np.repeat(closure.sizes, closure.sizes), np.repeat(closure.starts, closure.sizes)
    place = np.arange(len(size)) - start
    edges = []
    for short, long in enumerate(LONG_STRIDES, start=1):
        stride = np.where(size <= CLIQUE_LIMIT, short, long)
        edges.append(np.c_[closure.members, closure.members[start + (place + stride) % size]][stride < size])
    return np.concatenate(edges)
