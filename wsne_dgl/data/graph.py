"""The graph that every estimator works on."""

from dataclasses import dataclass, field
from typing import Any, Self, TypeAlias

import numpy as np
import pandas as pd
import scipy.sparse as sp

from wsne_dgl.data.edge_keys import LOW_BITS, is_clean, merge_repeats, pack
from wsne_dgl.errors import InputError

Matrix: TypeAlias = np.ndarray | sp.csr_array

MAX_NODES = 500_000_000  # positions must fit 31 bits, with room to spare


@dataclass(frozen=True, eq=False, repr=False)
class Graph:
    """A validated graph in compressed sparse form, as `read_graph` returns it and every estimator takes it.

    Row i lists the nodes that i points to, sorted, with no repeats and no self loop. An undirected graph lists each
    edge in both rows, so its CSR and CSC forms are the same. The arrays may be memory-mapped: never write to them.

    Parameters
    ----------
    indptr : ndarray of shape (n + 1,)
        Where each row starts in `indices`: int32 where the entries fit, and else int64.
    indices : ndarray of shape (entries,)
        Node positions, of the same type as `indptr`.
    weights : ndarray of float32, shape (entries,), or None
        Positive. None when all are 1.
    ids : pandas.Index of length n
        The user's name for each node.
    features : ndarray or csr_array of float32, shape (n, d), default None
        Finite.
    directed : bool, default False
        Whether edges have a direction.
    feature_names : list of str, default None
        One for each column of `features`, where they came with names.
    node_table : DataFrame with n rows, default None
        The fields behind `features`, in node order, including those that gave no features. Never the known classes.
    recipe : dict, default None
        How the table became `features`, as JSON values.
    notes : dict, default {}
        What reading did to the input, as JSON values. `notes["columns"]` says how each column was used.
    ignored_table : DataFrame with n rows, default None
        The columns that were left out, as text, only for showing.

    Examples
    --------
    >>> Graph.from_adjacency(np.array([[0, 1], [1, 0]]))
    Graph(2 nodes, 1 edges, 0 feature columns)
    """

    indptr: np.ndarray
    indices: np.ndarray
    weights: np.ndarray | None
    ids: pd.Index
    features: Matrix | None = None
    directed: bool = False
    feature_names: list[str] | None = None
    node_table: pd.DataFrame | None = None
    recipe: dict[str, Any] | None = None
    notes: dict[str, Any] = field(default_factory=dict)
    ignored_table: pd.DataFrame | None = None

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

        Parameters
        ----------
        sources, targets : ndarray of int, shape (m,)
            The two ends of each edge, as positions in `ids`.
        ids : pandas.Index of length n
            The name of each node.
        weights : ndarray of shape (m,), default None
            Not negative. By default all are 1.
        directed : bool, default False
            Keep the direction of edges.
        features : ndarray or csr_array of float32, shape (n, d), default None
            A row for each of `ids`.

        Returns
        -------
        Graph

        Examples
        --------
        >>> graph = Graph.from_edges(np.array([0, 1]), np.array([1, 1]), pd.Index(["ann", "bob"]))
        >>> graph.n_edges, graph.notes["self_loops"]
        (1, 1)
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
        keys, weights = merge_repeats(pack(sources[keep], targets[keep]), weights, np.add)
        listed = len(keys)
        notes["duplicates"] = int(keep.sum()) - listed
        if not directed:
            keys = np.concatenate([keys, pack(keys & LOW_BITS, keys >> 32)])
            keys, weights = merge_repeats(keys, None if weights is None else np.tile(weights, 2), np.maximum)
            notes["mirrored"] = len(keys) - listed

        dtype = _index_dtype(len(keys))
        indptr = np.searchsorted(keys, np.arange(n + 1) << 32).astype(dtype)
        keys &= LOW_BITS
        return cls(indptr, keys.astype(dtype), _checked_weights(weights), ids, features, directed, notes=notes)

    @classmethod
    def from_adjacency(cls, matrix: Any, ids: pd.Index | None = None, *, directed: bool = False) -> Self:
        """Build a graph from a square matrix. One that is already in this class's form is shared, not copied.

        Parameters
        ----------
        matrix : ndarray or sparse matrix of shape (n, n)
            The weight of each edge, and 0 where there is none.
        ids : pandas.Index of length n, default None
            The name of each node. By default they are numbered from 0.
        directed : bool, default False
            Keep the direction of edges.

        Returns
        -------
        Graph

        Examples
        --------
        >>> Graph.from_adjacency(np.array([[0, 2], [0, 0]])).weights.tolist()
        [2.0, 2.0]
        """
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
            if is_clean(matrix.indptr, matrix.indices, weights, directed):
                dtype = _index_dtype(matrix.nnz)
                indptr, indices = (np.require(part, dtype, ["A", "C"]) for part in (matrix.indptr, matrix.indices))
                return cls(indptr, indices, weights, ids, directed=directed)
        edges = matrix.tocoo(copy=False)
        return cls.from_edges(edges.row, edges.col, ids, edges.data, directed=directed)

    @classmethod
    def without_edges(cls, ids: pd.Index) -> Self:
        """Nodes alone, as read from a table of records.

        Parameters
        ----------
        ids : pandas.Index of length n
            The name of each node.

        Returns
        -------
        Graph

        Examples
        --------
        >>> Graph.without_edges(pd.RangeIndex(3)).n_edges
        0
        """
        check_node_count(len(ids))
        return cls(np.zeros(len(ids) + 1, np.int32), np.empty(0, np.int32), None, ids)

    @property
    def n_nodes(self) -> int:
        """The number of nodes, isolated ones included."""
        return len(self.indptr) - 1

    @property
    def n_edges(self) -> int:
        """Distinct edges: an undirected one counts once."""
        return len(self.indices) if self.directed else len(self.indices) // 2

    def adjacency(self) -> sp.csr_array:
        """The adjacency matrix, sharing this graph's index arrays.

        Returns
        -------
        csr_array of float32, shape (n, n)

        Examples
        --------
        >>> Graph.from_adjacency(np.array([[0, 2], [0, 0]])).adjacency().toarray().tolist()
        [[0.0, 2.0], [2.0, 0.0]]
        """
        data = np.ones(len(self.indices), np.float32) if self.weights is None else self.weights
        return sp.csr_array((data, self.indices, self.indptr), shape=(self.n_nodes, self.n_nodes))

    def count_components(self) -> int | None:
        """Count the connected components, ignoring direction.

        Returns
        -------
        int or None
            None past 2³¹ entries, which SciPy's search cannot index.

        Examples
        --------
        >>> Graph.without_edges(pd.RangeIndex(3)).count_components()
        3
        """
        from scipy.sparse.csgraph import breadth_first_order, connected_components

        if self.indices.dtype != np.int32:
            return None
        # Broadcast float64 ones, and strong components where they are the same, keep SciPy from copying the graph.
        ones, shape = np.broadcast_to(1.0, len(self.indices)), (self.n_nodes, self.n_nodes)
        matrix = sp.csr_array((ones, self.indices, self.indptr), shape=shape)
        if self.directed or self.n_edges == 0:
            return int(connected_components(matrix, connection="weak", return_labels=False))
        # Most graphs are one large component and a few small ones, and a plain search crosses it four times as fast.
        reached = breadth_first_order(matrix, np.diff(self.indptr).argmax(), return_predecessors=False)
        if len(reached) < self.n_nodes / 2:
            return int(connected_components(matrix, connection="strong", return_labels=False))
        rest = np.delete(np.arange(self.n_nodes), reached)
        others = sp.csr_array((np.ones(len(ones), bool), self.indices, self.indptr), shape=shape)[rest][:, rest]
        return 1 + int(connected_components(others, connection="strong", return_labels=False))

    def __repr__(self) -> str:
        columns = 0 if self.features is None else self.features.shape[1]
        return f"Graph({self.n_nodes:,} nodes, {self.n_edges:,} edges, {columns:,} feature columns)"


def _index_dtype(entries: int) -> type[np.signedinteger]:
    return np.int32 if entries < 2**31 else np.int64


def check_node_count(count: int) -> None:
    """Refuse a graph with no nodes or too many, before anything of that size is allocated."""
    if count == 0:
        raise InputError("the graph is empty: it has no nodes")
    if count > MAX_NODES:
        raise InputError(f"the graph has {count:,} nodes, and the limit is {MAX_NODES:,}")


def check_compressed(matrix: sp.csr_array | sp.csc_array) -> None:
    """SciPy and DGL read out of bounds on a CSR or CSC matrix whose arrays disagree."""
    if (np.diff(matrix.indptr) < 0).any() or matrix.indptr[-1] != len(matrix.indices):
        raise InputError("the sparse matrix is damaged: its index pointers are out of order")
    n_rows, n_columns = matrix.shape
    _check_range(matrix.indices, n_columns if matrix.format == "csr" else n_rows, "the sparse matrix holds index")


def _check_range(positions: np.ndarray, count: int, what: str) -> None:
    if not len(positions):
        return
    if positions.dtype.kind not in "iu":
        raise InputError(f"node positions must be whole numbers, found {positions.dtype}")
    for extreme in (positions.min(), positions.max()):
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
