"""How likely each judgement is to be wrong."""

import numpy as np
from scipy.special import expit

from wsne_dgl.constraints.judgements import Constraints

PRIOR_ODDS_WRONG = 0.1


def chance_wrong(log_odds: np.ndarray, constraints: Constraints) -> np.ndarray:
    """From the model's log odds of a must-link. A heavier judgement starts with better odds of being right."""
    return expit(np.where(constraints.must, -log_odds, log_odds) + np.log(PRIOR_ODDS_WRONG / constraints.weights))


def suspicion(log_odds: np.ndarray, constraints: Constraints, labels: np.ndarray) -> np.ndarray:
    """`chance_wrong`, raised to at least 0.5 for a judgement that the clusters break."""
    chance = chance_wrong(log_odds, constraints)
    return np.where(constraints.satisfied_by(labels), chance, (1 + chance) / 2)
