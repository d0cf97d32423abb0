"""Dense rows, such as embeddings of images: how alike two are, and which are nearest to each."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from wsne_dgl.clustering.nearest import nearest_neighbors, top_products
from wsne_dgl.utils.chunks import row_chunks
from wsne_dgl.utils.linear import principal_components, unit_rows

SAMPLE_ROWS = 20_000  # enough for the covariance of a few hundred columns
# With fewer columns, the length of a row says as much as its direction.
MIN_COSINE_WIDTH = 16
# A column may have this many times the median spread, so that one in large units does not drown the rest.
MAX_SPREAD = 4.0
# Whitening stops at this many times the mean variance: the weakest directions are mostly noise.
WHITENING_FLOOR = 1.0
MAX_WIDTH = 256  # of the whitened rows; the directions after these hardly move a cosine
TYPICAL_NEIGHBORS = 30


@dataclass(frozen=True)
class Vectors:
    """Centred rows, compared by cosine or, if there is a `radius`, by distance. An empty row is all 0."""

    rows: np.ndarray
    filled: np.ndarray  # which rows are not empty
    radius: float | None = None  # the distance at which similarity is a half

    @classmethod
    def of(cls, matrix: np.ndarray) -> Self:
        """From rows in which NaN marks an empty cell."""
        n_rows, width = matrix.shape
        filled = ~np.isnan(matrix).all(axis=1)
        sample = np.ma.masked_invalid(matrix[:: 1 + n_rows // SAMPLE_ROWS].astype(np.float64))
        mean, spread = sample.mean(axis=0).filled(0), sample.std(axis=0).filled(0)
        cap = MAX_SPREAD * np.median(spread[spread > 0]) if spread.any() else 1.0
        scale = 1 / np.maximum(spread, cap)
        rows = np.nan_to_num(matrix - mean.astype(np.float32), copy=False)
        rows *= scale.astype(np.float32)
        if width >= MIN_COSINE_WIDTH:
            return cls(unit_rows(rows), filled)
        # About the distance within which evenly spread rows would have that many neighbours.
        radius = np.linalg.norm(spread * scale) * (TYPICAL_NEIGHBORS / n_rows) ** (1 / width)
        return cls(rows, filled, max(float(radius), 1e-12))

    def whitened(self) -> Self:
        """With the strongest directions damped. They hold what many entities share, such as a camera or a topic."""
        if self.radius is not None:
            return self
        directions, variances = principal_components(self.rows[:: 1 + len(self.rows) // SAMPLE_ROWS], MAX_WIDTH)
        scales = (variances + WHITENING_FLOOR * variances.mean() + 1e-20) ** -0.5
        return type(self)(unit_rows(self.rows @ (directions.T * scales)), self.filled)

    def similarity(self, pairs: np.ndarray) -> np.ndarray:
        """At most 1, for each of (m, 2) rows."""
        found = np.empty(len(pairs), np.float32)
        for chunk in row_chunks(len(pairs), self.rows.shape[1]):
            first, second = self.rows[pairs[chunk].T]
            if self.radius is None:
                found[chunk] = np.einsum("ij,ij->i", first, second)
            else:
                found[chunk] = 1 / (1 + np.linalg.norm(first - second, axis=1) / self.radius)
        return found * self.filled[pairs].all(axis=1)

    def nearest(self, queries: np.ndarray, count: int) -> np.ndarray:
        """(len(queries), count) other rows, nearest first, and -1 where there are no more."""
        found = np.full((len(queries), count + 1), -1, np.int32)
        kept = np.flatnonzero(self.filled)
        if len(kept) == 0:
            return found[:, :count]
        points = self.rows if len(kept) == len(self.rows) else self.rows[kept]
        if len(queries) == len(self.rows):  # then an index may pay for itself
            near = np.full((len(queries), min(count + 1, len(kept))), -1)
            near[kept] = nearest_neighbors(points, count + 1)
            near = near[queries]
        else:
            offsets = -np.einsum("ij,ij->i", points, points) / 2
            near = top_products(self.rows[queries], points, count + 1, offsets)[1]
        found[:, : near.shape[1]] = np.where((near >= 0) & self.filled[queries, None], kept[near], -1)
        # Among copies a row need not come first in its own list, or be in it at all.
        others_first = np.argsort(found == queries[:, None], axis=1, kind="stable")
        return np.take_along_axis(found, others_first[:, :count], axis=1)

    def sketch(self, dim: int) -> np.ndarray:
        """(n, dim) rows with about the same cosines."""
        width = self.rows.shape[1]
        if width <= dim:
            return np.pad(self.rows, ((0, 0), (0, dim - width)))
        return self.rows @ np.random.default_rng(0).standard_normal((width, dim), np.float32) / np.float32(dim**0.5)
