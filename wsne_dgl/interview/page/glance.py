"""The clusters as the page lists them beside each question."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from wsne_dgl.interview.session import Interview

UNSEEN = -1


@dataclass(frozen=True)
class Glance:
    """Labelling every node of a large graph after each answer would take seconds, so there a sample stands in."""

    labels: np.ndarray  # (n,) with UNSEEN for the nodes that were left out
    sizes: np.ndarray  # by cluster number
    is_estimate: bool = False

    @classmethod
    def exact(cls, labels: np.ndarray) -> Self:
        """From every node."""
        return cls(labels, np.bincount(labels))

    @classmethod
    def sampled(cls, interview: Interview, sample: np.ndarray, others: np.ndarray) -> Self:
        """From a fair `sample` of the nodes. A cluster that it misses shows if it holds some of the `others`."""
        seen, labels = np.union1d(sample, others), np.full(len(interview.node_ids_), UNSEEN)
        labels[seen] = interview.labels_of(interview.node_ids_[seen])
        at_least = np.bincount(labels[seen])
        estimates = np.bincount(labels[sample], minlength=len(at_least)) * len(labels) // len(sample)
        return cls(labels, np.maximum(estimates, at_least), is_estimate=True)
