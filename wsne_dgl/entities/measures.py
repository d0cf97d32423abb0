"""How alike the two records of each pair are: named columns that span about 1, and are 0 where a field is empty."""

from collections.abc import Iterator
from typing import TypeAlias

import numpy as np

from wsne_dgl.entities.bags import Bags, row_products
from wsne_dgl.entities.candidates import pair_keys
from wsne_dgl.entities.linkage import components
from wsne_dgl.entities.neighbors import Neighbors
from wsne_dgl.entities.tokens import number_counts
from wsne_dgl.entities.views import TextField, Views

Columns: TypeAlias = Iterator[tuple[str, np.ndarray]]

LOOKALIKE_RANK = 20  # about how far down a record's list people still find pairs worth judging
SHARED_REACHES = (5, 20)  # ranks over which a shared neighbour's weight falls by e: for small and large entities


def in_context(near: Neighbors, pairs: np.ndarray, similarity: np.ndarray, ranks: np.ndarray) -> Columns:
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


def of_text(field: TextField, pairs: np.ndarray) -> Columns:
    """Each measure is centred, so that the 0 of an empty field lies between agreeing and disagreeing."""
    values, repeats = field.codes[pairs], np.bincount(field.codes)
    both = (np.diff(field.trigrams.indptr) > 0)[values].all(axis=1)
    if not both.any():
        return
    yield "empty", ~both

    trigrams = Bags.of(field.trigrams, repeats)
    cosine = trigrams.similarity(values)
    yield "trigrams", (cosine - 1 / 2) * both
    yield "trigrams squared", (cosine**2 - 1 / 3) * both
    yield "one within the other", (_containment(cosine, trigrams.lengths[values.T]) - 1 / 2) * both
    # A typo makes the rarest trigrams of all, so it costs less where they are not weighted.
    present = trigrams.rows.sign()
    sizes = np.diff(present.indptr).clip(min=1)[values.T]
    yield "spelling", (row_products(present, values) / np.sqrt(sizes.prod(axis=0)) - 1 / 2) * both

    words = Bags.of(field.words, repeats)
    cosine, lengths = words.similarity(values), words.lengths[values.T]
    yield "words of one within the other", (_containment(cosine, lengths) - 1 / 2) * both
    shared = np.sqrt(cosine * lengths.prod(axis=0))
    typical = np.median(words.lengths[words.lengths > 0])
    yield "rare words", (shared / typical / 2 - 1 / 4) * both

    digits = Bags.of(number_counts(field.values), repeats)
    yield "digits", (digits.similarity(values) - 1 / 2) * (digits.lengths > 0)[values].all(axis=1)


def _containment(cosine: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """The share of the shorter bag that is in the longer, from (2, m) lengths."""
    return np.minimum(cosine * lengths.max(axis=0) / lengths.min(axis=0).clip(min=1e-9), 1)


def of_numbers(values: np.ndarray, pairs: np.ndarray) -> Columns:
    """Closeness is by rank, so that units and outliers do not matter."""
    filled = ~np.isnan(values)
    shares = np.searchsorted(np.sort(values[filled]), values) / max(1, filled.sum())
    both, gap = filled[pairs].all(axis=1), np.abs(shares[pairs[:, 0]] - shares[pairs[:, 1]])
    yield "empty", ~both
    yield "close", (np.exp(-5 * gap) - 1 / 2) * both
    yield "very close", (np.exp(-100 * gap) - 1 / 2) * both


def of_links(views: Views, pairs: np.ndarray) -> Columns:
    n_records, edges = views.records.n_records, views.records.edges
    shared = views.links.similarity(pairs)
    yield "linked", np.isin(pair_keys(pairs), pair_keys(edges))
    yield "shared neighbours", shared
    yield "within two steps", shared > 0
    component = components(n_records, edges)
    yield "connected", component[pairs[:, 0]] == component[pairs[:, 1]]
