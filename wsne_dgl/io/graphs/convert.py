"""The one conversion from what users hold in memory to a `Graph`."""

import os
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from wsne_dgl.data.arrow import as_column, as_index
from wsne_dgl.data.graph import Graph
from wsne_dgl.errors import InputError
from wsne_dgl.io.arrays import as_features, as_numpy
from wsne_dgl.io.features import attach_features
from wsne_dgl.io.graphs.edge_lists import read_edge_list
from wsne_dgl.io.graphs.files import read_graph_file, undirected
from wsne_dgl.io.graphs.networks import from_networkx


def as_graph(
    graph: Any,
    features: Any = None,
    *,
    directed: bool = False,
    recipe: dict[str, Any] | None = None,
    encoding: Any = None,
) -> Graph:
    """Convert without changing the user's objects, whose memory the result may share.

    Args:
        graph: a Graph, a path, a DGLGraph, a PyG Data, a NetworkX graph, an adjacency matrix or a DataFrame of edges.
        features: a matrix with rows in node order, a DataFrame joined by id, or a path. They replace the graph's own.
        directed: keep the direction of edges. A Graph or NetworkX graph that has none stays undirected.
        recipe: the `recipe` of an earlier graph, to turn this node table into the same features.
    """
    recipe = recipe or encoding
    if graph is None:
        return attach_features(None, features, recipe=recipe)
    if isinstance(graph, Graph):
        graph = graph if directed else undirected(graph)
        if features is None and (graph.node_table is None or recipe in (None, graph.recipe)):
            return graph
    elif isinstance(graph, str | os.PathLike):
        graph = read_graph_file(graph, directed=directed)
    elif isinstance(graph, pd.DataFrame):
        graph = _from_frame(graph, directed)
    elif hasattr(graph, "is_multigraph") and hasattr(graph, "adjacency"):
        graph = from_networkx(graph, directed=directed)
    elif hasattr(graph, "ndata"):
        graph = _from_dgl(graph, directed, with_features=features is None)
    elif hasattr(graph, "edge_index"):
        graph = _from_pyg(graph, directed, with_features=features is None)
    elif sp.issparse(graph) or isinstance(graph, np.ndarray | list) or hasattr(graph, "detach"):
        graph = Graph.from_adjacency(as_numpy(graph), directed=directed)
    else:
        raise InputError(f"expected a graph, an adjacency matrix or a path, found {type(graph).__name__}")
    return attach_features(graph, features, recipe=recipe)


def _from_frame(frame: pd.DataFrame, directed: bool) -> Graph:
    if frame.index.equals(frame.columns) and (len(frame) > 3 or not isinstance(frame.index, pd.RangeIndex)):
        return Graph.from_adjacency(frame.to_numpy(), as_index(as_column(frame.index)), directed=directed)
    return read_edge_list(frame, directed=directed)


def _from_dgl(graph: Any, directed: bool, with_features: bool) -> Graph:
    if not graph.is_homogeneous:
        raise InputError("the DGLGraph has several node or edge types: convert it with dgl.to_homogeneous")
    weights = next((graph.edata[name] for name in ("weight", "w", "edge_weight") if name in graph.edata), None)
    features = graph.ndata.get("feat") if with_features else None
    return _from_tensors(graph.edges(order="eid"), graph.num_nodes(), weights, features, directed)


def _from_pyg(data: Any, directed: bool, with_features: bool) -> Graph:
    if data.edge_index is None or len(data.edge_index) != 2:
        raise InputError("the Data needs an edge_index of shape (2, edges)")
    features = getattr(data, "x", None) if with_features else None
    return _from_tensors(data.edge_index, data.num_nodes, getattr(data, "edge_weight", None), features, directed)


def _from_tensors(ends: Any, n_nodes: int, weights: Any, features: Any, directed: bool) -> Graph:
    sources, targets = as_numpy(ends[0]), as_numpy(ends[1])
    weights = None if weights is None else as_numpy(weights).ravel()
    if weights is not None and len(weights) != len(sources):
        raise InputError(f"expected one weight for each of {len(sources):,} edges, found {len(weights):,}")
    graph = Graph.from_edges(sources, targets, pd.RangeIndex(n_nodes), weights, directed=directed)
    return graph if features is None else replace(graph, features=as_features(features))
