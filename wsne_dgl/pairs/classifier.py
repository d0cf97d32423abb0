"""The probability that two nodes belong together, by logistic regression on the Hadamard product of their rows."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import expit, logit

from wsne_dgl.clustering.soft import SoftClusters, chance_agreement
from wsne_dgl.constraints.judgements import Constraints
from wsne_dgl.utils.chunks import row_chunks
from wsne_dgl.utils.threads import parallel_map

AGREEMENT_FLOOR = 0.002
DEFAULT_SLOPE = 0.8
TYPICAL_WRONG = 0.05
MOST_WRONG = 0.2


def pair_scores(z: np.ndarray, soft: SoftClusters, pairs: np.ndarray) -> np.ndarray:
    """(m, 2): the sum of the Hadamard product, and the log odds that the soft clusters agree.

    Unlike single columns of z, both mean the same in every model, so they can be pooled over folds.
    """
    return np.c_[np.einsum("ij,ij->i", *z[pairs.T]), _agreement_odds(soft, pairs)]


def _agreement_odds(soft: SoftClusters, pairs: np.ndarray) -> np.ndarray:
    return logit(AGREEMENT_FLOOR + (1 - 2 * AGREEMENT_FLOOR) * np.minimum(soft.agreement(pairs), 1))


@dataclass(frozen=True)
class PairClassifier:
    hadamard_weights: np.ndarray  # (d,)
    agreement_weight: float
    intercept: float  # for pairs that are must-links half of the time

    @classmethod
    def uncalibrated(cls, dim: int, labels: np.ndarray) -> Self:
        """The soft clusters alone, for when there are too few pairs to fit to."""
        return cls(np.zeros(dim, np.float32), DEFAULT_SLOPE, -DEFAULT_SLOPE * float(logit(chance_agreement(labels))))

    def calibrated(self, scores: np.ndarray, judged: Constraints) -> Self:
        """Fit to out-of-fold `pair_scores`, with one weight shared by all the columns of the product."""
        start = np.array([0, self.agreement_weight, self.intercept])
        product, agreement, intercept = _logistic_regression(scores, judged, start)
        return type(self)(np.full_like(self.hadamard_weights, product), float(agreement), float(intercept))

    @classmethod
    def from_products(cls, z: np.ndarray, judged: Constraints) -> Self:
        """The paper's classifier: a weight for each column of the product, fitted to the training pairs."""
        products = np.multiply(*z[judged.pairs.T])
        scale = np.sqrt(np.square(products).sum(axis=0) / max(1, len(judged))) + 1e-12
        fitted = _logistic_regression(products / scale, judged, np.zeros(z.shape[1] + 1))
        return cls((fitted[:-1] / scale).astype(np.float32), 0.0, float(fitted[-1]))

    def log_odds(self, z: np.ndarray, soft: SoftClusters, pairs: np.ndarray) -> np.ndarray:
        """At even prior odds, for (m, 2) node positions."""

        def of_chunk(rows: slice) -> np.ndarray:
            products = np.multiply(*z.take(pairs[rows].T, axis=0)) @ self.hadamard_weights
            return products + self.agreement_weight * _agreement_odds(soft, pairs[rows])

        chunks = parallel_map(of_chunk, row_chunks(len(pairs), z.shape[1]))
        return np.concatenate([np.empty(0), *chunks]) + self.intercept

    def score_log_odds(self, scores: np.ndarray) -> np.ndarray:
        """The same from `pair_scores`, for a classifier that was fitted to them."""
        return scores @ [self.hadamard_weights[0], self.agreement_weight] + self.intercept


def _logistic_regression(inputs: np.ndarray, judged: Constraints, start: np.ndarray) -> np.ndarray:
    """Weights, then the intercept at even odds, under a unit Gaussian prior about `start`.

    The share of wrong judgements is fitted too, so that they do not flatten the probabilities of the truth.
    scikit-learn has neither that nor a prior away from 0, which is all that a handful of pairs can go on.
    """
    from scipy.optimize import minimize

    if len(np.unique(judged.must)) < 2:
        return start
    design, signs = np.c_[inputs, np.ones(len(inputs))], np.where(judged.must, 1.0, -1.0)
    offset = logit(np.average(judged.must, weights=judged.weights))

    def cost(unknowns: np.ndarray) -> tuple[float, np.ndarray]:
        drift, wrong = unknowns[:-1] - start, unknowns[-1]
        right = expit(signs * (design @ unknowns[:-1] + offset))
        seen = wrong + (1 - 2 * wrong) * right
        slope = judged.weights / seen
        value = drift @ drift / 2 + wrong / TYPICAL_WRONG - judged.weights @ np.log(seen)
        by_weights = drift - (slope * (1 - 2 * wrong) * right * (1 - right) * signs) @ design
        return value, np.r_[by_weights, 1 / TYPICAL_WRONG - slope @ (1 - 2 * right)]

    bounds = [(None, None)] * len(start) + [(1e-4, MOST_WRONG)]
    return minimize(cost, np.r_[start, TYPICAL_WRONG], jac=True, bounds=bounds).x[:-1]
