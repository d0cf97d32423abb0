"""Graphs of NetworkX and igraph, whose nodes and edges carry attributes."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from wsne_dgl.data.arrow import as_column, as_index, integers_if_possible, to_arrow
from wsne_dgl.data.graph import Graph
from wsne_dgl.errors import InputError
from wsne_dgl.io.arrays import as_numpy
from wsne_dgl.io.graphs.bipartite import two_mode_from_ties
from wsne_dgl.io.graphs.weights import check_unused_columns, tie_values, weight_place
from wsne_dgl.io.options import ReadOptions
from wsne_dgl.io.tables.frames import from_frame


def from_networkx(network: Any, options: ReadOptions) -> Graph:
    """The graph with its node attributes as an unencoded `node_table`. An undirected network stays undirected."""
    position = {node: place for place, node in enumerate(network)}
    edges = list(network.edges(data=True))
    ends = np.array([(position[source], position[target]) for source, target, _ in edges], np.int64).reshape(-1, 2)
    nodes = _attribute_frame([values for _, values in network.nodes(data=True)], network.graph.get("node_default"))
    defaults = network.graph.get("edge_default", {})
    edge_values = [defaults | values if defaults else values for _, _, values in edges]
    return _from_parts(list(network), nodes, ends, edge_values, network.is_directed(), options)


def from_igraph(network: Any, options: ReadOptions) -> Graph:
    """Nodes go by their `name` if they have one, and else by their number."""
    records = [vertex.attributes() for vertex in network.vs]
    names = [record.pop("name", place) for place, record in enumerate(records)]
    if len(set(names)) < len(names):
        raise InputError("two vertices have the same name, or none: rename them, or delete the attribute")
    for record in records:
        record.pop("_nx_name", None)
    ends = np.array(network.get_edgelist(), np.int64).reshape(-1, 2)
    edge_values = [
        {name: value for name, value in edge.attributes().items() if value is not None} for edge in network.es
    ]
    return _from_parts(names, _attribute_frame(records, None), ends, edge_values, network.is_directed(), options)


def _from_parts(
    names: list[Any],
    nodes: pd.DataFrame,
    ends: np.ndarray,
    edge_values: list[dict[str, Any]],
    is_directed: bool,
    options: ReadOptions,
) -> Graph:
    weights, notes = _edge_weights(names, ends, edge_values, options)
    ids = _node_index(names)
    if options.is_bipartite:
        graph, nodes = _first_kind(ids, nodes, ends, weights, is_directed)
    else:
        ends = ends if is_directed else np.sort(ends, axis=1)
        graph = Graph.from_edges(ends[:, 0], ends[:, 1], ids, weights, directed=options.directed and is_directed)
        if not is_directed:
            del graph.notes["mirrored"]
    return replace(
        graph, node_table=nodes if nodes.shape[1] else None, notes=graph.notes | notes | {"added_in_order": True}
    )


def _edge_weights(
    names: list[Any], ends: np.ndarray, edge_values: list[dict[str, Any]], options: ReadOptions
) -> tuple[np.ndarray | None, dict[str, Any]]:
    """The weights, which are 1 for an edge that has none, and notes on the attributes."""

    def where(row: int) -> str:
        return f"edge {names[ends[row, 0]]} - {names[ends[row, 1]]}"

    table = replace(from_frame(_attribute_frame(edge_values, None), "the edges"), where=where, numbered=False)
    place = weight_place(table, options)
    unused = [other for other, name in enumerate(table.names) if other != place and name != "id"]
    weights = None
    if place is not None:
        table.columns[place] = to_arrow([values.get(table.names[place], 1) for values in edge_values])
        weights = tie_values(table, place, options)
    if options.weight_column is None:
        check_unused_columns(table, unused, place)
    notes = {"weight_column": None if place is None else table.names[place]}
    return weights, table.notes | notes | {"unused_edge_columns": [table.names[other] for other in unused]}


def _first_kind(
    ids: pd.Index, nodes: pd.DataFrame, ends: np.ndarray, weights: np.ndarray | None, is_directed: bool
) -> tuple[Graph, pd.DataFrame]:
    """The second kind has the `bipartite` or `type` of 1 that NetworkX and igraph give it, or else is pointed to."""
    marks = [name for name in ("bipartite", "type") if name in nodes and nodes[name].isin([0, 1]).all()]
    if marks:
        is_second = nodes[marks[0]].to_numpy(bool)
    elif is_directed:
        is_second = np.isin(np.arange(len(ids)), ends[:, 1])
    else:
        raise InputError("--bipartite needs directed edges, or a node attribute bipartite that is 0 or 1")
    ends = np.where(is_second[ends[:, :1]], ends[:, ::-1], ends)
    if (within_a_kind := is_second[ends[:, 0]] == is_second[ends[:, 1]]).any():
        source, target = ends[within_a_kind.argmax()]
        raise InputError(f"edge {ids[source]} - {ids[target]} joins two nodes of one kind")
    rows, columns = np.cumsum(~is_second) - 1, np.cumsum(is_second) - 1
    graph = two_mode_from_ties(rows[ends[:, 0]], columns[ends[:, 1]], weights, ids[~is_second], ids[is_second])
    return graph, nodes[~is_second].drop(columns=marks[:1]).reset_index(drop=True) if nodes.shape[1] else nodes


def _node_index(names: list[Any]) -> pd.Index:
    if all(isinstance(name, str) for name in names) or all(isinstance(name, int | np.integer) for name in names):
        return as_index(integers_if_possible(as_column(np.array(names, object)), from_floats=False))
    texts = pd.Index([str(name) for name in names])
    if texts.has_duplicates:
        raise InputError(f"two nodes are both written {texts[texts.duplicated()][0]!r}: rename one")
    return pd.Index(names, dtype=object, tupleize_cols=False)


def _attribute_frame(records: list[dict[str, Any]], defaults: dict[str, Any] | None) -> pd.DataFrame:
    """One column for each attribute, and for each element of one that is a vector of numbers at every node."""
    columns: dict[str, Any] = {}
    for name in dict.fromkeys(name for record in records for name in record):
        values: list[Any] = [record.get(name, (defaults or {}).get(name)) for record in records]
        if _are_even_arrays(values):
            matrix = np.stack([as_numpy(value).ravel() for value in values])
            names = [f"{name}[{place}]" for place in range(matrix.shape[1])] if np.ndim(values[0]) else [str(name)]
            columns |= dict(zip(names, matrix.T, strict=True))
        elif not any(isinstance(value, dict) for value in values):  # a dict is how Gephi or yEd draws it
            columns[str(name)] = values
    return pd.DataFrame(columns)


def _are_even_arrays(values: list[Any]) -> bool:
    if not all(hasattr(value, "shape") or isinstance(value, list | tuple) for value in values):
        return False
    try:
        return len({np.shape(value) for value in values}) == 1 and as_numpy(values[0]).dtype.kind in "biuf"
    except ValueError:  # nested unevenly
        return False
