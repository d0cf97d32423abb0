"""Signs, in a sample of the nodes, that they are records of many small entities."""

from dataclasses import replace

import numpy as np
import pandas as pd
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components

from wsne_dgl.data.graph import Graph
from wsne_dgl.entities.bags import Bags
from wsne_dgl.entities.neighbors import Neighbors
from wsne_dgl.entities.records import Records
from wsne_dgl.entities.vectors import Vectors
from wsne_dgl.entities.views import LINKS, TEXT, View, Views

RANKED_AMONG = 1000  # other nodes, which measure a rank to a thousandth of the graph
SAMPLE, QUERIES = 50_000, 500  # nodes that are searched, and that are searched for
MIN_DISTINCT_SHARE = 0.2  # of a column of text that could tell entities apart
# A record has a near duplicate if its nearest is this much of the way from its background to equal.
# Vectors need most: within a class of images, the nearest is often over half of the way. A table alone needs least
# if it has several fields of text, which seldom agree by chance and each bring their own typos.
FIELDS_LEAD, TEXT_LEAD, VECTOR_LEAD = 0.5, 0.7, 0.8
# Short texts from a small vocabulary are alike by chance, so a duplicate must also have a rare token, or many tokens.
RARE_HOLDERS, TELLING_LENGTH = 10, 15.0
# Shares of the records. A graph with edges is seldom about entities, so without must-links it needs the larger.
SOME_DUPLICATES, MANY_DUPLICATES = 0.12, 0.35
SMALL_COMPONENTS = 0.1  # a graph is in pieces if no component holds this share of its nodes
# In small cliques, neighbours share much of their short lists and little of their long ones. In classes it is the
# other way round, or neither.
SHORT_LISTS, LONG_LIST, MIN_OVERLAP, OVERLAP_RATIO = (6, 14), 100, 0.42, 1.5


def pair_ranks(graph: Graph, pairs: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """For each pair, about how many nodes are nearer to its first than its second is, in the view with fewest."""
    others = rng.choice(graph.n_nodes, min(graph.n_nodes, RANKED_AMONG), replace=False)
    nodes = np.union1d(others, pairs)
    (first, second), others = np.searchsorted(nodes, pairs.T), np.searchsorted(nodes, others)
    nearer = np.full(len(pairs), len(others))
    for view in Views(_records_at(graph, nodes)).searched.values():
        products = view.rows[first] @ view.rows.T
        products = products.toarray() if sp.issparse(products) else products
        if isinstance(view, Vectors):  # so that the order is that of distances
            products -= np.square(view.rows).sum(axis=1) / 2
        # Ties count against a pair, or all would be near in a table of a few categories.
        is_nearer = products[:, others] >= products[np.arange(len(pairs)), second, None]
        is_nearer &= (others != first[:, None]) & (others != second[:, None])
        nearer = np.minimum(nearer, is_nearer.sum(axis=1))
    return nearer * graph.n_nodes / len(others)


def looks_like_entities(graph: Graph, rng: np.random.Generator, *, has_must_links: bool) -> bool:
    """Whether many nodes have near duplicates, or fall into small cliques. Where there are edges, only text counts."""
    if graph.n_edges and graph.node_table is None:
        return False
    nodes = np.sort(rng.choice(graph.n_nodes, min(graph.n_nodes, SAMPLE), replace=False))
    views = Views(_records_at(graph, nodes))
    if any(len(field.values) > MIN_DISTINCT_SHARE * len(nodes) for field in views.texts.values()):
        view = views.searched[TEXT]
    elif graph.n_edges or views.searched.keys() <= {TEXT, LINKS}:
        return False
    else:
        view = list(views.searched.values())[-1]
    if isinstance(view, Vectors) and view.radius is not None:  # in few dimensions, some points are close by chance
        return False

    queries = rng.permutation(len(nodes))[:QUERIES]
    lead = VECTOR_LEAD if isinstance(view, Vectors) else TEXT_LEAD
    if graph.n_edges == 0 and len(views.texts) > 1 and view is views.searched[TEXT]:
        lead = FIELDS_LEAD
    # A sample holds only its share of each record's duplicates.
    duplicates = _have_duplicates(view, queries, lead).mean() / max(len(nodes) / graph.n_nodes, 0.05)
    if duplicates > MANY_DUPLICATES:
        return True
    if duplicates > SOME_DUPLICATES:
        return has_must_links or _is_in_pieces(graph)
    return isinstance(view, Vectors) and _has_small_cliques(view, queries, rng)


def has_text(graph: Graph) -> bool:
    """Whether the node table has a column of text."""
    table = graph.node_table
    return table is not None and any(pd.api.types.infer_dtype(cells) == "string" for _, cells in table.items())


def _have_duplicates(view: View, queries: np.ndarray, least_lead: float) -> np.ndarray:
    count = int(np.clip(view.rows.shape[0] // 10, 4, 30))
    similarities = Neighbors.of(view, queries, count).similarities
    nearest, background = similarities[:, 0], similarities[:, -1]
    lead = (nearest - background) / (1.001 - background)
    if not isinstance(view, Bags):
        return lead > least_lead
    holders = np.bincount(view.rows.indices, minlength=view.rows.shape[1])
    has_rare_token = view.rows[queries] @ (holders <= RARE_HOLDERS) != 0
    return (lead > least_lead) & (has_rare_token | (view.lengths[queries] > TELLING_LENGTH))


def _is_in_pieces(graph: Graph) -> bool:
    if graph.n_edges == 0:
        return True
    component = connected_components(graph.adjacency(), directed=False)[1]
    return bool(np.bincount(component).max() < SMALL_COMPONENTS * graph.n_nodes)


def _has_small_cliques(view: Vectors, queries: np.ndarray, rng: np.random.Generator) -> bool:
    if view.filled.sum() <= 2 * LONG_LIST:
        return False
    lists = view.nearest(queries[view.filled[queries]], LONG_LIST)

    def overlap(length: int) -> float:
        """The share of a query's list that is also in the list of one of those on it."""
        own = lists[:, :length]
        theirs = view.nearest(own[np.arange(len(own)), rng.integers(length, size=len(own))], length)
        return float((own[:, :, None] == theirs[:, None, :]).any(axis=2).mean())

    short = max(map(overlap, SHORT_LISTS))
    return short > MIN_OVERLAP and short > OVERLAP_RATIO * overlap(LONG_LIST)


def _records_at(graph: Graph, nodes: np.ndarray) -> Records:
    features = None if graph.features is None else graph.features[nodes]
    table = None if graph.node_table is None else graph.node_table.iloc[nodes]
    bare = Graph.without_edges(graph.ids[nodes])
    return Records.of(replace(bare, features=features, node_table=table, notes=graph.notes))
