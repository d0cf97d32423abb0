"""The one rule for rows that come without ids: a matrix, an array of labels, or a DataFrame with no id column."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from wsne_dgl.data.arrow import Column, as_column, as_index, concatenate, integers_if_possible
from wsne_dgl.data.graph import Graph
from wsne_dgl.data.node_ids import as_id_array, has_mixed_ids
from wsne_dgl.errors import InputError
from wsne_dgl.io.arrays import read_array
from wsne_dgl.io.options import FileOptions
from wsne_dgl.io.tables.dialects import text_lines
from wsne_dgl.io.tables.nodes import NODE_NAMES
from wsne_dgl.io.tables.reading import read_user_table
from wsne_dgl.utils.files import PathLike, format_suffix, reading

FEATURES_ADVICE = "list the id of each row with --feature-ids, or give a node table with an id column"


def rows_of_nodes(graph: Graph, n_rows: int, what: str, advice: str) -> np.ndarray | None:
    """The row that belongs to each node, or None if the rows are in node order.

    Row i belongs to the node numbered i, from 0 or from 1. Other nodes take the rows in the graph's own order only
    where the user has seen that order, or where it is the sorted one: the order in which they were added means nothing.
    """
    ids = graph.ids
    if isinstance(ids, pd.RangeIndex) and ids.step == 1 and ids.start in (0, 1) and n_rows == len(ids):
        return None
    is_edge_list = "end_columns" in graph.notes or "listed_edges" in graph.notes  # which has no order of its own
    is_network = "added_in_order" in graph.notes
    if n_rows != len(ids) and not (is_edge_list or (is_network and n_rows > len(ids))):
        raise InputError(f"{what} have {n_rows:,} rows for {len(ids):,} nodes")
    if ids.dtype.kind in "iu":
        lowest, highest = int(ids.min()), int(ids.max())
        if (lowest == 0 and highest < n_rows) or (lowest >= 1 and highest == n_rows):
            rows = ids.to_numpy().astype(np.int64) - (highest == n_rows)
            return None if n_rows == len(ids) and ids.is_monotonic_increasing else rows
    was_seen = "directed" in graph.notes or not (is_edge_list or is_network)  # `finish_graph` notes the direction
    if n_rows == len(ids) and (was_seen or (is_network and _is_sorted(ids))):
        return None
    if ids.dtype.kind not in "iu":
        raise InputError(f"{what} do not say which row is which named node: {advice}")
    doubt = ", counting from 0 or from 1" if lowest > 0 and highest < n_rows else ""
    raise InputError(f"{what} have {n_rows:,} rows, but the nodes are numbered {lowest} to {highest}{doubt}: {advice}")


def fit_to_rows(graph: Graph, n_rows: int, what: str) -> tuple[Graph, np.ndarray | None]:
    """`rows_of_nodes`, for a graph that gains an isolated node for each row that no edge mentions."""
    rows = rows_of_nodes(graph, n_rows, what, FEATURES_ADVICE)
    if rows is None or n_rows == graph.n_nodes:
        return graph, rows
    first = int(graph.ids[0] - rows[0])
    if graph.features is not None or "added_in_order" in graph.notes:  # its nodes must keep their places
        spare = np.setdiff1d(np.arange(n_rows), rows)
        return add_isolated_nodes(graph, as_column(spare + first)), np.concatenate([rows, spare])
    edges = graph.adjacency().tocoo()
    ids = pd.RangeIndex(first, first + n_rows)
    grown = Graph.from_edges(rows[edges.row], rows[edges.col], ids, graph.weights, directed=graph.directed)
    return replace(grown, notes=_notes_with_new_nodes(graph, n_rows - graph.n_nodes)), None


def add_isolated_nodes(graph: Graph, new_ids: Column) -> Graph:
    """The graph with these nodes after its own. Its features are left as they are."""
    if not len(new_ids):
        return graph
    if has_mixed_ids(graph.ids):
        ids = graph.ids.append(as_index(new_ids).astype(object))
    else:
        ids = as_index(concatenate([as_column(graph.ids), new_ids]))
    indptr = np.pad(graph.indptr, (0, len(new_ids)), mode="edge")
    return replace(graph, indptr=indptr, ids=ids, notes=_notes_with_new_nodes(graph, len(new_ids)))


def read_row_ids(source: Any, n_rows: int, ids: pd.Index, options: FileOptions) -> Column:
    """The id of each row of a matrix: from a list, an .npy, a file with one on each line, or a table's id column."""
    if not isinstance(source, str | os.PathLike):
        listed, name = as_column(_flat_ids(source, ids)), "feature_ids"
    else:
        with reading(source, "a list of ids"):
            listed, name = _read_id_file(source, n_rows, options), str(source)
    if len(listed) != n_rows:
        raise InputError(f"{name}: expected an id for each of the matrix's {n_rows:,} rows, found {len(listed):,}")
    listed = integers_if_possible(listed) if ids.dtype.kind in "iu" else listed
    index = pd.Index(listed.to_pandas())
    if index.hasnans or index.has_duplicates:
        raise InputError(f"{name}: expected each node once, found {str(index[index.duplicated() | index.isna()][0])!r}")
    return listed


def ids_beside(matrix_path: PathLike) -> Path | None:
    """The list of nodes that `wsne embed` writes beside an .npy, if there is one."""
    path = Path(matrix_path).with_suffix(".nodes.csv")
    if not path.is_file():
        return None
    with path.open("rb") as file:
        return path if file.readline(10).strip() == b"node" else None


def _read_id_file(path: Any, n_rows: int, options: FileOptions) -> Column:
    if format_suffix(path) == ".npy":
        return as_column(np.array(read_array(path)).ravel())
    if format_suffix(path) == ".txt":  # a name may hold spaces and commas
        lines = [line.strip() for line in text_lines(path, options.encoding) if line.strip()]
        return as_column(np.array(lines[1:] if len(lines) == n_rows + 1 and lines[0].lower() in NODE_NAMES else lines))
    table = read_user_table(path, lambda cells: False, lambda grid, _: len(grid.columns[0]) != n_rows, options)
    if table.has_header and len(table) == n_rows - 1:
        raise InputError(f"expected an id for each of the matrix's {n_rows:,} rows, found {len(table):,}")
    place = table.named(NODE_NAMES)
    if place is None and table.width > 1:
        raise InputError("expected one column, or one called id")
    return table.node_ids(place or 0)


def _flat_ids(listed: Any, ids: pd.Index) -> Any:
    if isinstance(listed, list) and listed and isinstance(listed[0], tuple):
        return np.array([str(name) for name in listed], object)
    return as_id_array(listed, ids)


def _is_sorted(ids: pd.Index) -> bool:
    """Also where names count up, as n0 to n11 do."""
    if ids.is_monotonic_increasing:
        return True
    parts = ids.astype(str).str.extract(r"^(\D*)(\d{1,18})$")
    return parts[1].notna().all() and parts[0].nunique() == 1 and parts[1].astype(np.int64).is_monotonic_increasing


def _notes_with_new_nodes(graph: Graph, count: int) -> dict[str, Any]:
    notes = {name: value for name, value in graph.notes.items() if name != "components"}
    return notes | {"nodes_only_in_table": count}
