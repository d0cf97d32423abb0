"""Pair probabilities that also use the clusters, fitted to judgements that the pair model did not see."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logit

from wsne_dgl.constraints.judgements import Constraints
from wsne_dgl.entities.candidates import Candidates
from wsne_dgl.entities.model import Entities
from wsne_dgl.entities.records import Records
from wsne_dgl.entities.resolution import Resolution, link

# For the pair's own log odds, sharing a cluster, and the intercept: where a fit to few judgements stays.
TYPICAL_WEIGHTS = np.array([0.65, 1.8, -0.9])
PRECISIONS = np.array([10.0, 1.0, 2.0])


def calibrated(records: Records, candidates: Candidates, constraints: Constraints, resolution: Resolution) -> Entities:
    """What a run keeps of a resolution."""
    learnt, weights = resolution.learnt, TYPICAL_WEIGHTS
    compared = candidates.find(constraints.pairs) >= 0
    must = constraints.must[compared]
    if must.any() and not must.all():
        # Clusters made under the judgements would agree with every one of them.
        free = link(candidates, resolution.chances, constraints[:0], cut=learnt.model.cut)
        together = np.equal(*free[constraints.pairs[compared].T])
        weights = _fit_weights(np.c_[learnt.held_out[compared], together, np.ones(len(must))], must)
    return Entities(records, candidates, learnt.model, learnt.log_odds, weights)


def _fit_weights(inputs: np.ndarray, must: np.ndarray) -> np.ndarray:
    signed = inputs * np.where(must, 1.0, -1.0)[:, None]
    offsets = signed[:, -1] * logit(must.mean())

    def cost(weights: np.ndarray) -> tuple[float, np.ndarray]:
        margins, drift = signed @ weights + offsets, weights - TYPICAL_WEIGHTS
        value = PRECISIONS @ drift**2 / 2 + np.logaddexp(0, -margins).sum()
        return value, PRECISIONS * drift - expit(-margins) @ signed

    return minimize(cost, TYPICAL_WEIGHTS, jac=True, method="L-BFGS-B").x
