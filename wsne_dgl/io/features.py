"""Giving a graph its features, from a matrix or a node table, or making nodes of the features alone."""

import os
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from wsne_dgl.data.arrow import as_index, integers_if_possible
from wsne_dgl.data.graph import Graph, Matrix
from wsne_dgl.data.node_ids import find
from wsne_dgl.errors import InputError
from wsne_dgl.io.arrays import MATRIX_SUFFIXES, as_features, read_matrix
from wsne_dgl.io.graphs.bipartite import drop_second_kind, is_two_mode, with_partners
from wsne_dgl.io.options import ReadOptions
from wsne_dgl.io.row_order import add_isolated_nodes, fit_to_rows, ids_beside, read_row_ids
from wsne_dgl.io.tables.frames import as_frame, has_default_index
from wsne_dgl.io.tables.node_fields import attach_table
from wsne_dgl.io.tables.nodes import NodeRows, match_rows, own_rows, read_node_table, read_records
from wsne_dgl.utils.files import format_suffix, reading


def attach_features(graph: Graph | None, features: Any, options: ReadOptions) -> Graph:
    """Join `features`, or else encode the graph's own node table, and count the components of the result."""
    return finish_graph(*join_features(graph, features, options), options)


def join_features(graph: Graph | None, features: Any, options: ReadOptions) -> tuple[Graph, NodeRows | None]:
    """The graph with every node that `features` adds. A matrix is attached; a table is returned, to be encoded."""
    features = as_frame(features)
    if options.feature_ids is not None and (features is None or _is_table(features)):
        raise InputError("--feature-ids names the rows of a feature matrix: for a node table, use --id-column")
    if features is None:
        if graph is None:
            raise InputError("give a graph, or a table of records with --features, or both")
        return graph, None if graph.node_table is None else own_rows(graph.node_table, "the node attributes")
    if graph is not None:
        graph = _without_features(graph)
    if _is_table(features):
        return _join_table(graph, features, options)
    if graph is not None and is_two_mode(graph):
        raise InputError("with --bipartite, further features must be a node table with an id column")
    if isinstance(features, pd.DataFrame):
        return _join_sparse_frame(graph, features, options), None
    if not isinstance(features, str | os.PathLike):
        return _join_matrix(graph, as_features(features), options.feature_ids, options), None
    row_ids = ids_beside(features) if options.feature_ids is None else options.feature_ids
    with reading(features, "a matrix"):
        return _join_matrix(graph, as_features(read_matrix(features)), row_ids, options), None


def finish_graph(
    graph: Graph, rows: NodeRows | None, options: ReadOptions, label_columns: Mapping[int, str] | None = None
) -> Graph:
    """Encode the table, if there is one that is not yet encoded in this way, and count the components."""
    chosen = [*options.ignore_columns, *options.column_kinds]
    if rows is None and chosen:
        raise InputError(f"there is no node table with a column {chosen[0]!r}")
    is_encoded = graph.recipe is not None and options.recipe in (None, graph.recipe) and not (chosen or label_columns)
    if not is_encoded:
        graph = _encode(graph, rows, options, label_columns or {})
    if graph.features is not None and graph.features.shape[0] != graph.n_nodes:
        raise InputError(f"the features have {graph.features.shape[0]:,} rows for {graph.n_nodes:,} nodes")
    notes: dict[str, Any] = {"directed": graph.directed}
    if graph.n_edges and "components" not in graph.notes:
        isolated = None if graph.directed else int((np.diff(graph.indptr) == 0).sum())
        notes |= {"components": graph.count_components(), "isolated_nodes": isolated}
    return replace(graph, notes=graph.notes | notes)


def _encode(graph: Graph, rows: NodeRows | None, options: ReadOptions, label_columns: Mapping[int, str]) -> Graph:
    if graph.recipe is not None and rows is not None:  # a store is encoded again, and its words stay words
        earlier = {column["name"]: column["kind"] for column in graph.recipe["columns"]}
        kinds: dict[Any, str] = {name: kind for name, kind in earlier.items() if kind in ("category", "text")}
        options = replace(options, column_kinds=kinds | dict(options.column_kinds))
    with_table = None if rows is None else attach_table(graph, rows, options, label_columns)
    return with_partners(graph, with_table, options.recipe) if is_two_mode(graph) else with_table or graph


def _is_table(features: Any) -> bool:
    if isinstance(features, pd.DataFrame):
        kinds = features.dtypes
        return not len(kinds) or not all(isinstance(kind, pd.SparseDtype) and kind.fill_value == 0 for kind in kinds)
    return isinstance(features, str | os.PathLike) and format_suffix(features) not in MATRIX_SUFFIXES


def _without_features(graph: Graph) -> Graph:
    """A two-mode graph keeps its ties to the second kind, which stand in for its edges."""
    notes = {name: value for name, value in graph.notes.items() if name not in ("columns", "nodes_without_row")}
    graph = replace(graph, node_table=None, ignored_table=None, recipe=None, notes=notes)
    return graph if is_two_mode(graph) else replace(graph, features=None, feature_names=None)


def _join_table(graph: Graph | None, source: Any, options: ReadOptions) -> tuple[Graph, NodeRows]:
    if graph is None:
        rows, ids = read_records(source, options.file("features"), options.id_column)
        return Graph.without_edges(ids), rows
    table, place = read_node_table(source, graph.ids, options.file("features"), options.id_column)
    if place is None:
        graph, rows_of_nodes = fit_to_rows(graph, len(table), f"{table.source}: without an id column, its features")
        return graph, NodeRows(table, np.arange(len(table)) if rows_of_nodes is None else np.argsort(rows_of_nodes))
    if is_two_mode(graph):
        table = drop_second_kind(table, place, graph)
    rows, new_ids = match_rows(table, place, graph.ids)
    return add_isolated_nodes(graph, new_ids), rows


def _join_sparse_frame(graph: Graph | None, frame: pd.DataFrame, options: ReadOptions) -> Graph:
    """Its columns are counts under names, and a model's are found again by those names."""
    names = [str(name) for name in frame.columns]
    recipe = options.recipe or {"columns": [{"name": name, "kind": "count"} for name in names], "scaling": {}}
    wanted = [column["name"] for column in recipe["columns"]]
    matrix = as_features(frame.sparse.to_coo())
    if wanted != names:
        places = pd.Index(names).get_indexer(wanted)
        if (places < 0).any():
            raise InputError(f"the DataFrame has no column {wanted[int(places.argmin())]!r}")
        matrix = matrix[:, places]
    if any(column["kind"] != "count" for column in recipe["columns"]):
        raise InputError("the model was fitted on a dense table: pass the DataFrame's .sparse.to_dense()")
    graph = _join_matrix(graph, matrix, None if has_default_index(frame) else frame.index.tolist(), options)
    return replace(graph, feature_names=wanted, recipe=recipe)


def _join_matrix(graph: Graph | None, matrix: Matrix, row_ids: Any, options: ReadOptions) -> Graph:
    n_rows = matrix.shape[0]
    if row_ids is None:
        graph, rows = fit_to_rows(graph or Graph.without_edges(pd.RangeIndex(n_rows)), n_rows, "the features")
        return replace(graph, features=matrix if rows is None else matrix[rows])
    listed = read_row_ids(row_ids, n_rows, pd.RangeIndex(0) if graph is None else graph.ids, options.file("features"))
    if graph is None:
        return replace(Graph.without_edges(as_index(integers_if_possible(listed))), features=matrix)
    nodes = find(graph.ids, listed)
    new = nodes < 0
    if (~new).sum() < graph.n_nodes:
        lacking = graph.ids[np.setdiff1d(np.arange(graph.n_nodes), nodes)[0]]
        raise InputError(f"the features have no row for node {str(lacking)!r}")
    nodes[new] = graph.n_nodes + np.arange(new.sum())
    graph = add_isolated_nodes(graph, listed.filter(new))
    is_in_order = (nodes == np.arange(n_rows)).all()
    return replace(graph, features=matrix if is_in_order else matrix[np.argsort(nodes)])
