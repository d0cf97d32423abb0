"""Skip-gram with negative sampling, as small dense products that give the same result on any number of threads.

The walks are laid end to end and cut into tiles. A tile's centres are scored against all the nodes in their windows
and against negatives that they share, so three matrix products in cache do all its work.

A step has two halves. First the threads share out the tiles, and compute gradients while the vectors stand still.
Then they share out the vectors, and each sums the gradients of its own in a fixed order. Nothing races.

References
----------
Mikolov et al., "Distributed Representations of Words and Phrases and their Compositionality", NIPS 2013.
"""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from wsne_dgl.utils.jit import kernel
from wsne_dgl.utils.threads import single_threaded_pool, thread_count, thread_limit

TILE = 24  # centres, and as many negatives: a tile's vectors then fit in the first-level cache
MIN_STEPS = 700  # steps shrink on a small corpus, so that it still gets this many
MAX_TILES_PER_STEP = 512  # bounds the memory of a step's gradients
MIN_TILES_PER_LANE = 32  # with fewer, waking a thread costs more than it saves

_kernel = kernel(fastmath=True, error_model="numpy")


def train_skip_gram(
    blocks: Iterable[np.ndarray],
    n_nodes: int,
    n_walks: int,
    *,
    dim: int,
    window: int,
    negatives: float,
    learning_rate: float,
    weight_decay: float,
    seed: int,
) -> np.ndarray:
    """One pass over `n_walks` walks, which come in blocks of (walks, length) node positions padded with -1.

    Gives (n_nodes, dim) float32: the sum of each node's centre and context vectors, or zeros if it is in no walk.
    """
    rng = np.random.default_rng(seed)
    vectors = np.zeros((2 * n_nodes, dim), np.float32)
    centres, contexts = vectors[:n_nodes], vectors[n_nodes:]
    rng.random(dtype=np.float32, out=centres)
    centres -= 0.5
    centres *= 0.5 / dim**0.5
    squares = np.zeros(len(vectors), np.float32)  # Adagrad's sums
    first_slot = np.full(len(vectors), -1, np.int32)
    gradients = np.empty((MAX_TILES_PER_STEP, 3 * TILE + 2 * window, dim), np.float32)
    pairs_per_centre = window + 1
    loss_weights = _closeness(window), float(negatives), np.float32(weight_decay * pairs_per_centre)
    threads = thread_count()

    # One pool for all the steps, which are too short to start threads for. Each lane calls BLAS on its own.
    with thread_limit(1), single_threaded_pool(threads) as pool:
        for walks in blocks:
            nodes, walk_of = _cut_into_tiles(walks, window)
            # Every visit serves as a negative exactly once. Independent draws add far more noise, because chance then
            # sets the balance between a node's positive and negative pairs.
            shuffled = rng.permutation(nodes[:, window:-window].ravel()).reshape(-1, TILE)
            corpus_tiles = len(nodes) * n_walks / len(walks)
            step_tiles = int(np.clip(corpus_tiles / MIN_STEPS, 1, MAX_TILES_PER_STEP))
            lanes = max(1, min(threads, step_tiles // MIN_TILES_PER_LANE))
            for first in range(0, len(nodes), step_tiles):
                step = slice(first, first + step_tiles)
                rows = np.hstack([nodes[step, window:-window], nodes[step], shuffled[step]], dtype=np.int64)
                rows[:, TILE:] += n_nodes
                _run(pool, lanes, _tile_gradients, vectors, rows, walk_of[step].copy(), *loss_weights, gradients)
                _run(pool, lanes, _apply_gradients, vectors, squares, first_slot, rows, gradients, float(learning_rate))
    centres[squares[:n_nodes] == 0] = 0
    return centres + contexts


def _run(pool: ThreadPoolExecutor, lanes: int, work: Callable[..., None], *arguments: object) -> None:
    """Run all the lanes of a kernel to their end, the first of them on this thread."""
    others = [pool.submit(work, lane, lanes, *arguments) for lane in range(1, lanes)]
    work(0, lanes, *arguments)
    for other in others:
        other.result()


def _closeness(window: int) -> np.ndarray:
    """(TILE, TILE + 2·window) weight of each pair: the chance that word2vec's randomly shortened window holds it."""
    distance = np.abs(np.arange(TILE)[:, None] + window - np.arange(TILE + 2 * window))
    return (np.maximum(window + 1 - distance, 0) * (distance > 0) / window).astype(np.float32)


def _cut_into_tiles(walks: np.ndarray, window: int) -> tuple[np.ndarray, np.ndarray]:
    """Two (tiles, TILE + 2·window) views: each tile's nodes with a margin on both sides, and the walk of each."""
    visited = walks >= 0
    nodes = walks[visited]
    walk_of = np.repeat(np.arange(len(walks), dtype=np.int32), visited.sum(axis=1))
    to_whole_tiles = -len(nodes) % TILE
    margins = window, window + to_whole_tiles
    fillers = -1 - np.arange(sum(margins), dtype=np.int32)  # each is a walk of its own, so it is in no pair
    nodes = np.pad(nodes, margins, mode="edge")
    walk_of = np.concatenate([fillers[:window], walk_of, fillers[window:]])
    span = TILE + 2 * window
    return sliding_window_view(nodes, span)[::TILE], sliding_window_view(walk_of, span)[::TILE]


@_kernel
def _sigmoid(x: np.float32) -> np.float32:
    """Within 0.001, by exp(−x) ≈ (1 − x/256)²⁵⁶, which vectorises where a call of exp does not."""
    power = np.float32(1) - min(max(x, np.float32(-16)), np.float32(16)) * np.float32(1 / 256)
    for _ in range(8):
        power *= power
    return np.float32(1) / (np.float32(1) + power)


@_kernel
def _tile_gradients(
    lane: int,
    lanes: int,
    vectors: np.ndarray,
    rows: np.ndarray,
    walk_of: np.ndarray,
    closeness: np.ndarray,
    negatives: float,
    decay: np.float32,
    gradients: np.ndarray,
) -> None:
    """Write the log-likelihood's gradient for each of `rows`, which lists a tile's centres, contexts and negatives."""
    slots, span, dim = rows.shape[1], walk_of.shape[1], vectors.shape[1]
    window = (span - TILE) // 2
    gathered = np.empty((slots, dim), np.float32)
    centres, contexts = gathered[:TILE], gathered[TILE:]
    scores = np.empty((TILE, slots - TILE), np.float32)
    flat_scores = scores.ravel()
    for tile in range(len(rows) * lane // lanes, len(rows) * (lane + 1) // lanes):
        for slot in range(slots):
            row = rows[tile, slot]
            for column in range(dim):
                gathered[slot, column] = vectors[row, column]
        np.dot(centres, contexts.T, scores)
        for pair in range(len(flat_scores)):
            flat_scores[pair] = _sigmoid(flat_scores[pair])
        for centre in range(TILE):
            walk, pairs = walk_of[tile, window + centre], np.float32(0)
            for context in range(span):
                weight = closeness[centre, context] * np.float32(walk_of[tile, context] == walk)
                scores[centre, context] = weight * (np.float32(1) - scores[centre, context])
                pairs += weight
            # The shared negatives stand in for `negatives` fresh ones for each of the centre's pairs.
            for negative in range(TILE):
                scores[centre, span + negative] *= np.float32(-pairs * negatives / TILE)
        np.dot(scores, contexts, gradients[tile, :TILE])
        np.dot(scores.T, centres, gradients[tile, TILE:])
        for slot in range(slots):
            for column in range(dim):
                gradients[tile, slot, column] -= decay * gathered[slot, column]


@_kernel
def _apply_gradients(
    lane: int,
    lanes: int,
    vectors: np.ndarray,
    squares: np.ndarray,
    first_slot: np.ndarray,
    tile_rows: np.ndarray,
    tile_gradients: np.ndarray,
    learning_rate: float,
) -> None:
    """One Adagrad step for each vector of this lane. It bounds the move of a hub that fills half the step's slots.

    `first_slot` is scratch space, all -1 between calls.
    """
    dim = vectors.shape[1]
    rows, gradients = tile_rows.ravel(), tile_gradients.reshape(-1, dim)
    # Runs of 16 keep two lanes off one cache line of `squares` and `first_slot`.
    own_slots = [slot for slot in range(len(rows)) if (rows[slot] >> 4) % lanes == lane]
    for slot in own_slots:
        first = first_slot[rows[slot]]
        if first < 0:
            first_slot[rows[slot]] = slot
        else:
            total, addend = gradients[first], gradients[slot]
            for column in range(dim):
                total[column] += addend[column]
    for slot in own_slots:
        row = rows[slot]
        if first_slot[row] == slot:
            first_slot[row] = -1
            square = np.float32(0)
            for column in range(dim):
                square += gradients[slot, column] * gradients[slot, column]
            squares[row] += square
            step = np.float32(learning_rate / np.sqrt(squares[row] + 1e-6))
            for column in range(dim):
                vectors[row, column] += step * gradients[slot, column]
