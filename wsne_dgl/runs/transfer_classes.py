"""Embed a grown or changed graph with a run's encoder, and give its nodes the run's classes."""

from dataclasses import replace

import numpy as np

from wsne_dgl.clustering.assignment import soft_clusters
from wsne_dgl.constraints.closure import Closure
from wsne_dgl.constraints.contradictions import find_doubts
from wsne_dgl.constraints.judgements import Constraints
from wsne_dgl.data.graph import Graph
from wsne_dgl.data.input_columns import InputColumns
from wsne_dgl.data.matching import check_same_nodes
from wsne_dgl.entities.neighbor_graph import with_neighbor_edges
from wsne_dgl.errors import InputError
from wsne_dgl.runs.run import Run
from wsne_dgl.training.devices import resolve_device
from wsne_dgl.training.embedder import Embedder
from wsne_dgl.training.structure_features import extend_to_new_nodes
from wsne_dgl.training.user_encoder import MakeEncoder
from wsne_dgl.utils.progress import Progress


def transfer_classes(
    run: Run,
    graph: Graph,
    new_place: np.ndarray,
    constraints: Constraints,
    device: str,
    progress: Progress,
    make_encoder: MakeEncoder | None,
) -> Run:
    """The run with answers for `graph`, in which its own nodes are at `new_place`, or gone where that is -1."""
    model, settings = run.model, run.model.settings
    if run.checksums is not None:  # it was fitted on a table alone
        graph = with_neighbor_edges(graph)
    embedder = Embedder(graph, settings, resolve_device(device))
    with progress.stage("propagation"):
        columns = _columns_for(graph, model.columns, new_place)
        closure = Closure.of(constraints, find_doubts(constraints, run.summary["settings"]["noisy"]))
    with progress.stage("inference"):
        z = embedder.embed_with(model.encoder, columns, closure, make_encoder)
    with progress.stage("clustering"):
        soft = soft_clusters(z, model.head)
        soft = replace(soft, clusters=model.numbered(soft.clusters))
        labels, confidence = soft.best()
        confidence *= model.head.reliability
        earlier = run.pinned[new_place[run.pinned] >= 0]
        pinned = new_place[earlier]
        labels[pinned], confidence[pinned] = run.labels[earlier], run.confidence[earlier]
        soft.clusters[pinned], soft.probabilities[pinned] = run.soft.clusters[earlier], run.soft.probabilities[earlier]

    model = replace(model, columns=columns)
    return replace(run, model=model, embedding=z, labels=labels, confidence=confidence, soft=soft, pinned=pinned)


def _columns_for(graph: Graph, columns: InputColumns, new_place: np.ndarray) -> InputColumns:
    found = 0 if graph.features is None else graph.features.shape[1]
    if columns.feature_map is not None and found != columns.feature_map.n_columns:
        expected = columns.feature_map.n_columns
        has = f"{found:,}" if found else "none: give its features too"
        raise InputError(f"the model was fitted on {expected:,} feature columns, but this graph has {has}")
    if columns.structure is None:
        return columns
    if (new_place < 0).all():
        raise InputError("the model knows nodes by their place in its own graph, and this graph has none of them")
    earlier_rows = np.full(graph.n_nodes, -1)
    earlier_rows[new_place[new_place >= 0]] = np.flatnonzero(new_place >= 0)
    check_same_nodes(graph, columns.structure, earlier_rows)
    structure, communities = extend_to_new_nodes(graph, columns.structure, earlier_rows), columns.communities
    if communities is not None:
        communities = np.where(earlier_rows < 0, -1, communities[earlier_rows])
    return replace(columns, structure=structure, communities=communities)
