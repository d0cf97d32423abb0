"""NetworkX graphs, and the files that NetworkX parses: GraphML, GML and GEXF."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from wsne_dgl.data.arrow import as_column, as_index, integers_if_possible, to_arrow
from wsne_dgl.data.graph import Graph
from wsne_dgl.errors import InputError
from wsne_dgl.io.arrays import as_numpy
from wsne_dgl.io.graphs.edge_lists import WEIGHT_NAMES
from wsne_dgl.io.tables.cells import as_weights
from wsne_dgl.io.tables.reading import from_frame
from wsne_dgl.utils.files import GIB, PathLike, check_size, format_suffix, open_bytes, open_text

NETWORK_SUFFIXES = (".graphml", ".gml", ".gexf")
MAX_NETWORK_BYTES = 2 * GIB


def read_network(path: PathLike) -> Any:
    import networkx as nx

    check_size(path, Path(path).stat().st_size, MAX_NETWORK_BYTES, "export it as edge and node tables")
    if format_suffix(path) != ".gml":
        with open_bytes(path) as stream:
            return nx.read_graphml(stream) if format_suffix(path) == ".graphml" else nx.read_gexf(stream)
    with open_text(path) as file:
        # NetworkX refuses a repeated edge unless the file declares a multigraph, which few do.
        text = re.sub(r"\bgraph\s*\[", r"\g<0> multigraph 1 ", file.read(), count=1)
    network = nx.parse_gml(text, label=None)
    labels = nx.get_node_attributes(network, "label")
    return nx.relabel_nodes(network, labels) if len(set(labels.values())) == len(network) else network


def from_networkx(network: Any, *, directed: bool, weight_column: str | int | None = None) -> Graph:
    """The graph with its node attributes as an unencoded `node_table`. An undirected network stays undirected."""
    position = {node: place for place, node in enumerate(network)}
    edges = list(network.edges(data=True))
    sources, targets = (np.array([position[edge[end]] for edge in edges], np.int64) for end in (0, 1))
    if not network.is_directed():
        sources, targets = np.minimum(sources, targets), np.maximum(sources, targets)

    attributes = from_frame(_attribute_frame([edge[2] for edge in edges], network.graph.get("edge_default")), "")
    attributes = replace(attributes, source="the edges", where=lambda row: f"edge {edges[row][0]} - {edges[row][1]}")
    weight = attributes.named(WEIGHT_NAMES)
    if weight_column is not None:
        weight = None if str(weight_column).lower() == "none" else attributes.select(weight_column)
    weights = None
    if weight is not None:
        name = attributes.names[weight]
        default = network.graph.get("edge_default", {}).get(name, 1)
        attributes.columns[weight] = to_arrow([values.get(name, default) for _, _, values in edges])
        weights = as_weights(attributes, weight, zero_allowed=True)

    graph = Graph.from_edges(
        sources, targets, _node_index(network), weights, directed=directed and network.is_directed()
    )
    notes = graph.notes | {"weight_column": None if weight is None else attributes.names[weight]}
    notes["unused_edge_columns"] = [n for p, n in enumerate(attributes.names) if p != weight and n != "id"]
    if not network.is_directed():
        del notes["mirrored"]
    nodes = _attribute_frame([values for _, values in network.nodes(data=True)], network.graph.get("node_default"))
    return replace(graph, node_table=nodes if nodes.shape[1] else None, notes=notes)


def _node_index(network: Any) -> pd.Index:
    names = list(network)
    if all(isinstance(name, str) for name in names) or all(isinstance(name, int | np.integer) for name in names):
        return as_index(integers_if_possible(as_column(np.array(names, object)), from_floats=False))
    texts = pd.Index([str(name) for name in names])
    if texts.has_duplicates:
        raise InputError(f"two nodes are both written {texts[texts.duplicated()][0]!r}: rename one")
    return pd.Index(names, dtype=object, tupleize_cols=False)


def _attribute_frame(records: list[dict[str, Any]], defaults: dict[str, Any] | None) -> pd.DataFrame:
    """One column for each attribute, and for each element of one that is a vector of numbers."""
    columns: dict[str, Any] = {}
    for name in dict.fromkeys(name for record in records for name in record):
        values: list[Any] = [record.get(name, (defaults or {}).get(name)) for record in records]
        if all(hasattr(value, "shape") or isinstance(value, list | tuple) for value in values) and (
            len({np.shape(value) for value in values}) == 1 and as_numpy(values[0]).dtype.kind in "biuf"
        ):
            matrix = np.stack([as_numpy(value).ravel() for value in values])
            names = [f"{name}[{place}]" for place in range(matrix.shape[1])] if np.ndim(values[0]) else [str(name)]
            columns |= dict(zip(names, matrix.T, strict=True))
        elif any(isinstance(value, dict) for value in values):  # how Gephi or yEd draws it
            continue
        else:
            columns[str(name)] = values
    return pd.DataFrame(columns)
