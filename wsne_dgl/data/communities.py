"""Small communities of a graph, by the Louvain method. NetworkX's version takes minutes where this takes a second.

Reference: Blondel, Guillaume, Lambiotte and Lefebvre, "Fast unfolding of communities in large networks", 2008.
"""

import numpy as np
import scipy.sparse as sp

from wsne_dgl.data.graph import Graph
from wsne_dgl.utils.jit import kernel

RESOLUTION = 10.0  # a few hundred communities, most of which lie within one class
MAX_SWEEPS = 8
SETTLED_SHARE = 0.01  # the last few moves of a level change nothing that the next one would not


def find_communities(graph: Graph, seed: int) -> np.ndarray:
    """Each node's community, numbered from the largest."""
    rng, links = np.random.default_rng(seed), graph.adjacency()
    communities = np.arange(graph.n_nodes)
    while True:
        volumes = links.sum(axis=1).astype(np.float64)
        rows = links.indptr.astype(np.int64), links.indices.astype(np.int32, copy=False), links.data
        moved = _move_nodes(*rows, volumes, rng.permutation(len(volumes)))
        kept, level = np.unique(moved, return_inverse=True)
        if len(kept) == len(level):
            break
        communities = level[communities]
        members = sp.csr_array((np.ones(len(level), np.float32), level, np.arange(len(level) + 1)))
        links = members.T.tocsr() @ (links @ members)
    by_size = np.argsort(-np.bincount(communities), kind="stable")
    return np.argsort(by_size).astype(np.int32)[communities]


@kernel()
def _move_nodes(
    indptr: np.ndarray, indices: np.ndarray, weights: np.ndarray, volumes: np.ndarray, order: np.ndarray
) -> np.ndarray:
    """Move each node in turn to the neighbouring community where it adds most modularity."""
    n = len(volumes)
    community, community_volumes = np.arange(n), volumes.copy()
    price = RESOLUTION / max(volumes.sum(), 1e-30)
    weight_to, neighboring = np.zeros(n), np.empty(n, np.int64)
    for _ in range(MAX_SWEEPS):
        moves = 0
        for node in order:
            count = 0
            for entry in range(indptr[node], indptr[node + 1]):
                if indices[entry] != node:
                    other = community[indices[entry]]
                    if weight_to[other] == 0:
                        neighboring[count] = other
                        count += 1
                    weight_to[other] += weights[entry]
            old = best = community[node]
            community_volumes[old] -= volumes[node]
            best_gain = weight_to[old] - price * volumes[node] * community_volumes[old]
            for other in neighboring[:count]:
                gain = weight_to[other] - price * volumes[node] * community_volumes[other]
                if gain > best_gain + 1e-12:
                    best, best_gain = other, gain
                weight_to[other] = 0
            community[node] = best
            community_volumes[best] += volumes[node]
            moves += best != old
        if moves < SETTLED_SHARE * n:
            break
    return community
