"""Starting positions for the latent space model, by scaling the path lengths to a few pivot nodes.

References
----------
Brandes and Pich, "Eigensolver Methods for Progressive Multidimensional Scaling of Large Data", 2006.
"""

import numpy as np

from wsne_dgl.data.graph import Graph
from wsne_dgl.utils.jit import kernel
from wsne_dgl.utils.linear import principal_components

PIVOTS = 64  # one for each bit of a word, so that one search serves them all
START_RADIUS = 4.0  # a layout shrinks more readily than it unfolds
JITTER = 0.1  # separates nodes that the pivots cannot tell apart, and fills any axes beyond the pivots'
UNREACHED = -1


def geodesic_positions(graph: Graph, dim: int, rng: np.random.Generator) -> np.ndarray:
    """(n, dim) positions whose distances roughly follow the graph's."""
    adjacency = graph.adjacency() + graph.adjacency().T if graph.directed else graph.adjacency()
    lengths = path_lengths(adjacency.indptr, adjacency.indices, rng.permutation(graph.n_nodes)[:PIVOTS])
    reached = lengths != UNREACHED
    lengths[~reached] = lengths.mean(where=reached, dtype=np.float64)
    squares = np.square(lengths, out=lengths)
    squares -= squares.mean(axis=1, keepdims=True)
    leading = on_principal_axes(squares, dim)
    spread = max(float(np.sqrt(leading.var(axis=0).sum())), 1e-9)
    positions = rng.normal(scale=JITTER, size=(graph.n_nodes, dim))
    positions[:, : leading.shape[1]] += leading * START_RADIUS / spread
    return positions


def on_principal_axes(points: np.ndarray, dim: int) -> np.ndarray:
    """The points about their centre, along at most `dim` axes, the longest first."""
    centred = points - points.mean(axis=0, dtype=np.float64).astype(points.dtype)
    return centred @ principal_components(centred, dim)[0].T


@kernel()
def path_lengths(indptr: np.ndarray, indices: np.ndarray, pivots: np.ndarray) -> np.ndarray:
    """(n, pivots) float32 hops. Bit p of a node's word says that the search from pivot p has got there."""
    n_nodes = len(indptr) - 1
    lengths = np.full((n_nodes, len(pivots)), UNREACHED, np.float32)
    seen, arriving = np.zeros(n_nodes, np.int64), np.zeros(n_nodes, np.int64)
    frontier, leaving = np.empty(n_nodes, np.int64), np.empty(n_nodes, np.int64)
    following = np.empty(n_nodes, np.int64)
    size, hops = len(pivots), 0
    for pivot in range(size):
        frontier[pivot], arriving[pivots[pivot]] = pivots[pivot], 1 << pivot
    while size:
        for place in range(size):
            node = frontier[place]
            leaving[place], arriving[node] = arriving[node], 0
            seen[node] |= leaving[place]
            for pivot in range(len(pivots)):
                if (leaving[place] >> pivot) & 1:
                    lengths[node, pivot] = hops
        n_following = 0
        for place in range(size):
            for entry in range(indptr[frontier[place]], indptr[frontier[place] + 1]):
                neighbor = indices[entry]
                news = leaving[place] & ~seen[neighbor]
                if news and not arriving[neighbor]:
                    following[n_following] = neighbor
                    n_following += 1
                arriving[neighbor] |= news
        frontier, following = following, frontier
        size, hops = n_following, hops + 1
    return lengths
