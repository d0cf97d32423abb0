"""Graphs that keep their edges in tensors: those of DGL, PyG and OGB."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import pandas as pd
import scipy.sparse as sp

from wsne_dgl.data.graph import Graph
from wsne_dgl.errors import InputError
from wsne_dgl.io.arrays import as_features, as_numpy
from wsne_dgl.io.options import ReadOptions

WEIGHT_KEYS = ("edge_weight", "weight", "w")


def is_data_set(value: Any) -> bool:
    """Whether it is a data set of PyG, DGL or OGB, which hands out graphs by number."""
    is_from_library = any(
        kind.__module__.startswith(("torch_geometric.", "dgl.", "ogb.")) for kind in type(value).__mro__
    )
    is_graph = hasattr(value, "ndata") or hasattr(value, "edge_stores")
    return is_from_library and hasattr(value, "__len__") and hasattr(value, "__getitem__") and not is_graph


def only_graph(data_set: Any) -> Any:
    """The one graph of a data set, without the labels that OGB pairs it with."""
    if len(data_set) != 1:
        raise InputError(f"the data set holds {len(data_set):,} graphs: pass one of them, such as dataset[0]")
    graph = data_set[0]
    return graph[0] if isinstance(graph, tuple) else graph


def from_dgl(graph: Any, options: ReadOptions, *, with_features: bool) -> Graph:
    """From a DGLGraph, with its features in `ndata["feat"]`."""
    if not graph.is_homogeneous:
        raise InputError("the DGLGraph has several node or edge types: convert it with dgl.to_homogeneous")
    features = graph.ndata.get("feat") if with_features else None
    return _from_tensors(graph.edges(order="eid"), graph.num_nodes(), graph.edata, features, options)


def from_pyg(data: Any, options: ReadOptions, *, with_features: bool) -> Graph:
    """From a Data, or a HeteroData with one type of node and of edge."""
    if hasattr(data, "node_types"):
        if len(data.node_types) != 1 or len(data.edge_types) != 1:
            raise InputError("the HeteroData has several node or edge types: convert it with its to_homogeneous()")
        nodes, edges = data[data.node_types[0]], data[data.edge_types[0]]
    else:
        nodes = edges = data
    values = {key: getattr(edges, key, None) for key in (*WEIGHT_KEYS, "edge_attr")}
    values = {key: value for key, value in values.items() if value is not None}
    features = getattr(nodes, "x", None) if with_features else None
    if getattr(edges, "edge_index", None) is not None:
        return _from_tensors(edges.edge_index, nodes.num_nodes, values, features, options)
    for key in ("adj_t", "adj"):
        if (stored := getattr(edges, key, None)) is not None:
            matrix = sp.coo_array(stored.to_scipy() if hasattr(stored, "to_scipy") else as_numpy(stored))
            ends = (matrix.col, matrix.row) if key == "adj_t" else (matrix.row, matrix.col)
            return _from_tensors(ends, matrix.shape[0], {"weight": matrix.data}, features, options)
    raise InputError(
        "the Data has no edge_index or adj_t: to cluster its features alone, pass None and features=data.x"
    )


def from_ogb(graph: Mapping[str, Any], options: ReadOptions, *, with_features: bool) -> Graph:
    """From the dict that OGB's own loader gives."""
    if "edge_index" not in graph:
        raise InputError("the OGB graph has several node or edge types, and one of each is needed")
    values = {} if graph.get("edge_feat") is None else {"edge_attr": graph["edge_feat"]}
    features = graph.get("node_feat") if with_features else None
    return _from_tensors(graph["edge_index"], graph["num_nodes"], values, features, options)


def _from_tensors(ends: Any, n_nodes: int, values: Mapping[str, Any], features: Any, options: ReadOptions) -> Graph:
    """`values` are the edges' own tensors. The weight has a usual name, or is an `edge_attr` of one column."""
    if options.is_bipartite:
        raise InputError("with bipartite, give the ties as a DataFrame, a list of pairs or a matrix")
    if len(ends) != 2:
        raise InputError(f"expected an edge_index of shape (2, edges), found {tuple(ends.shape)}")
    sources, targets = as_numpy(ends[0]), as_numpy(ends[1])
    key = next((key for key in WEIGHT_KEYS if key in values), None)
    if key is None and "edge_attr" in values and as_numpy(values["edge_attr"]).size == len(sources):
        key = "edge_attr"
    if options.weight_column is not None:
        key = None if options.ignores_weights else str(options.weight_column)
        if key not in (None, *values):
            raise InputError(f"the edges have no attribute {key!r}")
    weights = None if key is None else as_numpy(values[key]).ravel()
    if weights is not None and len(weights) != len(sources):
        raise InputError(f"expected one weight for each of {len(sources):,} edges, found {len(weights):,}")
    if weights is not None and options.drop_negative:
        weights = weights.clip(min=0)
    elif key == "edge_attr" and weights is not None and (weights < 0).any():
        raise InputError(
            'edge_attr has negative values: use read_graph with drop_negative=True or weight_column="none"'
        )
    graph = Graph.from_edges(sources, targets, pd.RangeIndex(int(n_nodes)), weights, directed=options.directed)
    notes = {"in_tensors": True, "weight_column": key, "unused_edge_columns": [name for name in values if name != key]}
    return replace(graph, features=None if features is None else as_features(features), notes=graph.notes | notes)
