"""The nearest others of each record, and what their lists say about a pair."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy.sparse as sp

from wsne_dgl.entities.bags import row_products
from wsne_dgl.entities.views import View
from wsne_dgl.utils.chunks import row_chunks


@dataclass(frozen=True)
class Neighbors:
    """Each record's nearest others in one view, nearest first."""

    view: View
    others: np.ndarray  # (n, k), with -1 where there are no more
    similarities: np.ndarray  # (n, k), with 0 there

    @classmethod
    def of(cls, view: View, records: np.ndarray, count: int) -> Self:
        """Search the view for the `count` nearest to each of `records`."""
        others = view.nearest(records, count)
        pairs = np.c_[records.astype(np.int32).repeat(count), others.clip(min=0).ravel()]
        return cls(view, others, view.similarity(pairs).reshape(others.shape) * (others >= 0))

    def pairs(self) -> np.ndarray:
        """Each record with each of its neighbours."""
        return np.c_[np.arange(len(self.others), dtype=np.int32).repeat(self.others.shape[1]), self.others.ravel()]

    def ranks(self, pairs: np.ndarray, similarity: np.ndarray) -> np.ndarray:
        """(2, m): the place of each pair in the list of either of its records, from 1. Ties share the best place."""
        ranks = np.empty((2, len(pairs)), np.int16)
        for chunk in row_chunks(len(pairs), 2 * self.others.shape[1]):
            nearer = self.similarities[pairs[chunk].T] > similarity[chunk, None] + 1e-5
            ranks[:, chunk] = 1 + nearer.sum(axis=2)
        return ranks

    def background(self) -> np.ndarray:
        """How alike each record is to those of other entities. A list that is all one entity would overstate it."""
        last = self.similarities[:, min(self.others.shape[1], len(self.others) // 2) - 1]
        return np.minimum(last, min(np.quantile(last, 0.25), 0.9))

    def shared(self, pairs: np.ndarray, reach: int) -> np.ndarray:
        """The overlap of the two records' lists, counting only neighbours that return the favour."""
        n_records, count = self.others.shape
        weights = np.exp(-np.arange(count, dtype=np.float32) / reach) * (self.others >= 0)
        lists = (weights.ravel(), self.others.clip(min=0).ravel(), np.arange(n_records + 1) * count)
        listed = sp.csr_array(lists, shape=(n_records, n_records))
        return overlap(listed.multiply(listed.T).sqrt(), pairs)


def overlap(links: sp.csr_array, pairs: np.ndarray) -> np.ndarray:
    """The cosine of two rows of a weighted graph in which each node is also linked to itself."""
    links = sp.csr_array(links + sp.eye_array(links.shape[0], dtype=np.float32))
    lengths = np.sqrt(links.power(2).sum(axis=1))
    return row_products(links, pairs) / (lengths[pairs[:, 0]] * lengths[pairs[:, 1]])
