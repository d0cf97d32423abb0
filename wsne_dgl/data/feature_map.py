"""From the user's features to a few centred, dense columns: fitted on a sample, applied in chunks."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy.sparse as sp

from wsne_dgl.data.extremes import Limits, is_mostly_zero
from wsne_dgl.data.graph import Matrix

REDUCED_WIDTH = 256  # bounds the memory that propagation takes for each node
SAMPLE_ROWS = 30_000  # over a hundred for each reduced column
# Without reduction, features keep their columns while they are this narrow or this few.
RAW_WIDTH = 512
RAW_VALUES = 2**26
RAW_LENGTH = 4.0  # of a typical row, as in a short bag of words; a learning rate suits only one scale
# A dense column may have this many times the median spread, so that one in large units does not drown the rest.
MAX_SPREAD = 4.0
# This many times beyond that, a column is in other units. Its size then means nothing, so it gets the median spread.
OTHER_UNITS = 10.0
TINY = 1e-30  # stands in for a length of 0


@dataclass(frozen=True)
class FeatureMap:
    """rows → `limits` → TF-IDF with `idf` → × `scale` → × `components` → − `mean`. A step that is None is skipped."""

    n_columns: int
    scale: np.ndarray
    mean: np.ndarray
    idf: np.ndarray | None = None
    components: np.ndarray | None = None  # (n_columns, width)
    limits: Limits | None = None  # None in a run of format 1

    @classmethod
    def fit(cls, features: Matrix, reduce: bool, seed: int) -> Self | None:
        """None when every node has the same features, which then say nothing."""
        n_nodes, width = features.shape
        rows = np.sort(np.random.default_rng(seed).choice(n_nodes, min(n_nodes, SAMPLE_ROWS), replace=False))
        sample = features[rows]
        if width == 0 or abs(sample[1:] - sample[:-1]).sum() == 0:
            return None
        limits = Limits.fit(sample)
        sample, scale = limits(sample), np.ones(width, np.float32)
        if not reduce and can_be_dense(features):
            length = max(float(np.sqrt((sample.astype(np.float64) ** 2).sum() / len(rows))), TINY)
            return cls(width, scale * (RAW_LENGTH / length), np.zeros(width, np.float32), limits=limits)

        idf = None
        if _is_bag_of_words(sample, limits):
            nodes_with_word = np.asarray((sample != 0).sum(axis=0)).ravel()
            idf = inverse_frequency(nodes_with_word, len(rows)).astype(np.float32)
            sample = _tf_idf(sample, idf)
        elif not (sp.issparse(sample) and is_mostly_zero(sample)):
            sample = _dense(sample)
            scale = _spread_factors(sample)
            sample = sample * scale

        components = _leading_components(sample, seed) if width > REDUCED_WIDTH else None
        reduced = _dense(sample if components is None else sample @ components)
        mean = reduced.mean(axis=0, dtype=np.float64)
        length = max(float(np.sqrt(reduced.var(axis=0, dtype=np.float64).sum())), TINY)
        return cls(width, scale / length, (mean / length).astype(np.float32), idf, components, limits)

    @property
    def width(self) -> int:
        return len(self.mean)

    def __call__(self, rows: Matrix) -> np.ndarray:
        if self.limits is not None:
            rows = self.limits(rows)
        if self.idf is not None:
            rows = _tf_idf(rows, self.idf)
        rows = rows * self.scale
        return _dense(rows if self.components is None else rows @ self.components) - self.mean


def can_be_dense(features: Matrix) -> bool:
    """Whether the features are narrow or few enough to keep every column."""
    n, width = features.shape
    return width <= RAW_WIDTH or n * width <= RAW_VALUES


def inverse_frequency(nodes_with_word: np.ndarray, n_nodes: int) -> np.ndarray:
    """The smoothed IDF of each word."""
    return 1 + np.log((1 + n_nodes) / (1 + nodes_with_word))


def _spread_factors(sample: np.ndarray) -> np.ndarray:
    """Factors that keep the columns' proportions, up to `MAX_SPREAD`."""
    spread = sample.std(axis=0, dtype=np.float64)
    cap = MAX_SPREAD * np.median(spread[spread > 0]) if spread.any() else 1.0
    divisors = np.where(spread > OTHER_UNITS * cap, MAX_SPREAD * spread, np.maximum(spread, cap))
    return (1 / divisors).astype(np.float32)


def _leading_components(sample: Matrix, seed: int) -> np.ndarray:
    from sklearn.utils.extmath import randomized_svd

    centred = sample if sp.issparse(sample) else sample - sample.mean(axis=0)  # centring would fill a sparse one
    _, _, components = randomized_svd(centred, n_components=REDUCED_WIDTH, n_iter=2, random_state=seed)
    return components.T.copy()


def _is_bag_of_words(sample: Matrix, limits: Limits) -> bool:
    """Mostly 0 and never negative, apart from any stray column in other units."""
    if not is_mostly_zero(sample):
        return False
    counts = sample if limits.units is None else sample[:, np.flatnonzero(limits.units == 1)]
    return bool(counts.min() >= 0)


def _tf_idf(rows: Matrix, idf: np.ndarray) -> sp.csr_array:
    rows = sp.csr_array(rows)
    weights = np.log1p(np.maximum(rows.data, 0)) * idf[rows.indices]
    weighted = sp.csr_array((weights, rows.indices, rows.indptr), rows.shape)
    lengths = np.sqrt(weighted.power(2).sum(axis=1))
    weighted.data /= np.maximum(lengths, 1e-20).repeat(np.diff(rows.indptr))
    return weighted


def _dense(rows: Matrix) -> np.ndarray:
    return rows.toarray() if isinstance(rows, sp.sparray) else rows
