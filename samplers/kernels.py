"""The compiled loops behind `HostSampler`. They release the GIL, so a thread can draw batches ahead."""

import numpy as np

from wsne_dgl.nn.operator import OperatorArrays
from wsne_dgl.utils.jit import kernel

GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)  # 2⁶⁴/φ: the top bits of a product with it spread any run of ids evenly


@kernel(error_model="numpy")
def sample_rows(
    operator: OperatorArrays,
    nodes: np.ndarray,
    fanout: int,
    shifts: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The arrays of a `Block`: each node itself, then up to `fanout` evenly spaced neighbours.

    `shifts`, in [0, 1), say where each row starts. Each loop reads one large array at random and does little else, so
    that the processor overlaps the cache misses.
    """
    indptr, indices, edge_weights, scale, self_share = operator
    starts = np.empty(len(nodes), np.int64)
    degrees = np.empty(len(nodes), np.int64)
    bounds = np.zeros(len(nodes) + 1, np.int64)
    for row, node in enumerate(nodes):
        starts[row] = indptr[node]
        degrees[row] = indptr[node + 1] - indptr[node]
        bounds[row + 1] = bounds[row] + 1 + min(degrees[row], fanout)

    entries = np.zeros(bounds[-1], np.int64)
    weights = np.empty(bounds[-1], np.float32)
    for row, node in enumerate(nodes):
        taken = bounds[row + 1] - bounds[row] - 1
        stride = degrees[row] / max(1, taken)
        row_scale = (1 - self_share) * scale[node] * stride
        for slot in range(taken):
            entries[bounds[row] + 1 + slot] = starts[row] + int((slot + shifts[row]) * stride)
            weights[bounds[row] + 1 + slot] = row_scale

    sources = np.empty(bounds[-1], np.int64)
    if len(indices):
        for place, entry in enumerate(entries):
            sources[place] = indices[entry]
        for place, source in enumerate(sources):
            weights[place] *= scale[source]
    if len(edge_weights):
        for place, entry in enumerate(entries):
            weights[place] *= edge_weights[entry]
    for row, node in enumerate(nodes):
        sources[bounds[row]] = node
        weights[bounds[row]] = self_share + (1 - self_share) * scale[node] ** 2
    return bounds, sources, weights


@kernel()
def relabel(leading: np.ndarray, nodes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`leading` and then the other distinct `nodes` as they first appear, and the place of each of `nodes` there."""
    n_keys, bits = len(leading) + len(nodes), 1
    while 1 << bits < 3 * n_keys:  # a table at most a third full has short probes
        bits += 1
    table = np.full(1 << bits, -1, np.int32)
    distinct = np.empty(n_keys, np.int64)
    places = np.empty(len(nodes), np.int64)

    def slot_of(node: int) -> int:
        slot = np.int64((np.uint64(node) * GOLDEN_RATIO) >> np.uint64(64 - bits))
        while table[slot] >= 0 and distinct[table[slot]] != node:
            slot = (slot + 1) & (len(table) - 1)
        return int(slot)

    for place, node in enumerate(leading):
        distinct[place] = node
        slot = slot_of(node)
        if table[slot] < 0:
            table[slot] = place
    count = len(leading)
    for index, node in enumerate(nodes):
        slot = slot_of(node)
        if table[slot] < 0:
            table[slot], distinct[count] = count, node
            count += 1
        places[index] = table[slot]
    return distinct[:count], places


@kernel()
def transpose(
    indptr: np.ndarray, sources: np.ndarray, weights: np.ndarray, n_sources: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The arrays of the transposed `Block`, by a counting sort."""
    # Counting two places to the right lets the same array serve as the cursors, and end as the bounds.
    bounds = np.zeros(n_sources + 2, np.int64)
    for source in sources:
        bounds[source + 2] += 1
    for source in range(n_sources):
        bounds[source + 2] += bounds[source + 1]
    rows, moved = np.empty(len(sources), np.int64), np.empty(len(sources), np.float32)
    for row in range(len(indptr) - 1):
        for entry in range(indptr[row], indptr[row + 1]):
            place = bounds[sources[entry] + 1]
            rows[place], moved[place] = row, weights[entry]
            bounds[sources[entry] + 1] += 1
    return bounds[:-1], rows, moved


@kernel()
def has_edges(indptr: np.ndarray, indices: np.ndarray, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Whether each source lists its target."""
    found = np.empty(len(sources), np.bool_)
    for pair, source in enumerate(sources):
        low, high = indptr[source], indptr[source + 1]
        while low < high:  # np.searchsorted would double the time to compile
            middle = low + (high - low) // 2
            if indices[middle] < targets[pair]:
                low = middle + 1
            else:
                high = middle
        found[pair] = low < indptr[source + 1] and indices[low] == targets[pair]
    return found
