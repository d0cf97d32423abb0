"""The node and pair covariates of the latent space model, checked and standardised."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeAlias

import numpy as np
import scipy.sparse as sp
from sklearn.preprocessing import StandardScaler

from wsne_dgl.data.graph import Graph, Matrix
from wsne_dgl.errors import InputError

PairFunction: TypeAlias = Callable[[np.ndarray, np.ndarray], np.ndarray]

SCALING_PAIRS = 10_000  # of each kind, from which the pair covariates' means and scales are taken


def _standardize(values: Matrix) -> tuple[np.ndarray, np.ndarray]:
    """Means and scales that give the k columns a total variance of 1, so that one penalty and rate suit any k."""
    scaler = StandardScaler(with_mean=False).fit(values)
    return scaler.mean_, scaler.scale_ * np.sqrt(values.shape[1])


class NodeCovariates:
    """A graph's k feature columns. k may be 0."""

    means: np.ndarray
    scales: np.ndarray

    def __init__(self, graph: Graph) -> None:
        self.values = np.zeros((graph.n_nodes, 0), np.float32) if graph.features is None else graph.features
        if isinstance(self.values, np.ndarray):
            # An array that is mapped from an .npz file may be unaligned, and NumPy would then copy it at every step.
            self.values = np.require(self.values, requirements="A")
        self.means, self.scales = _standardize(self.values) if self.values.shape[1] else (np.zeros(0), np.ones(0))

    def effects(self, coef: np.ndarray) -> np.ndarray:
        """(n, c) for (k, c) coefficients of the standardised columns, which are never formed: they may be sparse."""
        raw_coef = coef / self.scales[:, None]
        # In the type of the coefficients, since a wider one would copy the features at every step.
        return self.values @ raw_coef.astype(coef.dtype) - (self.means @ raw_coef).astype(coef.dtype)

    def weighted_sums(self, weights: np.ndarray) -> np.ndarray:
        """(k, c) sums of the standardised columns under (n, c) weights."""
        centring = np.outer(self.means, weights.sum(axis=0, dtype=np.float64))
        return (self.values.T @ weights - centring) / self.scales[:, None]


class PairCovariates:
    """k numbers for each ordered pair of nodes, read on demand. k may be 0.

    Each source is a dense or sparse (n, n) matrix, an (n, n, k) array, or a function from two (m,) arrays of node
    positions to (m,) or (m, k) values.
    """

    def __init__(self, sources: Any, graph: Graph, rng: np.random.Generator) -> None:
        if not isinstance(sources, list | tuple):
            sources = [] if sources is None else [sources]
        self.readers = [source if callable(source) else _matrix_reader(source, graph.n_nodes) for source in sources]
        self.means, self.scales = np.zeros((2, 0))
        if not self.readers:
            return
        # Half edges and half random pairs: a sparse covariate can be 0 on every random pair.
        edges = graph.adjacency().tocoo()
        picked = rng.integers(edges.nnz, size=SCALING_PAIRS)
        first = rng.integers(graph.n_nodes, size=SCALING_PAIRS)
        second = (first + rng.integers(1, graph.n_nodes, size=SCALING_PAIRS)) % graph.n_nodes
        first, second = np.append(first, edges.row[picked]), np.append(second, edges.col[picked])
        values = self.read(first, second)
        if not graph.directed and not np.allclose(values, self.read(second, first)):
            raise InputError("pair_features must be symmetric on an undirected graph")
        self.means, self.scales = _standardize(values)

    def read(self, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """(..., k) values for node positions that broadcast together. A node paired with itself gets 0."""
        sources, targets = np.broadcast_arrays(sources, targets)
        if not self.readers:
            return np.zeros((*sources.shape, 0))
        columns = [np.asarray(reader(sources.flatten(), targets.flatten())) for reader in self.readers]
        for column in columns:
            if column.shape[:1] != (sources.size,) or column.ndim > 2 or column.dtype.kind not in "biuf":
                raise InputError(
                    f"pair_features must give numbers for each of {sources.size:,} pairs, "
                    f"found {column.dtype} of shape {column.shape}"
                )
        values = np.column_stack(columns).astype(np.float64).reshape(*sources.shape, -1)
        values[sources == targets] = 0
        if not np.isfinite(values).all():
            raise InputError("pair_features holds a missing or infinite value")
        return values

    def standardized(self, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """As `read`, centred and scaled."""
        return (self.read(sources, targets) - self.means) / self.scales


def _matrix_reader(source: Any, n_nodes: int) -> PairFunction:
    matrix = sp.csr_array(source) if sp.issparse(source) else np.asarray(source)
    if matrix.shape[:2] != (n_nodes, n_nodes):
        raise InputError(f"pair_features must have {n_nodes:,} rows and columns, found shape {matrix.shape}")
    return partial(_read_entries, matrix)  # unlike a lambda, this can be pickled


def _read_entries(matrix: Matrix, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
    return matrix[sources, targets]
