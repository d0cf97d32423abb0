"""The judgements and the nodes that most deserve a second look."""

import numpy as np
import pandas as pd

from wsne_dgl.runs.run import Run

ROWS = 10
SURE = 0.995  # shown as 1.00


def suspicious_constraints(run: Run) -> pd.DataFrame:
    """Among those that hold: the broken ones have a list of their own."""
    kept = np.flatnonzero(run.satisfied)
    rows = kept[pd.Series(run.suspicion[kept]).nlargest(ROWS).index]
    shown = run.constraints[rows]
    return run.pair_table(shown.pairs, link=np.where(shown.must, "must", "cannot"), suspicion=run.suspicion[rows])


def least_certain_nodes(run: Run) -> pd.DataFrame:
    """With each node's likeliest other cluster as `runner_up`."""
    unsure = np.flatnonzero(run.confidence < SURE)
    nodes = unsure[pd.Series(run.confidence[unsure]).nsmallest(ROWS).index]
    labels, candidates = run.labels[nodes], run.soft.clusters[nodes]
    runner_up = candidates[np.arange(len(nodes)), (candidates != labels[:, None]).argmax(axis=1)]
    return pd.DataFrame(
        {"node": run.ids[nodes], "cluster": labels, "confidence": run.confidence[nodes], "runner_up": runner_up}
    )
