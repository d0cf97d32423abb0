"""How well soft clusters explain judged pairs: the score behind every choice that needs no labels."""

import numpy as np
from scipy.optimize import minimize_scalar

from wsne_dgl.constraints.judgements import Constraints
from wsne_dgl.utils.linear import softmax

# No single pair, which may be wrong, can cost more than this probability does.
FLOOR = 0.01
# A few pairs are easily all explained, which alone would call for certainty.
SHARPNESS_PRIOR = 2.0


def pair_likelihood(soft: np.ndarray, constraints: Constraints) -> float:
    """The mean log ratio of a judgement's probability to that of the same judgement on a random pair.

    Users choose how many pairs of each kind to give. The ratio does not depend on that, so one large cluster gains
    nothing from must-links alone.
    """
    same = np.einsum("ij,ij->i", *soft[constraints.pairs.T])
    chance = np.clip(np.square(soft.mean(axis=0)).sum(), 1e-6, 1 - 1e-6)
    ratio = np.where(constraints.must, same / chance, (1 - same) / (1 - chance))
    return float(np.average(np.log(FLOOR + (1 - FLOOR) * np.maximum(ratio, 0)), weights=constraints.weights))


def best_sharpness(logits: np.ndarray, constraints: Constraints, reach: float = 1.5) -> tuple[float, float]:
    """The factor on `logits`, within e^±reach, that explains the pairs best, and their likelihood at it."""

    def cost(log_factor: float) -> float:
        soft = softmax(logits * np.float32(np.exp(log_factor)))
        return SHARPNESS_PRIOR * log_factor**2 / len(constraints) - pair_likelihood(soft, constraints)

    found = minimize_scalar(cost, bounds=(-reach, reach), options={"xatol": 0.1})
    return float(np.exp(found.x)), -float(found.fun)
