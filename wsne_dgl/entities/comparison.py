"""Choosing the candidate pairs, and measuring how alike the two records of each are."""

from dataclasses import replace

import numpy as np

from wsne_dgl.entities import measures
from wsne_dgl.entities.bags import Bags
from wsne_dgl.entities.candidates import Candidates, distinct_pairs
from wsne_dgl.entities.neighbors import Neighbors
from wsne_dgl.entities.records import Records
from wsne_dgl.entities.views import View, Views

# Long lists help large entities a little, and cost time and memory in proportion, so large tables get short ones.
MOST_NEIGHBORS, FEWEST_NEIGHBORS, NEIGHBOR_BUDGET = 30, 10, 600_000
# A pair's lead is how much of the way it is from its records' background to equal. With no judgements, it is as likely
# a match as not at this share of a clear duplicate's lead. Two photos of one thing differ more than two typings do.
MIDPOINT_SHARE, VECTOR_MIDPOINT_SHARE, START_SLOPE = 0.6, 0.33, 14.0
NEAR_COPY_LEADS = (0.85, 0.97)  # over which vectors go from views of one thing to copies of one, like text
LEAST_CLEAR_LEAD = 0.6  # in a table without duplicates, the best leads are those of chance
EDGE_LEAD = 0.3  # an edge tips a pair that is somewhat alike, and not one that is unlike


def compare(records: Records, judged: np.ndarray, dim: int) -> tuple[Candidates, np.ndarray]:
    """The candidates, among which are the (k, 2) `judged` pairs, and an (n, dim) embedding of the records."""
    count = int(np.clip(NEIGHBOR_BUDGET // records.n_records, FEWEST_NEIGHBORS, MOST_NEIGHBORS))
    # A crowd of identical records would fill one another's lists, and hide the records that they must be told from.
    copies = _surplus_copies(records, judged, allowed=count // 2)
    if len(copies) == 0:
        views = Views(records)
        return _compare_all(views, judged, count), views.embedding(dim)
    rows = np.delete(np.arange(records.n_records, dtype=np.int32), copies[:, 0])
    views, places = Views(records.at(rows)), np.searchsorted(rows, np.arange(records.n_records))
    places[copies[:, 0]] = places[copies[:, 1]]
    found = _compare_all(views, np.r_[places[judged], places[copies[:, 1:]]], count)
    candidates = replace(found, n_records=records.n_records, pairs=rows[found.pairs], copies=copies)
    return candidates, views.embedding(dim)[places]


def _surplus_copies(records: Records, judged: np.ndarray, allowed: int) -> np.ndarray:
    """`Candidates.copies`: all but the first few of each set of identical records that have no edge or judgement."""
    free = np.delete(np.arange(records.n_records, dtype=np.int32), np.r_[records.edges.ravel(), judged.ravel()])
    checksums = records.checksums()[free]
    order = np.argsort(checksums, kind="stable")
    firsts = np.searchsorted(checksums[order], checksums[order])
    surplus = np.flatnonzero(np.arange(len(order)) - firsts >= allowed)
    return free[order[np.c_[surplus, firsts[surplus], firsts[surplus] + 1]]]


def _compare_all(views: Views, judged: np.ndarray, count: int) -> Candidates:
    """The pairs are each record's `count` neighbours in every view, its likeliest edges, and those `judged`."""
    records = views.records
    lists = {name: Neighbors.of(view, np.arange(records.n_records), count) for name, view in views.searched.items()}
    edges = _likeliest_edges(records.edges, next(iter(lists.values())).view, count)
    pairs = distinct_pairs(np.concatenate([*(near.pairs() for near in lists.values()), edges, judged.astype(np.int32)]))

    found: dict[str, np.ndarray] = {}

    def keep(field: str, columns: measures.Columns) -> None:
        found.update((f"{field}: {name}", column.astype(np.float16)) for name, column in columns if column.any())

    lookalike, lead = np.zeros(len(pairs), bool), np.zeros(len(pairs), np.float32)
    for name, near in lists.items():
        similarity = near.view.similarity(pairs)
        ranks = near.ranks(pairs, similarity)
        keep(name, measures.in_context(near, pairs, similarity, ranks))
        lookalike |= ranks.min(axis=0) <= min(count, measures.LOOKALIKE_RANK)
        background = near.background()[pairs].mean(axis=1)
        lead += (similarity - background) / (1 - background) / len(lists)
    has_text = any(isinstance(near.view, Bags) for near in lists.values())
    start = START_SLOPE * (lead - _midpoint(records.n_records, pairs, lead, has_text))
    for name, field in views.texts.items():
        keep(name, measures.of_text(field, pairs))
    for name, values in records.numbers.items():
        keep(name, measures.of_numbers(values, pairs))
    for name, vectors in views.vectors.items():
        both = vectors.filled[pairs].all(axis=1)
        keep(name, iter([("unwhitened", vectors.similarity(pairs)), ("empty", ~both)]))
    if len(records.edges):
        keep("edges", measures.of_links(views, pairs))
        start += START_SLOPE * EDGE_LEAD * found.get("edges: linked", 0)

    names, columns = list(found), np.empty((len(found), len(pairs)), np.float16)
    for row, name in enumerate(names):
        columns[row] = found.pop(name)
    no_copies = np.empty((0, 3), np.int32)
    return Candidates(records.n_records, pairs, names, columns, lookalike, start.astype(np.float16), no_copies)


def _midpoint(n_records: int, pairs: np.ndarray, lead: np.ndarray, has_text: bool) -> float:
    """The lead at which a pair is as likely a match as not, from that of a clear duplicate in this table."""
    best = np.zeros(n_records, np.float32)
    for records in pairs.T:
        np.maximum.at(best, records, lead)
    clear = max(LEAST_CLEAR_LEAD, float(np.quantile(best, 0.9)))
    if has_text:
        return clear * MIDPOINT_SHARE
    return clear * float(np.interp(clear, NEAR_COPY_LEADS, [VECTOR_MIDPOINT_SHARE, MIDPOINT_SHARE]))


def _likeliest_edges(edges: np.ndarray, view: View, count: int) -> np.ndarray:
    """The edges that are among the `count` most alike at either end."""
    order = np.argsort(-view.similarity(edges), kind="stable")
    ends = edges[order].ravel()
    by_node = np.argsort(ends, kind="stable")
    places = np.arange(len(ends)) - np.searchsorted(ends[by_node], ends[by_node])
    return edges[order[by_node[places < count] // 2]]
