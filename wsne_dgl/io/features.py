"""Giving a graph its features, from a matrix or a node table."""

import os
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from wsne_dgl.data.graph import Graph, Matrix
from wsne_dgl.data.node_ids import locate
from wsne_dgl.errors import InputError
from wsne_dgl.io.arrays import MATRIX_SUFFIXES, as_features, read_matrix
from wsne_dgl.io.tables.nodes import NodeRows, add_isolated_nodes, attach_table, own_rows, read_node_rows, read_records
from wsne_dgl.utils.files import format_suffix, reading


def attach_features(
    graph: Graph | None,
    features: Any = None,
    *,
    id_column: str | int | None = None,
    ignore_columns: Iterable[str | int] = (),
    recipe: dict[str, Any] | None = None,
) -> Graph:
    """Join `features`, or else encode the graph's own node table, and count the components of the result."""
    return finish_graph(*join_features(graph, features, id_column), ignore_columns, recipe)


def join_features(
    graph: Graph | None, features: Any, id_column: str | int | None = None
) -> tuple[Graph, NodeRows | None]:
    """The graph with every node that `features` adds. A matrix is attached; a table is returned, to be encoded."""
    if graph is None:
        return _nodes_alone(features, id_column)
    if features is None:
        return graph, None if graph.node_table is None else own_rows(graph.node_table, "the node attributes")
    notes = {name: value for name, value in graph.notes.items() if name not in ("columns", "nodes_without_row")}
    graph = replace(graph, features=None, feature_names=None, node_table=None, recipe=None, notes=notes)
    is_path = isinstance(features, str | os.PathLike)
    if isinstance(features, pd.DataFrame) and _is_sparse(features):
        rows_in_order = locate(features.index, graph.ids, "the features' index")
        matrix = as_features(features.sparse.to_coo())[rows_in_order]
        return replace(graph, features=matrix, feature_names=[str(name) for name in features.columns]), None
    if isinstance(features, pd.DataFrame) or (is_path and format_suffix(features) not in MATRIX_SUFFIXES):
        rows, new_ids = read_node_rows(features, graph.ids, id_column)
        return add_isolated_nodes(graph, new_ids), rows
    if not is_path:
        return _attach_matrix(graph, as_features(features)), None
    with reading(features, "a matrix"):
        return _attach_matrix(graph, as_features(read_matrix(features))), None


def finish_graph(
    graph: Graph, rows: NodeRows | None, ignore_columns: Iterable[str | int], recipe: dict[str, Any] | None
) -> Graph:
    ignored = [ignore_columns] if isinstance(ignore_columns, str | int) else list(ignore_columns)
    if rows is None and ignored:
        raise InputError(f"there is no node table with a column {ignored[0]!r} to leave out")
    is_encoded = graph.recipe is not None and recipe in (None, graph.recipe) and not ignored
    if rows is not None and not is_encoded:
        graph = attach_table(graph, rows, ignored, recipe)
    if graph.features is not None and graph.features.shape[0] != graph.n_nodes:
        raise InputError(f"the features have {graph.features.shape[0]:,} rows for {graph.n_nodes:,} nodes")
    if "components" in graph.notes or not graph.n_edges:
        return graph
    isolated = int((np.diff(graph.indptr) == 0).sum()) if not graph.directed else None
    counts = {"directed": graph.directed, "components": graph.count_components(), "isolated_nodes": isolated}
    return replace(graph, notes=graph.notes | counts)


def _nodes_alone(features: Any, id_column: str | int | None) -> tuple[Graph, NodeRows | None]:
    if features is None:
        raise InputError("give a graph, or a table of records with --features, or both")
    is_path = isinstance(features, str | os.PathLike)
    if isinstance(features, pd.DataFrame) and _is_sparse(features):
        return join_features(Graph.without_edges(features.index), features)
    if isinstance(features, pd.DataFrame) or (is_path and format_suffix(features) not in MATRIX_SUFFIXES):
        rows, ids = read_records(features, id_column)
        return Graph.without_edges(ids), rows
    matrix = as_features(read_matrix(features) if is_path else features)
    return replace(Graph.without_edges(pd.RangeIndex(matrix.shape[0])), features=matrix), None


def _is_sparse(frame: pd.DataFrame) -> bool:
    return frame.shape[1] > 0 and all(
        isinstance(kind, pd.SparseDtype) and kind.fill_value == 0 for kind in frame.dtypes
    )


def _attach_matrix(graph: Graph, matrix: Matrix) -> Graph:
    """Rows are in node order. An edge list has no order of its own, so there row i is the node numbered i."""
    n_rows, ids = matrix.shape[0], graph.ids
    # Once a graph has been finished, the user has seen the order of its ids.
    has_order = "end_columns" not in graph.notes or ("components" in graph.notes and n_rows == len(ids))
    if has_order:
        return replace(graph, features=matrix)
    if ids.dtype.kind not in "iu":
        raise InputError("a matrix does not say which row is which named node: give a node table with an id column")
    first = int(ids.max() == n_rows)  # numbered from 1
    if ids.min() < first or ids.max() > n_rows:
        raise InputError(f"the features have {n_rows:,} rows, but the nodes are numbered {ids.min()} to {ids.max()}")
    if n_rows == len(ids):
        return replace(graph, features=matrix)
    # The rows that no edge mentions are isolated nodes.
    edges = graph.adjacency().tocoo()
    positions = ids.to_numpy() - first
    ends = (positions[edges.row], positions[edges.col])
    grown = Graph.from_edges(*ends, pd.RangeIndex(first, n_rows + first), graph.weights, directed=graph.directed)
    notes = {name: value for name, value in graph.notes.items() if name != "components"}
    return replace(grown, features=matrix, notes=notes | {"nodes_only_in_table": n_rows - len(ids)})
