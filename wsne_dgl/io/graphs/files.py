"""Graphs from files and folders."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from wsne_dgl.data.graph import Graph
from wsne_dgl.errors import InputError
from wsne_dgl.io.arrays import MATRIX_SUFFIXES, Archive, as_features, benchmark_features, read_matrix
from wsne_dgl.io.features import attach_features
from wsne_dgl.io.graphs.datasets import read_dataset
from wsne_dgl.io.graphs.edge_lists import read_edge_list
from wsne_dgl.io.graphs.networks import NETWORK_SUFFIXES, from_networkx, read_network
from wsne_dgl.io.graphs.store import is_store, open_store
from wsne_dgl.utils.files import PathLike, format_suffix, reading


def read_graph(
    path: PathLike | None,
    features: Any = None,
    *,
    directed: bool = False,
    source_column: str | int | None = None,
    target_column: str | int | None = None,
    weight_column: str | int | None = None,
    header: bool | None = None,
    id_column: str | int | None = None,
    ignore_columns: Iterable[str | int] = (),
    recipe: dict[str, Any] | None = None,
) -> Graph:
    """Read a graph in any format of docs/input-formats.md. Its `notes` say what was done to it.

    Columns are chosen by name, by number from 1, or as "last".

    Args:
        features: a matrix or a node table, in a file or in memory. They replace any that the graph has.
        directed: keep the direction of edges.
        source_column, target_column, weight_column: for edges whose columns have unusual names or none.
            `weight_column="none"` ignores weights.
        header: whether an edge list starts with column names, where that cannot be told.
        id_column: the node table's column of ids.
        ignore_columns: columns of the node table to keep out of the features, such as the class.
        recipe: the `recipe` of an earlier graph, to turn this node table into the same features.
    """
    columns = {"source_column": source_column, "target_column": target_column, "weight_column": weight_column}
    graph = None if path is None else read_graph_file(path, directed=directed, header=header, **columns)
    return attach_features(graph, features, id_column=id_column, ignore_columns=ignore_columns, recipe=recipe)


def read_graph_file(path: PathLike, *, directed: bool = False, **edge_options: Any) -> Graph:
    """The graph with the features or the unencoded node table that its own file holds."""
    path, suffix = Path(path), format_suffix(path)
    given = {name: value for name, value in edge_options.items() if value is not None}
    with reading(path, "a graph"):
        if not path.is_dir() and suffix not in (*NETWORK_SUFFIXES, *MATRIX_SUFFIXES):
            return read_edge_list(path, directed=directed, **given)
        weight_column = given.pop("weight_column", None)
        if suffix in NETWORK_SUFFIXES and not given:
            return from_networkx(read_network(path), directed=directed, weight_column=weight_column)
        if given or str(weight_column).lower() != "none":
            raise InputError("it is not an edge list, so it has no columns to choose from")
        graph = _read_folder(path, directed) if path.is_dir() else _read_adjacency(path, directed)
        return graph if weight_column is None else replace(graph, weights=None)


def undirected(graph: Graph) -> Graph:
    if not graph.directed:
        return graph
    both = Graph.from_adjacency(graph.adjacency(), graph.ids)
    notes = graph.notes | {"directed": False, "mirrored": both.notes.get("mirrored", 0)}
    return replace(graph, indptr=both.indptr, indices=both.indices, weights=both.weights, directed=False, notes=notes)


def _read_folder(path: Path, directed: bool) -> Graph:
    if is_store(path):
        return open_store(path) if directed else undirected(open_store(path))
    return read_dataset(path, directed=directed)


def _read_adjacency(path: Path, directed: bool) -> Graph:
    if format_suffix(path) == ".npz" and "adj_indptr" in (archive := Archive(path)):
        graph = Graph.from_adjacency(archive.sparse("adj_"), directed=directed)
        features = benchmark_features(archive)
        return graph if features is None else replace(graph, features=as_features(features))
    matrix = read_matrix(path)
    # Matrix Market counts from 1, and those are the ids that the user sees in the file.
    ids = pd.RangeIndex(1, matrix.shape[0] + 1) if format_suffix(path) == ".mtx" else None
    return Graph.from_adjacency(matrix, ids, directed=directed)
