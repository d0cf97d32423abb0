"""Apply a fitted model to a grown or changed graph, without training."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from wsne_dgl.data.graph import Graph
from wsne_dgl.data.matching import check_same_recipe
from wsne_dgl.data.node_ids import find
from wsne_dgl.entities.records import Records
from wsne_dgl.io.text_model import with_text_vectors
from wsne_dgl.runs.run import Run
from wsne_dgl.runs.summary import described
from wsne_dgl.utils.progress import Progress

KEPT_FACTS = ("settings", "parameters", "pair_auc_estimate")


def transfer(
    run: Run, graph: Graph, device: Any, progress: Progress, make_encoder: Callable[..., Any] | None = None
) -> Run:
    """Nodes are matched by id. Judged nodes keep their clusters, so the judgements that held still hold."""
    entities, places, checksums = run.model.entities, find(graph.ids, run.ids), None
    if entities is not None or run.model.columns.feature_map is not None:
        check_same_recipe(run.model.encoding, graph)
    as_read, graph = graph, with_text_vectors(graph, None, device=device, progress=progress)
    records = None if entities is None else Records.of(graph, like=entities.records)
    if run.checksums is not None:
        # A table's ids may be mere row numbers, so a row is the same node only if it also reads the same.
        checksums = (records or Records.of_features(as_read)).checksums()
        places[checksums[places] != run.checksums] = -1
    present = (places[run.constraints.pairs] >= 0).all(axis=1)
    constraints = replace(run.constraints[present], pairs=places[run.constraints.pairs[present]])
    unsure = places[run.constraints.unsure]
    constraints = replace(constraints, unsure=unsure[(unsure >= 0).all(axis=1)])

    # Entities need no torch, and classes no compiled search.
    if entities is None or records is None:
        from wsne_dgl.runs.transfer_classes import transfer_classes
        from wsne_dgl.training.searches import searches_on

        with searches_on(device):
            applied = transfer_classes(run, graph, places, constraints, device, progress, make_encoder)
    else:
        from wsne_dgl.runs.transfer_entities import transfer_entities

        applied = transfer_entities(run, entities, records, places, progress)
    applied = replace(
        applied,
        ids=graph.ids,
        constraints=constraints,
        suspicion=run.suspicion[present],
        answered=None,
        checksums=checksums,
    )
    facts = {name: run.summary[name] for name in KEPT_FACTS}
    new_nodes = graph.n_nodes - int(np.count_nonzero(places >= 0))
    return described(applied, graph, facts | {"new_nodes": new_nodes, "seconds": progress.seconds})
