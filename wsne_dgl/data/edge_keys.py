"""Edges as sortable 64-bit keys, with the source in the high half and the target in the low one."""

from itertools import pairwise

import numpy as np
import pandas as pd

LOW_BITS = (1 << 32) - 1
BLOCK_ENTRIES = 1 << 16  # so that a block stays in the cache


def pack(sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """One key for each edge, which sorts by source and then by target."""
    keys = sources.astype(np.int64)
    keys <<= 32
    return np.bitwise_or(keys, targets, out=keys, dtype=np.int64, casting="unsafe")


def merge_repeats(
    keys: np.ndarray, weights: np.ndarray | None, combine: np.ufunc
) -> tuple[np.ndarray, np.ndarray | None]:
    """Sort the keys, which may be overwritten, and keep one of each."""
    if weights is None:
        keys.sort()
    else:
        order = keys.argsort()
        keys, weights = keys[order], weights[order]
    first = np.ones(len(keys), bool)
    first[1:] = keys[1:] != keys[:-1]
    if first.all():
        return keys, weights
    if weights is None:
        return keys[first], None
    return keys[first], combine.reduceat(weights, np.flatnonzero(first), dtype=np.float64)


def is_clean(indptr: np.ndarray, indices: np.ndarray, weights: np.ndarray | None, directed: bool) -> bool:
    """Whether there is no self loop or zero weight and, unless directed, the matrix is symmetric.

    Transposing would copy the graph. Instead, 64-bit hashes of the edges above the diagonal must cancel those below.
    """
    if weights is not None and not weights.all():
        return False
    balance = 0
    first_rows = np.searchsorted(indptr, np.arange(0, indptr[-1], BLOCK_ENTRIES))
    bounds = np.unique(np.r_[0, first_rows, len(indptr) - 1])
    for low, high in pairwise(bounds):
        entries = slice(indptr[low], indptr[high])
        rows = np.repeat(np.arange(low, high, dtype=indices.dtype), np.diff(indptr[low : high + 1]))
        columns = indices[entries]
        if (rows == columns).any():
            return False
        if not directed:
            hashes = pd.util.hash_array(pack(np.minimum(rows, columns), np.maximum(rows, columns)))
            if weights is not None:
                hashes = pd.util.hash_array(hashes ^ weights[entries].view(np.uint32))
            balance += int(hashes.view(np.int64) @ np.sign(rows - columns))
    return balance % 2**64 == 0
