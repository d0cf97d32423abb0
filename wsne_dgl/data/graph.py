"""The graph that every estimator works on."""

from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any, Self, TypeAlias

import numpy as np
import pandas as pd
import scipy.sparse as sp

from wsne_dgl.errors import InputError

Matrix: TypeAlias = np.ndarray | sp.csr_array

MAX_NODES = 500_000_000
LOW_BITS = (1 << 32) - 1


@dataclass(frozen=True, eq=False, repr=False)
class Graph:
    """A validated graph in compressed sparse form. The arrays may be memory-mapped: never write to them.

    Row i lists the nodes that i points to, sorted, with no repeats and no self loop. An undirected graph lists each
    edge in both rows, so its CSR and CSC forms are the same.
    """

    indptr: np.ndarray  # (n + 1,), int32 where the entries fit, else int64
    indices: np.ndarray  # same dtype as indptr
    weights: np.ndarray | None  # positive float32, one per entry; None when all are 1
    ids: pd.Index  # the user's name for each node
    features: Matrix | None = None  # (n, d), finite float32
    directed: bool = False
    feature_names: list[str] | None = None
    node_table: pd.DataFrame | None = None  # the columns behind `features`, when they came from a table
    recipe: dict[str, Any] | None = None  # how the table became `features`, as JSON values
    notes: dict[str, Any] = field(default_factory=dict)  # what reading did to the input, as JSON values
    ignored_table: pd.DataFrame | None = None  # the columns that were left out, as text, only for showing

    @classmethod
    def from_edges(
        cls,
        sources: np.ndarray,
        targets: np.ndarray,
        ids: pd.Index,
        weights: np.ndarray | None = None,
        *,
        directed: bool = False,
        features: Matrix | None = None,
    ) -> Self:
        """Build a graph from node positions, dropping self loops and edges of weight 0.

        The weights of an edge listed twice add up. Unless `directed`, the heavier of its two directions is kept.
        """
        n = len(ids)
        check_node_count(n)
        for ends in (sources, targets):
            _check_range(ends, n, "an edge names node")
        weights = _checked_weights(weights)
        keep = sources != targets
        notes = {"self_loops": len(keep) - int(keep.sum())}
        if weights is not None:
            notes["zero_weights"] = int((keep & (weights == 0)).sum())
            keep &= weights > 0
            weights = weights[keep]

        # One sort of packed (source, target) keys is several times faster than scattering edges into rows.
        keys, weights = _merge_repeats(_pack(sources[keep], targets[keep]), weights, np.add)
        listed = len(keys)
        notes["duplicates"] = int(keep.sum()) - listed
        if not directed:
            keys = np.concatenate([keys, _pack(keys & LOW_BITS, keys >> 32)])
            keys, weights = _merge_repeats(keys, None if weights is None else np.tile(weights, 2), np.maximum)
            notes["mirrored"] = len(keys) - listed

        dtype = _index_dtype(len(keys))
        indptr = np.searchsorted(keys, np.arange(n + 1) << 32).astype(dtype)
        keys &= LOW_BITS
        return cls(indptr, keys.astype(dtype), _checked_weights(weights), ids, features, directed, notes=notes)

    @classmethod
    def from_adjacency(cls, matrix: Any, ids: pd.Index | None = None, *, directed: bool = False) -> Self:
        """Build a graph from a square matrix. One that is already in this class's form is shared, not copied."""
        if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
            raise InputError(f"an adjacency matrix must be square, found shape {matrix.shape}")
        check_node_count(matrix.shape[0])
        ids = pd.RangeIndex(matrix.shape[0]) if ids is None else ids
        if not sp.issparse(matrix):
            sources, targets = np.nonzero(matrix)
            return cls.from_edges(sources, targets, ids, np.asarray(matrix)[sources, targets], directed=directed)
        if matrix.format in ("csr", "csc"):
            check_compressed(matrix)
        if matrix.format == "csc" and not directed:
            matrix = matrix.T
        if matrix.format == "csr" and matrix.has_canonical_format:
            weights = _checked_weights(matrix.data)
            if _is_clean(matrix.indptr, matrix.indices, weights, directed):
                dtype = _index_dtype(matrix.nnz)
                indptr, indices = (np.require(part, dtype, ["A", "C"]) for part in (matrix.indptr, matrix.indices))
                return cls(indptr, indices, weights, ids, directed=directed)
        edges = matrix.tocoo(copy=False)
        return cls.from_edges(edges.row, edges.col, ids, edges.data, directed=directed)

    @classmethod
    def without_edges(cls, ids: pd.Index) -> Self:
        """Nodes alone, as read from a table of records."""
        check_node_count(len(ids))
        return cls(np.zeros(len(ids) + 1, np.int32), np.empty(0, np.int32), None, ids)

    @property
    def encoding(self) -> dict[str, Any] | None:
        return self.recipe

    @property
    def n_nodes(self) -> int:
        return len(self.indptr) - 1

    @property
    def n_edges(self) -> int:
        """Distinct edges: an undirected one counts once."""
        return len(self.indices) if self.directed else len(self.indices) // 2

    def adjacency(self) -> sp.csr_array:
        """The adjacency matrix, sharing this graph's index arrays."""
        data = np.ones(len(self.indices), np.float32) if self.weights is None else self.weights
        return sp.csr_array((data, self.indices, self.indptr), shape=(self.n_nodes, self.n_nodes))

    def count_components(self) -> int | None:
        """Connected components, ignoring direction. None past 2³¹ entries, which SciPy's search cannot index."""
        from scipy.sparse.csgraph import connected_components

        if self.indices.dtype != np.int32:
            return None
        # Broadcast float64 ones, and strong components where they are the same, keep SciPy from copying the graph.
        ones = np.broadcast_to(1.0, len(self.indices))
        matrix = sp.csr_array((ones, self.indices, self.indptr), shape=(self.n_nodes, self.n_nodes))
        return int(connected_components(matrix, connection="weak" if self.directed else "strong", return_labels=False))

    def __repr__(self) -> str:
        columns = 0 if self.features is None else self.features.shape[1]
        return f"Graph({self.n_nodes:,} nodes, {self.n_edges:,} edges, {columns:,} feature columns)"


def _index_dtype(entries: int) -> type[np.signedinteger]:
    return np.int32 if entries < 2**31 else np.int64


def check_node_count(count: int) -> None:
    if count == 0:
        raise InputError("the graph is empty: it has no nodes")
    if count > MAX_NODES:
        raise InputError(f"the graph has {count:,} nodes, and the limit is {MAX_NODES:,}")


def check_compressed(matrix: sp.csr_array | sp.csc_array) -> None:
    """SciPy and DGL read out of bounds on a CSR or CSC matrix whose arrays disagree."""
    if (np.diff(matrix.indptr) < 0).any() or matrix.indptr[-1] != len(matrix.indices):
        raise InputError("the sparse matrix is damaged: its index pointers are out of order")
    _check_range(matrix.indices, matrix.shape[matrix.format == "csr"], "the sparse matrix holds index")


def _check_range(positions: np.ndarray, count: int, what: str) -> None:
    if len(positions) and positions.dtype.kind not in "iu":
        raise InputError(f"node positions must be whole numbers, found {positions.dtype}")
    for extreme in (positions.min(), positions.max()) if len(positions) else ():
        if not 0 <= extreme < count:
            raise InputError(f"{what} {extreme}, which is out of the range 0 to {count - 1}")


def _checked_weights(weights: np.ndarray | None) -> np.ndarray | None:
    """The weights as float32, or None when all are 1."""
    if weights is None or len(weights) == 0:
        return None
    if weights.dtype.kind not in "biuf":
        raise InputError(f"edge weights must be real numbers, found {weights.dtype}")
    lowest, highest = float(weights.min()), float(weights.max())
    if lowest == highest == 1:
        return None
    if not lowest >= 0:
        raise InputError(f"edge weights must not be negative or NaN, found {lowest:g}")
    if highest > float(np.finfo(np.float32).max):
        raise InputError(f"edge weights must be finite in float32, found {highest:g}")
    return np.require(weights, np.float32, ["A", "C"])


def _pack(sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
    keys = sources.astype(np.int64)
    keys <<= 32
    return np.bitwise_or(keys, targets, out=keys, dtype=np.int64, casting="unsafe")


def _merge_repeats(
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
    return keys[first], None if weights is None else combine.reduceat(weights, np.flatnonzero(first), dtype=np.float64)


def _is_clean(indptr: np.ndarray, indices: np.ndarray, weights: np.ndarray | None, directed: bool) -> bool:
    """Whether there is no self loop or zero weight and, unless directed, the matrix is symmetric.

    Transposing would copy the graph. Instead, 64-bit hashes of the edges above the diagonal must cancel those below.
    """
    if weights is not None and not weights.all():
        return False
    balance = 0
    # Blocks of about 65,000 entries stay in the cache.
    bounds = np.unique(np.r_[0, np.searchsorted(indptr, np.arange(0, indptr[-1], 1 << 16)), len(indptr) - 1])
    for low, high in pairwise(bounds):
        entries = slice(indptr[low], indptr[high])
        rows = np.repeat(np.arange(low, high, dtype=indices.dtype), np.diff(indptr[low : high + 1]))
        columns = indices[entries]
        if (rows == columns).any():
            return False
        if not directed:
            hashes = pd.util.hash_array(_pack(np.minimum(rows, columns), np.maximum(rows, columns)))
            if weights is not None:
                hashes = pd.util.hash_array(hashes ^ weights[entries].view(np.uint32))
            balance += int(hashes.view(np.int64) @ np.sign(rows - columns))
    return balance % 2**64 == 0
