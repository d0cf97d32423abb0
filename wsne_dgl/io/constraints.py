"""Constraints and pairs of nodes, from files, tables and arrays."""

import os
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from wsne_dgl.constraints.judgements import Constraints
from wsne_dgl.data.arrow import concatenate, integers_if_possible
from wsne_dgl.data.node_ids import as_id_array, find, unknown_node
from wsne_dgl.errors import InputError
from wsne_dgl.io.answers import CANNOT, MUST, UNSURE, find_answers, is_answer_header, read_answers
from wsne_dgl.io.graphs.ends import END_NAMES, SEARCHED_COLUMNS, named_ends, read_pair_table, starts_with_nodes
from wsne_dgl.io.options import FileOptions, PerFile
from wsne_dgl.io.tables.cells import as_weights
from wsne_dgl.io.tables.delimited import Grid
from wsne_dgl.io.tables.frames import UNNAMED_INDEX, from_frame
from wsne_dgl.io.tables.id_columns import is_row_numbers
from wsne_dgl.io.tables.nodes import GROUP_NAMES, NODE_NAMES, is_unknown_group
from wsne_dgl.io.tables.patterns import all_match, any_match, counts_up
from wsne_dgl.io.tables.table import Table, list_names, name_key
from wsne_dgl.utils.files import PathLike

MAX_GROUPS = 5_000  # each two groups make a cannot-link
COUNTED_ROWS = 6  # fewer nodes may count up by chance

Source = Constraints | str | os.PathLike | pd.DataFrame


def read_constraints(
    source: PathLike | pd.DataFrame, *, encoding: PerFile = None, delimiter: PerFile = None, sheet: PerFile = None
) -> Constraints:
    """Read judgements: `source,target,link` with an optional `weight`, or `node,group`.

    Parameters
    ----------
    source : str, path-like or DataFrame
        A table in any format of docs/input-formats.md. Rows whose answer is blank or unsure are skipped.
    encoding : str, default None
        The encoding of a text file, UTF-8 unless given.
    delimiter : str, default None
        One character, "tab" or "space". By default it is found from the first lines.
    sheet : str, default None
        The name of a workbook's sheet, or its number from 1.

    Returns
    -------
    Constraints
        With `pairs` as node ids. Any estimator takes it as `constraints`.

    Examples
    --------
    >>> import pandas as pd
    >>> judged = pd.DataFrame({"source": ["ann", "ann"], "target": ["bob", "cy"], "is_different": ["no", "yes"]})
    >>> read_constraints(judged).must.tolist()
    [True, False]
    """

    def is_group_header(cells: list[str]) -> bool:
        keys = set(map(name_key, cells))
        return not keys.isdisjoint(NODE_NAMES) and not keys.isdisjoint(GROUP_NAMES)

    def lacks_answer(grid: Grid, words_above_numbers: bool | None) -> bool:
        if len(grid.columns) < 3:
            return bool(words_above_numbers)
        top, below = grid.columns[2][:1], grid.columns[2][1:]
        is_answer = all_match(top, f"{MUST}|{CANNOT}|{UNSURE}")
        # "match" and "same" are answers too, but not above a column of yes and no.
        has_flags = any_match(below, "(?i:yes|no|true|false|[01yn])")
        heads_flags = has_flags and is_answer_header(name_key(top[0].as_py()))
        return not starts_with_nodes(grid) and (heads_flags or not is_answer)

    options = FileOptions.of("constraints", encoding=encoding, delimiter=delimiter, sheet=sheet)
    table = read_pair_table(source, options, is_group_header, lacks_answer)
    node, group = table.named(NODE_NAMES), table.named(GROUP_NAMES)
    if node is None and table.width == 1:
        node = table.index
    has_pairs = _has_answers(table) or table.named(name for name, _ in END_NAMES) is not None
    if node is not None and group is not None and not has_pairs:
        return _from_groups(table, node, group)
    return _from_answers(table)


def as_constraints(
    ids: pd.Index, must_link: Any = None, cannot_link: Any = None, constraints: Any = None
) -> Constraints:
    """Everything given, in node positions: `constraints`, then `must_link`, then `cannot_link`, each in its order.

    `must_link` and `cannot_link` are (m, 2) node ids, or (m, 3) with a weight, or a file or DataFrame of them.
    `constraints` is a source for `read_constraints`, or its result, or a list of them. Repeats count once.
    """
    parts = [Constraints(np.empty((0, 2), np.int64), np.empty(0, bool), np.empty(0))]
    sources = [] if constraints is None else [constraints]
    if isinstance(constraints, list) and all(isinstance(source, Source) for source in constraints):
        sources = constraints
    for source in sources:
        if not isinstance(source, Source):
            source = _as_frame(source, ids, "constraints", ("source", "target", "link", "weight"))
        parts.append(_in_positions(source if isinstance(source, Constraints) else read_constraints(source), ids))
    for pairs, must, what in ((must_link, True, "must_link"), (cannot_link, False, "cannot_link")):
        if pairs is not None:
            parts.append(_in_positions(_of_one_kind(_pair_table(pairs, ids, what, FileOptions()), must, ids), ids))
    return Constraints(
        np.concatenate([part.pairs for part in parts]),
        np.concatenate([part.must for part in parts]),
        np.concatenate([part.weights for part in parts]),
        skipped=sum(part.skipped for part in parts),
        unsure=np.concatenate([part.unsure for part in parts]),
        repeats=sum(part.repeats for part in parts),
        group_names={node: name for part in parts for node, name in part.group_names.items()},
    ).without_repeats()


def locate_pairs(ids: pd.Index, pairs: Any, options: FileOptions | None = None) -> np.ndarray:
    """(m, 2) positions from a file, a DataFrame or an array of ids. The error for an unknown node names its line."""
    table = _pair_table(pairs, ids, "pairs", options or FileOptions())
    return _locate_rows(ids, _end_ids(table, _pair_ends(table, ids)), table.where)


def _pair_table(pairs: Any, ids: pd.Index, what: str, options: FileOptions) -> Table:
    def starts_with_no_node(grid: Grid, words_above_numbers: bool | None) -> bool:
        cells = [column[0].as_py() for column in grid.columns[:2]]
        return not cells[0] or (words_above_numbers is not False and bool((find(ids, cells) < 0).all()))

    if isinstance(pairs, str | os.PathLike):
        return read_pair_table(pairs, options, decide=starts_with_no_node)
    if not isinstance(pairs, pd.DataFrame):
        pairs = _as_frame(pairs, ids, what, ("source", "target", "weight"))
    return from_frame(pairs, what)


def _pair_ends(table: Table, ids: pd.Index | None = None, *, answer: int | None = None) -> tuple[int, int]:
    """The columns with usual names, or else the first two that can hold nodes.

    Judged pairs seldom share nodes, so unlike an edge list's ends they are not known by that.
    """
    if ends := named_ends(table):
        return ends
    places = [place for place in range(min(len(table.names), SEARCHED_COLUMNS)) if place != answer]
    places = [place for place in places if table.names[place] != UNNAMED_INDEX and table.keys[place] != "weight"]
    if len(places) > 2:
        places = [place for place in places if not is_row_numbers(table, place)]
    if len(places) > 2 and ids is not None:
        places = [place for place in places if (find(ids, table.columns[place][:1000]) >= 0).all()] or places
    # A number for each row, or for who judged it, would pass for nodes, where those are numbered too.
    before_answer = [place for place in places if answer is not None and place < answer]
    has_spare_numbers = sum(all_match(table.first_cells(place), r"\d+") for place in before_answer) > 2
    if len(places) < 2 or has_spare_numbers or (len(places) > 2 and _numbers_the_rows(table, places[0])):
        found = list_names(table.names) if len(table.names) > 1 else "one"
        raise InputError(f"{table.source}: expected two columns of nodes, found {found}: call them source and target")
    return places[0], places[1]


def _numbers_the_rows(table: Table, place: int) -> bool:
    is_count = len(table) >= COUNTED_ROWS and counts_up(table.first_cells(place, COUNTED_ROWS).to_pylist())
    return table.has_header and (is_count or table.keys[place] in ("id", "pair", "pairid"))


def _as_frame(rows: Any, ids: pd.Index, what: str, names: tuple[str, ...]) -> pd.DataFrame:
    """The last of `names` is optional."""
    array = np.asarray(as_id_array(rows, ids))
    if array.size == 0:
        array = np.empty((0, len(names)), np.int64)
    if array.ndim != 2 or array.shape[1] not in (len(names) - 1, len(names)):
        expected = f"({', '.join(names[:-1])}) or ({', '.join(names)})"
        raise InputError(f"{what}: expected rows of {expected}, found shape {array.shape}")
    return pd.DataFrame(array, columns=names[: array.shape[1]], copy=False)


def _end_ids(table: Table, ends: tuple[int, int]) -> pd.DataFrame:
    both = integers_if_possible(concatenate([table.node_ids(place) for place in ends]), from_floats=False)
    return pa.table({"source": both[: len(table)], "target": both[len(table) :]}).to_pandas()


def _weights(table: Table, unnamed_place: int, blank: float = 1) -> np.ndarray:
    place = table.named(["weight"])
    if place is None and not table.has_header and len(table.names) > unnamed_place:
        raise InputError(f"{table.source}: add a header that says whether column {unnamed_place + 1} is the weight")
    return np.ones(len(table)) if place is None else as_weights(table, place, default=blank)


def _has_answers(table: Table) -> bool:
    return any(is_answer_header(key) and key not in GROUP_NAMES for key in table.keys)


def _of_one_kind(table: Table, must: bool, ids: pd.Index) -> Constraints:
    if _has_answers(table) and (_from_answers(table).must != must).any():
        raise InputError(f"{table.source}: it holds links of the other kind: pass it as constraints")
    weights = _weights(table, unnamed_place=2, blank=np.nan)
    pairs = _end_ids(table, _pair_ends(table, ids)).to_numpy()
    return Constraints(pairs, np.full(len(table), must), weights, where=table.where)


def _from_answers(table: Table) -> Constraints:
    weight = table.named(["weight"])
    ends = named_ends(table)
    places = [place for place in range(table.width) if place != weight and place not in (ends or ())]
    if ends is None:  # the nodes come before the answer, unless its header says where it is
        places = [place for place in places if not is_row_numbers(table, place)]
        places = places if any(is_answer_header(table.keys[place]) for place in places) else places[2:]
    link = find_answers(table, places)
    answers = read_answers(table, link)
    rows = np.flatnonzero(answers)
    answered = table.take(rows)
    blank = table.take(np.flatnonzero(answers == 0))
    ends = ends or _pair_ends(table, answer=link)
    return Constraints(
        _end_ids(answered, ends).to_numpy(),
        answers[rows] > 0,
        _weights(answered, unnamed_place=3),
        skipped=len(table) - len(rows),
        where=answered.where,
        unsure=np.column_stack([np.asarray(blank.text(place), object) for place in ends]),
    )


def _from_groups(table: Table, node: int, group: int) -> Constraints:
    """Must-links from each group's first node to its others, and cannot-links between the first nodes."""
    names = table.text(group)
    rows = np.flatnonzero(~np.asarray(is_unknown_group(names)))
    nodes = np.asarray(integers_if_possible(table.node_ids(node), from_floats=False))
    groups = pd.factorize(np.asarray(pc.utf8_lower(names))[rows])[0]
    members = pd.DataFrame({"node": nodes[rows], "group": groups, "row": rows}).drop_duplicates(["node", "group"])
    if len(repeated := members.row[members.node.duplicated()]):
        row = repeated.iloc[0]
        raise InputError(f"{table.where(row)}: node {str(nodes[row])!r} is already in another group")
    is_first = ~members.group.duplicated().to_numpy()
    firsts, others = members.row.to_numpy()[is_first], members[~is_first]
    if len(firsts) > MAX_GROUPS:
        raise InputError(f"{table.source}: it has {len(firsts):,} groups, and the limit is {MAX_GROUPS:,}")
    together = np.column_stack([firsts[others.group], others.row])
    apart = firsts[np.column_stack(np.triu_indices(len(firsts), k=1))]
    pair_rows = np.concatenate([together, apart])
    return Constraints(
        nodes[pair_rows],
        np.arange(len(pair_rows)) < len(together),
        _weights(table, unnamed_place=2)[pair_rows].min(axis=1),
        skipped=len(table) - len(rows),
        where=lambda pair: " and ".join(map(table.where, pair_rows[pair])),
        group_names=dict(zip(members.node.tolist(), names.take(firsts[members.group]).to_pylist(), strict=True)),
    )


def _in_positions(given: Constraints, ids: pd.Index) -> Constraints:
    where = given.where or (lambda row: f"constraint {row + 1}")
    positions = _locate_rows(ids, np.asarray(given.pairs), where)
    must, weights = np.asarray(given.must, bool), np.asarray(given.weights, np.float64)
    if not (is_positive := np.isfinite(weights) & (weights > 0)).all():
        row = int(is_positive.argmin())
        raise InputError(f"{where(row)}: expected a positive weight, found {weights[row]:g}")
    if (parts_a_node := ~must & (positions[:, 0] == positions[:, 1])).any():
        row = int(parts_a_node.argmax())
        raise InputError(f"{where(row)}: node {str(ids[positions[row, 0]])!r} cannot be kept apart from itself")
    named = find(ids, list(given.group_names)).tolist() if given.group_names else []
    group_names = {node: name for node, name in zip(named, given.group_names.values(), strict=True) if node >= 0}
    unsure = find(ids, given.unsure) if len(given.unsure) else np.empty((0, 2), np.int64)
    unsure = unsure[(unsure >= 0).all(axis=1)]  # a row with no answer may name anything
    return replace(
        given, pairs=positions, must=must, weights=weights, where=None, group_names=group_names, unsure=unsure
    )


def _locate_rows(ids: pd.Index, pairs: np.ndarray | pd.DataFrame, where: Callable[[int], str]) -> np.ndarray:
    positions = find(ids, pairs)
    if (positions < 0).any():
        row, end = np.argwhere(positions < 0)[0]
        raise InputError(f"{where(row)}: {unknown_node(pd.DataFrame(pairs).iat[row, end], ids)}")
    return np.ascontiguousarray(positions)
