"""A second regression, in a space that is stretched along the directions which tell the classes apart.

A few judged nodes cannot show those directions, but the labels that they give to thousands of others can.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from wsne_dgl.interview.placement import NOISE, Placement
from wsne_dgl.interview.start import Points
from wsne_dgl.utils.linear import softmax, unit_rows

STRETCH = 0.64  # the share of a squared distance that lies along those directions: from .36 up it hardly matters
GUESS_SHARPNESS = 30.0  # so that the first regression's labels are nearly one-hot
RIDGE = 0.002  # for each node of the sample


@dataclass(frozen=True, eq=False)
class SelfTrained:
    """Scores like those of `placement`, and about half a point more accurate."""

    placement: Placement
    separating: np.ndarray  # (d, classes), or (d, d) for more classes than that
    stretch: float
    weights: np.ndarray  # (examples, classes)

    @classmethod
    def of(cls, placement: Placement, sample: Points, trust: float) -> Self:
        """The more `trust` there still is in the starting clusters, the less is stretched."""
        guesses, directions = softmax(GUESS_SHARPNESS * placement.scores(sample)), sample.directions
        covariance = directions.T @ directions + RIDGE * len(directions) * np.eye(directions.shape[1], dtype=np.float32)
        separating = np.linalg.solve(covariance, directions.T @ (guesses - guesses.mean(axis=0)))
        if separating.shape[1] > len(separating):  # a square factor gives the same products
            separating = np.linalg.qr(separating.T, mode="r").T
        stretch = STRETCH * (1 - trust)

        examples = _stretched(placement.points, separating, stretch)
        residuals = placement.targets - examples.shares @ placement.prior
        weights = np.linalg.solve(examples.kernel(examples) + NOISE * np.eye(len(residuals)), residuals)
        return cls(placement, separating, stretch, weights.astype(np.float32))

    def scores(self, points: Points) -> np.ndarray:
        """(nodes, classes): near 1 for a node's class, and near 0 for the others."""
        points, examples = (_stretched(part, self.separating, self.stretch) for part in (points, self.placement.points))
        return points.shares @ self.placement.prior + points.kernel(examples) @ self.weights


def _stretched(points: Points, separating: np.ndarray, stretch: float) -> Points:
    along = unit_rows(points.directions @ separating)
    directions = np.hstack([(1 - stretch) ** 0.5 * points.directions, stretch**0.5 * along])
    return Points(directions.astype(np.float32, copy=False), points.shares)
