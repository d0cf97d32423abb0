"""The nodes that a report lists and searches, as columns of JSON values that the browser draws a page at a time."""

from typing import Any

import numpy as np

from wsne_dgl.report.clusters import N_COLOURS, colour, spread_over
from wsne_dgl.report.nodes import captions, shown_columns
from wsne_dgl.runs.run import Run

# A browser opens and searches this much without a pause. Of a larger run, a small sample gives the same impression.
ALL_NODES_UP_TO = 200_000
SAMPLED_NODES = 10_000
TEXT_BUDGET = 10_000_000  # characters over all nodes
MAX_TEXT = 2000


def list_members(run: Run) -> dict[str, Any]:
    """Nodes by cluster, the largest first, and then by falling confidence."""
    sizes = np.bincount(run.labels)
    nodes = np.arange(len(run.ids))
    if len(nodes) > ALL_NODES_UP_TO:
        nodes = spread_over(nodes, SAMPLED_NODES)
    labels = run.labels[nodes]
    nodes = nodes[np.lexsort((-run.confidence[nodes], labels, -sizes[labels]))]
    length = min(MAX_TEXT, TEXT_BUDGET // len(nodes))
    return {
        "ids": [str(name) for name in run.ids[nodes]],
        "texts": captions(run, nodes, length) if shown_columns(run) else [],
        "clusters": run.labels[nodes].tolist(),
        "percents": (100 * run.confidence[nodes]).round().astype(int).tolist(),
        "names": run.names_by_number,
        "colours": [colour(number) for number in range(min(len(sizes), N_COLOURS))],
    }
