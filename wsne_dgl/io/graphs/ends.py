"""Which two columns of a table hold the nodes of each pair.

Usual names settle it. Without them the first two columns are taken, if their values bear that out.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import combinations
from typing import NoReturn

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from wsne_dgl.data.arrow import Column, as_text, matches
from wsne_dgl.errors import InputError
from wsne_dgl.io.options import ColumnChoice, FileOptions
from wsne_dgl.io.tables.cells import PLAIN_NUMBER
from wsne_dgl.io.tables.dates import DATE_LIKE
from wsne_dgl.io.tables.delimited import Grid
from wsne_dgl.io.tables.dialects import SPREADSHEET_SUFFIXES
from wsne_dgl.io.tables.frames import UNNAMED_INDEX
from wsne_dgl.io.tables.reading import NUMBER, Decider, read_user_table
from wsne_dgl.io.tables.table import MISSING, ROW_NUMBER_NAMES, Table, list_names, name_key
from wsne_dgl.utils.files import PathLike, format_suffix

ENDS = [("source", "target"), ("src", "dst"), ("src", "dest"), ("src", "tgt"), ("from", "to"), ("start", "end")]
ENDS += [("source", "destination"), ("origin", "destination"), ("head", "tail"), ("subject", "object")]
ENDS += [("ego", "alter"), ("1", "2"), ("a", "b")]
END_FORMS = [
    "{}",
    "{}id",
    "{}node",
    "{}nodeid",
    "node{}",
    "id{}",
    "vertex{}",
    "protein{}",
    "gene{}",
    "user{}",
    "item{}",
]
END_NAMES = [
    (form.format(source), form.format(target))
    for source, target in ENDS
    for form in END_FORMS
    if len(source) > 1 or not form.startswith("{}")
]
SPAN_NAMES = (("from", "to"), ("start", "end"))  # which are as often the two ends of a period
SEARCHED_COLUMNS = 12
SAMPLE_ROWS = 100_000  # at 10 million nodes, two ends of this many edges still share a thousand
ENDS_ADVICE = "name them with --source-column and --target-column, or call them source and target"


@dataclass(frozen=True)
class Sample:
    """What rows from all over one column show."""

    values: Column  # distinct, as text
    rows: int  # that are filled
    is_numeric: bool
    is_measured: bool  # fractions, dates or flags, which name no node

    @classmethod
    def of(cls, table: Table, place: int) -> "Sample":
        column = table.columns[place]
        if len(column) > SAMPLE_ROWS:
            column = column.take(np.sort(np.random.default_rng(0).integers(len(column), size=SAMPLE_ROWS)))
        if pa.types.is_nested(column.type):
            return cls(pa.array([], pa.large_string()), len(column), is_numeric=True, is_measured=True)
        text = as_text(column).drop_null()
        text = text.filter(pc.not_equal(text, ""))
        values = pc.unique(text)
        first = values[:1000]
        first = first.filter(pc.invert(pc.is_in(pc.utf8_lower(first), pa.array(MISSING, first.type))))

        def every(pattern: str) -> bool:
            return pc.all(matches(first, pattern), min_count=0).as_py()

        is_whole = every(r"[-+]?\d+(\.0+)?|\d(\.\d+)?[eE]\+\d+")
        is_measured = not is_whole and every(rf"{PLAIN_NUMBER}|-?[\d.]*\d,\d+|{DATE_LIKE}|(?i:true|false)")
        return cls(values, len(text), is_numeric=is_whole or is_measured, is_measured=is_measured or not len(values))

    def shared_with(self, other: "Sample") -> int:
        return pc.sum(pc.is_in(self.values, other.values), min_count=0).as_py()

    def overlap(self, other: "Sample") -> float:
        """The share of all their values that both have."""
        shared = self.shared_with(other)
        return shared / max(1, len(self.values) + len(other.values) - shared)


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


def end_columns(
    table: Table, source: ColumnChoice | None = None, target: ColumnChoice | None = None, *, two_kinds: bool = False
) -> tuple[int, int]:
    """The columns that the user chose, or those with usual names, or else the first two if nothing is against it."""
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
    if table.width == 1:
        places.reverse()  # the index holds the sources
    if len(places) > 2 or _starts_with_fractions(table, places):
        _check_first_two(table, {place: Sample.of(table, place) for place in places}, two_kinds)
    return places[0], places[1]


def _heads_a_matrix(grid: Grid, starts_with_word: bool) -> bool:
    """Whether the first row names a matrix's columns: as the first column names its rows, or by counting up."""
    top = [column[0].as_py() for column in grid.columns]
    n_rows = len(grid.columns[0]) - 1
    names = top[1:] if starts_with_word else top
    if starts_with_word and len(names) == n_rows > 2 and set(names) == set(grid.columns[0][1:].to_pylist()):
        return True
    if starts_with_word and len(set(top)) == len(top) > 3 and not _recurs(grid, top[0]):
        return True
    counts_up = any(names == [str(number) for number in range(start, start + len(names))] for start in (0, 1))
    return counts_up and len(names) > 3 and (starts_with_word or len(names) == n_rows or len(names) > SEARCHED_COLUMNS)


def _starts_with_fractions(table: Table, places: list[int]) -> bool:
    cells = [cell for place in places for cell in as_text(table.columns[place][:20]).to_pylist()]
    return any(cell and "." in cell for cell in cells)


def _check_first_two(table: Table, samples: dict[int, Sample], two_kinds: bool) -> None:
    """Refuse where the first two columns cannot be the ends, or where other columns could as well be."""
    source, target, *others = samples
    first, second = samples[source], samples[target]
    overlap = first.overlap(second)
    candidates = [place for place in samples if not samples[place].is_measured]
    others = [place for place in others if place in candidates]

    def strength(pair: tuple[int, int]) -> float:
        return samples[pair[0]].shared_with(samples[pair[1]]) * samples[pair[0]].overlap(samples[pair[1]])

    pairs = [pair for pair in combinations(candidates, 2) if pair != (source, target) and strength(pair) > 0]
    rival = max(pairs, key=strength, default=None)
    if first.is_measured or second.is_measured:
        # Ids such as arXiv's look like fractions, but they recur at both ends and leave no other choice.
        if rival or len(candidates) > 1 or not (overlap or len(table) == 1):
            _refuse(table, rival)
        return
    if two_kinds:
        is_row_count = len(first.values) == first.rows > 3 and others and table.keys[source] in ("id", "key")
        if is_row_count:
            _refuse(table, None)
        return

    if any(_lists_neighbours(first, second, samples[place]) for place in others[:1]):
        raise InputError(
            f"{table.source}: {table.names[others[0]]!r} holds nodes too: if each row lists a node and its neighbours, "
            f"use --layout adjacency-list; if two columns are the ends of the edges, {ENDS_ADVICE}"
        )
    if not overlap:
        is_key = len(first.values) == first.rows > 3 and second.is_numeric != first.is_numeric
        has_other_names = any(not samples[place].is_numeric for place in others) and len(table) > 2
        is_numbered = table.keys[source] == "id" or (len(first.values) == first.rows > 20 and bool(others))
        if (
            has_other_names
            or is_numbered
            or (is_key and others)
            or (rival and samples[rival[0]].overlap(samples[rival[1]]) > 0.3)
        ):
            _refuse(table, rival)
    elif rival is not None and samples[rival[0]].overlap(samples[rival[1]]) > 0.3:
        # Small whole numbers recur in any two columns, so a rival must share as much as the ends do.
        is_apart = not {source, target} & set(rival)
        margin = 0.5 if is_apart else 1.0 if len(first.values) == first.rows else 1.5
        is_as_strong = strength(rival) > margin * strength((source, target))
        could_be_times = samples[rival[0]].is_numeric and (not first.is_numeric or not table.has_header)
        if is_as_strong and len(table) > 5 and not (could_be_times and overlap > 0.3):
            _refuse(table, rival)


def _lists_neighbours(first: Sample, second: Sample, third: Sample) -> bool:
    """Whether a third column holds nodes. Numbers could be small weights, so then each node must have one row."""
    nodes = pa.concat_arrays([first.values, second.values])
    share = pc.mean(pc.is_in(third.values, nodes)).as_py()
    if not first.overlap(second) or 2 * len(third.values) < len(second.values):
        return False
    if not third.is_numeric:
        return share > 0.5
    has_only_nodes = len(first.values) <= 1.5 * len(pc.unique(pa.concat_arrays([second.values, third.values])))
    return share > 0.9 and len(first.values) == first.rows > 5 and has_only_nodes


def _refuse(table: Table, rival: tuple[int, int] | None) -> NoReturn:
    if rival is None:
        raise InputError(
            f"{table.source}: cannot tell which of {list_names(table.names)} hold the nodes: {ENDS_ADVICE}; "
            "or, if it has a row and a column for each node, use --layout matrix"
        )
    first, second = (table.names[place] for place in rival)
    choices = [place + 1 if place < table.width else table.names[place] for place in rival]
    options = "--source-column {} --target-column {}".format(*choices)
    advice = "" if table.has_header else "; if names contain spaces, put tabs or commas between them instead"
    raise InputError(
        f"{table.source}: of {list_names(table.names)}, the nodes seem to be in {first!r} and {second!r}, not in the "
        f"first two: confirm it with {options}, or name others{advice}"
    )
