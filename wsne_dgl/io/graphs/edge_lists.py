"""Graphs from tables: a pair of nodes in each row, or else a matrix or lists of neighbours."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from wsne_dgl.data.arrow import as_column, as_index, as_text, concatenate, matches
from wsne_dgl.data.graph import Graph
from wsne_dgl.data.node_ids import find, number_nodes
from wsne_dgl.errors import InputError
from wsne_dgl.io.graphs.bipartite import name_two_kinds, two_mode_from_ties
from wsne_dgl.io.graphs.end_checks import FEW_ROWS
from wsne_dgl.io.graphs.ends import end_columns, read_pair_table
from wsne_dgl.io.graphs.matrix_tables import looks_like_matrix, matrix_graph
from wsne_dgl.io.graphs.neighbour_lists import read_adjacency_list, split_cell
from wsne_dgl.io.graphs.weights import check_unused_columns, lists_all_pairs, tie_values, weight_place
from wsne_dgl.io.options import ReadOptions
from wsne_dgl.io.tables.delimited import Grid, UnevenRowError
from wsne_dgl.io.tables.frames import UNNAMED_INDEX
from wsne_dgl.io.tables.patterns import all_match
from wsne_dgl.io.tables.table import Table, chosen_names, name_key
from wsne_dgl.utils.files import PathLike

ROUNDED_NUMBER = r"\d([.,]\d+)?E\+[1-9]\d"
UNEVEN_ADVICE = " (if each line lists a node and its neighbours, use --layout adjacency-list)"


def read_graph_table(source: PathLike | pd.DataFrame, options: ReadOptions) -> Graph:
    """The graph in a table, in the layout that the user names or that its cells show."""
    if options.layout == "adjacency-list":
        return read_adjacency_list(source, options)
    named = chosen_names(options.source_column, options.target_column, options.weight_column) - {"last", "none"}

    def has_chosen_names(cells: list[str]) -> bool:
        return bool(named) and named <= set(map(name_key, cells))

    def has_words_on_top(grid: Grid, words_above_numbers: bool | None) -> bool:
        return bool(words_above_numbers) or not grid.columns[0][0].as_py()

    decide = has_words_on_top if options.layout == "matrix" else None
    try:
        table = read_pair_table(source, options.file("graph"), has_chosen_names, decide, header=options.header)
    except UnevenRowError as error:
        raise InputError(f"{error}{UNEVEN_ADVICE}") from None
    if not len(table):
        raise InputError(f"{table.source}: the graph is empty: it lists no edges")
    is_open = options.layout is None and options.source_column is None
    if options.layout == "matrix" or (is_open and looks_like_matrix(table)):
        return matrix_graph(table, options)
    return edge_list_graph(table, options)


def edge_list_graph(table: Table, options: ReadOptions) -> Graph:
    """The graph with an edge for each row. Its nodes are sorted by id."""
    ends = end_columns(table, options)
    weight = weight_place(table, options)
    if weight in ends:
        raise InputError(f"{table.source}: {table.names[weight]!r} cannot be both the weight and an end of the edges")
    weights = None if weight is None else tie_values(table, weight, options)
    unused = [place for place, name in enumerate(table.names) if place not in (*ends, weight) and name != UNNAMED_INDEX]

    if options.is_bipartite:
        (sources, ids), (targets, second_ids) = (number_nodes(table.node_ids(place)) for place in ends)
        graph = two_mode_from_ties(sources, targets, weights, ids, second_ids)
        targets, n_nodes = targets + len(ids), len(ids) + len(second_ids)
    else:
        positions, ids = number_nodes(concatenate([table.node_ids(place) for place in ends]))
        sources, targets, n_nodes = positions[: len(table)], positions[len(table) :], len(ids)
        if options.header is None:
            _refuse_line_of_sizes(table, sources, targets, ids)
        if options.bipartite is None:
            _refuse_two_kinds(table, ends, sources, targets, ids)
        graph = Graph.from_edges(sources, targets, ids, weights, directed=options.directed)
    if unused and options.weight_column is None:
        is_complete = weight is None and lists_all_pairs(sources, targets, n_nodes)
        check_unused_columns(table, unused, weight, lists_all_pairs=is_complete)
    if ids.dtype.kind not in "iu":
        _refuse_damaged_ids(table, ends, ids)
        _refuse_packed_cells(table, ends, ids)
        table.notes |= _doubtful_ids(ids)

    columns = {
        "end_columns": [table.names[place] for place in ends],
        "weight_column": None if weight is None else table.names[weight],
        "unused_edge_columns": [table.names[place] for place in unused],
    }
    notes: dict[str, Any] = table.notes | columns | graph.notes
    if notes.get("negative_ties") and "zero_weights" in notes:
        notes["zero_weights"] = max(0, notes["zero_weights"] - notes["negative_ties"])
    return replace(graph, notes=notes)


def _refuse_line_of_sizes(table: Table, sources: np.ndarray, targets: np.ndarray, ids: pd.Index) -> None:
    """Refuse a first line that counts the nodes and the edges below it, as many benchmark files have."""
    if table.has_header or ids.dtype.kind not in "iu" or len(table) <= FEW_ROWS:
        return
    n_nodes, n_edges = ids[sources[0]], ids[targets[0]]
    if n_edges != len(table) - 1:
        return
    below = ids[np.union1d(sources[1:], targets[1:])]
    if n_nodes in (len(below), below.max(), below.max() + 1):
        raise InputError(
            f"{table.source}: its first line could be an edge, or the counts of {n_nodes:,} nodes and {n_edges:,} "
            "edges: use --header to skip it, or --no-header if it is an edge"
        )


def _refuse_two_kinds(
    table: Table, ends: tuple[int, int], sources: np.ndarray, targets: np.ndarray, ids: pd.Index
) -> None:
    first, second = (table.names[place] for place in ends)
    if not (table.has_header and name_two_kinds(first, second, are_numbered=ids.dtype.kind in "iu")):
        return
    is_source = np.zeros(len(ids), bool)
    is_source[sources] = True
    if len(both := targets[is_source[targets]]):
        raise InputError(
            f"{table.source}: {str(ids[both[0]])!r} is in both {first!r} and {second!r}: "
            "use --bipartite if they are two kinds of thing, or --no-bipartite if it is one node"
        )


def _doubtful_ids(ids: pd.Index) -> dict[str, list[str]]:
    """Text ids that may be slips of the keyboard. They stay separate nodes, and the summary shows them."""
    text = as_column(ids)
    notes = {}
    is_integer = np.asarray(matches(text, r"-?\d+"))
    if 0.5 < is_integer.mean() < 1:
        notes["ids_among_numbers"] = ids[~is_integer][:3].tolist()
    folded = pc.utf8_rtrim(pc.utf8_lower(text), ".")
    if not pc.all(pc.string_is_ascii(text)).as_py():
        folded = pc.utf8_normalize(folded, "NFKD")
    if not folded.equals(text) and (repeated := as_index(folded).duplicated()).any():
        notes["ids_alike"] = ids[np.asarray(pc.equal(folded, folded[int(repeated.argmax())]))][:3].tolist()
    return notes


def _refuse_damaged_ids(table: Table, ends: tuple[int, int], ids: pd.Index) -> None:
    repeated = pc.and_(*(pc.equal(as_text(table.columns[place]), table.names[place]) for place in ends))
    if pc.any(repeated).as_py():
        table.refuse(repeated, ends[0], "a node id", ": the header is repeated")
    if not ids.str.fullmatch(ROUNDED_NUMBER).any():
        return
    for place in ends:
        if pc.any(rounded := matches(table.text(place), ROUNDED_NUMBER)).as_py():
            table.refuse(rounded, place, "a node id", ": a spreadsheet has rounded it, so export the ids as text")


def _refuse_packed_cells(table: Table, ends: tuple[int, int], ids: pd.Index) -> None:
    """Refuse cells that hold several nodes, or half of a printed pair."""
    sources, targets = (table.first_cells(place) for place in ends)
    if all_match(sources, r"[(\[][^)\]]*") and all_match(targets, r"[^(\[]*[)\]],?"):
        table.refuse([True], ends[0], "a node id", ": remove the brackets around each pair")
    lists = [split_cell(cell) for cell in targets.to_pylist()]
    names = [name for cell in lists if len(cell) > 1 for name in cell]
    if len(names) > len(lists) / 2 and (find(ids, names) >= 0).mean() > 0.5:
        table.refuse([len(cell) > 1 for cell in lists], ends[1], "one node", UNEVEN_ADVICE)
