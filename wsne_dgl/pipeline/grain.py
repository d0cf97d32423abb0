"""Whether a job is about a few large classes or many small entities.

Two records of one entity are among each other's nearest, and two nodes of one class seldom are. So must-links tell the
grain, and without them near duplicates do. The first look is at a sample, and costs a graph of classes next to nothing.
"""

from enum import Enum, auto

import numpy as np

from wsne_dgl.constraints.judgements import Constraints
from wsne_dgl.data.graph import Graph
from wsne_dgl.entities.candidates import Candidates
from wsne_dgl.entities.resolution import Resolution
from wsne_dgl.evaluation.scores import auc
from wsne_dgl.pipeline.grain_signs import has_text, looks_like_entities, pair_ranks
from wsne_dgl.pipeline.job import Job

# A number of clusters settles the grain when it leaves fewer, or more, nodes than these to a cluster.
SMALL_CLUSTER, LARGE_CLUSTER = 10, 200
FEW_CLUSTERS = 64  # up to this many may be classes however small, and on a graph with edges they are
# Pairs of each kind that are ranked: at most, and at least, since fewer could be near by chance.
RANKED_PAIRS, MIN_RANKED_PAIRS = 100, 4
# A pair is near or far by the share of nodes that lie between the two, within the sizes that an entity can have.
NEAR_SHARE, FAR_SHARE, SMALL_ENTITY, LARGE_ENTITY = 0.015, 0.05, 2, 150
# Lookalikes judged within classes show as pairs that no similarity tells apart, or as neighbours that all match.
MIN_TELLING_PAIRS, MAX_MATCH_SHARE = 20, 0.7
# Within classes the held-out AUC is about 0.65, or up to 0.8 with edges to help. Wrong judgements lower any AUC.
MIN_TABLE_AUC, MIN_GRAPH_AUC, NOISY_AUC_LOSS = 0.76, 0.86, 0.05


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
    least = (MIN_GRAPH_AUC if job.graph.n_edges else MIN_TABLE_AUC) - NOISY_AUC_LOSS * job.noisy
    return (auc(same, different) or 0) >= least and resolution.learnt.model.share <= MAX_MATCH_SHARE


def _from_judgements(graph: Graph, given: Constraints) -> Grain:
    rng = np.random.default_rng(0)
    same, different = (rng.permutation(given.pairs[kind])[:RANKED_PAIRS] for kind in (given.must, ~given.must))
    is_table_of_text = graph.n_edges == 0 and has_text(graph)
    if len(same) < (1 if is_table_of_text else MIN_RANKED_PAIRS):
        return Grain.ENTITIES if looks_like_entities(graph, rng, has_must_links=False) else Grain.CLASSES

    ranks = pair_ranks(graph, np.r_[same, different], rng)
    near, far = (np.clip(share * graph.n_nodes, SMALL_ENTITY, LARGE_ENTITY) for share in (NEAR_SHARE, FAR_SHARE))
    typical = np.median(ranks[: len(same)])
    if typical > far and len(same) >= MIN_RANKED_PAIRS:
        return Grain.CLASSES
    if looks_like_entities(graph, rng, has_must_links=True):
        return Grain.ENTITIES
    if typical > near:
        return Grain.CLASSES
    if np.count_nonzero(ranks[len(same) :] <= far) > len(different) / 3:
        if min(len(same), len(different)) >= MIN_TELLING_PAIRS:
            return Grain.UNSURE
        return Grain.ENTITIES if is_table_of_text else Grain.CLASSES
    # With real edges, near must-links alone could be classes with very telling features.
    return Grain.CLASSES if graph.n_edges else Grain.ENTITIES


def _held_out_lookalikes(given: Constraints, candidates: Candidates, resolution: Resolution) -> list[np.ndarray]:
    rows = candidates.find(given.pairs)
    is_lookalike = np.isin(rows, np.flatnonzero(candidates.lookalike))
    return [resolution.learnt.held_out[is_lookalike & kind] for kind in (given.must, ~given.must)]
