"""The facts about a run that people read: summary.json, and the features that mark each cluster."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from wsne_dgl.constraints.contradictions import contradicted, explain
from wsne_dgl.constraints.judgements import Constraints
from wsne_dgl.data.graph import Graph
from wsne_dgl.runs.context import NodeContext, check_shown
from wsne_dgl.runs.run import Run

# Each chain is a search over all the constraints, so a large set explains only its most suspicious.
CHAIN_BUDGET = 5_000_000
MAX_CHAINS = 1000
# A sample this large settles the few features that stand out, whatever the size of the graph.
TELLING_ROWS = 30_000
TELLING_FEATURES = 5
MIN_EXCESS = 0.1  # standard deviations: less than this is no mark of a cluster


def described(run: Run, graph: Graph, facts: dict[str, Any]) -> Run:
    """The run with its summary, which ends in `facts`, and with what it keeps of the graph."""
    summary = {
        "nodes": graph.n_nodes,
        "edges": graph.n_edges,
        "clusters": int(np.count_nonzero(np.bincount(run.labels))),
        "constraints": constraint_facts(run.constraints, run.satisfied, run.suspicion, run.ids),
        "input": graph.notes,
    }
    telling = _telling_features(graph, run.labels)
    context = NodeContext.of(graph, run.model.show)
    return replace(run, summary=summary | facts, telling_features=telling, context=context)


def showing(run: Run, graph: Graph, columns: Sequence[str] | None) -> Run:
    """The run with these columns of the node table to show a node by, in place of those that it has."""
    if columns is None:
        return run
    check_shown(graph, columns)
    return replace(run, model=replace(run.model, show=list(columns)), context=NodeContext.of(graph, columns))


def constraint_facts(given: Constraints, kept: np.ndarray, suspicion: np.ndarray, ids: pd.Index) -> dict[str, Any]:
    """How many judgements hold, and the broken ones with their chains, most suspicious first."""
    broken = np.flatnonzero(~kept)
    shown = min(MAX_CHAINS, 5 + CHAIN_BUDGET // max(1, len(given)))
    broken = broken[np.argsort(-suspicion[broken], kind="stable")[:shown]]
    return {
        "given": len(given),
        "must_links": int(given.must.sum()),
        "satisfied": int(kept.sum()),
        "contradictions": int(contradicted(given).sum()),
        "blank_answers": given.skipped,
        "repeated": given.repeats,
        "broken": [
            {
                "source": str(ids[given.pairs[row, 0]]),
                "target": str(ids[given.pairs[row, 1]]),
                "link": "must" if given.must[row] else "cannot",
                "chain": chain,
            }
            for row, chain in zip(broken, explain(given, kept, broken, ids), strict=True)
        ],
    }


def _telling_features(graph: Graph, labels: np.ndarray) -> list[list[str]]:
    """The columns whose mean in the cluster is the most standard deviations above their mean overall."""
    n_clusters = labels.max() + 1
    if graph.features is None:
        return [[] for _ in range(n_clusters)]
    nodes = np.arange(0, graph.n_nodes, 1 + graph.n_nodes // TELLING_ROWS)
    features, labels = graph.features[nodes].astype(np.float64), labels[nodes]
    mean = features.mean(axis=0)
    spread = np.sqrt(np.maximum((features * features).mean(axis=0) - mean**2, 1e-24))
    shares = 1 / np.bincount(labels)[labels]
    averaging = sp.csr_array((shares, (labels, np.arange(len(nodes)))), shape=(n_clusters, len(nodes)))
    means = sp.csr_array(averaging @ features)
    varies = spread > 1e-6 * np.abs(mean)  # by more than rounding
    names = graph.feature_names
    telling: list[list[str]] = [[] for _ in range(n_clusters)]
    for cluster in np.flatnonzero(np.bincount(labels) > 1):  # a lone node describes itself
        start, stop = means.indptr[cluster : cluster + 2]
        columns, values = means.indices[start:stop], means.data[start:stop]
        excess = np.where(varies[columns], (values - mean[columns]) / spread[columns], 0)
        order = np.argsort(-excess, kind="stable")[:TELLING_FEATURES]
        best = columns[order[excess[order] > MIN_EXCESS]]
        telling[cluster] = [names[column] if names else f"column {column}" for column in best]
    return telling
