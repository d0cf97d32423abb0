"""Turn a first clustering into a linear classifier, by inferring the clusters of the judged nodes."""

import numpy as np
from scipy.optimize import minimize

from wsne_dgl.clustering.beliefs import propagate_beliefs
from wsne_dgl.clustering.head import ClusterHead
from wsne_dgl.clustering.likelihood import fit_sharpness
from wsne_dgl.clustering.merging import Pieces
from wsne_dgl.clustering.shortlist import Shortlist
from wsne_dgl.constraints.judgements import Constraints
from wsne_dgl.utils.linear import softmax, unit_rows

ROUNDS = 5  # the labels have settled by then
RIDGE = 2.0  # in mean squared lengths of a row
FREE_WEIGHT = 400.0  # all the unjudged nodes together count as this many judged ones
PAIR_COST = 4.6  # the log odds of a judgement that is right 99 times in 100
START_SHARPNESS = 8.0  # brings scores between 0 and 1 within reach of `fit_sharpness`
LEAST_TYPICAL_SCORE = 0.4  # with more clusters than columns all scores shrink, and are scaled back up to this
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
        self.judged = z[judged]
        self.weights = np.where(judged, 1, FREE_WEIGHT / max(2000, (~judged).sum())).astype(np.float32)
        self.mean = self.weights @ z / self.weights.sum()
        self.rows = z - self.mean
        weighted = self.rows * self.weights[:, None]
        ridge = RIDGE * (np.square(self.rows).sum(axis=1).mean() + 1e-6) * np.eye(z.shape[1], dtype=np.float32)
        self.solver = weighted @ np.linalg.inv(weighted.T @ self.rows + ridge)
        self.leverage = np.einsum("ij,ij->i", self.rows, self.solver)[:, None]

    def refine(self, labels: np.ndarray, n_clusters: int) -> tuple[ClusterHead, float]:
        """The head, and the likelihood of the pairs under its left-out scores."""
        shortlist = self._shortlist(labels, n_clusters)
        soft = (shortlist.clusters == labels[:, None]).astype(np.float32)
        for _ in range(ROUNDS):
            mass = shortlist.totals(soft, self.weights) + np.float32(1e-3)
            shares = mass / mass.sum()
            coefficients = shortlist.spread(soft).T @ self.solver  # the rows are centred, so the shares drop out
            fitted = shortlist.products(self.rows, coefficients) + shortlist.pick(shares)
            left_out = (fitted - self.leverage * soft) / (1 - self.leverage)
            gain = _gain(typical=shortlist.totals(soft * left_out, self.weights) / mass)
            logits = left_out * shortlist.pick(gain)
            lift = _lift_to_survive(logits, shortlist)
            logits += shortlist.pick(lift)
            fit = fit_sharpness(logits, shortlist, self.constraints)
            soft = self._beliefs(logits * fit.sharpness, shortlist)
        head = ClusterHead(coefficients * gain[:, None], (shares - coefficients @ self.mean) * gain + lift)
        return head.sharpened(fit.sharpness), fit.likelihood

    def polish(self, head: ClusterHead) -> ClusterHead:
        """Move to a softmax regression, as far as the pairs can support. It draws finer borders than least squares."""
        start, strength = np.c_[head.weights, head.offsets], POLISH_PAIRS / len(self.constraints)
        rows = np.c_[self.judged, np.ones(len(self.judged), np.float32)]
        shortlist, ones = Shortlist.best(rows, start), np.ones(len(rows), np.float32)

        def moved(drift: np.ndarray) -> np.ndarray:
            return (start + drift.reshape(start.shape)).astype(np.float32)

        def cost(drift: np.ndarray, targets: np.ndarray) -> tuple[float, np.ndarray]:
            soft = softmax(shortlist.products(rows, moved(drift)))
            value = strength * (drift @ drift) / 2 - (targets * np.log(soft + 1e-12)).sum(dtype=np.float64)
            errors = soft * targets.sum(axis=1, keepdims=True) - targets
            return value, strength * drift + (shortlist.spread(errors).T @ rows).ravel()

        drift = np.zeros(start.size)
        for _ in range(POLISH_ROUNDS):
            targets = self._beliefs(shortlist.products(rows, moved(drift)), shortlist)
            mass = shortlist.totals(targets, ones) + np.float32(1e-3)
            targets *= shortlist.pick(np.minimum(1, LARGEST_MASS * np.median(mass) / mass))
            drift = minimize(cost, drift, targets, "L-BFGS-B", jac=True, options={"maxiter": 15}).x
        polished = moved(drift)
        return ClusterHead(polished[:, :-1].copy(), polished[:, -1])

    def _shortlist(self, labels: np.ndarray, n_clusters: int) -> Shortlist:
        """The clusters whose centres are nearest to each node, and its own."""
        centres = np.zeros((n_clusters, self.rows.shape[1]), np.float32)
        centres[np.unique(labels)] = Pieces.by_labels(labels).soft.T @ self.rows
        return Shortlist.best(self.rows, unit_rows(centres)).including(labels)

    def _beliefs(self, logits: np.ndarray, shortlist: Shortlist) -> np.ndarray:
        costs = PAIR_COST * self.constraints.weights
        return softmax(propagate_beliefs(shortlist.clusters, logits, self.constraints, costs))


def _gain(typical: np.ndarray) -> np.ndarray:
    """The factor on each cluster's scores, from the `typical` score of its members.

    Regression shrinks the scores of small clusters most. Undoing half of that keeps them from vanishing.
    """
    overall = max(float(typical.mean()), 1e-3)
    typical = np.maximum(typical, min(0.05, overall / 8))
    return START_SHARPNESS * max(1, LEAST_TYPICAL_SCORE / overall) * np.sqrt(typical.mean() / typical)


def _lift_to_survive(logits: np.ndarray, shortlist: Shortlist) -> np.ndarray:
    """For each cluster, what must be added to its logit for it to win a few nodes: mostly 0."""
    fewest = int(SMALLEST_SHARE * len(logits) / shortlist.n_clusters)
    gaps = logits.max(axis=1, keepdims=True) - logits
    return shortlist.smallest(gaps, rank=fewest) * np.float32(1.01)
