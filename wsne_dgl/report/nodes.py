"""Nodes as a person knows them: a line of text for each, and finding them by it."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wsne_dgl.data.arrow import Column, as_column, as_text
from wsne_dgl.runs.run import Run

CAPTION_LENGTH = 140  # a title, or a name and an address


def shown_columns(run: Run) -> dict[str, Column]:
    """The text that the run keeps, by column. A run of format 1 keeps none."""
    return run.context.shown if run.context else {}


def captions(run: Run, nodes: np.ndarray, length: int = CAPTION_LENGTH) -> list[str]:
    """The start of each node's fields on one line, or its id if it has none."""
    rows = pa.array(nodes, pa.int64())
    columns = [pc.utf8_slice_codeunits(text.take(rows), 0, length + 1) for text in shown_columns(run).values()]
    lines = []
    for node, *cells in zip(run.ids[nodes], *(column.to_pylist() for column in columns), strict=True):
        line = " · ".join(filter(None, cells)) or str(node)
        lines.append(line if len(line) <= length else line[: length - 1] + "…")
    return lines


def search(run: Run, query: str, nodes: np.ndarray) -> np.ndarray:
    """Those of `nodes` whose id or fields hold every word of the query, in any case. An exact id comes first."""
    if not query.split():
        return nodes
    ids = as_text(as_column(run.ids))
    for word in query.split():
        found = np.zeros(len(nodes), bool)
        for text in (ids, *shown_columns(run).values()):
            found |= np.asarray(pc.match_substring(text.take(nodes), word, ignore_case=True))
        nodes = nodes[found]
    is_exact = np.asarray(pc.equal(ids.take(nodes), query.strip()))
    return np.r_[nodes[is_exact], nodes[~is_exact]]
