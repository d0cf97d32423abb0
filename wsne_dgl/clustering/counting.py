"""How many clusters the judgements call for."""

import numpy as np

from wsne_dgl.clustering.likelihood import log_ratios
from wsne_dgl.clustering.merging import MAX_PIECES, Pieces, merge_path
from wsne_dgl.clustering.spectral import SpectralMap
from wsne_dgl.constraints.judgements import Constraints

# In log likelihood, for each cluster more or fewer than the shape of the embedding suggests. More clusters always
# fit the pairs a little better, and a few pairs cannot show every class.
COST_OF_MORE = 4.5
COST_OF_FEWER = 1.0
FIRST_PIECES = 96
PIECES_PER_CLUSTER = 3  # with fewer, some pieces straddle two classes, so the count is sought again on more
COUNT_STEP = 0.97  # large counts are scored only this far apart


def count_cost(count: int, by_shape: int) -> float:
    """The prior against `count` clusters, where the embedding alone suggests `by_shape`."""
    return COST_OF_MORE * max(0, count - by_shape) + COST_OF_FEWER * max(0, by_shape - count)


def plausible_counts(z: np.ndarray, constraints: Constraints, by_shape: int, seed: int) -> list[int]:
    """The counts around the point where merging more pieces stops explaining the pairs better."""
    n_must = int(constraints.must.sum())
    most_pieces = max(3, min(MAX_PIECES, len(z) // 2, max(n_must // 2, int(4 * np.sqrt(n_must)), 2 * by_shape)))
    n_pieces = min(FIRST_PIECES, most_pieces, max(int(4 * np.sqrt(n_must)), 2 * by_shape))
    peak = _likeliest_count(z, constraints, by_shape, n_pieces, seed)
    while PIECES_PER_CLUSTER * peak > n_pieces and n_pieces < most_pieces:
        n_pieces = min(4 * n_pieces, most_pieces)
        peak = _likeliest_count(z, constraints, by_shape, n_pieces, seed)
    if peak > FIRST_PIECES // 2:
        return [peak]  # so many classes are told apart only by many pairs, which leave little doubt
    step = 1 + peak // 12
    # Impure pieces put the peak too high, so much lower counts are tried too.
    counts = {*range(peak - 2 * step, peak + 3 * step, step), peak // 2, min(peak, by_shape)}
    return sorted(count for count in counts if count >= 2)


def _likeliest_count(z: np.ndarray, constraints: Constraints, by_shape: int, n_pieces: int, seed: int) -> int:
    points = SpectralMap.signed(z, max(16, n_pieces // 2))(z)
    pieces = Pieces.by_kmeans(points, max(3, n_pieces), seed)
    merits, last_scored = {}, np.inf
    for merge in merge_path(pieces, points, constraints, n_expected=max(2, n_pieces // 4)):
        if 1 < merge.count <= COUNT_STEP * last_scored:
            ratios = log_ratios(pieces.merged(merge.cluster_of_piece), constraints)
            merits[merge.count] = ratios @ constraints.weights - count_cost(merge.count, by_shape)
            last_scored = merge.count
    return max(merits, key=merits.__getitem__)
