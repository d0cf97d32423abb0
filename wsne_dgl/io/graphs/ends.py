"""Which two columns of a table hold the nodes of each pair.

Usual names settle it. Without them the first two columns are taken, if their values bear that out.
"""

from collections.abc import Callable

import pandas as pd
import pyarrow.compute as pc

from wsne_dgl.errors import InputError
from wsne_dgl.io.graphs.end_checks import ENDS_ADVICE, Sample, check_first_two, check_not_cells
from wsne_dgl.io.options import FileOptions, ReadOptions
from wsne_dgl.io.tables.delimited import Grid
from wsne_dgl.io.tables.dialects import SPREADSHEET_SUFFIXES
from wsne_dgl.io.tables.frames import UNNAMED_INDEX
from wsne_dgl.io.tables.patterns import counts_up
from wsne_dgl.io.tables.reading import NUMBER, Decider, read_user_table
from wsne_dgl.io.tables.table import ROW_NUMBER_NAMES, Table, list_names, name_key
from wsne_dgl.utils.files import PathLike, format_suffix

ENDS = [("source", "target"), ("src", "dst"), ("src", "dest"), ("src", "tgt"), ("from", "to"), ("start", "end")]
ENDS += [("source", "destination"), ("origin", "destination"), ("head", "tail"), ("subject", "object")]
ENDS += [("sender", "receiver"), ("sender", "recipient"), ("ego", "alter"), ("left", "right"), ("1", "2"), ("a", "b")]
END_FORMS = ["{}", "{}id", "{}node", "{}nodeid", "node{}", "id{}", "vertex{}"]
END_FORMS += ["protein{}", "gene{}", "user{}", "item{}"]
END_NAMES = [
    (form.format(source), form.format(target))
    for source, target in ENDS
    for form in END_FORMS
    if len(source) > 1 or not form.startswith("{}")
]
SPAN_NAMES = (("from", "to"), ("start", "end"))  # which are as often the two ends of a period
MIN_SIDEWAYS_EDGES = 8
SEARCHED_COLUMNS = 12  # each two of them are compared


def read_pair_table(
    source: PathLike | pd.DataFrame,
    options: FileOptions,
    is_header: Callable[[list[str]], bool] = lambda cells: False,
    decide: Decider | None = None,
    *,
    header: bool | None = None,
) -> Table:
    """A table with a pair of nodes in each row. `is_header` adds to the headers that are known."""

    def is_known(cells: list[str]) -> bool:
        keys = set(map(name_key, cells))
        return is_header(cells) or any(first in keys and second in keys for first, second in END_NAMES)

    def by_recurrence(grid: Grid, words_above_numbers: bool | None) -> bool:
        """Names that recur are nodes. Those that do not may be either, in a file that would usually have a header."""
        names = [column[0].as_py() for column in grid.columns[:2]]
        if not names[0] and words_above_numbers is not False:  # pandas or R wrote its row names
            return True
        if _heads_a_matrix(grid, bool(words_above_numbers)):
            return True
        if words_above_numbers is False or any(map(NUMBER.fullmatch, names)) or starts_with_nodes(grid):
            return False
        if words_above_numbers or len(grid.columns[0]) == 1 or format_suffix(source) not in SPREADSHEET_SUFFIXES:
            return bool(words_above_numbers)
        raise InputError(
            f"{source}, line {grid.line_of(0)}: {list_names(names)} could be column names or nodes: "
            "put source,target at the top, or say which with --header or --no-header"
        )

    return read_user_table(source, is_known, decide or by_recurrence, options, header=header)


def starts_with_nodes(grid: Grid) -> bool:
    """Whether one of the first two cells recurs in their columns, as the name of a column would not."""
    return any(_recurs(grid, column[0].as_py()) for column in grid.columns[:2])


def _recurs(grid: Grid, cell: str) -> bool:
    return any(pc.any(pc.equal(column[1:], cell)).as_py() for column in grid.columns[:2])


def named_ends(table: Table) -> tuple[int, int] | None:
    """The columns with usual names, unless they hold a period beside columns that could be the nodes."""
    for names in END_NAMES:
        first, second = (table.named([name]) for name in names)
        if first is None or second is None:
            continue
        if names in SPAN_NAMES and (first, second) != (0, 1) and table.width > 3:
            sample = Sample.of(table, first)
            if sample.is_measured or (sample.is_numeric and names == ("start", "end")):
                continue
        return first, second
    return None


def end_columns(table: Table, options: ReadOptions) -> tuple[int, int]:
    """The columns that the user chose, or those with usual names, or else the first two if nothing is against it."""
    source, target = options.source_column, options.target_column
    if source is not None and target is not None:
        if table.select(source) == table.select(target):
            raise InputError(f"{table.source}: the source column and the target column are the same")
        return table.select(source), table.select(target)
    if ends := named_ends(table):
        return ends
    places = [place for place, name in enumerate(table.names[:SEARCHED_COLUMNS]) if name != UNNAMED_INDEX]
    if len(places) > 2 and table.has_header and table.keys[0] in (*ROW_NUMBER_NAMES, "edgeid"):
        places = places[1:]
    if len(places) < 2:
        raise InputError(f"{table.source}: expected two columns of node ids, found one (see --delimiter)")
    if len(table) <= 3 and table.width >= MIN_SIDEWAYS_EDGES:  # as np.savetxt writes an edge_index
        raise InputError(
            f"{table.source}: it has {table.width:,} columns for {len(table)} row(s): "
            f"if each column is an edge, transpose it; if two are the ends of the edges, {ENDS_ADVICE}"
        )
    if table.width == 1:
        places.reverse()  # the index holds the sources
    if len(places) > 2 or _starts_with_fractions(table, places):
        check_first_two(table, places, two_kinds=options.is_bipartite)
    if options.layout is None:
        check_not_cells(table, (places[0], places[1]), two_kinds=options.is_bipartite)
    return places[0], places[1]


def _heads_a_matrix(grid: Grid, starts_with_word: bool) -> bool:
    """Whether the first row names a matrix's columns: as the first column names its rows, or by counting up."""
    top = [column[0].as_py() for column in grid.columns]
    n_rows = len(grid.columns[0]) - 1
    names = top[1:] if starts_with_word else top
    has_name_per_row = len(set(top[1:])) == len(top) - 1 == n_rows > (2 if starts_with_word else 4)
    if has_name_per_row and set(top[1:]) == set(grid.columns[0][1:].to_pylist()):
        return True
    is_above_square = len(top) == n_rows > 5  # with fewer, a short list of edges has that shape too
    if (starts_with_word or is_above_square) and len(set(top)) == len(top) > 3 and not _recurs(grid, top[0]):
        return True
    cannot_be_an_edge = starts_with_word or len(names) == n_rows or len(names) > SEARCHED_COLUMNS
    return cannot_be_an_edge and len(names) > 3 and counts_up(names)


def _starts_with_fractions(table: Table, places: list[int]) -> bool:
    return any("." in cell for place in places for cell in table.first_cells(place).to_pylist())
