"""What judgements say about the records around their own."""

import numpy as np
import scipy.sparse as sp
from scipy.special import expit

from wsne_dgl.constraints.judgements import Constraints
from wsne_dgl.entities.candidates import Candidates

# Chosen on interviews about image vectors and author names. From 4 to 8 they hardly differ.
PULL = 4.0  # the most log odds that judgements add to a pair around them, or take from it
FAINT = 0.01  # weaker links and resemblances are dropped, which keeps the products sparse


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
        first, second = (_resemblance(links, records) for records in kept.pairs[kept.must == must].T)
        # A record that resembles both ends is shared between them.
        shares = (first + second).power(-1.0)
        first, second = ((side * side * shares).T.tocsr() for side in (first, second))
        near = np.diff((first + second).indptr) > 0
        rows = np.flatnonzero(near[candidates.pairs].all(axis=1))
        low, high = candidates.pairs[rows].T
        support = (first[low] * second[high]).sum(axis=1) + (second[low] * first[high]).sum(axis=1)
        adjusted[rows] += sign * PULL * np.tanh(support)
    return adjusted


def _resemblance(links: sp.csr_array, records: np.ndarray) -> sp.csr_array:
    """(len(records), n): by paths of two likely matches, with 1 for the record that is best reached."""
    paths = links[records] @ links
    paths.data /= np.maximum.reduceat(paths.data, paths.indptr[:-1]).repeat(np.diff(paths.indptr))
    paths.data[paths.data < FAINT] = 0
    paths.eliminate_zeros()
    return paths.sqrt()
