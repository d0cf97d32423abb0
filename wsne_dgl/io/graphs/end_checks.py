"""Whether the values of a table bear out that its first two columns are the ends of edges."""

import re
from dataclasses import dataclass, replace
from itertools import combinations
from typing import NoReturn, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from wsne_dgl.data.arrow import Column, as_text
from wsne_dgl.errors import InputError
from wsne_dgl.io.graphs.weights import WEIGHT_NAMES
from wsne_dgl.io.options import WHITESPACE
from wsne_dgl.io.tables.cells import PLAIN_NUMBER, PROPER_FRACTION
from wsne_dgl.io.tables.dates import DATE_LIKE
from wsne_dgl.io.tables.patterns import all_match
from wsne_dgl.io.tables.table import Table, is_missing, list_names

SAMPLE_ROWS = 100_000  # at 10 million nodes, two ends of this many edges still share a thousand
CELL_ROWS = 10_000  # enough for any two columns of `MAX_CELL_VALUES` to repeat
CLEAR_OVERLAP = 0.3  # the ends of a citation graph share this much, though many papers are never cited
FEW_ROWS = 5  # in so few, columns share values, or are distinct, by chance
SHORT_LIST = 50  # rows, in which two ends may share only a node or two
MAX_CELL_VALUES = 101  # as many as percentages take; a graph with more nodes may well be a log with many repeats
REPEATED_SHARE = 0.25  # of the rows: edges drawn at random repeat less, even among a dozen nodes
RECURRING_FRACTIONS = 0.1  # the overlap of two ends whose ids look like fractions, which measurements seldom reach
MATRIX_ADVICE = "if it has a row and a column for each node, use --layout matrix"
ENDS_ADVICE = "name them with --source-column and --target-column, or call them source and target"


@dataclass(frozen=True)
class Sample:
    """What rows from all over one column show."""

    values: Column  # distinct, as text
    rows: int  # that are filled
    is_numeric: bool
    is_measured: bool  # fractions, dates or flags, which name no node

    @classmethod
    def of(cls, table: Table, place: int) -> Self:
        column = table.columns[place]
        if len(column) > SAMPLE_ROWS:
            column = column.take(np.sort(np.random.default_rng(0).integers(len(column), size=SAMPLE_ROWS)))
        if pa.types.is_nested(column.type):
            return cls(pa.array([], pa.large_string()), len(column), is_numeric=True, is_measured=True)
        text = as_text(column).drop_null()
        text = text.filter(pc.not_equal(text, ""))
        values = pc.unique(text)
        first = values[:1000]
        first = first.filter(pc.invert(is_missing(first)))

        def every(pattern: str) -> bool:
            return all_match(first, pattern, if_empty=True)

        is_whole = every(r"[-+]?\d+(\.0+)?|\d(\.\d+)?[eE]\+\d+")
        is_measured = not is_whole and every(rf"{PLAIN_NUMBER}|-?[\d.]*\d,\d+|{DATE_LIKE}|(?i:true|false)")
        return cls(values, len(text), is_numeric=is_whole or is_measured, is_measured=is_measured or not len(values))

    @property
    def is_distinct(self) -> bool:
        return len(self.values) == self.rows > FEW_ROWS

    def shared_with(self, other: Self) -> int:
        return pc.sum(pc.is_in(self.values, other.values), min_count=0).as_py()

    def overlap(self, other: Self) -> float:
        """The share of all their values that both have."""
        shared = self.shared_with(other)
        return shared / max(1, len(self.values) + len(other.values) - shared)

    def strength(self, other: Self) -> float:
        """How much two columns look like ends. Flags overlap wholly too, but in very few values."""
        return self.shared_with(other) * self.overlap(other)


def check_not_cells(table: Table, ends: tuple[int, int], *, two_kinds: bool) -> None:
    """Refuse two columns of numbers, alone but for the names of the rows, that could be the cells of a matrix."""
    others = [place for place in range(len(table.names)) if place not in ends]
    if any(place != table.index and place > min(ends) for place in others) or table.keys[0] == "edgeid":
        return
    head = replace(table, columns=[column[:CELL_ROWS] for column in table.columns])
    first, second = (Sample.of(head, place) for place in ends)
    if not (first.is_numeric and second.is_numeric):
        return
    has_row_names = any(not Sample.of(head, place).is_numeric for place in others)
    cells = np.stack([np.asarray(head.text(place)) for place in ends])
    is_bare_list = not (table.has_header or two_kinds)  # which by custom holds edges, however often they repeat
    if has_row_names or _are_cells(cells, are_fractions=first.is_measured, is_bare_list=is_bare_list):
        raise InputError(
            f"{table.source}: {list_names([table.names[place] for place in ends])} could hold the ends of edges, or "
            "be the two columns of a matrix: say which with --layout edges or --layout matrix"
        )


def _are_cells(cells: np.ndarray, *, are_fractions: bool, is_bare_list: bool) -> bool:
    """Whether (2, rows) cells look like measurements: rows repeat, and hold two equals as often as chance has it."""
    codes, values = pd.factorize(cells.ravel())
    sources, targets = codes.reshape(2, -1)
    if len(sources) <= FEW_ROWS:
        return False
    if set(values) <= {"0", "1"} or any(re.fullmatch(PROPER_FRACTION, value) for value in values):
        return True
    uses = [np.bincount(ends, minlength=len(values)) for ends in (sources, targets)]
    chance_loops = float(uses[0] @ uses[1]) / len(sources)
    if np.count_nonzero(sources == targets) < max(1, chance_loops / 2):
        return False
    repeated_share = 1 - len(np.unique(sources * len(values) + targets)) / len(sources)
    return are_fractions or (not is_bare_list and len(values) <= MAX_CELL_VALUES and repeated_share > REPEATED_SHARE)


def check_first_two(table: Table, places: list[int], *, two_kinds: bool) -> None:
    """Refuse where the first two of `places` cannot be the ends, or where other columns could as well be."""
    samples = {place: Sample.of(table, place) for place in places}
    first, second = samples[places[0]], samples[places[1]]
    candidates = [place for place in places if not samples[place].is_measured]
    others = [samples[place] for place in candidates if place not in places[:2]]
    strengths = {pair: samples[pair[0]].strength(samples[pair[1]]) for pair in combinations(candidates, 2)}
    strengths.pop((places[0], places[1]), None)
    rival = max((pair for pair in strengths if strengths[pair]), key=strengths.__getitem__, default=None)
    is_rival_clear = rival is not None and samples[rival[0]].overlap(samples[rival[1]]) > CLEAR_OVERLAP
    overlap = first.overlap(second)
    starts_with_row_ids = table.keys[places[0]] in ("id", "key") and bool(others)

    if _are_split_names(table, list(samples.values())):
        raise InputError(
            f"{table.source}: it has {len(places)} columns, and its names seem to contain spaces: "
            "put a tab or a comma between the two names on each line, or quotes around them"
        )
    if first.is_measured or second.is_measured:
        # Ids such as arXiv's look like fractions, but they recur at both ends and leave no other choice.
        is_refused = len(candidates) > 1 or not (overlap > RECURRING_FRACTIONS or len(table) == 1)
    elif _names_rows_of_numbers(table, first, [second, *others]):
        is_refused, rival = True, None
    elif two_kinds:
        # With one tie for each node of the first kind, the first column more likely names the rows.
        is_refused, rival = first.is_distinct and bool(others), None
    elif overlap and others and _lists_neighbours(first, second, others[0]):
        name = table.names[next(place for place in candidates if place not in places[:2])]
        raise InputError(
            f"{table.source}: {name!r} holds nodes too: if each row lists a node and its neighbours, "
            f"use --layout adjacency-list; if two columns are the ends of the edges, {ENDS_ADVICE}"
        )
    elif not overlap:  # which is right for two kinds of node, if no other column could be an end
        fewest = min(len(first.values), len(second.values))  # a column with far fewer values is a kind of edge
        words = [other for other in others if not other.is_numeric]
        has_other_names = len(table) > 2 and any(2 * len(other.values) > fewest for other in words)
        is_refused = is_rival_clear or has_other_names or starts_with_row_ids or (first.is_distinct and bool(others))
    elif _are_matrix_cells(first, second, others):
        is_refused, rival = True, None
    else:
        is_refused = rival is not None and is_rival_clear and _is_as_likely(table, samples, rival)
    if is_refused:
        _refuse(table, rival)


def _are_split_names(table: Table, samples: list[Sample]) -> bool:
    """Whether the second half of a bare list's columns repeats the first, as the words of two names would."""
    half, is_odd = divmod(len(samples), 2)
    if table.has_header or table.delimiter != WHITESPACE or is_odd or half < 2 or samples[0].is_numeric:
        return False
    are_alike = all(samples[place].overlap(samples[half + place]) > CLEAR_OVERLAP for place in range(half))
    return are_alike and samples[0].overlap(samples[1]) < CLEAR_OVERLAP


def _names_rows_of_numbers(table: Table, first: Sample, others: list[Sample]) -> bool:
    """Whether a header stands above one name for each row and then only numbers, none of them a weight."""
    has_name_per_row = not first.is_numeric and len(first.values) == len(table) > 2
    has_only_cells = len(others) > 1 and all(other.is_numeric for other in others) and not table.named(WEIGHT_NAMES)
    return table.has_header and has_name_per_row and has_only_cells


def _lists_neighbours(first: Sample, second: Sample, third: Sample) -> bool:
    """Whether a third column holds nodes. Numbers could be small weights, so then each node must have one row."""
    if 2 * len(third.values) < len(second.values):
        return False
    share_of_nodes = pc.mean(pc.is_in(third.values, pa.concat_arrays([first.values, second.values]))).as_py()
    if not third.is_numeric:
        return share_of_nodes > 0.5
    neighbours = len(second.values) + len(third.values) - second.shared_with(third)
    return share_of_nodes > 0.9 and first.is_distinct and len(first.values) <= 1.5 * neighbours


def _are_matrix_cells(first: Sample, second: Sample, others: list[Sample]) -> bool:
    """Whether the next two columns have much the same numbers as the first two."""
    alike = [other for other in others[:2] if other.is_numeric and max(map(other.overlap, (first, second))) > 0.6]
    return len(alike) == 2 and first.rows > FEW_ROWS


def _is_as_likely(table: Table, samples: dict[int, Sample], rival: tuple[int, int]) -> bool:
    """Whether two other columns that share their values are as likely the ends as the first two, which do too."""
    source, target = list(samples)[:2]
    first, second = samples[source], samples[target]
    is_apart = {source, target}.isdisjoint(rival)
    rival_first, rival_second = samples[rival[0]], samples[rival[1]]
    ratio = rival_first.strength(rival_second) / first.strength(second)
    if len(table) <= FEW_ROWS:
        return False
    # Small weights look like nodes, but now and then equal the node beside them, as the two ends seldom do.
    if not first.is_distinct and _has_loops(table, *rival) and not _has_loops(table, source, target):
        return len(table) > SHORT_LIST and first.overlap(second) < CLEAR_OVERLAP / 2
    if not is_apart and rival_first.overlap(rival_second) > 0.9 and ratio > 1.1:  # as after a column of times
        return True
    # Numbers after names, or in a bare list, are by custom an edge's attributes.
    are_attributes = rival_first.is_numeric and (not first.is_numeric or not table.has_header)
    if are_attributes and first.overlap(second) > CLEAR_OVERLAP:
        return False
    if is_apart:
        return ratio > 0.5
    # A first column with no repeats may number the rows. Otherwise, small weights are nodes too by chance.
    return ratio > (1.0 if first.is_distinct else 1.5)


def _has_loops(table: Table, source: int, target: int) -> bool:
    return bool(pc.any(pc.equal(*(as_text(table.columns[place][:SAMPLE_ROWS]) for place in (source, target)))).as_py())


def _refuse(table: Table, rival: tuple[int, int] | None) -> NoReturn:
    if rival is None:
        raise InputError(
            f"{table.source}: cannot tell which of {list_names(table.names)} hold the nodes: {ENDS_ADVICE}; "
            f"or, {MATRIX_ADVICE}"
        )
    first, second = (table.names[place] for place in rival)
    choices = [place + 1 if place < table.width else table.names[place] for place in rival]
    options = "--source-column {} --target-column {}".format(*choices)
    raise InputError(
        f"{table.source}: of {list_names(table.names)}, the nodes seem to be in {first!r} and {second!r}, not in the "
        f"first two: confirm it with {options}, or name others; or, {MATRIX_ADVICE}"
    )
