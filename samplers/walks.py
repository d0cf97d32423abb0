"""node2vec's second-order random walks, drawn exactly with no table of transitions.

A walk that came from t to v goes on to x with probability ∝ weight(v, x) × bias, where the bias is 1/p if x is t,
1 if t points to x, and 1/q otherwise.
"""

from collections.abc import Iterator

import numpy as np
from numpy.random import Generator

from wsne_dgl.data.graph import Graph
from wsne_dgl.errors import InputError
from wsne_dgl.utils.checks import check_count, check_number
from wsne_dgl.utils.chunks import row_chunks
from wsne_dgl.utils.jit import kernel
from wsne_dgl.utils.seeds import derive_seed
from wsne_dgl.utils.threads import parallel_map

PAD = -1
WALKS_PER_TASK = 512  # fixed, so that the walks do not depend on the thread count
MAX_BIAS = 1e100  # weight × bias stays within float64


class WalkSampler:
    """Walks of `length` nodes that follow the graph's weights and direction, padded with -1 after a dead end.

    The walks depend on the seed alone, not on the thread count.

    Parameters
    ----------
    graph : Graph
        The graph to walk on.
    length : int
        Nodes in a walk, at least 2.
    p : float, default=1.0
        A walk goes back to the node it came from with a bias of 1/p.
    q : float, default=1.0
        It goes to a node that is not a neighbour of that one with a bias of 1/q.

    Attributes
    ----------
    starts : ndarray of shape (s,)
        The positions of the nodes that have a way out.

    References
    ----------
    Grover and Leskovec, "node2vec: Scalable Feature Learning for Networks", KDD 2016.

    Examples
    --------
    >>> path = Graph.from_edges(np.array([0, 1]), np.array([1, 2]), range(3), directed=True)
    >>> WalkSampler(path, length=4).starts.tolist()
    [0, 1]
    """

    def __init__(self, graph: Graph, length: int, p: float = 1.0, q: float = 1.0) -> None:
        check_count("walk_length", length, least=2)
        check_number("p", p, at_least=1 / MAX_BIAS, below=2 * MAX_BIAS)
        check_number("q", q, at_least=1 / MAX_BIAS, below=2 * MAX_BIAS)
        self.graph, self.length, self.p, self.q = graph, length, float(p), float(q)
        self.starts = np.flatnonzero(np.diff(graph.indptr))
        self._cumulative = np.empty(0) if graph.weights is None else _accumulate_rows(graph.indptr, graph.weights)

    def sample(self, starts: np.ndarray, seed: int) -> np.ndarray:
        """One walk from each start.

        Parameters
        ----------
        starts : ndarray of shape (m,), int
            Node positions.
        seed : int
            The same seed gives the same walks.

        Returns
        -------
        ndarray of shape (m, length)
            Node positions, and -1 after a dead end.

        Examples
        --------
        >>> path = Graph.from_edges(np.array([0, 1]), np.array([1, 2]), range(3), directed=True)
        >>> WalkSampler(path, length=4).sample(np.array([0, 2]), seed=0).tolist()
        [[0, 1, 2, -1], [2, -1, -1, -1]]
        """
        graph = self.graph
        if len(starts) and not 0 <= starts.min() <= starts.max() < graph.n_nodes:
            raise InputError(f"walks must start at node positions from 0 to {graph.n_nodes - 1}")
        walks = np.full((len(starts), self.length), PAD, graph.indices.dtype)
        walks[:, 0] = starts

        def extend(first: int) -> None:
            part = walks[first : first + WALKS_PER_TASK]
            rng = np.random.default_rng([seed, first])
            _extend_walks(graph.indptr, graph.indices, self._cumulative, 1 / self.p, 1 / self.q, part, rng)

        parallel_map(extend, range(0, len(starts), WALKS_PER_TASK))
        return walks

    def stream(self, walks_per_node: int, seed: int) -> Iterator[np.ndarray]:
        """Walk from all of `starts` several times, each in a new order, without holding all the walks.

        Parameters
        ----------
        walks_per_node : int
            The number of rounds.
        seed : int
            The same seed gives the same walks.

        Yields
        ------
        ndarray of shape (walks, length)
            A block of at most about a million steps, as from `sample`.

        Examples
        --------
        >>> path = Graph.from_edges(np.array([0, 1]), np.array([1, 2]), range(3))
        >>> [block.shape for block in WalkSampler(path, length=5).stream(walks_per_node=2, seed=0)]
        [(3, 5), (3, 5)]
        """
        if len(self.starts) == 0:
            return
        rng = np.random.default_rng(seed)
        n_blocks = len(row_chunks(len(self.starts), self.length))
        for round_number in range(walks_per_node):
            for block, starts in enumerate(np.array_split(rng.permutation(self.starts), n_blocks)):
                yield self.sample(starts, derive_seed(seed, round_number, block))


@kernel()
def _accumulate_rows(indptr: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Item `entry + node` is the weight before `entry` in the row of `node`.

    Each row restarts at zero: one running sum over the whole graph would round light rows away.
    """
    cumulative = np.zeros(len(weights) + len(indptr) - 1)
    for node in range(len(indptr) - 1):
        for entry in range(indptr[node], indptr[node + 1]):
            cumulative[entry + node + 1] = cumulative[entry + node] + weights[entry]
    return cumulative


@kernel(error_model="numpy")
def _extend_walks(
    indptr: np.ndarray,
    indices: np.ndarray,
    cumulative: np.ndarray,
    return_bias: float,
    outward_bias: float,
    walks: np.ndarray,
    rng: Generator,
) -> None:
    """Fill in `walks` from their first column. `cumulative` is empty on an unweighted graph.

    The helpers are closures because numba inlines those, where a call would count references to every array.
    """
    weighted = len(cumulative) > 0
    ceiling, floor = max(1.0, outward_bias), min(1.0, outward_bias)

    def last_at_most(values: np.ndarray, low: int, count: int, value: float) -> int:
        while count > 1:
            half = count >> 1
            low += half * (values[low + half] <= value)
            count -= half
        return low

    def degree(node: int) -> int:
        return indptr[node + 1] - indptr[node]

    def find(node: int, target: int) -> int:
        """The entry of the edge node → target, or -1. The row must not be empty."""
        entry = last_at_most(indices, indptr[node], degree(node), target)
        return entry if indices[entry] == target else -1

    def mass(node: int, low: int, high: int) -> float:
        return cumulative[high + node] - cumulative[low + node] if weighted else float(high - low)

    def draw(node: int, low: int, high: int) -> int:
        """A neighbour among the entries low to high, by weight."""
        offset = rng.random() * mass(node, low, high)
        if weighted:
            return indices[last_at_most(cumulative, low + node, high - low, cumulative[low + node] + offset) - node]
        return indices[low + int(offset)]

    def step_by_rejection(previous: int, node: int) -> int:
        """The next node, or -1 once the trials have cost as much as `step_by_scan` would."""
        low, high = indptr[node], indptr[node + 1]
        # A large return bias gets a share of its own, so that it does not raise the ceiling of every neighbour.
        back = find(node, previous) if return_bias > ceiling else -1
        surplus = (return_bias - ceiling) * mass(node, back, back + 1) if back >= 0 else 0.0
        for _ in range(min(degree(previous), degree(node)) + 2):
            if surplus > 0 and rng.random() * (surplus + ceiling * mass(node, low, high)) < surplus:
                return previous
            candidate, height = draw(node, low, high), rng.random() * ceiling
            if candidate == previous:
                if height < return_bias:
                    return candidate
            elif height < floor or height < (1.0 if find(previous, candidate) >= 0 else outward_bias):
                return candidate
        return -1

    def step_by_scan(previous: int, node: int) -> int:
        """The next node, in time that grows with the smaller degree of the two, however extreme the biases.

        Shared neighbours cut the row into runs of outward entries. A reservoir keeps one shared neighbour or run.
        """
        small, large = (node, previous) if degree(node) <= degree(previous) else (previous, node)
        run_start, row_end, back = indptr[node], indptr[node + 1], find(node, previous)
        total = return_bias * mass(node, back, back + 1) if back >= 0 else 0.0
        kept_low, kept_high = back, back + 1
        for entry in range(indptr[small], indptr[small + 1] + 1):
            shared = row_end
            if entry < indptr[small + 1]:
                match = find(large, indices[entry])
                if match < 0:
                    continue
                shared = entry if small == node else match
            # The run has a hole where the way back lies in it.
            hole = back if run_start <= back < shared else shared
            spans = ((run_start, hole), (hole + 1, shared), (shared, min(shared + 1, row_end)))
            for low, high in spans:
                if low < high:
                    share = (1.0 if low == shared else outward_bias) * mass(node, low, high)
                    total += share
                    if rng.random() * total < share:
                        kept_low, kept_high = low, high
            run_start = shared + 1
        return draw(node, kept_low, kept_high)

    # Step by step across the walks, so that the cache misses of different walks overlap.
    for step in range(1, walks.shape[1]):
        for walk in range(len(walks)):
            node = walks[walk, step - 1]
            if node == PAD or degree(node) == 0:
                continue
            if step == 1 or degree(node) == 1 or return_bias == outward_bias == 1:
                walks[walk, step] = draw(node, indptr[node], indptr[node + 1])
            else:
                accepted = step_by_rejection(walks[walk, step - 2], node)
                walks[walk, step] = accepted if accepted >= 0 else step_by_scan(walks[walk, step - 2], node)
