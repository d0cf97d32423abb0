"""The leading eigenspace of a regularised graph: for the spectral methods, and for the structure features of a fit.

References
----------
Qin and Rohe, "Regularized Spectral Clustering under the Degree-Corrected Stochastic Blockmodel", NIPS 2013.
Saad, "Numerical Methods for Large Eigenvalue Problems", 2011, on Chebyshev filters and subspace iteration.
"""

import inspect
from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.linalg.blas import strmm
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import LinearOperator, eigsh

from wsne_dgl.utils.chunks import CHUNK_VALUES, row_chunks
from wsne_dgl.utils.jit import kernel
from wsne_dgl.utils.threads import parallel_map

# In a large graph the eigenvalues past the clusters' own lie very close, and take most of the time to tell apart.
LARGE_GRAPH = 50_000
TOLERANCE, LARGE_TOLERANCE = 1e-4, 3e-3
# From this many eigenvectors, filtering them all at once beats Lanczos, which adds and orthogonalises one at a time.
MANY_VECTORS = 80
SPARE_SHARE, MIN_SPARE = 0.1, 16  # of extra columns, which open a gap below the last eigenvalue that is wanted
MAX_GAIN = 3e3  # of a filter: with more, float32 loses the weak directions under the strong
MAX_DEGREE = 60
MAX_ROUNDS = 30
CHECKED = 32  # eigenvectors, whose residuals stand for those of all
BAND = 192  # columns of a symmetric product that are found together
RANK_FLOOR = 1e-6  # an eigenvalue of a float32 Gram matrix below this share of the largest is rounding


def regularized_degrees(degrees: Any, regularization: float = 1.0) -> Any:
    """Each degree plus `regularization` mean degrees, as an array or as a tensor.

    Without the addition, small components and dangling trees take the leading eigenvectors.
    """
    return degrees + regularization * degrees.mean()


def orthonormalizer(gram: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """From XᵀX: the square W that makes XW orthonormal, and the singular value of X along each column of W."""
    squares, directions = np.linalg.eigh(gram.astype(np.float64))
    singular_values = np.sqrt(np.maximum(squares, RANK_FLOOR * squares[-1]))
    return directions / singular_values, singular_values


def leading_eigenvectors(adjacency: sp.csr_array, count: int, *, regularization: float, seed: int) -> np.ndarray:
    """(n, count) float32 eigenvectors of D^-½ A D^-½ under `regularized_degrees`, largest eigenvalue first."""
    degrees = adjacency.sum(axis=1)
    vectors = _solve(adjacency, degrees, count, regularization, seed)
    vectors[degrees == 0] = 0  # a solver leaves rounding noise there
    return vectors


def _solve(adjacency: sp.csr_array, degrees: np.ndarray, count: int, regularization: float, seed: int) -> np.ndarray:
    scale = np.maximum(regularized_degrees(degrees, regularization), 1e-30) ** -0.5
    entries = adjacency.data * np.repeat(scale, np.diff(adjacency.indptr)) * scale[adjacency.indices]
    operator = sp.csr_array((entries.astype(np.float32), adjacency.indices, adjacency.indptr), shape=adjacency.shape)
    tolerance = LARGE_TOLERANCE if len(degrees) > LARGE_GRAPH else TOLERANCE
    # Lanczos can miss copies of a repeated eigenvalue, so those of eigenvalue 1 are written down and set aside.
    known = _component_vectors(adjacency, degrees, count if regularization == 0 else 0)
    if known.shape[0] == count:
        return known.toarray().T
    if count >= MANY_VECTORS:
        return _by_subspace_iteration(operator, count, tolerance, seed)

    def multiply(vector: np.ndarray) -> np.ndarray:
        return operator @ vector - 2 * (known.T @ (known @ vector))

    rest = LinearOperator(operator.shape, multiply, dtype=np.float32) if known.shape[0] else operator
    return np.hstack([known.toarray().T, _by_lanczos(rest, count - known.shape[0], tolerance, seed)[1]])


def _by_lanczos(operator: Any, count: int, tolerance: float, seed: int) -> tuple[np.ndarray, np.ndarray]:
    start = np.random.default_rng(seed).standard_normal(operator.shape[0], np.float32)
    # From 1.17, SciPy restarts from fresh entropy unless it is given a seed.
    seeded = {"rng": seed} if "rng" in inspect.signature(eigsh).parameters else {}
    values, vectors = eigsh(operator, count, which="LA", v0=start, tol=tolerance, **seeded)
    return values[::-1], vectors[:, ::-1]


def _component_vectors(adjacency: sp.csr_array, degrees: np.ndarray, count: int) -> sp.csr_array:
    """A row for each of the `count` largest components that have an edge."""
    if count == 0:
        return sp.csr_array((0, len(degrees)), dtype=np.float32)
    component = connected_components(adjacency, directed=False)[1]
    volume = np.bincount(component, degrees)
    values = np.sqrt(degrees / np.maximum(volume[component], 1e-30)).astype(np.float32)
    largest = np.argsort(-volume, kind="stable")[: min(count, np.count_nonzero(volume))]
    return sp.csr_array((values, (component, np.arange(len(degrees)))))[largest]


def _by_subspace_iteration(operator: sp.csr_array, count: int, tolerance: float, seed: int) -> np.ndarray:
    """Damp the spectrum below the wanted eigenvalues, turn the block to its best eigenvectors, and repeat."""
    n_nodes = operator.shape[0]
    width = count + max(MIN_SPARE, int(SPARE_SHARE * count))
    if 2 * width > n_nodes:
        return np.linalg.eigh(operator.toarray())[1][:, : -count - 1 : -1]
    # No eigenvalue of a matrix without negative entries lies further from 0 than the largest.
    radius = 1.01 * float(_by_lanczos(operator, 1, tolerance=1e-3, seed=seed)[0][0])
    vectors = np.random.default_rng(seed).random((n_nodes, width), np.float32) - 0.5
    scratch = np.empty_like(vectors)
    cut, lower_bound = radius / 2, -radius / 2  # a guess, and then what the block proves of an unwanted eigenvalue
    for _ in range(MAX_ROUNDS):
        _damp(operator, vectors, scratch, radius=radius, cut=cut)
        values, rotation = _rayleigh_ritz(operator, vectors, scratch)
        vectors, scratch = np.matmul(vectors, rotation, out=scratch), vectors
        checked = np.linspace(0, count - 1, CHECKED, dtype=int)
        sample = vectors.take(checked, axis=1)
        if np.linalg.norm(operator @ sample - sample * values[checked]) / np.sqrt(CHECKED) < tolerance * radius:
            break
        lower_bound = max(lower_bound, float(values[(count + width) // 2]))
        cut = min(lower_bound, 0.99 * radius)
    return vectors[:, :count]


def _damp(operator: sp.csr_array, vectors: np.ndarray, scratch: np.ndarray, *, radius: float, cut: float) -> None:
    """Apply in place the Chebyshev polynomial that stays within ±1 on the eigenvalues from −`radius` to `cut`."""
    centre, half_width = (cut - radius) / 2, (cut + radius) / 2
    growth = np.arccosh((radius - centre) / half_width)  # the logarithm of the largest gain of one degree
    degree = int(np.clip(np.log(2 * MAX_GAIN) / growth, 2, MAX_DEGREE))
    current, previous = vectors, scratch
    previous[:] = 0
    for step in range(degree):
        _recur(operator, current, previous, factor=(2 if step else 1) / half_width, centre=centre)
        previous, current = current, previous
    lengths = np.sqrt(np.einsum("ij,ij->j", current, current))
    np.divide(current, np.maximum(lengths, 1e-30), out=vectors)


def _rayleigh_ritz(operator: sp.csr_array, vectors: np.ndarray, scratch: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Make `vectors` orthonormal in place. Returns the best eigenvalues in their span, and the turn to the vectors."""
    whitening, _ = orthonormalizer(vectors.T @ vectors)
    # A triangle does the same in half the operations, and needs no room for its result.
    triangle = np.linalg.cholesky(whitening @ whitening.T).astype(np.float32)
    strmm(1.0, triangle.T, vectors.T, overwrite_b=True)

    scratch[:] = 0
    _recur(operator, vectors, scratch, factor=1, centre=0)
    projected = np.zeros_like(triangle)  # it is symmetric, and `eigh` reads only the lower half
    for first in range(0, len(projected), BAND):
        projected[first:, first : first + BAND] = vectors[:, first:].T @ scratch[:, first : first + BAND]
    values, rotation = np.linalg.eigh(projected)
    return values[::-1], rotation[:, ::-1].copy()


def _recur(operator: sp.csr_array, current: np.ndarray, previous: np.ndarray, *, factor: float, centre: float) -> None:
    """Overwrite `previous` with factor·(operator − centre)·current − previous."""
    matrix = operator.indptr, operator.indices, operator.data * np.float32(factor)
    own_weight = np.float32(-factor * centre)

    def recur_rows(rows: slice) -> None:
        _add_neighbors(matrix, own_weight, current, rows.start, previous[rows])

    if current.size <= CHUNK_VALUES:  # less work than starting the threads is
        recur_rows(slice(0, len(current)))
    else:
        parallel_map(recur_rows, row_chunks(*current.shape))


@kernel(fastmath=True)
def _add_neighbors(matrix: tuple, own_weight: np.float32, table: np.ndarray, start: int, out: np.ndarray) -> None:
    """Overwrite `out` with the rows of (matrix + own_weight)·table from `start` on, less `out`."""
    indptr, indices, weights = matrix
    width = table.shape[1]
    for row in range(len(out)):
        total, own = out[row], table[start + row]
        for column in range(width):
            total[column] = own_weight * own[column] - total[column]
        first, stop = indptr[start + row], indptr[start + row + 1]
        # Four neighbours at a time wait for memory together.
        rest = stop - (stop - first) % 4
        for entry in range(first, rest, 4):
            a, b = table[indices[entry]], table[indices[entry + 1]]
            c, d = table[indices[entry + 2]], table[indices[entry + 3]]
            of_a, of_b, of_c, of_d = weights[entry], weights[entry + 1], weights[entry + 2], weights[entry + 3]
            for column in range(width):
                total[column] += of_a * a[column] + of_b * b[column] + of_c * c[column] + of_d * d[column]
        for entry in range(rest, stop):
            neighbor, weight = table[indices[entry]], weights[entry]
            for column in range(width):
                total[column] += weight * neighbor[column]
