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
CUT_GRID = np.linspace(-6, 2, 81)  # log odds
CUT_TOLERANCE = 1.0  # in log odds: following a smaller drift only undoes what the answers have settled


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


def fitted_cut(candidates: Candidates, chances: np.ndarray, judged: Constraints, usual: float) -> float:
    """The strength down to which clusters should merge, from that at which each judged pair would come together."""
    unsettled = np.zeros(candidates.n_records, bool)
    tree = Dendrogram.grow(candidates.pairs, chances, judged[:0], unsettled, floor=WEAKEST_MERGE)
    strengths = _joining_strengths(tree.merges, tree.strengths, candidates.n_records, judged.pairs.astype(np.int64))
    margins = logit(strengths.clip(WEAKEST_MERGE / 2, 0.999)) - CUT_GRID[:, None]
    misfit = np.logaddexp(0, np.where(judged.must, -margins, margins)).sum(axis=1)
    drift = CUT_GRID - logit(usual)
    best = np.argmin(misfit + drift**2 / 2)
    return usual if abs(drift[best]) < CUT_TOLERANCE else float(expit(CUT_GRID[best]))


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
