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
from wsne_dgl.data.arrow import concatenate, integers_if_possible, matches
from wsne_dgl.data.node_ids import as_id_array, find, unknown_node
from wsne_dgl.errors import InputError
from wsne_dgl.io.graphs.edge_lists import END_NAMES, end_columns, read_pair_table, starts_with_nodes
from wsne_dgl.io.tables.cells import as_weights
from wsne_dgl.io.tables.delimited import Grid
from wsne_dgl.io.tables.nodes import GROUP_NAMES, ID_NAMES
from wsne_dgl.io.tables.reading import Table, from_frame, list_names, name_key
from wsne_dgl.utils.files import PathLike

LINK_NAMES = ("link", "constraint", "answer", "judgement", "judgment", "same", "mustlink", "relation", "type", "label")
MUST = r"(?i:must([-_ ]?link)?|ml|same|\+?1([.,]0+)?|true|yes|y)"
CANNOT = r"(?i:can(not|['’]?t| not)([-_ ]?link)?|cl|different|(0|-1)([.,]0+)?|false|no|n)"
MAX_GROUPS = 5_000

Source = Constraints | str | os.PathLike | pd.DataFrame


def read_constraints(source: PathLike | pd.DataFrame) -> Constraints:
    """Read `source,target,link` with an optional `weight`, or `node,group`. Rows with a blank answer are skipped."""

    def is_group_header(cells: list[str]) -> bool:
        keys = set(map(name_key, cells))
        return not keys.isdisjoint(ID_NAMES) and not keys.isdisjoint(GROUP_NAMES)

    def lacks_answer(grid: Grid, words_above_numbers: bool | None) -> bool:
        if len(grid.columns) < 3:
            return bool(words_above_numbers)
        return not (matches(grid.columns[2][:1], f"{MUST}|{CANNOT}|")[0].as_py() or starts_with_nodes(grid))

    table = read_pair_table(source, is_group_header, lacks_answer)
    node, group = table.named(ID_NAMES), table.named(GROUP_NAMES)
    has_ends = table.named(name for name, _ in END_NAMES) is not None or table.named(LINK_NAMES[:-2]) is not None
    if node is not None and group is not None and not has_ends:
        return _from_groups(table, node, group)
    return _from_answers(table)


def as_constraints(
    ids: pd.Index, must_link: Any = None, cannot_link: Any = None, constraints: Any = None
) -> Constraints:
    """Everything given, in node positions: `constraints`, then `must_link`, then `cannot_link`, each in its order.

    Args:
        must_link, cannot_link: (m, 2) node ids, or (m, 3) with a weight; or a file or DataFrame of them.
        constraints: a file or DataFrame for `read_constraints`, or its result; or a list of them.
    """
    parts = [Constraints(np.empty((0, 2), np.int64), np.empty(0, bool), np.empty(0))]
    several = isinstance(constraints, list) and all(isinstance(source, Source) for source in constraints)
    for source in constraints if several else [] if constraints is None else [constraints]:
        if not isinstance(source, Source):
            source = _as_frame(source, ids, "constraints", ("source", "target", "link", "weight"))
        parts.append(_in_positions(source if isinstance(source, Constraints) else read_constraints(source), ids))
    for pairs, must, what in ((must_link, True, "must_link"), (cannot_link, False, "cannot_link")):
        if pairs is not None:
            parts.append(_in_positions(_of_one_kind(_pair_table(pairs, ids, what), must), ids))
    return Constraints(
        np.concatenate([part.pairs for part in parts]),
        np.concatenate([part.must for part in parts]),
        np.concatenate([part.weights for part in parts]),
        skipped=sum(part.skipped for part in parts),
        group_names={node: name for part in parts for node, name in part.group_names.items()},
    )


def locate_pairs(ids: pd.Index, pairs: Any) -> np.ndarray:
    """(m, 2) positions from a file, a DataFrame or an array of ids. The error for an unknown node names its line."""
    table = _pair_table(pairs, ids, "pairs")
    return _locate_rows(ids, _end_ids(table), table.where)


def _pair_table(pairs: Any, ids: pd.Index, what: str) -> Table:
    def starts_with_no_node(grid: Grid, words_above_numbers: bool | None) -> bool:
        cells = [column[0].as_py() for column in grid.columns[:2]]
        return not cells[0] or (words_above_numbers is not False and bool((find(ids, cells) < 0).all()))

    if isinstance(pairs, str | os.PathLike):
        return read_pair_table(pairs, decide=starts_with_no_node)
    if not isinstance(pairs, pd.DataFrame):
        pairs = _as_frame(pairs, ids, what, ("source", "target", "weight"))
    return from_frame(pairs, what)


def _as_frame(rows: Any, ids: pd.Index, what: str, names: tuple[str, ...]) -> pd.DataFrame:
    """The last of `names` is optional."""
    array = np.asarray(as_id_array(rows, ids))
    if array.size == 0:
        array = np.empty((0, len(names)), np.int64)
    if array.ndim != 2 or array.shape[1] not in (len(names) - 1, len(names)):
        expected = f"({', '.join(names[:-1])}) or ({', '.join(names)})"
        raise InputError(f"{what}: expected rows of {expected}, found shape {array.shape}")
    return pd.DataFrame(array, columns=names[: array.shape[1]], copy=False)


def _end_ids(table: Table) -> pd.DataFrame:
    both = integers_if_possible(concatenate([table.node_ids(place) for place in end_columns(table)]), from_floats=False)
    return pa.table({"source": both[: len(table)], "target": both[len(table) :]}).to_pandas()


def _weights(table: Table, unnamed_place: int, blank: float = 1) -> np.ndarray:
    place = table.named(["weight"])
    if place is None and not table.has_header and len(table.names) > unnamed_place:
        raise InputError(f"{table.source}: add a header that says whether column {unnamed_place + 1} is the weight")
    return np.ones(len(table)) if place is None else as_weights(table, place, default=blank)


def _of_one_kind(table: Table, must: bool) -> Constraints:
    if table.named(["link"]) is not None and (_from_answers(table).must != must).any():
        raise InputError(f"{table.source}: it holds links of the other kind: pass it as constraints")
    weights = _weights(table, 2, blank=np.nan)
    return Constraints(_end_ids(table).to_numpy(), np.full(len(table), must), weights, where=table.where)


def _from_answers(table: Table) -> Constraints:
    ends, link = end_columns(table), table.named(LINK_NAMES)
    others = [place for place in range(len(table.names)) if place not in (*ends, table.named(["weight"]))]
    if link is None and (len(others) == 1 or (others and not table.has_header)):
        link = others[0]
    if link is None:
        found = list_names(table.names) if table.has_header else "two columns and no header"
        raise InputError(f"{table.source}: expected the columns source,target,link or node,group, found {found}")
    if name_key(table.names[link]).startswith(("cannot", "differ")):
        raise InputError(f"{table.source}: a yes in {table.names[link]!r} would be read as must: use a link column")
    answers = table.text(link)
    must, cannot, blank = (np.asarray(matches(answers, pattern)) for pattern in (MUST, CANNOT, "|unsure"))
    if not (must | cannot | blank).all():
        table.refuse(~(must | cannot | blank), link, "must, cannot or a blank")
    zero = pc.starts_with(answers, "0")
    if pc.any(zero).as_py() and pc.any(pc.starts_with(answers, "-")).as_py():
        table.refuse(zero, link, "1, -1 or a blank", ", which beside -1 could mean either cannot or unknown")

    rows = np.flatnonzero(~blank)
    answered = replace(
        table, columns=[column.take(rows) for column in table.columns], where=lambda row: table.where(rows[row])
    )
    pairs = _end_ids(answered).to_numpy()
    return Constraints(pairs, must[rows], _weights(answered, 3), skipped=int(blank.sum()), where=answered.where)


def _from_groups(table: Table, node: int, group: int) -> Constraints:
    """Must-links from each group's first node to its others, and cannot-links between the first nodes."""
    names = pc.utf8_lower(table.text(group))
    rows = np.flatnonzero(np.asarray(pc.not_equal(names, "")))
    nodes = np.asarray(integers_if_possible(table.node_ids(node), from_floats=False))
    members = pd.DataFrame({"node": nodes[rows], "group": pd.factorize(np.asarray(names)[rows])[0], "row": rows})
    members = members.drop_duplicates(["node", "group"])
    for name, row in members[members.node.duplicated()][["node", "row"]].itertuples(index=False):
        raise InputError(f"{table.where(row)}: node {str(name)!r} is already in another group")
    is_first = ~members.group.duplicated().to_numpy()
    firsts, others = members.row.to_numpy()[is_first], members[~is_first]
    if len(firsts) > MAX_GROUPS:
        raise InputError(f"{table.source}: it has {len(firsts):,} groups, and the limit is {MAX_GROUPS:,}")
    together = np.column_stack([firsts[others.group], others.row])
    pair_rows = np.concatenate([together, firsts[np.column_stack(np.triu_indices(len(firsts), 1))]])
    return Constraints(
        nodes[pair_rows],
        np.arange(len(pair_rows)) < len(together),
        _weights(table, 2)[pair_rows].min(axis=1),
        skipped=len(table) - len(rows),
        where=lambda pair: " and ".join(map(table.where, pair_rows[pair])),
        group_names=dict(
            zip(members.node.tolist(), table.text(group).take(firsts[members.group]).to_pylist(), strict=True)
        ),
    )


def _in_positions(given: Constraints, ids: pd.Index) -> Constraints:
    where = given.where or (lambda row: f"constraint {row + 1}")
    positions = _locate_rows(ids, np.asarray(given.pairs), where)
    must, weights = np.asarray(given.must, bool), np.asarray(given.weights, np.float64)
    for row in np.flatnonzero(~(np.isfinite(weights) & (weights > 0)))[:1].tolist():
        raise InputError(f"{where(row)}: expected a positive weight, found {weights[row]:g}")
    for row in np.flatnonzero(~must & (positions[:, 0] == positions[:, 1]))[:1].tolist():
        raise InputError(f"{where(row)}: node {str(ids[positions[row, 0]])!r} cannot be kept apart from itself")
    named = find(ids, list(given.group_names)).tolist() if given.group_names else []
    group_names = {node: name for node, name in zip(named, given.group_names.values(), strict=True) if node >= 0}
    return Constraints(positions, must, weights, skipped=given.skipped, group_names=group_names)


def _locate_rows(ids: pd.Index, pairs: np.ndarray | pd.DataFrame, where: Callable[[int], str]) -> np.ndarray:
    positions = find(ids, pairs)
    for row, end in np.argwhere(positions < 0)[:1]:
        raise InputError(f"{where(row)}: {unknown_node(pd.DataFrame(pairs).iat[row, end], ids)}")
    return np.ascontiguousarray(positions)
