"""Known classes, for scoring only: they are returned beside a graph, never on it."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp

from wsne_dgl.data.arrow import Column, matches, missing_where
from wsne_dgl.data.graph import Graph
from wsne_dgl.errors import InputError
from wsne_dgl.io.arrays import Archive, read_array
from wsne_dgl.io.features import finish_graph, join_features
from wsne_dgl.io.graphs.convert import to_graph
from wsne_dgl.io.graphs.datasets import read_dataset_labels
from wsne_dgl.io.graphs.formats import is_graph_folder
from wsne_dgl.io.matlab import MatlabFile
from wsne_dgl.io.options import ReadOptions
from wsne_dgl.io.row_order import rows_of_nodes
from wsne_dgl.io.tables.nodes import GROUP_NAMES, NodeRows, is_unknown_group, match_rows, read_node_table
from wsne_dgl.io.tables.table import list_names
from wsne_dgl.utils.files import PathLike, format_suffix, reading

LABELS_NOTE = "labels, for scoring only"
COPY_NOTE = "ignored: it is the same as the labels"
FIRST_ROWS = 200  # enough to tell most columns from the labels


def read_labelled_graph(
    path: Any, features: Any = None, labels: PathLike | int | None = None, **keywords: Any
) -> tuple[Graph, np.ndarray | None]:
    """`read_graph`, and the classes in `labels`: a file, a column of the node table, or an array of the graph's file.

    Classes are numbered from 0 in node order, with -1 where unknown. A column that gives them is never a feature.
    """
    options = ReadOptions(**keywords)
    if isinstance(options.sheet, str | int) and isinstance(features, str | os.PathLike) and str(features) == str(path):
        options = replace(options, sheet={"graph": options.sheet})  # the nodes are on another sheet
    graph, rows = join_features(to_graph(path, options, with_features=features is None), features, options)
    if labels is None:
        return finish_graph(graph, rows, options), None

    source, label_columns = Path(str(labels)), {}
    is_table = rows is not None and source.is_file() and rows.table.source == str(source)
    if rows is not None and (is_table or str(labels) in rows.table.names or not source.exists()):
        place = _class_column(rows) if is_table else rows.table.select(str(labels))
        classes, label_columns = _column_classes(rows, place, graph.n_nodes), {place: LABELS_NOTE}
    elif source.exists():
        with reading(source, "labels"):
            graph, classes = _read_label_file(source, graph, options)
    else:
        classes = _classes_in_graph_file(path, str(labels), graph)
    if rows is not None:
        used = {column["name"] for column in (options.recipe or {}).get("columns", ())}
        copies = [place for place in _copies_of(classes, rows) if rows.table.names[place] not in used]
        label_columns = dict.fromkeys(copies, COPY_NOTE) | label_columns
    return finish_graph(graph, rows, options, label_columns), classes


def _classes_in_graph_file(path: Any, name: str, graph: Graph) -> np.ndarray:
    suffix = format_suffix(path) if isinstance(path, str | os.PathLike) and not Path(name).suffix else None
    if suffix not in (".npz", ".mat"):
        raise InputError(f"the labels {name!r} are not a file, and there is no node table with such a column")
    with reading(path, "labels"):
        return _array_classes(Archive(path)[name] if suffix == ".npz" else _matlab_labels(path, name), graph)


def _matlab_labels(path: PathLike, name: str) -> np.ndarray:
    """MATLAB keeps labels as a row, as a column, or with a column for each class."""
    values = MatlabFile(path)[name]
    values = values.toarray() if sp.issparse(values) else values
    if min(values.shape) == 1:
        return values.ravel()
    if (np.count_nonzero(values, axis=1) > 1).any():
        raise InputError(f"{name!r} gives some nodes several classes, and one each is needed")
    return np.where(values.any(axis=1), values.argmax(axis=1), -1)


def _read_label_file(path: Path, graph: Graph, options: ReadOptions) -> tuple[Graph, np.ndarray]:
    """The classes, and the graph with a note of how many rows name a node that it lacks."""
    if is_graph_folder(path):
        return graph, _array_classes(read_dataset_labels(path), graph)
    if format_suffix(path) == ".npy":
        return graph, _array_classes(read_array(path), graph)
    if format_suffix(path) == ".npz":
        return graph, _array_classes(Archive(path)["labels"], graph)
    table, place = read_node_table(path, graph.ids, options.file("labels"))
    if place is None or len(table.names) < 2:
        raise InputError(f"expected the columns node,label, found {list_names(table.names)}")
    rows, unknown = match_rows(table, place, graph.ids)
    graph = replace(graph, notes=graph.notes | {"labels_of_unknown_nodes": len(unknown)})
    return graph, _column_classes(rows, _class_column(rows), graph.n_nodes)


def _class_column(rows: NodeRows) -> int:
    table, others = rows.table, rows.field_places
    place = table.named(GROUP_NAMES) if table.has_header and len(others) > 1 else max(others, default=None)
    if place is None:
        raise InputError(f"{table.source}: expected the columns node,label, found {list_names(table.names)}")
    return place


def _column_classes(rows: NodeRows, place: int, n_nodes: int) -> np.ndarray:
    classes = np.full(n_nodes, -1)
    in_graph = rows.nodes < n_nodes
    classes[rows.nodes[in_graph]] = _codes(rows.table.text(place))[in_graph]
    return _renumbered(classes)


def _codes(text: Column) -> np.ndarray:
    is_unknown = pc.and_not(is_unknown_group(text), matches(text, "(?i:none|unknown)"))  # which may be classes
    return pd.factorize(missing_where(is_unknown, pc.utf8_lower(text)).to_pandas(), sort=True)[0]


def _copies_of(classes: np.ndarray, rows: NodeRows) -> list[int]:
    """The columns that divide the labelled nodes just as the classes do, under whatever names."""
    labelled = np.flatnonzero(classes[rows.nodes] >= 0)
    known = classes[rows.nodes[labelled]]
    if not 1 < len(np.unique(known)) <= len(known) / 2:
        return []

    def is_copy(place: int, count: int) -> bool:
        codes = pd.factorize(rows.table.columns[place].take(labelled[:count]).to_pandas())[0]
        is_filled = codes >= 0
        same = pd.factorize(codes[is_filled])[0] == pd.factorize(known[:count][is_filled])[0]
        return is_filled.mean() > 0.5 and bool(same.all())

    places = [place for place in rows.field_places if not pa.types.is_nested(rows.table.columns[place].type)]
    return [place for place in places if is_copy(place, FIRST_ROWS) and is_copy(place, len(known))]


def _array_classes(values: Any, graph: Graph) -> np.ndarray:
    if values.shape not in ((graph.n_nodes,), (graph.n_nodes, 1)):
        raise InputError(f"expected one label for each of {graph.n_nodes:,} nodes, found shape {values.shape}")
    values = values.ravel()
    # Named nodes take their labels in node order, which the user sees in any file that the graph has given.
    if graph.ids.dtype.kind in "iu" and graph.ids.min() in (0, 1) and np.ptp(graph.ids.to_numpy()) == graph.n_nodes - 1:
        rows = rows_of_nodes(graph, len(values), "the labels", "give a table of node,label")
        values = values if rows is None else values[rows]
    return _renumbered(values if values.dtype.kind in "iuf" else pd.factorize(values, sort=True)[0])


def _renumbered(classes: np.ndarray) -> np.ndarray:
    known = classes >= 0
    if not known.any():
        raise InputError("no node has a label")
    codes = np.full(len(classes), -1)
    codes[known] = pd.factorize(classes[known], sort=True)[0]
    return codes
