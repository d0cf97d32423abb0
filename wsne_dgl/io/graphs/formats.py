"""Graphs from files and folders, each sent to the reader for its format."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd
import scipy.sparse as sp

from wsne_dgl.data.graph import Graph
from wsne_dgl.errors import InputError
from wsne_dgl.io.arrays import MATRIX_SUFFIXES, Archive, as_features, benchmark_features, read_matrix
from wsne_dgl.io.graphs.bipartite import is_two_mode, two_mode_graph
from wsne_dgl.io.graphs.datasets import read_dataset
from wsne_dgl.io.graphs.edge_lists import edge_list_graph, read_graph_table
from wsne_dgl.io.graphs.neighbour_lists import read_adjacency_list, read_sif
from wsne_dgl.io.graphs.network_files import is_network_file, read_network, read_networkx_edges
from wsne_dgl.io.graphs.networks import from_networkx
from wsne_dgl.io.graphs.store import is_store, open_store
from wsne_dgl.io.matlab import MatlabFile
from wsne_dgl.io.options import ReadOptions
from wsne_dgl.io.tables.frames import from_frame, is_parquet
from wsne_dgl.io.tables.reading import is_text_table
from wsne_dgl.utils.files import PathLike, format_suffix, reading


def read_graph_file(path: PathLike, options: ReadOptions) -> Graph:
    """The graph with the features or the unencoded node table that its own file holds."""
    path, file = Path(path), options.file("graph")
    with reading(path, "a graph"):
        suffix = format_suffix(path)
        if is_graph_folder(path) or suffix in MATRIX_SUFFIXES:
            _refuse_columns(options, has_attributes=False)
            graph = _read_folder(path, options) if path.is_dir() else _read_adjacency(path, options)
            return replace(graph, weights=None) if options.ignores_weights else graph
        if is_network_file(path, file):
            _refuse_columns(options, has_attributes=True)
            return from_networkx(read_network(path, file), options)
        if suffix in (".sif", ".adjlist") and options.layout is None and options.source_column is None:
            return read_sif(path, options) if suffix == ".sif" else read_adjacency_list(path, options)
        if is_text_table(path) and (edges := read_networkx_edges(path, file)) is not None:
            return edge_list_graph(from_frame(edges, str(path)), options)
        return read_graph_table(path, options)


def is_graph_folder(path: Path) -> bool:
    """Whether it is a store or a data set, rather than a file or a folder of Parquet parts."""
    return path.is_dir() and (is_store(path) or not is_parquet(path))


def from_matrix(matrix: Any, options: ReadOptions, first_id: int = 0) -> Graph:
    """From an adjacency matrix, or from a two-mode one with `bipartite`. Nodes are numbered from `first_id`."""
    if matrix.ndim != 2 or matrix.dtype.kind not in "biuf":
        raise InputError(f"expected an adjacency matrix of numbers, found {matrix.dtype} of shape {matrix.shape}")
    if options.drop_negative:
        matrix = sp.csr_array(matrix).maximum(0)
    ids, column_ids = (pd.RangeIndex(first_id, first_id + size) for size in matrix.shape)
    if options.is_bipartite:
        return two_mode_graph(matrix, ids, column_ids)
    if len(ids) != len(column_ids):
        raise InputError(
            f"an adjacency matrix must be square, found shape {matrix.shape}: "
            "if its rows and columns are two kinds of thing, use --bipartite"
        )
    return Graph.from_adjacency(matrix, ids, directed=options.directed)


def undirected(graph: Graph) -> Graph:
    """The graph with each edge both ways, at the heavier of its two weights."""
    if not graph.directed:
        return graph
    both = Graph.from_adjacency(graph.adjacency(), graph.ids)
    notes = graph.notes | {"directed": False, "mirrored": both.notes.get("mirrored", 0)}
    return replace(graph, indptr=both.indptr, indices=both.indices, weights=both.weights, directed=False, notes=notes)


def _refuse_columns(options: ReadOptions, *, has_attributes: bool) -> None:
    names_weight = options.weight_column is not None and not options.ignores_weights
    if options.source_column is not None or options.header is not None or (names_weight and not has_attributes):
        raise InputError("it is not an edge list, so it has no columns to choose from")


def _read_folder(path: Path, options: ReadOptions) -> Graph:
    graph = open_store(path) if is_store(path) else read_dataset(path, directed=options.directed)
    if options.bipartite and not is_two_mode(graph):
        raise InputError("it has one kind of node, so --bipartite does not apply")
    return graph if options.directed else undirected(graph)


def _read_adjacency(path: Path, options: ReadOptions) -> Graph:
    suffix = format_suffix(path)
    if suffix == ".mat":
        matrix, features = MatlabFile(path).graph(two_kinds=options.is_bipartite)
    elif suffix == ".npz" and "adj_indptr" in (archive := Archive(path)):
        matrix, features = archive.sparse("adj_"), benchmark_features(archive)
    else:
        matrix, features = read_matrix(path), None
    # Matrix Market counts from 1, and those are the ids that the user sees in the file.
    graph = from_matrix(matrix, options, first_id=1 if suffix == ".mtx" else 0)
    return graph if features is None or options.is_bipartite else replace(graph, features=as_features(features))
