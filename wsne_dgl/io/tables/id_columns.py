"""Which column of a node table holds the ids. An id column beats an index, and both beat row numbers."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from wsne_dgl.data.arrow import as_column, integers_if_possible
from wsne_dgl.data.node_ids import find
from wsne_dgl.errors import InputError
from wsne_dgl.io.tables.frames import UNNAMED_INDEX
from wsne_dgl.io.tables.patterns import FIRST_CELLS, all_match, are_whole, counts_up, has_words_type
from wsne_dgl.io.tables.table import ROW_NUMBER_NAMES, Table, list_names, name_words

ID_NAMES = ("id", "node", "nodeid", "vertex", "ids", "vertexid", "nodes")
# Names for a count of the rows that a column of ids, or a feature, could have too.
COUNTER_NAMES = ("X", "...1", "No", "No.", "no", "Nr", "Nr.", "nr", UNNAMED_INDEX)
# The last word in the name of a feature that orders the rows, and so lists nodes that count up as well as ids do.
RANK_WORDS = ("rank", "ranks", "ranking", "rang", "order", "position", "pos", "place", "seed", "seq", "sequence")
SEARCHED_COLUMNS = 20  # ids under an unusual name come early, and a bag of words has thousands of columns
CHANCE_NODES = 10  # in this few rows, a feature can list the nodes by chance


def find_id_column(table: Table, ids: pd.Index) -> int | None:
    """The column whose values are nodes of the graph, or None where a DataFrame or Parquet file has only row order.

    Candidates are tried in order of how surely they are ids. Two that are equally sure and disagree are an error.
    """
    named = [place for place, key in enumerate(table.keys) if key in ID_NAMES]
    if best := _most_nodes(table, named, ids):
        return _only(table, [*best, *_rivals(table, best[0], ids)], ids)

    # The first column of a text file holds the ids by convention, as does an index that has been set.
    usual = table.index if table.is_typed else 0
    candidates = [place for place in _early_places(table) if place == usual or _could_be_ids(table, place, ids)]
    best = _most_nodes(table, candidates, ids)
    if usual is None:
        best = [place for place in best if _could_replace_row_order(table, place, ids)]
    if not best:
        return named[0] if named else usual
    best = [place for place in best if not is_row_numbers(table, place)] or best
    with_id_names = [place for place in best if _has_id_name(table, place) or table.keys[place] == "name"]
    if usual in best and table.names[usual] != UNNAMED_INDEX:
        others = [] if usual in with_id_names else with_id_names
        return _only(table, [usual, *others, *_rivals(table, usual, ids)], ids)
    return _only(table, with_id_names, ids) if with_id_names else _unnamed_ids(table, best, usual, ids)


def find_record_ids(table: Table) -> int | None:
    """The column that names the records of a table with no graph, or None if they go by their row numbers."""
    if (place := table.named(ID_NAMES)) is not None:
        return place
    if table.index is not None and table.names[table.index] != UNNAMED_INDEX:
        return table.index
    row_numbers, first = _row_numbers_and_first(table)
    if first is not None and _has_id_name(table, first) and _is_distinct(table, first):
        return first
    if table.index is not None or row_numbers:
        return table.index if table.index is not None else row_numbers[0]
    if first is None or not _is_distinct(table, first):
        return None
    if not table.has_header or table.keys[first] in ROW_NUMBER_NAMES:
        return first if _holds_words(table, first) or _whole_numbers(table, first) is not None else None
    return None


def is_row_numbers(table: Table, place: int) -> bool:
    """Whether the column has the name and the rising values of those that R, pandas and databases add."""
    if table.names[place] in COUNTER_NAMES:
        return _counts_rows(table, place)
    has_name = table.has_header and table.keys[place] in ROW_NUMBER_NAMES
    return has_name and _whole_numbers(table, place) is not None and _is_distinct(table, place)


def _unnamed_ids(table: Table, best: list[int], usual: int | None, ids: pd.Index) -> int:
    """The first of `best`, which name the most nodes, where neither its name nor convention says that it holds ids."""
    place = best[0]
    best = [place, *(other for other in best[1:] if not _has_rank_name(table, other))]
    row_numbers, first = _row_numbers_and_first(table)
    is_first = place == first and not pa.types.is_floating(table.columns[place].type)
    if is_first or place in (*row_numbers, usual) or _holds_words(table, place):
        return _only(table, best, ids)
    # A feature can list nodes that count from 0 or 1. Nothing lists other numbers by chance.
    nodes_count_up = (find(ids, np.arange(1, len(ids))) >= 0).mean() >= 0.5
    if _could_replace_row_order(table, place, ids) and not nodes_count_up:
        return _only(table, best, ids)
    return _only(table, [*best, *row_numbers], ids, against_order=not row_numbers)


def _rivals(table: Table, place: int, ids: pd.Index) -> list[int]:
    """The other columns that name as many nodes, where this one may be just a database's own key, or a ranking."""
    is_ranking = _has_rank_name(table, place)
    if not (is_ranking or _counts_rows(table, place)):
        return []
    others = [other for other in _early_places(table) if other != place and _could_be_ids(table, other, ids)]
    others = [other for other in others if not (is_row_numbers(table, other) or _has_rank_name(table, other))]
    others = [other for other in others if table.names[other] != UNNAMED_INDEX]
    if not is_ranking:
        others = [other for other in others if not _counts_rows(table, other)]
    return [other for other in _most_nodes(table, [place, *others], ids) if other != place]


def _row_numbers_and_first(table: Table) -> tuple[list[int], int | None]:
    """The columns of row numbers, and the first column that is not one of them."""
    row_numbers = [place for place in _early_places(table) if is_row_numbers(table, place)]
    return row_numbers, next((place for place in range(table.width) if place not in row_numbers), None)


def _early_places(table: Table) -> list[int]:
    late = (place for place in range(SEARCHED_COLUMNS, len(table.names)) if _has_id_name(table, place))
    index = [] if table.index is None else [table.index]
    return list(dict.fromkeys([*range(min(SEARCHED_COLUMNS, len(table.names))), *late, *index]))


def _has_id_name(table: Table, place: int) -> bool:
    return name_words(table.names[place])[-1:] in (["id"], ["ids"], ["key"])


def _has_rank_name(table: Table, place: int) -> bool:
    words = name_words(table.names[place])
    return bool(words) and (words[-1] in RANK_WORDS or words[0] == "rank")


def _whole_numbers(table: Table, place: int) -> np.ndarray | None:
    """The column as integers, if it has nothing else. Floats count, as pandas makes them of ids in a merge."""
    column = table.columns[place]
    if column.null_count or not len(column) or pa.types.is_nested(column.type):
        return None
    if pa.types.is_floating(column.type) and not are_whole(np.asarray(column[:FIRST_CELLS])):  # spares a cast to text
        return None
    column = integers_if_possible(as_column(column))
    return np.asarray(column) if pa.types.is_integer(column.type) else None


def _counts_rows(table: Table, place: int) -> bool:
    values = _whole_numbers(table, place)
    return values is not None and counts_up(values)


def _holds_words(table: Table, place: int) -> bool:
    return has_words_type(table.columns[place]) and not all_match(table.first_cells(place), r"[-+\d.,eE]*")


def _is_distinct(table: Table, place: int) -> bool:
    column = table.columns[place]
    if pa.types.is_nested(column.type) or isinstance(column.type, pa.BaseExtensionType) or column.null_count:
        return False
    # The first rows rule out most columns at no cost.
    return all(len(pc.unique(part)) == len(part) for part in (column[:1000], column))


def _could_be_ids(table: Table, place: int, ids: pd.Index) -> bool:
    if not _is_distinct(table, place):
        return False
    if _has_id_name(table, place) or _holds_words(table, place) or is_row_numbers(table, place):
        return True
    is_beyond_chance = len(table) > CHANCE_NODES or (place == 0 and (find(ids, np.arange(len(table))) < 0).any())
    is_float = pa.types.is_floating(table.columns[place].type)
    if not is_beyond_chance or (is_float and _counts_rows(table, place)):  # the order of the rows says the same
        return False
    return _whole_numbers(table, place) is not None


def _could_replace_row_order(table: Table, place: int, ids: pd.Index) -> bool:
    """A column of numbers under an unusual name must name every node, or else name nothing but nodes."""
    found = find(ids, table.columns[place]) >= 0
    return _has_id_name(table, place) or _holds_words(table, place) or found.sum() == min(len(ids), len(found))


def _most_nodes(table: Table, places: list[int], ids: pd.Index) -> list[int]:
    """Those of the columns that name the most nodes, if any names one."""
    counts = [int((find(ids, pc.unique(as_column(table.columns[place]))) >= 0).sum()) for place in places]
    return [place for place, count in zip(places, counts, strict=True) if count == max(counts) > 0]


def _only(table: Table, places: list[int], ids: pd.Index, *, against_order: bool = False) -> int:
    """The first of these columns, provided that the others, and the order of the rows, give each row the same node."""
    readings = [find(ids, table.columns[place]) for place in places] if len(places) > 1 or against_order else []
    if against_order:
        readings.append(find(ids, np.arange(len(table))))
    if any(not np.array_equal(readings[0], reading) for reading in readings[1:]):
        names = list_names([table.names[place] for place in dict.fromkeys(places)])
        names += ", or the row numbers," if against_order else ""
        raise InputError(f"{table.source}: {names} could each be the node ids: name them with --id-column")
    return places[0]
