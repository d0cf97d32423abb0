"""The one conversion from what users hold in memory to a `Graph`."""

import os
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from wsne_dgl.data.graph import Graph
from wsne_dgl.errors import InputError
from wsne_dgl.io.arrays import as_numpy
from wsne_dgl.io.features import attach_features
from wsne_dgl.io.graphs.bipartite import is_two_mode
from wsne_dgl.io.graphs.edge_lists import read_graph_table
from wsne_dgl.io.graphs.formats import from_matrix, read_graph_file, undirected
from wsne_dgl.io.graphs.networks import from_igraph, from_networkx
from wsne_dgl.io.graphs.tensors import from_dgl, from_ogb, from_pyg, is_data_set, only_graph
from wsne_dgl.io.options import ReadOptions
from wsne_dgl.io.tables.frames import as_frame
from wsne_dgl.io.tables.patterns import are_whole


def as_graph(
    graph: Any, features: Any = None, *, directed: bool = False, recipe: dict[str, Any] | None = None
) -> Graph:
    """Convert what an estimator was given, without changing the user's objects, whose memory the result may share.

    It is `read_graph` with the defaults, except that a `Graph` which needs no change is returned as it is.
    """
    options = ReadOptions(directed=directed, recipe=recipe)
    converted = to_graph(graph, options, with_features=features is None)
    if isinstance(graph, Graph) and converted is not None and features is None:
        has_columns = graph.node_table is not None or is_two_mode(graph)
        if not has_columns or options.recipe in (None, graph.recipe):
            return converted
    return attach_features(converted, features, options)


def to_graph(graph: Any, options: ReadOptions, *, with_features: bool) -> Graph | None:
    """The edges, with any features or unencoded node table that come with them. None stays None."""
    if graph is None:
        return None
    if isinstance(graph, Graph):
        return graph if options.directed else undirected(graph)
    if isinstance(graph, str | os.PathLike):
        return read_graph_file(graph, options)
    graph = as_frame(only_graph(graph) if is_data_set(graph) else graph)
    if isinstance(graph, tuple) and len(graph) == 2 and (isinstance(graph[0], Mapping) or hasattr(graph[0], "ndata")):
        graph = graph[0]  # OGB pairs a graph with its labels
    if isinstance(graph, pd.DataFrame):
        return read_graph_table(graph, options)
    if hasattr(graph, "is_multigraph") and hasattr(graph, "adjacency"):
        return from_networkx(graph, options)
    if hasattr(graph, "get_edgelist"):
        return from_igraph(graph, options)
    if sp.issparse(graph):
        return from_matrix(graph, options)
    if isinstance(graph, np.ndarray) or (hasattr(graph, "detach") and hasattr(graph, "layout")):
        return _from_array(as_numpy(graph), options)
    if hasattr(graph, "ndata"):
        return from_dgl(graph, options, with_features=with_features)
    if hasattr(graph, "edge_stores") or hasattr(graph, "edge_index"):
        return from_pyg(graph, options, with_features=with_features)
    if isinstance(graph, dict) and ("edge_index" in graph or "edge_index_dict" in graph):
        return from_ogb(graph, options, with_features=with_features)
    if isinstance(graph, Iterable) and not isinstance(graph, dict):
        return _from_rows(list(graph), options)
    raise InputError(f"expected a graph, a list of pairs, an adjacency matrix or a path, found {type(graph).__name__}")


def _from_array(array: Any, options: ReadOptions) -> Graph:
    """An (m, 2) or (2, m) array of ids lists pairs. Any other is a matrix."""
    is_dense_oblong = isinstance(array, np.ndarray) and array.ndim == 2 and array.shape[0] != array.shape[1]
    is_pairs = is_dense_oblong and 2 in array.shape and options.layout != "matrix"
    if is_pairs and array.dtype.kind == "f" and not options.is_bipartite and are_whole(array):  # as np.loadtxt gives
        array = array.astype(np.int64)
    if is_pairs and array.dtype.kind in "iuUO":
        pairs = array if array.shape[1] == 2 else array.T
        # Flags, and two kinds of node, come as a matrix too. Without names, the values must bear out the pairs.
        is_two_columns = array.shape[1] == 2 and array.dtype.kind in "iu"
        is_in_doubt = is_two_columns and (options.is_bipartite or array.max(initial=0) == 1)
        return read_graph_table(pd.DataFrame(pairs, columns=None if is_in_doubt else ["source", "target"]), options)
    return from_matrix(array, options)


def _from_rows(rows: list[Any], options: ReadOptions) -> Graph:
    """Rows of (source, target) or (source, target, weight), unless they are lists of numbers that form a square."""
    widths = {len(row) if isinstance(row, list | tuple | np.ndarray) else 0 for row in rows}
    is_square = widths == {len(rows)} and not isinstance(rows[0], tuple) and np.asarray(rows).dtype.kind in "biuf"
    if len(widths) == 1 and (is_square or max(widths) > 3) and options.layout != "edges":
        return _from_array(np.asarray(rows), options)
    if widths not in ({2}, {3}):
        raise InputError("expected a list of (source, target) or (source, target, weight), or a square matrix")
    if widths == {3} and isinstance(rows[0][2], Mapping):  # as NetworkX lists edges with their data
        rows = [(source, target, values.get("weight", 1)) for source, target, values in rows]
    return read_graph_table(pd.DataFrame(rows, columns=["source", "target", "weight"][: max(widths)]), options)
