"""Turn a first clustering into a linear classifier, by inferring the clusters of the judged nodes."""

import numpy as np
from scipy.optimize import minimize

from wsne_dgl.clustering.beliefs import propagate_beliefs
from wsne_dgl.clustering.head import ClusterHead
from wsne_dgl.clustering.likelihood import best_sharpness
from wsne_dgl.constraints.judgements import Constraints
from wsne_dgl.utils.linear import softmax

ROUNDS = 5
RIDGE = 2.0
FREE_WEIGHT = 400.0  # all the unjudged nodes together count as this many judged ones
PAIR_COST = 4.6
START_SHARPNESS = 8.0
SMALLEST_SHARE = 0.03  # of an average cluster
POLISH_ROUNDS = 3
POLISH_PAIRS = 600.0  # with this many pairs, the ridge head is a prior of unit variance
LARGEST_MASS = 3.0  # in median clusters: one that holds most of the judged nodes would swallow the rest


class Refiner:
    """Alternates ridge regression on soft labels with belief propagation over the pairs.

    Each node is scored by the regression that leaves it out, so a label cannot confirm itself. Unjudged nodes join
    in with a small weight, which keeps the clusters tied to the shape of the data.
    """

    def __init__(self, z: np.ndarray, constraints: Constraints) -> None:
        """The judged nodes are the first rows of `z`."""
        self.constraints = constraints
        judged = np.zeros(len(z), bool)
        judged[constraints.pairs] = True
        self.judged = np.c_[z[judged], np.ones(judged.sum(), np.float32)]
        self.weights = np.where(judged, 1, FREE_WEIGHT / max(2000, (~judged).sum())).astype(np.float32)
        self.mean = self.weights @ z / self.weights.sum()
        self.rows = z - self.mean
        weighted = self.rows * self.weights[:, None]
        ridge = RIDGE * (np.square(self.rows).sum(axis=1).mean() + 1e-6) * np.eye(z.shape[1], dtype=np.float32)
        self.solver = np.linalg.inv(weighted.T @ self.rows + ridge) @ weighted.T
        self.leverage = np.einsum("ij,ji->i", self.rows, self.solver)[:, None]

    def refine(self, labels: np.ndarray, n_clusters: int) -> tuple[ClusterHead, float]:
        """The head, and the likelihood of the pairs under its left-out scores."""
        soft = np.eye(n_clusters, dtype=np.float32)[labels]
        for _ in range(ROUNDS):
            mass = self.weights @ soft + np.float32(1e-3)
            shares = mass / mass.sum()
            coefficients = self.solver @ (soft - shares)
            left_out = (self.rows @ coefficients - self.leverage * (soft - shares)) / (1 - self.leverage) + shares
            # Regression shrinks the scores of small clusters most. Undoing half of that keeps them from vanishing.
            typical = np.maximum(self.weights @ (soft * left_out) / mass, 0.05)
            gain = START_SHARPNESS * np.sqrt(typical.mean() / typical)
            logits = left_out * gain
            lift = _lift_to_survive(logits)
            sharpness, likelihood = best_sharpness(logits + lift, self.constraints)
            soft = self._beliefs((logits + lift) * sharpness)
        head = ClusterHead((coefficients * gain).T, (shares - self.mean @ coefficients) * gain + lift)
        return head.sharpened(sharpness), likelihood

    def polish(self, head: ClusterHead) -> ClusterHead:
        """Move to a softmax regression, as far as the pairs can support. It draws finer borders than least squares."""
        start, strength = np.r_[head.weights.T, head.offsets[None]], POLISH_PAIRS / len(self.constraints)

        def logits(drift: np.ndarray) -> np.ndarray:
            return self.judged @ (start + drift.reshape(start.shape)).astype(np.float32)

        def cost(drift: np.ndarray, targets: np.ndarray) -> tuple[float, np.ndarray]:
            soft = softmax(logits(drift))
            value = strength * (drift @ drift) / 2 - (targets * np.log(soft + 1e-12)).sum(dtype=np.float64)
            errors = soft * targets.sum(axis=1, keepdims=True) - targets
            return value, strength * drift + (self.judged.T @ errors).ravel()

        drift = np.zeros(start.size)
        for _ in range(POLISH_ROUNDS):
            targets = self._beliefs(logits(drift))
            mass = targets.sum(axis=0) + np.float32(1e-3)
            targets *= np.minimum(1, LARGEST_MASS * np.median(mass) / mass)
            drift = minimize(cost, drift, targets, "L-BFGS-B", jac=True, options={"maxiter": 15}).x
        polished = (start + drift.reshape(start.shape)).astype(np.float32)
        return ClusterHead(polished[:-1].T.copy(), polished[-1])

    def _beliefs(self, logits: np.ndarray) -> np.ndarray:
        candidates = np.broadcast_to(np.arange(logits.shape[1]), logits.shape)
        return softmax(propagate_beliefs(candidates, logits, self.constraints, PAIR_COST * self.constraints.weights))


def _lift_to_survive(logits: np.ndarray) -> np.ndarray:
    """For each cluster, what must be added to its logit for it to win a few nodes: mostly 0."""
    fewest = int(SMALLEST_SHARE * len(logits) / logits.shape[1])
    gaps = logits.max(axis=1) - logits.T
    return np.partition(gaps, fewest, axis=1)[:, fewest] * np.float32(1.01)
