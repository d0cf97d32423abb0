"""The judgements and the nodes that most deserve a second look. Nodes are positions."""

import numpy as np
import pandas as pd

from wsne_dgl.data.node_ids import find
from wsne_dgl.runs.run import Run

ROWS = 10
BROKEN_ROWS = 50
SURE = 0.995  # shown as 1.00


def broken_constraints(run: Run) -> list[dict]:
    """Most suspicious first, each with the `chain` of kept judgements that overrules it, if there is one."""
    broken = run.summary["constraints"]["broken"][:BROKEN_ROWS]
    if not broken:
        return []
    pairs = find(run.ids, np.array([[pair["source"], pair["target"]] for pair in broken], object))
    return [pair | {"source": source, "target": target} for pair, (source, target) in zip(broken, pairs, strict=True)]


def suspicious_constraints(run: Run) -> pd.DataFrame:
    """Among those that hold: the broken ones have a list of their own."""
    kept = np.flatnonzero(run.satisfied & (run.suspicion > 1 - SURE))
    rows = kept[pd.Series(run.suspicion[kept]).nlargest(ROWS).index]
    shown = run.constraints[rows]
    sources, targets = shown.pairs.T
    link = np.where(shown.must, "must", "cannot")
    return pd.DataFrame({"source": sources, "target": targets, "link": link, "suspicion": run.suspicion[rows]})


def least_certain_nodes(run: Run) -> pd.DataFrame:
    """With each node's likeliest other cluster as `runner_up`, which is its own or -1 where it has no other."""
    unsure = np.flatnonzero(run.confidence < SURE)
    nodes = unsure[pd.Series(run.confidence[unsure]).nsmallest(ROWS).index]
    labels, candidates = run.labels[nodes], run.soft.clusters[nodes]
    first_other = (candidates != labels[:, None]).argmax(axis=1)
    runner_up = candidates[np.arange(len(nodes)), first_other]
    return pd.DataFrame({"node": nodes, "cluster": labels, "confidence": run.confidence[nodes], "runner_up": runner_up})
