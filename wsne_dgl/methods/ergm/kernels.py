"""The compiled core: a graph that changes one edge at a time, its change statistics, and Metropolis-Hastings.

They share a file because numba's cache does not notice a change to a function that another file calls.
"""

import math
from typing import NamedTuple, Self

import numpy as np
from numba import njit

from wsne_dgl.methods.ergm.terms import Kind, Model
from wsne_dgl.utils.jit import kernel

# No kernel allocates. Without reference counts on the arrays that they hand to each other, they run 4× faster.
_kernel = kernel(_nrt=False, forceinline=True, error_model="numpy")

SHORT_ROW = 32  # reading all of one beats the mispredicted branches of a search
NO_LIMIT = 2**62
LOG_EPSILON = math.log(2.0**-53)


class Network(NamedTuple):
    """Sorted neighbour lists with room to grow, and an edge list to draw from.

    Row i lists the targets of node i, and row `inward + i` its sources. When undirected, these are the same row.
    """

    n_nodes: int
    inward: int
    starts: np.ndarray  # (rows + 1,) where each row begins in `neighbors`
    degrees: np.ndarray  # (rows,) how much of each row is in use
    neighbors: np.ndarray
    slots: np.ndarray  # beside each neighbour, the place of that edge in `edges`
    edges: np.ndarray  # (capacity, 2), of which the first n_edges[0] are in use
    n_edges: np.ndarray  # (1,)

    @classmethod
    def with_room_for(cls, edges: np.ndarray, n_nodes: int, directed: bool) -> Self:
        """An empty network that can hold `edges`, (m, 2), twice over."""
        inward = n_nodes if directed else 0
        degrees = np.bincount((edges + np.array([0, inward])).ravel(), minlength=n_nodes + inward)
        starts = np.concatenate([[0], np.cumsum(2 * degrees + 16)])
        neighbors, slots = np.empty((2, starts[-1]), np.int32)
        edge_list, n_edges = np.empty((starts[-1] // 2, 2), np.int64), np.zeros(1, np.int64)
        return cls(n_nodes, inward, starts, np.zeros_like(degrees), neighbors, slots, edge_list, n_edges)

    @classmethod
    def of(cls, edges: np.ndarray, n_nodes: int, directed: bool) -> Self:
        network = cls.with_room_for(edges, n_nodes, directed)
        add_edges(network, edges)
        return network

    def edge_list(self) -> np.ndarray:
        return self.edges[: self.n_edges[0]].copy()


@_kernel
def _locate(network: Network, row: int, node: int) -> int:
    """The place in `neighbors` where `node` is, or would go, in a row."""
    low, high = network.starts[row], network.starts[row] + network.degrees[row]
    while low < high:
        middle = (low + high) >> 1
        if network.neighbors[middle] < node:
            low = middle + 1
        else:
            high = middle
    return low


@_kernel
def _lists(network: Network, row: int, node: int) -> bool:
    place = _locate(network, row, node)
    return place < network.starts[row] + network.degrees[row] and network.neighbors[place] == node


@_kernel
def _add(network: Network, i: int, j: int) -> None:
    slot = network.n_edges[0]
    network.edges[slot, 0], network.edges[slot, 1] = i, j
    network.n_edges[0] += 1
    for row, node in ((i, j), (network.inward + j, i)):
        place = _locate(network, row, node)
        for k in range(network.starts[row] + network.degrees[row], place, -1):
            network.neighbors[k], network.slots[k] = network.neighbors[k - 1], network.slots[k - 1]
        network.neighbors[place], network.slots[place] = node, slot
        network.degrees[row] += 1


@_kernel
def _remove(network: Network, i: int, j: int) -> None:
    # The last edge of the list moves into the gap.
    slot = network.slots[_locate(network, i, j)]
    network.n_edges[0] -= 1
    a, b = network.edges[network.n_edges[0], 0], network.edges[network.n_edges[0], 1]
    network.edges[slot, 0], network.edges[slot, 1] = a, b
    network.slots[_locate(network, a, b)] = network.slots[_locate(network, network.inward + b, a)] = slot
    for row, node in ((i, j), (network.inward + j, i)):
        for k in range(_locate(network, row, node), network.starts[row] + network.degrees[row] - 1):
            network.neighbors[k], network.slots[k] = network.neighbors[k + 1], network.slots[k + 1]
        network.degrees[row] -= 1


@njit(inline="always")  # a kernel cannot return a view
def _row(network: Network, row: int) -> np.ndarray:
    return network.neighbors[network.starts[row] : network.starts[row] + network.degrees[row]]


@_kernel
def _count_shared(network: Network, a: int, b: int, enough: int = NO_LIMIT) -> int:
    """How many nodes two rows both list, or at least `enough`. Searching the longer row keeps hubs cheap."""
    if network.degrees[a] > network.degrees[b]:
        a, b = b, a
    count = 0
    if network.degrees[b] <= SHORT_ROW:
        for node in _row(network, a):
            for other in _row(network, b):
                count += node == other
        return count
    for node in _row(network, a):
        count += _lists(network, b, node)
        if count == enough:
            break
    return count


@_kernel
def _gwesp_change(network: Network, i: int, j: int, present: bool, ratio: float) -> float:
    """An edge's partner number s + 1 is worth ratioˢ. A partner of a→b is a node k with a→k→b."""
    inward = network.inward
    partners = _count_shared(network, i, inward + j)
    if partners == 0 and inward == 0:
        return 0.0
    change = (1 - ratio**partners) / (1 - ratio)
    # Beyond this many partners ratioˢ is lost in rounding, and two hubs would take long to count.
    enough = 2 + int(LOG_EPSILON / math.log(ratio)) if 0 < ratio < 1 else NO_LIMIT
    # j becomes a partner of each i→k with j→k, and i of each k→j with k→i.
    for own, other, offset in ((i, j, inward), (inward + j, inward + i, 0)):
        shorter, longer = (own, other) if network.degrees[own] < network.degrees[other] else (other, own)
        for k in _row(network, shorter):
            if _lists(network, longer, k):
                change += ratio ** (_count_shared(network, own, offset + k, enough) - np.int64(present))
    return change


@_kernel
def _triangle_change(network: Network, i: int, j: int) -> int:
    inward = network.inward
    count = _count_shared(network, i, inward + j)
    if inward:  # transitive and cyclic triples
        count += _count_shared(network, i, j) + _count_shared(network, inward + i, inward + j)
        count += _count_shared(network, inward + i, j)
    return count


@_kernel
def _choose(n: int, k: int) -> float:
    ways = 1.0
    for taken in range(k):
        ways = ways * (n - taken) / (taken + 1)
    return ways


@_kernel
def _change(network: Network, model: Model, i: int, j: int, present: bool, out: np.ndarray) -> None:
    """Write each statistic with the edge i→j, less the same statistic without it."""
    for column in range(len(out)):
        kind, parameter = model.kinds[column], model.parameters[column]
        if kind == Kind.EDGES:
            out[column] = 1
        elif kind == Kind.SUM:
            out[column] = model.attributes[i, column] + model.attributes[j, column]
        elif kind == Kind.MATCH:
            out[column] = model.attributes[i, column] == model.attributes[j, column]
        elif kind == Kind.DIFFERENCE:
            out[column] = abs(model.attributes[i, column] - model.attributes[j, column]) ** parameter
        elif kind == Kind.MUTUAL:
            out[column] = _lists(network, j, i)
        elif kind == Kind.STAR:
            others = int(parameter) - 1
            out[column] = _choose(network.degrees[i] - present, others) + _choose(network.degrees[j] - present, others)
        elif kind == Kind.TRIANGLE:
            out[column] = _triangle_change(network, i, j)
        else:
            out[column] = _gwesp_change(network, i, j, present, parameter)


@_kernel
def add_edges(network: Network, edges: np.ndarray) -> None:
    for row in range(len(edges)):
        _add(network, edges[row, 0], edges[row, 1])


@_kernel
def _scan(network: Network, model: Model, pairs: np.ndarray, add: bool, present: np.ndarray, out: np.ndarray) -> None:
    for row in range(len(pairs)):
        i, j = pairs[row, 0], pairs[row, 1]
        present[row] = _lists(network, i, j)
        _change(network, model, i, j, present[row], out[row])
        if add:
            _add(network, i, j)


def change_statistics(
    network: Network, model: Model, pairs: np.ndarray, *, add: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """Whether each of (m, 2) pairs is an edge, and its (m, p) change statistics. With `add`, each then becomes one."""
    present, changes = np.empty(len(pairs), bool), np.empty((len(pairs), len(model.kinds)))
    _scan(network, model, np.ascontiguousarray(pairs, np.int64), add, present, changes)
    return present, changes


def graph_statistics(model: Model, edges: np.ndarray, directed: bool) -> np.ndarray:
    """(p,) statistics of a graph: the sum of the changes as its edges arrive one by one."""
    empty = Network.with_room_for(edges, len(model.attributes), directed)
    return change_statistics(empty, model, edges, add=True)[1].sum(axis=0)


@_kernel
def _count_partners(network: Network, pairs: np.ndarray, out: np.ndarray) -> None:
    for row in range(len(pairs)):
        out[row] = _count_shared(network, pairs[row, 0], network.inward + pairs[row, 1])


def shared_partners(network: Network, pairs: np.ndarray) -> np.ndarray:
    """For each pair i, j of (m, 2), how many nodes k have i→k→j."""
    counts = np.empty(len(pairs), np.int64)
    _count_partners(network, pairs, counts)
    return counts


@_kernel
def _below(rng: np.random.Generator, count: int) -> int:
    return int(rng.random() * count)


@_kernel
def _propose(network: Network, rng: np.random.Generator) -> tuple[int, int, float]:
    """A pair to toggle, and the odds of proposing the way back. A self pair means staying put.

    Births and deaths of edges alone would almost never close a triangle in a sparse graph. The third move toggles
    the ends of a path i→k→j. It leaves k's neighbours as they were, so the same path leads back.
    """
    n, n_edges = network.n_nodes, network.n_edges[0]
    births = n * n if network.inward else n * n / 2
    move = _below(rng, 3)
    if move == 0:
        i, j = _below(rng, n), _below(rng, n)
        if not _lists(network, i, j):
            return i, j, births / (n_edges + 1)
    elif n_edges:
        end = _below(rng, 2 * n_edges)
        flipped = 0 if network.inward else end & 1
        i, k = network.edges[end >> 1, flipped], network.edges[end >> 1, 1 - flipped]
        if move == 1:
            return i, k, n_edges / births
        if network.degrees[k]:
            j = network.neighbors[network.starts[k] + _below(rng, network.degrees[k])]
            return i, j, n_edges / (n_edges - 1 if _lists(network, i, j) else n_edges + 1)
    return 0, 0, 0.0


@_kernel
def _is_full(network: Network, row: int) -> bool:
    return network.starts[row] + network.degrees[row] == network.starts[row + 1]


@_kernel
def metropolis(
    network: Network,
    model: Model,
    coef: np.ndarray,
    rng: np.random.Generator,
    steps: tuple[int, int, int],
    max_edges: int,
    state: np.ndarray,
    draws: np.ndarray,
) -> int:
    """Take the steps (first, stop, interval), and write the statistics to a row of `draws` in each interval.

    `state` is (2, p): the running statistics, and scratch space. Returns the next step, early if a row of the
    network has filled up or the edges have passed `max_edges`.
    """
    first, stop, interval = steps
    totals, change = state[0], state[1]
    for step in range(first, stop):
        if step % interval == 0:
            for column in range(len(totals)):
                draws[step // interval, column] = totals[column]
        i, j, odds = _propose(network, rng)
        if i == j:
            continue
        present = _lists(network, i, j)
        _change(network, model, i, j, present, change)
        sign, gain = -1.0 if present else 1.0, 0.0
        for column in range(len(coef)):
            gain += coef[column] * change[column]
        if rng.random() >= odds * math.exp(sign * gain):
            continue
        for column in range(len(totals)):
            totals[column] += sign * change[column]
        if present:
            _remove(network, i, j)
        else:
            _add(network, i, j)
            if _is_full(network, i) or _is_full(network, network.inward + j) or network.n_edges[0] > max_edges:
                return step + 1
    return stop
