"""Cluster numbers that stay put while the clusters change."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from wsne_dgl.runs.succession import match_clusters


@dataclass(frozen=True, eq=False)
class Numbering:
    """The user's number for each of a view's clusters. None is given twice: a new cluster must look new."""

    numbers: np.ndarray
    watched: np.ndarray  # the numbers of the watched nodes
    first_unused: int

    def following(self, watched: np.ndarray, n_clusters: int) -> Self:
        """For a view that gives the watched nodes these clusters. Each takes the number of the one that it matches."""
        numbers = np.full(n_clusters, -1)
        numbers[watched] = self.watched
        # Of many small clusters nearly all are as they were, and only the others need matching.
        sizes = np.bincount(watched, minlength=n_clusters)
        has_changed = sizes != np.bincount(self.watched)[numbers]
        has_changed[watched[numbers[watched] != self.watched]] = True
        numbers[has_changed] = -1
        if (rows := has_changed[watched]).any():
            clusters, earlier = match_clusters(self.watched[rows], watched[rows])
            numbers[clusters] = earlier
        unmatched = np.flatnonzero(numbers < 0)
        numbers[unmatched] = self.first_unused + np.arange(len(unmatched))
        return type(self)(numbers, numbers[watched].astype(np.int32), self.first_unused + len(unmatched))
