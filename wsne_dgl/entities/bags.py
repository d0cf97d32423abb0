"""Sparse rows weighted by rarity: how alike two are, and which are nearest to each, in linear time."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
import scipy.sparse as sp

from wsne_dgl.utils.chunks import row_chunks
from wsne_dgl.utils.jit import kernel
from wsne_dgl.utils.threads import parallel_map, thread_count

# The search reads about this many index entries for each neighbour wanted, whatever the size of the table.
VISITS_PER_NEIGHBOR = 100
# It then works out the exact cosine of this many rows for each neighbour wanted.
SHORTLIST = 3
SLIGHT_SHARE = 0.6  # of the median length, below which a whole record says too little to be trusted in full
LONE_WEIGHT = 0.6  # of a token that only one record has, which is often a typo
STRIDE = 7919  # a prime, with which rows start at scattered places in a list that is too long to read


@dataclass(frozen=True)
class Bags:
    """TF-IDF rows of length 1 at most. Columns run from the rarest to the commonest, and none is unused."""

    rows: sp.csr_array
    lengths: np.ndarray  # of each row before scaling: large where it has many rare tokens
    tokens: np.ndarray  # the column that each had among the counts

    @classmethod
    def of(cls, counts: sp.csr_array, repeats: np.ndarray | None = None) -> Self:
        """Weigh `counts`, of which row i stands for `repeats[i]` records."""
        n_rows, sizes = counts.shape[0], np.diff(counts.indptr)
        n_records = n_rows if repeats is None else repeats.sum()
        holders = np.bincount(counts.indices, None if repeats is None else repeats.repeat(sizes))
        used = np.flatnonzero(holders)
        used = used[np.argsort(holders[used], kind="stable")]
        new_column = np.zeros(len(holders), np.int32)
        new_column[used] = np.arange(len(used))
        rarity = np.log((n_records + 1) / holders[used]).astype(np.float32)
        rarity[holders[used] == 1] *= LONE_WEIGHT

        indices = new_column[counts.indices]
        data = np.sign(counts.data) * np.log1p(np.abs(counts.data)) * rarity[indices]
        rows = sp.csr_array((data, indices, counts.indptr.copy()), shape=(n_rows, max(1, len(used))))
        rows.sort_indices()
        lengths = np.sqrt(rows.power(2).sum(axis=1))
        rows.data /= np.maximum(lengths, 1e-20).repeat(sizes)
        return cls(rows, lengths, used)

    def with_slight_rows_shrunk(self) -> Self:
        """Two records that give only their city are equal, yet hardly alike: scale down rows that say so little."""
        usual = SLIGHT_SHARE * np.median(self.lengths[self.lengths > 0]) if self.lengths.any() else 1
        scales = np.minimum(self.lengths / usual, 1).astype(np.float32)
        data = self.rows.data * scales.repeat(np.diff(self.rows.indptr))
        return replace(self, rows=sp.csr_array((data, self.rows.indices, self.rows.indptr), shape=self.rows.shape))

    def similarity(self, pairs: np.ndarray) -> np.ndarray:
        """The cosine of each of (m, 2) rows. Fastest when pairs with the same first row are adjacent."""
        return row_products(self.rows, pairs)

    def nearest(self, queries: np.ndarray, count: int) -> np.ndarray:
        """(len(queries), count) other rows, nearest first, and -1 where no more share a token."""
        rows, index = self.rows, self.rows.tocsc()
        arrays = (*_arrays(rows), *_arrays(index))
        parts = np.array_split(queries.astype(np.int64), thread_count())
        return np.concatenate(parallel_map(lambda part: _search(*arrays, part, count), parts))

    def sketch(self, dim: int) -> np.ndarray:
        """(n, dim) rows with about the same cosines. A token has the same column and sign in every table."""
        hashes = pd.util.hash_array(self.tokens) >> np.uint64(1)
        columns, parities = np.divmod(hashes.astype(np.int64) % (2 * dim), 2)
        entries = ((2 * parities - 1).astype(np.float32), (np.arange(len(hashes)), columns))
        spread = sp.csr_array(entries, shape=(self.rows.shape[1], dim))
        return np.vstack([(self.rows[rows] @ spread).toarray() for rows in row_chunks(len(self.lengths), dim)])


def row_products(rows: sp.csr_array, pairs: np.ndarray) -> np.ndarray:
    """The dot product of each of (m, 2) sparse rows."""
    return _products(*_arrays(rows), rows.shape[1], np.ascontiguousarray(pairs, np.int32))


def _arrays(matrix: sp.csr_array | sp.csc_array) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Always of the same types, so that each kernel is compiled once."""
    indices = matrix.indices.astype(np.int32, copy=False)
    return matrix.indptr.astype(np.int64), indices, matrix.data.astype(np.float32, copy=False)


@kernel(fastmath=True)
def _products(indptr: np.ndarray, indices: np.ndarray, data: np.ndarray, width: int, pairs: np.ndarray) -> np.ndarray:
    products, spread, held = np.zeros(len(pairs), np.float32), np.zeros(width, np.float32), -1
    for pair in range(len(pairs)):
        first, second = pairs[pair, 0], pairs[pair, 1]
        if first != held:
            if held >= 0:
                for entry in range(indptr[held], indptr[held + 1]):
                    spread[indices[entry]] = 0
            for entry in range(indptr[first], indptr[first + 1]):
                spread[indices[entry]] = data[entry]
            held = first
        total = np.float32(0)
        for entry in range(indptr[second], indptr[second + 1]):
            total += spread[indices[entry]] * data[entry]
        products[pair] = total
    return products


@kernel(inline="always")
def _insert(best: np.ndarray, scores: np.ndarray, row: int, score: float) -> None:
    """Put a row that beats the last of `best` in its place."""
    place = len(best) - 1
    while place > 0 and scores[place - 1] < score:
        best[place], scores[place] = best[place - 1], scores[place - 1]
        place -= 1
    best[place], scores[place] = row, score


@kernel(fastmath=True)
def _search(
    indptr: np.ndarray,
    tokens: np.ndarray,
    weights: np.ndarray,
    starts: np.ndarray,
    holders: np.ndarray,
    held_weights: np.ndarray,
    queries: np.ndarray,
    count: int,
) -> np.ndarray:
    """Read the holders of a query's tokens, rarest first, until its visits are spent; then rank the best exactly."""
    found = np.empty((len(queries), count), np.int32)
    partial, spread = np.zeros(len(indptr) - 1, np.float32), np.zeros(len(starts) - 1, np.float32)
    visited = np.empty(VISITS_PER_NEIGHBOR * count, np.int32)
    shortlist, rough = np.empty(SHORTLIST * count, np.int32), np.empty(SHORTLIST * count, np.float32)
    exact = np.empty(count, np.float32)
    for number in range(len(queries)):
        query, n_visits = queries[number], 0
        for entry in range(indptr[query], indptr[query + 1]):
            token = tokens[entry]
            spread[token] = weights[entry]
            size = starts[token + 1] - starts[token]
            taken = min(size, len(visited) - n_visits)
            first = starts[token] + query * STRIDE % (size - taken + 1)
            for place in range(first, first + taken):
                partial[holders[place]] += weights[entry] * held_weights[place]
                visited[n_visits] = holders[place]
                n_visits += 1

        shortlist[:], rough[:], partial[query] = -1, 0, 0
        for other in visited[:n_visits]:
            if partial[other] > rough[-1]:
                _insert(shortlist, rough, other, partial[other])
            partial[other] = 0

        found[number, :], exact[:] = -1, 0
        for other in shortlist:
            if other < 0:
                break
            cosine = np.float32(0)
            for entry in range(indptr[other], indptr[other + 1]):
                cosine += spread[tokens[entry]] * weights[entry]
            if cosine > exact[-1]:
                _insert(found[number], exact, other, cosine)
        for entry in range(indptr[query], indptr[query + 1]):
            spread[tokens[entry]] = 0
    return found
