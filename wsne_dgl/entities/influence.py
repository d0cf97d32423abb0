"""What judgements say beyond the pair model: about the records around their own, and about where to stop merging."""

import numpy as np
import scipy.sparse as sp
from scipy.special import expit, logit

from wsne_dgl.constraints.judgements import Constraints
from wsne_dgl.entities.candidates import Candidates
from wsne_dgl.entities.linkage import Dendrogram
from wsne_dgl.utils.jit import kernel

# Chosen on interviews about image vectors and author names. From 4 to 8 they hardly differ.
PULL = 4.0  # the most log odds that judgements add to a pair around them, or take from it
FAINT = 0.01  # weaker links and resemblances are dropped, which keeps the products sparse
MOST_SPREAD = 2000  # judgements of each kind, the latest, which bounds the memory
WEAKEST_MERGE = 0.002  # a pair that comes together later than this is as good as apart
SHIFTS = np.linspace(-5, 5, 101)  # of the cut, in log odds
LEAST_SHIFT = 1.0  # following a smaller one only undoes what the answers have settled
# Most of an interview's pairs come together within this many log odds of the cut, and at most two fifths of others.
BORDER = 2.0


def with_surroundings(candidates: Candidates, log_odds: np.ndarray, kept: Constraints) -> np.ndarray:
    """The candidates' log odds, where a judgement also bears on the likely matches of its two records.

    Without this, a must-link between two clusters would only pull one record across, and a cannot-link push one out.
    """
    if len(kept) == 0:
        return log_odds
    n_records, chances = candidates.n_records, expit(log_odds)
    likely = chances > FAINT
    links = sp.csr_array((chances[likely], tuple(candidates.pairs[likely].T)), shape=(n_records, n_records))
    links = links + links.T + sp.eye_array(n_records, dtype=np.float32, format="csr")
    adjusted = log_odds.copy()
    for must, sign in ((True, 1), (False, -1)):
        first, second = (_resemblance(links, records) for records in kept.pairs[kept.must == must][-MOST_SPREAD:].T)
        # A record that resembles both ends is shared between them.
        shares = (first + second).power(-1.0)
        first, second = ((side * side * shares).T.tocsr() for side in (first, second))
        near = np.diff((first + second).indptr) > 0
        rows = np.flatnonzero(near[candidates.pairs].all(axis=1))
        low, high = candidates.pairs[rows].T
        support = (first[low] * second[high]).sum(axis=1) + (second[low] * first[high]).sum(axis=1)
        adjusted[rows] += sign * PULL * np.tanh(support)
    return adjusted


def cut_shift(
    candidates: Candidates, chances: np.ndarray, judged: Constraints, *, usual: float, borderline: bool
) -> float:
    """The log odds to add to the `usual` cut, from the strength at which each judged pair would come together.

    Only borderline judgements say where to stop: those known to be `borderline`, or that those strengths show to be.
    """
    if len(judged) == 0:
        return 0.0
    unsettled = np.zeros(candidates.n_records, bool)
    tree = Dendrogram.grow(candidates.pairs, chances, judged[:0], unsettled, floor=WEAKEST_MERGE)
    strengths = _joining_strengths(tree.merges, tree.strengths, candidates.n_records, judged.pairs.astype(np.int64))
    margins = logit(strengths.clip(WEAKEST_MERGE / 2, 0.999)) - logit(usual)
    signs = np.where(judged.must, 1, -1)
    shift = min(SHIFTS, key=lambda shift: np.logaddexp(0, signs * (shift - margins)).sum() + shift**2 / 2)
    # Raising the cut shatters the small clusters that no question was about, so this sign alone only ever lowers it.
    borderline = borderline or bool(shift < 0 and np.median(np.abs(margins - shift)) < BORDER)
    return float(shift) if borderline and abs(shift) >= LEAST_SHIFT else 0.0


def _resemblance(links: sp.csr_array, records: np.ndarray) -> sp.csr_array:
    """(len(records), n): by paths of two likely matches, with 1 for the record that is best reached."""
    paths = links[records] @ links
    paths.data /= np.maximum.reduceat(paths.data, paths.indptr[:-1]).repeat(np.diff(paths.indptr))
    paths.data[paths.data < FAINT] = 0
    paths.eliminate_zeros()
    return paths.sqrt()


@kernel()
def _joining_strengths(merges: np.ndarray, strengths: np.ndarray, n_records: int, pairs: np.ndarray) -> np.ndarray:
    """The strength of the merge that first puts each pair in one cluster, or 0 if none does."""
    parents, sizes, left_at = np.arange(n_records), np.ones(n_records), np.zeros(n_records)
    for step in range(len(merges)):
        small, large = np.int64(merges[step, 0]), np.int64(merges[step, 1])
        while parents[small] != small:
            small = parents[small]
        while parents[large] != large:
            large = parents[large]
        if sizes[small] > sizes[large]:
            small, large = large, small
        parents[small], left_at[small] = large, strengths[step]
        sizes[large] += sizes[small]

    found = np.ones(len(pairs))
    for row in range(len(pairs)):
        first, second = pairs[row, 0], pairs[row, 1]
        # Climb from whichever was merged earlier, until the two meet or both are roots.
        while first != second and found[row] > 0:
            if left_at[first] < left_at[second]:
                first, second = second, first
            found[row], first = left_at[first], parents[first]
    return found
