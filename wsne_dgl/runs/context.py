"""What a run keeps of its graph: each node's neighbours, and the fields that show it to a person."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp

from wsne_dgl.data.arrow import Column, as_text, to_arrow
from wsne_dgl.data.graph import Graph
from wsne_dgl.errors import InputError
from wsne_dgl.io.tables.table import list_names
from wsne_dgl.utils.checksums import array_checksums

# Up to 40 MB the graph is kept whole. Past that a node keeps a few neighbours, which cost less than its embedding.
WHOLE_GRAPH_ENTRIES = 10_000_000
KEPT_NEIGHBORS = 16
ROWS_AT_ONCE = 65_536
# As much as a person reads to judge a pair.
DEFAULT_COLUMNS = 12
MAX_CHARACTERS = 2000
# Cells are cut shorter in a large table, so that no column outgrows this, but never to less than a title.
COLUMN_CHARACTERS = 200_000_000
MIN_CHARACTERS = 120
SHOWN = "shown:"


@dataclass(frozen=True, eq=False)
class NodeContext:
    """An Arrow file with a row for each node. It is checked and opened on first use, so `predict` never pays for it."""

    data: pa.Buffer
    checksums: list[int]

    @classmethod
    def of(cls, graph: Graph, show: Sequence[str] | None = None) -> Self:
        """Keep the edges of `graph`, and the columns `show` of its node table. None chooses them."""
        columns = _neighbor_columns(graph) | _shown_columns(graph, show)
        table = pa.table(columns)
        sink = pa.BufferOutputStream()
        with pa.ipc.new_file(sink, table.schema) as writer:
            writer.write_table(table.combine_chunks())
        data = sink.getvalue()
        return cls(data, array_checksums(np.frombuffer(data, np.uint8)))

    @cached_property
    def _table(self) -> pa.Table:
        if array_checksums(np.frombuffer(self.data, np.uint8)) != self.checksums:
            raise InputError("the run's nodes.arrow is damaged or belongs to another run")
        return pa.ipc.open_file(self.data).read_all()

    @cached_property
    def adjacency(self) -> sp.csr_array:
        """(n, n) float32, read-only. On a very large graph a row keeps only some neighbours, so it is not symmetric."""
        rows = self._table["neighbors"].chunk(0)
        indices = rows.values.to_numpy()
        if "weights" in self._table.column_names:
            weights = self._table["weights"].chunk(0).values.to_numpy()
        else:
            weights = np.ones(len(indices), np.float32)
        indptr = rows.offsets.to_numpy()
        if len(indices) < 2**31:  # SciPy would otherwise widen the indices too
            indptr = indptr.astype(np.int32)
        return sp.csr_array((weights, indices, indptr), shape=(len(rows), len(rows)))

    @cached_property
    def shown(self) -> dict[str, pa.ChunkedArray]:
        """The text of each shown column, with "" for an empty cell. The first makes the best caption."""
        names = [name for name in self._table.column_names if name.startswith(SHOWN)]
        return {name.removeprefix(SHOWN): self._table[name] for name in names}

    def fields(self, nodes: np.ndarray) -> pd.DataFrame:
        """The shown columns as text, with a row for each of these node positions."""
        columns = {name: text.take(pa.array(nodes, pa.int64())).to_pandas() for name, text in self.shown.items()}
        return pd.DataFrame(columns, index=pd.RangeIndex(len(nodes)))


def check_shown(graph: Graph, show: Sequence[str]) -> None:
    """Refuse a column that the node table does not have."""
    available = _available_columns(graph)
    for name in show:
        if name not in available:
            known = f"its columns are {list_names(list(available))}" if available else "there is none"
            raise InputError(f"cannot show {name!r}, which is not in the node table: {known}")


def _available_columns(graph: Graph) -> dict[str, pd.Series]:
    uses = graph.notes.get("columns", {})
    tables = [table for table in (graph.ignored_table, graph.node_table) if table is not None]
    columns = {name: values for table in tables for name, values in table.items()}
    return {name: values for name, values in columns.items() if uses.get(name) != "vector"}


def _shown_columns(graph: Graph, show: Sequence[str] | None) -> dict[str, Column]:
    available = _available_columns(graph)
    counts = {name for name, use in graph.notes.get("columns", {}).items() if use == "count"}
    if show is None:
        # A column that was left out may be private, so it is kept only on request.
        used = () if graph.node_table is None else graph.node_table.columns
        readable = [name for name in used if name in available and name not in counts]
        names = sorted(readable, key=lambda name: _reading_order(name, available[name]))[:DEFAULT_COLUMNS]
    else:
        names = [name for name in show if name in available]  # a later graph may lack some
    columns = {name: _as_text(available[name]) for name in names}
    if show is None and counts:
        columns.setdefault("words", _words(graph, counts))
    longest = int(np.clip(COLUMN_CHARACTERS // graph.n_nodes, MIN_CHARACTERS, MAX_CHARACTERS))
    return {SHOWN + name: pc.utf8_slice_codeunits(text, 0, longest) for name, text in columns.items()}


def _reading_order(name: str, values: pd.Series) -> int:
    """Names and titles, then other text, then categories, then numbers."""
    if not pd.api.types.is_string_dtype(values.dtype):
        return 3
    if name.lower().endswith(("name", "title")) or name.lower() == "label":
        return 0
    sample = values.iloc[:1000].dropna()
    return 1 if sample.nunique() > len(sample) / 2 else 2


def _as_text(values: pd.Series) -> Column:
    text = as_text(to_arrow(values)).fill_null("")
    if values.dtype.kind == "M":
        return pc.replace_substring_regex(text, r"( 00:00:00)?(\.0+)?Z?$", "")
    return text


def _words(graph: Graph, counts: set[str]) -> Column:
    """A bag of words, which has a column for each, as the names of those that a node has."""
    names = graph.feature_names or []
    places = [place for place, name in enumerate(names) if name in counts]
    present = sp.csr_array(graph.features)[:, places]
    words = pa.array([names[place] for place in places], pa.large_string()).take(present.indices)
    rows = pa.LargeListArray.from_arrays(present.indptr.astype(np.int64), words)
    return pc.binary_join(rows, pa.scalar(", ", pa.large_string()))


def _neighbor_columns(graph: Graph) -> dict[str, pa.Array]:
    indptr, indices, weights = graph.indptr, graph.indices, graph.weights
    if len(indices) > WHOLE_GRAPH_ENTRIES:
        indptr, indices, weights = _thinned(graph)
    offsets = pa.array(indptr.astype(np.int64))
    columns = {"neighbors": pa.LargeListArray.from_arrays(offsets, indices.astype(np.int32, copy=False))}
    if weights is not None:
        columns["weights"] = pa.LargeListArray.from_arrays(offsets, weights)
    return columns


def _thinned(graph: Graph) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
    """Evenly spaced entries of each row: its first few would favour the nodes with low positions."""
    degrees = np.diff(graph.indptr)
    counts = np.minimum(degrees, KEPT_NEIGHBORS)
    indptr = np.r_[0, np.cumsum(counts, dtype=np.int64)]
    indices = np.empty(indptr[-1], np.int32)
    weights = None if graph.weights is None else np.empty(indptr[-1], np.float32)
    for start in range(0, graph.n_nodes, ROWS_AT_ONCE):
        stop = min(start + ROWS_AT_ONCE, graph.n_nodes)
        rows = np.repeat(np.arange(start, stop), counts[start:stop])
        kept = slice(indptr[start], indptr[stop])
        ranks = np.arange(kept.start, kept.stop) - indptr[rows]
        entries = graph.indptr[rows] + ranks * degrees[rows] // counts[rows]
        indices[kept] = graph.indices[entries]
        if weights is not None and graph.weights is not None:
            weights[kept] = graph.weights[entries]
    return indptr, indices, weights
