"""Known classes, for scoring only: they are returned beside a graph, never on it."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from wsne_dgl.data.arrow import matches
from wsne_dgl.data.graph import Graph
from wsne_dgl.errors import InputError
from wsne_dgl.io.arrays import Archive
from wsne_dgl.io.features import finish_graph, join_features
from wsne_dgl.io.graphs.datasets import read_dataset_labels
from wsne_dgl.io.graphs.files import read_graph_file
from wsne_dgl.io.tables.nodes import GROUP_NAMES, NodeRows, read_node_rows
from wsne_dgl.io.tables.reading import list_names
from wsne_dgl.utils.files import PathLike, format_suffix, reading
from wsne_dgl.utils.mapping import map_array

UNLABELLED = r"|-1(\.0+)?|(?i:nan)"


def read_labelled_graph(
    path: PathLike | None,
    features: Any = None,
    labels: PathLike | int | None = None,
    *,
    id_column: str | int | None = None,
    ignore_columns: Iterable[str | int] = (),
    recipe: dict[str, Any] | None = None,
    **edge_options: Any,
) -> tuple[Graph, np.ndarray | None]:
    """`read_graph`, and the classes in `labels`: a file, a column of the node table, or an array of the graph's .npz.

    A column that gives the classes is never a feature.
    """
    graph, rows = join_features(None if path is None else read_graph_file(path, **edge_options), features, id_column)
    if labels is None:
        return finish_graph(graph, rows, ignore_columns, recipe), None
    source = Path(str(labels))
    is_table = rows is not None and source.is_file() and rows.table.source == str(source)
    if rows is not None and (is_table or str(labels) in rows.table.names or not source.exists()):
        place = _class_column(rows) if is_table else rows.table.select(str(labels))
        graph = finish_graph(graph, rows, [*ignore_columns, rows.table.names[place]], recipe)
        graph.notes["columns"][rows.table.names[place]] = "labels, for scoring only"
        return graph, _column_codes(rows, place, graph.n_nodes)
    graph = finish_graph(graph, rows, ignore_columns, recipe)
    if not source.exists() and path is not None and format_suffix(path) == ".npz" and not source.suffix:
        with reading(path, "labels"):
            return graph, _array_codes(Archive(path)[str(labels)], graph.n_nodes)
    if not source.exists():
        raise InputError(f"the labels {str(labels)!r} are not a file, and there is no node table with such a column")
    codes, graph.notes["labels_of_unknown_nodes"] = _read_label_file(source, graph)
    return graph, codes


def _read_label_file(path: PathLike, graph: Graph) -> tuple[np.ndarray, int]:
    """Class numbers in node order, -1 where unknown; and how many rows name a node that is not in the graph."""
    with reading(path, "labels"):
        if Path(path).is_dir():
            return _array_codes(read_dataset_labels(Path(path)), graph.n_nodes), 0
        if format_suffix(path) in (".npy", ".npz"):
            values = map_array(path) if format_suffix(path) == ".npy" else Archive(path)["labels"]
            return _array_codes(values, graph.n_nodes), 0
        rows, unknown = read_node_rows(path, graph.ids)
        return _column_codes(rows, _class_column(rows), graph.n_nodes), len(unknown)


def _class_column(rows: NodeRows) -> int:
    table = rows.table
    others = [place for place, name in enumerate(table.names) if name != table.notes["id_column"]]
    place = (
        others[0] if len(others) == 1 else table.named(GROUP_NAMES) if table.has_header else max(others, default=None)
    )
    if place is None:
        raise InputError(f"{table.source}: expected the columns node,label, found {list_names(table.names)}")
    return place


def _column_codes(rows: NodeRows, place: int, n_nodes: int) -> np.ndarray:
    text = pc.utf8_lower(rows.table.text(place))
    classes = pd.factorize(pc.if_else(matches(text, UNLABELLED), None, text).to_pandas(), sort=True)[0]
    codes = np.full(n_nodes, -1)
    in_graph = rows.nodes < n_nodes
    codes[rows.nodes[in_graph]] = classes[in_graph]
    return _renumbered(codes)


def _array_codes(values: Any, n_nodes: int) -> np.ndarray:
    if values.shape not in ((n_nodes,), (n_nodes, 1)):
        raise InputError(f"expected one label for each of {n_nodes:,} nodes, found shape {values.shape}")
    values = values.ravel()
    return _renumbered(values if values.dtype.kind in "iuf" else pd.factorize(values, sort=True)[0])


def _renumbered(classes: np.ndarray) -> np.ndarray:
    known = classes >= 0
    if not known.any():
        raise InputError("no node has a label")
    codes = np.full(len(classes), -1)
    codes[known] = pd.factorize(classes[known], sort=True)[0]
    return codes
