"""How well soft clusters explain judged pairs: the score behind every choice that needs no labels."""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp
from scipy.optimize import minimize_scalar

from wsne_dgl.clustering.head import ClusterHead
from wsne_dgl.clustering.shortlist import Shortlist
from wsne_dgl.constraints.judgements import Constraints
from wsne_dgl.utils.linear import softmax

# No single pair, which may be wrong, can cost more than this probability does.
FLOOR = 0.01
# A few pairs are easily all explained, which alone would call for certainty.
SHARPNESS_PRIOR = 2.0


@dataclass(frozen=True)
class PairFit:
    """How well cluster logits explain some pairs, once scaled to suit them."""

    sharpness: float  # the factor on the logits
    likelihood: float  # the mean of `log_ratios` at that factor, less the prior's cost


def log_ratios(soft: np.ndarray | sp.csr_array, constraints: Constraints) -> np.ndarray:
    """For each judgement, the log of its probability under (n, k) `soft` over that on a random pair.

    Users choose how many pairs of each kind to give. The ratio does not depend on that, so one large cluster gains
    nothing from must-links alone.
    """
    first, second = (soft[ends] for ends in constraints.pairs.T)
    same = (first * second).sum(axis=1)
    shares = soft.mean(axis=0)
    chance = np.clip(shares @ shares, 1e-6, 1 - 1e-6)
    ratio = np.where(constraints.must, same / chance, (1 - same) / (1 - chance))
    return np.log(FLOOR + (1 - FLOOR) * np.maximum(ratio, 0))


def fit_sharpness(
    logits: np.ndarray,
    shortlist: Shortlist,
    constraints: Constraints,
    reach: float = 1.5,
    prior: np.ndarray | None = None,
) -> PairFit:
    """The factor on `logits`, within e^±reach, that explains the pairs best.

    With a (k,) log `prior`, a factor below 1 moves toward that, as in `ClusterHead.tempered`.
    """

    def cost(log_factor: float) -> float:
        factor = float(np.exp(log_factor))
        toward_prior = 0 if prior is None else max(0.0, 1 - factor) * shortlist.pick(prior)
        soft = softmax(logits * factor + toward_prior)
        likelihood = np.average(log_ratios(shortlist.spread(soft), constraints), weights=constraints.weights)
        return SHARPNESS_PRIOR * log_factor**2 / len(constraints) - likelihood

    found = minimize_scalar(cost, bounds=(-reach, reach), options={"xatol": 0.1})
    return PairFit(float(np.exp(found.x)), -float(found.fun))


def fit_head(head: ClusterHead, z: np.ndarray, constraints: Constraints, tempered: bool, reach: float = 1.0) -> PairFit:
    """`fit_sharpness` for a head on some rows, which hold the judged pairs and stand for all nodes."""
    shortlist, logits = Shortlist.with_logits(head, z)
    return fit_sharpness(logits, shortlist, constraints, reach, prior=head.log_shares(z) if tempered else None)
