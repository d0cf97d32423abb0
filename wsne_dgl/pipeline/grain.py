"""Whether a job is about a few large classes or many small entities.

Two records of one entity are among each other's nearest, and two nodes of one class seldom are. So must-links tell the
grain, and without them near duplicates do. The first look is at a sample, and costs a graph of classes next to nothing.
"""

from dataclasses import replace
from enum import Enum, auto

import numpy as np
import scipy.sparse as sp

from wsne_dgl.constraints.judgements import Constraints
from wsne_dgl.data.graph import Graph
from wsne_dgl.entities.candidates import Candidates
from wsne_dgl.entities.comparison import Neighbors
from wsne_dgl.entities.records import Records
from wsne_dgl.entities.resolution import Resolution
from wsne_dgl.entities.vectors import Vectors
from wsne_dgl.entities.views import LINKS, TEXT, Views
from wsne_dgl.evaluation.scores import auc
from wsne_dgl.pipeline.job import Job

# A number of clusters settles the grain when it leaves fewer, or more, nodes than these to a cluster.
SMALL_CLUSTER, LARGE_CLUSTER = 10, 200
FEW_CLUSTERS = 64  # up to this many may be classes however small, and on a graph with edges they are
# Pairs of each kind that are ranked, and the other nodes among which they are. Fewer pairs could be near by chance.
RANKED_PAIRS, RANKED_AMONG, MIN_RANKED_PAIRS = 100, 1000, 4
# A pair is near or far by the share of nodes that lie between the two, within the sizes that an entity can have.
NEAR_SHARE, FAR_SHARE, SMALL_ENTITY, LARGE_ENTITY = 0.015, 0.05, 2, 150
# A record has a near duplicate if its nearest is this much of the way from its background to equal.
# Vectors need more: within a class of images, the nearest is often over half of the way.
TEXT_LEAD, VECTOR_LEAD = 0.7, 0.8
# Short texts from a small vocabulary are alike by chance, so a duplicate must also have a rare token, or many tokens.
RARE_HOLDERS, TELLING_LENGTH = 10, 15.0
# Shares of the records. A graph with edges is seldom about entities, so without must-links it needs the larger.
SOME_DUPLICATES, MANY_DUPLICATES = 0.12, 0.35
DUPLICATE_QUERIES, DUPLICATE_SAMPLE = 500, 50_000
MIN_DISTINCT_SHARE = 0.2  # of a column of text that could tell entities apart
# Lookalikes judged within classes show as pairs that no similarity tells apart, or as neighbours that all match.
MIN_TELLING_PAIRS, MIN_ENTITY_AUC, MAX_MATCH_SHARE = 20, 0.8, 0.85
MIN_NOISY_AUC = 0.74  # wrong judgements lower the AUC of any model


class Grain(Enum):
    """What a quick look found."""

    CLASSES = auto()
    ENTITIES = auto()
    UNSURE = auto()  # both kinds of judgement are of lookalikes, and `tells_entities_apart` decides


def guess_grain(job: Job) -> Grain:
    """From the number of clusters if that is extreme, and else from the judgements and the near duplicates."""
    graph = job.graph
    if graph.n_edges == 0 and graph.features is None:  # nothing but names and codes
        return Grain.ENTITIES
    if not job.settings.refine or job.encoder is not None or job.callbacks:  # the paper's method, or the user's own
        return Grain.CLASSES
    if job.n_clusters is not None:
        size = graph.n_nodes / job.n_clusters
        if size > LARGE_CLUSTER or (graph.n_edges and job.n_clusters <= FEW_CLUSTERS):
            return Grain.CLASSES
        if size < SMALL_CLUSTER and job.n_clusters > FEW_CLUSTERS:
            return Grain.ENTITIES
    if graph.features is None and graph.node_table is None:
        return Grain.CLASSES
    return _from_judgements(graph, job.constraints)


def tells_entities_apart(job: Job, candidates: Candidates, resolution: Resolution) -> bool:
    """Whether the pair model separates the judged lookalikes, and finds that many neighbours are not matches."""
    same, different = _held_out_lookalikes(job.constraints, candidates, resolution)
    least = MIN_NOISY_AUC if job.noisy else MIN_ENTITY_AUC
    return (auc(same, different) or 0) >= least and resolution.learnt.model.share <= MAX_MATCH_SHARE


def _from_judgements(graph: Graph, given: Constraints) -> Grain:
    rng = np.random.default_rng(0)
    same, different = (rng.permutation(given.pairs[kind])[:RANKED_PAIRS] for kind in (given.must, ~given.must))
    if len(same) < MIN_RANKED_PAIRS:
        least = MANY_DUPLICATES if graph.n_edges else SOME_DUPLICATES
        return Grain.ENTITIES if _duplicate_share(graph, rng) > least else Grain.CLASSES

    ranks = _ranks(graph, np.r_[same, different], rng)
    near, far = (np.clip(share * graph.n_nodes, SMALL_ENTITY, LARGE_ENTITY) for share in (NEAR_SHARE, FAR_SHARE))
    typical = np.median(ranks[: len(same)])
    if typical > far:
        return Grain.CLASSES
    if _duplicate_share(graph, rng) > SOME_DUPLICATES:
        return Grain.ENTITIES
    if typical > near:
        return Grain.CLASSES
    if np.count_nonzero(ranks[len(same) :] <= far) > len(different) / 3:
        return Grain.UNSURE if min(len(same), len(different)) >= MIN_TELLING_PAIRS else Grain.CLASSES
    # With real edges, near must-links alone could be classes with very telling features.
    return Grain.CLASSES if graph.n_edges else Grain.ENTITIES


def _held_out_lookalikes(given: Constraints, candidates: Candidates, resolution: Resolution) -> list[np.ndarray]:
    rows = candidates.find(given.pairs)
    is_lookalike = np.isin(rows, np.flatnonzero(candidates.lookalike))
    return [resolution.learnt.held_out[is_lookalike & kind] for kind in (given.must, ~given.must)]


def _ranks(graph: Graph, pairs: np.ndarray, rng: np.random.Generator) -> np.ndarray:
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


def _duplicate_share(graph: Graph, rng: np.random.Generator) -> float:
    """About what share of the nodes have a near duplicate. Where there are edges, only text counts."""
    if graph.n_edges and graph.node_table is None:
        return 0
    nodes = np.sort(rng.choice(graph.n_nodes, min(graph.n_nodes, DUPLICATE_SAMPLE), replace=False))
    views = Views(_records_at(graph, nodes))
    if any(len(field.values) > MIN_DISTINCT_SHARE * len(nodes) for field in views.texts.values()):
        view = views.searched[TEXT]
    elif graph.n_edges or views.searched.keys() <= {TEXT, LINKS}:
        return 0
    else:
        view = list(views.searched.values())[-1]

    queries = rng.permutation(len(nodes))[:DUPLICATE_QUERIES]
    similarities = Neighbors.of(view, queries, int(np.clip(len(nodes) // 10, 4, 30))).similarities
    nearest, background = similarities[:, 0], similarities[:, -1]
    lead = (nearest - background) / (1.001 - background)
    if isinstance(view, Vectors):  # in few dimensions, some points are close by chance
        has_duplicate = (lead > VECTOR_LEAD) & (view.radius is None)
    else:
        holders = np.bincount(view.rows.indices, minlength=view.rows.shape[1])
        has_rare_token = view.rows[queries] @ (holders <= RARE_HOLDERS) != 0
        has_duplicate = (lead > TEXT_LEAD) & (has_rare_token | (view.lengths[queries] > TELLING_LENGTH))
    # A sample holds only its share of each record's duplicates.
    return float(has_duplicate.mean() / max(len(nodes) / graph.n_nodes, 0.05))


def _records_at(graph: Graph, nodes: np.ndarray) -> Records:
    features = None if graph.features is None else graph.features[nodes]
    table = None if graph.node_table is None else graph.node_table.iloc[nodes]
    bare = Graph.without_edges(graph.ids[nodes])
    return Records.of(replace(bare, features=features, node_table=table, notes=graph.notes))
