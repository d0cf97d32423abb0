"""The user's judgements about pairs of nodes."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np


@dataclass(frozen=True, eq=False)
class Constraints:
    """Judged pairs in the order given. Inside the library `pairs` holds node positions; from a file, node ids."""

    pairs: np.ndarray  # (m, 2)
    must: np.ndarray  # (m,) bool: True for a must-link, False for a cannot-link
    weights: np.ndarray  # (m,) positive floats
    skipped: int = 0  # rows whose answer was blank
    where: Callable[[int], str] | None = None  # names a pair's file and line in an error
    group_names: dict[Any, str] = field(default_factory=dict)  # from `node,group`: each node's group, keyed as `pairs`

    def __len__(self) -> int:
        return len(self.must)

    def __getitem__(self, rows: np.ndarray) -> Self:
        return type(self)(self.pairs[rows], self.must[rows], self.weights[rows], group_names=self.group_names)

    def satisfied_by(self, labels: np.ndarray) -> np.ndarray:
        return np.equal(*labels[self.pairs.T]) == self.must

    def at_mean_weight_one(self) -> Self:
        """Only the ratios of the weights matter, so the model always sees them on one scale."""
        return replace(self, weights=self.weights / self.weights.mean()) if len(self) else self
