"""Tables with a pair of nodes in each row, and graphs from them."""

import re
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from wsne_dgl.data.arrow import as_column, as_index, as_text, concatenate, matches
from wsne_dgl.data.graph import Graph
from wsne_dgl.data.node_ids import number_nodes
from wsne_dgl.errors import InputError
from wsne_dgl.io.tables.cells import as_weights
from wsne_dgl.io.tables.delimited import SPREADSHEET_SUFFIXES, Grid
from wsne_dgl.io.tables.reading import NUMBER, Decider, Table, list_names, name_key, read_user_table
from wsne_dgl.utils.files import PathLike, format_suffix

ENDS = [("source", "target"), ("src", "dst"), ("src", "dest"), ("src", "tgt"), ("from", "to"), ("start", "end")]
ENDS += [("source", "destination"), ("origin", "destination"), ("head", "tail")]
END_NAMES = [
    (form.format(source), form.format(target))
    for source, target in [*ENDS, ("1", "2"), ("a", "b")]
    for form in ("{}", "{}id", "{}node", "{}nodeid", "node{}", "id{}", "protein{}", "gene{}", "user{}", "item{}")
    if len(source) > 1 or not form.startswith("{}")
]
WEIGHT_NAMES = ("weight", "weights", "edgeweight", "combinedscore", "strength", "value")
ROUNDED_NUMBER = r"\d([.,]\d+)?E\+[1-9]\d"
ROW_NUMBER_NAMES = ("column1", "unnamed0", "index", "id", "edgeid")


def read_edge_list(
    source: PathLike | pd.DataFrame,
    *,
    directed: bool = False,
    source_column: str | int | None = None,
    target_column: str | int | None = None,
    weight_column: str | int | None = None,
    header: bool | None = None,
) -> Graph:
    chosen = [name_key(str(name)) for name in (source_column, target_column, weight_column) if name is not None]
    named = {name for name in chosen if not name.isdigit() and name not in ("last", "none")}
    table = read_pair_table(source, lambda cells: bool(named) and named <= set(map(name_key, cells)), header=header)
    if not len(table):
        raise InputError(f"{table.source}: the graph is empty: it lists no edges")
    ends = end_columns(table, source_column, target_column)
    if source_column is None and _is_matrix(table):
        raise InputError(
            f"{table.source}: it looks like an adjacency matrix: list one edge in each row, save the matrix as .npy, "
            "or name the ends with --source-column and --target-column"
        )

    weight = table.named(WEIGHT_NAMES)
    if weight_column is not None:
        weight = None if str(weight_column).lower() == "none" else table.select(weight_column)
    if weight in ends:
        raise InputError(f"{table.source}: {table.names[weight]!r} cannot be both the weight and an end of the edges")
    weights = None if weight is None else as_weights(table, weight, zero_allowed=True)
    positions, ids = number_nodes(concatenate([table.node_ids(place) for place in ends]))
    if ids.dtype.kind not in "iu":
        _refuse_damaged_ids(table, ends, ids)
        table.notes |= _doubtful_ids(ids)

    graph = Graph.from_edges(positions[: len(table)], positions[len(table) :], ids, weights, directed=directed)
    columns = {
        "end_columns": [table.names[place] for place in ends],
        "weight_column": None if weight is None else table.names[weight],
        "unused_edge_columns": [name for place, name in enumerate(table.names) if place not in (*ends, weight)],
    }
    return replace(graph, notes=table.notes | columns | graph.notes)


def read_pair_table(
    source: PathLike | pd.DataFrame,
    is_header: Callable[[list[str]], bool] = lambda cells: False,
    decide: Decider | None = None,
    *,
    header: bool | None = None,
) -> Table:
    def is_known(cells: list[str]) -> bool:
        keys = set(map(name_key, cells))
        return is_header(cells) or any(first in keys and second in keys for first, second in END_NAMES)

    def by_recurrence(grid: Grid, words_above_numbers: bool | None) -> bool:
        """Names that recur are nodes. Those that do not may be either, in a file that would usually have a header."""
        names = [column[0].as_py() for column in grid.columns[:2]]
        if words_above_numbers and not names[0]:  # pandas wrote its index
            return True
        if words_above_numbers is False or any(map(NUMBER.fullmatch, names)) or starts_with_nodes(grid):
            return False
        if words_above_numbers or len(grid.columns[0]) == 1 or format_suffix(source) not in SPREADSHEET_SUFFIXES:
            return bool(words_above_numbers)
        raise InputError(
            f"{source}, line {grid.line_of(0)}: {list_names(names)} could be column names or nodes: "
            "put source,target at the top, or say which with --header or --no-header"
        )

    return read_user_table(source, is_known, decide or by_recurrence, header=header)


def starts_with_nodes(grid: Grid) -> bool:
    """Whether one of the first two cells recurs in their columns, as the name of a column would not."""
    ends = grid.columns[:2]
    return any(pc.any(pc.equal(column[1:], other[0])).as_py() for column in ends for other in ends)


def end_columns(table: Table, source: str | int | None = None, target: str | int | None = None) -> tuple[int, int]:
    """The columns that the user chose, or else those with usual names, or else the first two."""
    if len(table.names) < 2:
        raise InputError(f"{table.source}: expected two columns of node ids, found one")
    if (source is None) != (target is None):
        raise InputError("name both the source column and the target column, or neither")
    if source is not None and target is not None:
        if table.select(source) == table.select(target):
            raise InputError(f"{table.source}: the source column and the target column are the same")
        return table.select(source), table.select(target)
    for names in END_NAMES:
        first, second = (table.named([name]) for name in names)
        if first is not None and second is not None:
            return first, second
    numbered = table.has_header and len(table.names) > 2 and name_key(table.names[0]) in ROW_NUMBER_NAMES
    if numbered and name_key(table.names[0]) == "id":
        raise InputError(
            f"{table.source}: cannot tell which of {list_names(table.names)} hold the nodes: "
            "call them source and target, or use --source-column and --target-column"
        )
    return (1, 2) if numbered else (0, 1)


def _is_matrix(table: Table) -> bool:
    """Square, or square after a column of names, with only 0 and 1 on the diagonal."""
    if len(table) < 4 or len(table.names) - len(table) not in (0, 1):
        return False
    if table.named(name for name, _ in END_NAMES) is not None:
        return False
    diagonal = [column[row].as_py() for row, column in enumerate(table.columns[-len(table) :])]
    return all(re.fullmatch(r"[01]?(\.0+(e\+00)?)?", str(value)) for value in diagonal)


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
    for place in ends if ids.str.fullmatch(ROUNDED_NUMBER).any() else ():
        if pc.any(rounded := matches(table.text(place), ROUNDED_NUMBER)).as_py():
            table.refuse(rounded, place, "a node id", ": a spreadsheet has rounded it, so export the ids as text")
