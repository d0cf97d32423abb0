"""Choosing the candidate pairs, and measuring how alike the two records of each are."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self, TypeAlias

import numpy as np
import scipy.sparse as sp

from wsne_dgl.entities.bags import Bags, row_products
from wsne_dgl.entities.candidates import Candidates, distinct_pairs, pair_keys
from wsne_dgl.entities.linkage import components
from wsne_dgl.entities.tokens import number_counts
from wsne_dgl.entities.views import TextField, View, Views
from wsne_dgl.utils.chunks import row_chunks

Columns: TypeAlias = Iterator[tuple[str, np.ndarray]]

# Long lists help large entities a little, and cost time and memory in proportion, so large tables get short ones.
MOST_NEIGHBORS, FEWEST_NEIGHBORS, NEIGHBOR_BUDGET = 30, 10, 600_000
LOOKALIKE_RANK = 20  # about how far down a record's list people still find pairs worth judging
SHARED_REACHES = (5, 20)  # ranks over which a shared neighbour's weight falls by e: for small and large entities
# A pair's lead is how much of the way it is from its records' background to equal. With no judgements, it is as likely
# a match as not at this share of a clear duplicate's lead. Two photos of one thing differ more than two typings do.
MIDPOINT_SHARE, VECTOR_MIDPOINT_SHARE, START_SLOPE = 0.6, 0.33, 14.0
LEAST_CLEAR_LEAD = 0.6  # in a table without duplicates, the best leads are those of chance
EDGE_LEAD = 0.3  # an edge tips a pair that is somewhat alike, and not one that is unlike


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


def compare(views: Views, judged: np.ndarray) -> Candidates:
    """The candidates: each record's neighbours in every view, its likeliest edges, and the (k, 2) `judged` pairs."""
    records = views.records
    count = int(np.clip(NEIGHBOR_BUDGET // records.n_records, FEWEST_NEIGHBORS, MOST_NEIGHBORS))
    lists = {name: Neighbors.of(view, np.arange(records.n_records), count) for name, view in views.searched.items()}
    edges = _likeliest_edges(records.edges, next(iter(lists.values())).view, count)
    pairs = distinct_pairs(np.concatenate([*(near.pairs() for near in lists.values()), edges, judged.astype(np.int32)]))

    found: dict[str, np.ndarray] = {}

    def keep(field: str, columns: Columns) -> None:
        found.update((f"{field}: {name}", column.astype(np.float16)) for name, column in columns if column.any())

    lookalike, lead = np.zeros(len(pairs), bool), np.zeros(len(pairs), np.float32)
    for name, near in lists.items():
        similarity = near.view.similarity(pairs)
        ranks = near.ranks(pairs, similarity)
        keep(name, _in_context(near, pairs, similarity, ranks))
        lookalike |= ranks.min(axis=0) <= min(count, LOOKALIKE_RANK)
        background = near.background()[pairs].mean(axis=1)
        lead += (similarity - background) / (1 - background) / len(lists)
    share = MIDPOINT_SHARE if any(isinstance(near.view, Bags) for near in lists.values()) else VECTOR_MIDPOINT_SHARE
    start = START_SLOPE * (lead - share * _clear_lead(records.n_records, pairs, lead))
    for name, field in views.texts.items():
        keep(name, _of_text(field, pairs))
    for name, values in records.numbers.items():
        keep(name, _of_numbers(values, pairs))
    for name, vectors in views.vectors.items():
        both = vectors.filled[pairs].all(axis=1)
        keep(name, iter([("unwhitened", vectors.similarity(pairs)), ("empty", ~both)]))
    if len(records.edges):
        keep("edges", _of_links(views, pairs))
        start += START_SLOPE * EDGE_LEAD * found.get("edges: linked", 0)

    names, columns = list(found), np.empty((len(found), len(pairs)), np.float16)
    for row, name in enumerate(names):
        columns[row] = found.pop(name)
    return Candidates(records.n_records, pairs, names, columns, lookalike, start.astype(np.float16))


def _clear_lead(n_records: int, pairs: np.ndarray, lead: np.ndarray) -> float:
    """The lead of a clear duplicate in this table."""
    best = np.zeros(n_records, np.float32)
    for records in pairs.T:
        np.maximum.at(best, records, lead)
    return max(LEAST_CLEAR_LEAD, float(np.quantile(best, 0.9)))


def _likeliest_edges(edges: np.ndarray, view: View, count: int) -> np.ndarray:
    """The edges that are among the `count` most alike at either end."""
    order = np.argsort(-view.similarity(edges), kind="stable")
    ends = edges[order].ravel()
    by_node = np.argsort(ends, kind="stable")
    places = np.arange(len(ends)) - np.searchsorted(ends[by_node], ends[by_node])
    return edges[order[by_node[places < count] // 2]]


def _in_context(near: Neighbors, pairs: np.ndarray, similarity: np.ndarray, ranks: np.ndarray) -> Columns:
    """A similarity means more between records that are like few others."""
    best, usual = near.similarities[:, 0], near.similarities[:, :LOOKALIKE_RANK].mean(axis=1)
    first, second = pairs.T
    yield "similarity", similarity
    yield "beside the best", similarity - (best[first] + best[second]) / 2
    yield "beside the better best", similarity - np.maximum(best[first], best[second])
    yield "beside the usual", similarity - (usual[first] + usual[second]) / 2
    # Quarters of a logarithm span about 1, as the other columns do.
    yield "better rank", -np.log(ranks.min(axis=0)) / 4
    yield "worse rank", -np.log(ranks.max(axis=0)) / 4
    for reach in SHARED_REACHES:
        yield f"shared of {reach}", near.shared(pairs, reach)


def _of_text(field: TextField, pairs: np.ndarray) -> Columns:
    """Each measure is centred, so that the 0 of an empty field lies between agreeing and disagreeing."""
    values, repeats = field.codes[pairs], np.bincount(field.codes)
    both = (np.diff(field.trigrams.indptr) > 0)[values].all(axis=1)
    if not both.any():
        return
    yield "empty", ~both

    trigrams = Bags.of(field.trigrams, repeats)
    cosine = trigrams.similarity(values)
    first, second = trigrams.lengths[values.T]
    imbalance = np.maximum(first, second) / np.minimum(first, second).clip(min=1e-9)
    yield "trigrams", (cosine - 1 / 2) * both
    yield "trigrams squared", (cosine**2 - 1 / 3) * both
    yield "one within the other", (np.minimum(cosine * imbalance, 1) - 1 / 2) * both

    words = Bags.of(field.words, repeats)
    shared = np.sqrt(words.similarity(values) * words.lengths[values].prod(axis=1))
    typical = np.median(words.lengths[words.lengths > 0])
    yield "rare words", (shared / typical / 2 - 1 / 4) * both

    digits = Bags.of(number_counts(field.values), repeats)
    yield "digits", (digits.similarity(values) - 1 / 2) * (digits.lengths > 0)[values].all(axis=1)


def _of_numbers(values: np.ndarray, pairs: np.ndarray) -> Columns:
    """Closeness is by rank, so that units and outliers do not matter."""
    filled = ~np.isnan(values)
    shares = np.searchsorted(np.sort(values[filled]), values) / max(1, filled.sum())
    both, gap = filled[pairs].all(axis=1), np.abs(shares[pairs[:, 0]] - shares[pairs[:, 1]])
    yield "empty", ~both
    yield "close", (np.exp(-5 * gap) - 1 / 2) * both
    yield "very close", (np.exp(-100 * gap) - 1 / 2) * both


def _of_links(views: Views, pairs: np.ndarray) -> Columns:
    n_records, edges = views.records.n_records, views.records.edges
    shared = views.links.similarity(pairs)
    yield "linked", np.isin(pair_keys(pairs), pair_keys(edges))
    yield "shared neighbours", shared
    yield "within two steps", shared > 0
    component = components(n_records, edges)
    yield "connected", component[pairs[:, 0]] == component[pairs[:, 1]]
