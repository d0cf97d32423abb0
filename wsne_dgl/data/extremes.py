"""Limits on feature values and edge weights, so that a few extreme ones do not decide the result."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import scipy.sparse as sp

from wsne_dgl.data.graph import Graph, Matrix

UNLIMITED = float(np.finfo(np.float32).max)
FENCE_ROWS = 5_000  # enough to place the 99th percentile
MIN_FENCE_VALUES = 8  # fewer do not show what is usual
# Each fence: the share of values that it leaves out at either end, and how many spans of the rest it lies beyond them.
# For a normal column the far one is at 9 standard deviations, and the near one at 4.7.
FAR_FENCE = (0.1, 3.0)
NEAR_FENCE = (0.01, 0.5)
PLACEHOLDER_SIZE = 50  # times a usual entry, so that -99 among flags is one
# What surveys and instruments write for a missing value. float32 holds each exactly.
NINES = np.array([-99, *(sign * (10**digits - 1) for digits in range(3, 8) for sign in (-1, 1))], np.float32)
LARGE_UNIT = 4  # times a usual entry
SPARSE_CAP = 20  # times the 99th percentile: word counts have long tails that are real
WEIGHT_CAPS = {0.99: 10, 0.9: 100}  # a quantile of the weights, and how many times it an edge may weigh
WEIGHT_SAMPLE = 1_000_000


@dataclass(frozen=True)
class Limits:
    """rows → `fills`, or 0, for each of `placeholders` → clipped to `low` and `high` → × `units`."""

    low: np.ndarray  # (n_columns,) float32
    high: np.ndarray
    units: np.ndarray | None = None
    placeholders: np.ndarray | None = None  # values such as -999, which stand for a missing one
    fills: np.ndarray | None = None  # (n_columns,) the medians of dense columns

    @classmethod
    def fit(cls, sample: Matrix) -> Self:
        """Limits that ordinary values do not reach."""
        if not is_mostly_zero(sample):
            return cls._fit_dense(_spread_rows(sample))
        columns = sp.csc_array(sample, copy=True)
        columns.eliminate_zeros()
        placeholders = find_placeholders(columns)
        columns.data[np.isin(columns.data, placeholders)] = 0
        columns.eliminate_zeros()

        counts = np.diff(columns.indptr)
        units = _column_units(columns)
        sizes = np.abs(columns.data) * units.repeat(counts)
        cap = SPARSE_CAP * float(np.quantile(sizes, 0.99, method="lower")) if len(sizes) else UNLIMITED
        high = np.minimum(cap / units.astype(np.float64), UNLIMITED).astype(np.float32)
        low = -high
        if len(full := np.flatnonzero(2 * counts > sample.shape[0])):
            low[full], high[full] = column_fences(columns[:, full].tocsr())
        return cls(low, high, units if (units != 1).any() else None, placeholders if len(placeholders) else None)

    @classmethod
    def _fit_dense(cls, sample: Matrix) -> Self:
        matrix = sample.toarray() if isinstance(sample, sp.sparray) else sample
        if not len(nines := find_nines(matrix.T)):
            return cls(*column_fences(matrix))
        is_missing = np.isin(matrix, nines)
        fills = np.ma.median(np.ma.masked_array(matrix, is_missing), axis=0).filled(0).astype(np.float32)
        return cls(*column_fences(np.where(is_missing, np.nan, matrix)), placeholders=nines, fills=fills)

    def __call__(self, rows: Matrix) -> Matrix:
        """A limited copy of the rows, sparse if they are."""
        if isinstance(rows, np.ndarray):
            return self._limited(rows, slice(None))
        return sp.csr_array((self._limited(rows.data, rows.indices), rows.indices, rows.indptr), rows.shape)

    def _limited(self, values: np.ndarray, columns: np.ndarray | slice) -> np.ndarray:
        limited = np.clip(values, self.low[columns], self.high[columns])
        if self.placeholders is not None:
            fills = 0 if self.fills is None else self.fills[columns]
            limited = np.where(np.isin(values, self.placeholders), fills, limited)
        return limited if self.units is None else limited * self.units[columns]


def is_mostly_zero(matrix: Matrix) -> bool:
    entries = matrix if isinstance(matrix, np.ndarray) else matrix.data
    return 2 * np.count_nonzero(entries) < matrix.shape[0] * matrix.shape[1]


def fences(values: np.ndarray) -> tuple[float, float]:
    """The lowest and highest value that one column may take. NaN is skipped.

    A column with nothing beyond its far fences keeps those. Another gets its near fences where they are closer, which
    pulls a few stray values in to the edge of the rest, while a group of more than 1% still stands well apart.
    """
    values = np.sort(_spread_rows(values[~np.isnan(values)]))
    median = float(values[len(values) // 2]) if len(values) else 0.0
    others = values[values != median]  # or else a column that is mostly 0 would have no span
    if len(others) < MIN_FENCE_VALUES:
        return -UNLIMITED, UNLIMITED

    def fence(share: float, spans: float) -> tuple[float, float]:
        skipped = int(np.ceil(share * len(others)))
        low, high = min(float(others[skipped]), median), max(float(others[-1 - skipped]), median)
        return low - spans * (high - low), high + spans * (high - low)

    low, high = fence(*FAR_FENCE)
    if values[0] < low or values[-1] > high:
        near_low, near_high = fence(*NEAR_FENCE)
        low, high = max(low, near_low), min(high, near_high)
    return max(low, -np.finfo(values.dtype).max.item()), min(high, np.finfo(values.dtype).max.item())


def column_fences(sample: Matrix) -> tuple[np.ndarray, np.ndarray]:
    """`fences` for each column. One with too few values to tell gets the widest of the others'."""
    rows = _spread_rows(sample)
    matrix = rows.toarray() if isinstance(rows, sp.sparray) else rows
    low, high = np.array([fences(column) for column in np.ascontiguousarray(matrix.T)], np.float32).T
    unknown = high == UNLIMITED
    if unknown.any() and not unknown.all():
        centre = np.nan_to_num(matrix[:, unknown][: 2 * MIN_FENCE_VALUES + 1])
        centre = np.median(centre, axis=0)
        reach = np.maximum(-low[~unknown], high[~unknown]).max()
        low[unknown], high[unknown] = np.minimum(centre, -reach), np.maximum(centre, reach)
    return low.copy(), high.copy()


def find_placeholders(columns: sp.csc_array) -> np.ndarray:
    """The lowest or highest stored value, where it recurs in several columns and is far from every other value."""
    found = []
    for value in {columns.data.min(), columns.data.max()} if columns.nnz else ():
        entries = np.flatnonzero(columns.data == value)
        if len(entries) == columns.nnz or len(np.unique(np.searchsorted(columns.indptr, entries, side="right"))) < 3:
            continue
        ratios = np.delete(columns.data, entries) / value
        if ratios.max() < 0.5 and np.median(np.abs(ratios)) * PLACEHOLDER_SIZE < 1:
            found.append(value)
    return np.sort(np.array(found, columns.dtype))


def find_nines(columns: Iterable[np.ndarray]) -> np.ndarray:
    """Those of `NINES` that mostly lie beyond the fences of their columns' other values, however often they occur."""
    votes = np.zeros(len(NINES))
    for values in columns:
        if (is_nines := np.isin(values, NINES)).any():
            low, high = fences(values[~is_nines])
            counts = (values[is_nines, None] == NINES).sum(axis=0)
            votes += np.where((low > NINES) | (high < NINES), counts, -counts)
    return NINES[votes > 0]


def with_scaled_weights(graph: Graph, *, capped: bool = True) -> Graph:
    """The graph with a mean weight of 1, after its extreme weights are `capped`.

    Self loops and must-links weigh 1, so weights in small units would switch the graph off, as would one huge weight.
    """
    if graph.weights is None:
        return graph
    sample = graph.weights[:: max(1, len(graph.weights) // WEIGHT_SAMPLE)]
    # An undirected edge is stored twice, and the heaviest edge of a small graph must not set its own cap.
    sample = np.sort(sample)[: max(1, len(sample) - 2)]
    cap = min(times * float(np.quantile(sample, share, method="lower")) for share, times in WEIGHT_CAPS.items())
    weights = np.minimum(graph.weights, np.float32(min(cap, UNLIMITED) if capped else UNLIMITED))
    weights /= np.float32(weights.mean(dtype=np.float64))
    return replace(graph, weights=weights)


def _spread_rows(matrix: Matrix) -> Matrix:
    """At most `FENCE_ROWS` rows. They are drawn, since a stride could fall in step with a table's own order."""
    if matrix.shape[0] <= FENCE_ROWS:
        return matrix
    return matrix[np.sort(np.random.default_rng(0).choice(matrix.shape[0], FENCE_ROWS, replace=False))]


def _column_units(columns: sp.csc_array) -> np.ndarray:
    """Factors that bring columns in large units to the usual size, if they would outweigh all the others."""
    counts = np.diff(columns.indptr)
    units = np.ones(len(counts), np.float32)
    used = np.flatnonzero(counts)
    if len(used) < 2:
        return units
    sizes = np.abs(columns.data).astype(np.float64)
    # The geometric mean gives the size of a column's usual entry without a sort.
    usual_sizes = np.exp(np.add.reduceat(np.log(sizes), columns.indptr[used]) / counts[used])
    energies = usual_sizes**2 * counts[used]
    usual_size = np.quantile(usual_sizes, 0.5, method="lower")
    is_large = usual_sizes > LARGE_UNIT * usual_size
    is_large &= energies > energies[~is_large].sum() * 2
    units[used[is_large]] = usual_size / usual_sizes[is_large]
    return np.maximum(units, np.finfo(np.float32).tiny)
