"""Tables with one row for each node: reading them, and matching their rows to a graph's nodes."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from wsne_dgl.data.arrow import Column, as_index, integers_if_possible, matches
from wsne_dgl.data.node_ids import find, has_mixed_ids
from wsne_dgl.errors import InputError
from wsne_dgl.io.options import ColumnChoice, FileOptions
from wsne_dgl.io.tables.delimited import Grid
from wsne_dgl.io.tables.frames import from_frame
from wsne_dgl.io.tables.id_columns import CHANCE_NODES, ID_NAMES, find_id_column, find_record_ids
from wsne_dgl.io.tables.reading import read_user_table
from wsne_dgl.io.tables.table import Table, chosen_names, is_missing, name_key
from wsne_dgl.utils.files import PathLike

NODE_NAMES = (*ID_NAMES, "name")
GROUP_NAMES = ("group", "cluster", "class", "community", "label", "category")
TOTAL_NAMES = ("total", "totals", "sum", "grandtotal")
UNKNOWN_GROUP = (
    r"-(1|99+)([.,]0+)?|[?.-]+|(?i:unk(nown)?|unsure|not (sure|known)|don['’]?t know|unlabell?ed|unassigned|tbd"
    r"|missing|n\.a\.)"
)


@dataclass(frozen=True)
class NodeRows:
    """A table, and the node that each of its rows describes."""

    table: Table
    nodes: np.ndarray  # positions in the graph
    id_place: int | None = None
    origin: str = "table"  # or "records" where there is no graph, or "attributes" where they are the graph's own

    def in_node_order(self, values: Any, n_nodes: int) -> Any:
        """A column of this table, with missing values for the nodes that have no row."""
        if len(self.nodes) == n_nodes and (self.nodes[1:] > self.nodes[:-1]).all():
            return values
        rows = np.full(n_nodes, -1)
        rows[self.nodes] = np.arange(len(self.nodes))
        return pd.api.extensions.take(values, rows, allow_fill=True)

    @property
    def field_places(self) -> list[int]:
        """The columns that say something about a node: all but the ids and a DataFrame's index."""
        return [place for place in range(self.table.width) if place != self.id_place]


def read_node_table(
    source: PathLike | pd.DataFrame, ids: pd.Index, options: FileOptions, id_column: ColumnChoice | None = None
) -> tuple[Table, int | None]:
    """The table and the place of its ids, which is None if it has nothing but the order of its rows."""
    header_names = {*NODE_NAMES, *chosen_names(id_column)}

    def is_header(cells: list[str]) -> bool:
        has_name = not header_names.isdisjoint(map(name_key, cells))
        return has_name and not cells[0].isdigit() and find(ids, cells[:1])[0] < 0

    def starts_with_no_node(grid: Grid, words_above_numbers: bool | None) -> bool:
        return words_above_numbers is not False and bool(find(ids, grid.columns[0][:1])[0] < 0)

    if isinstance(source, pd.DataFrame) and has_mixed_ids(ids):  # a MultiIndex may list nodes that are tuples
        source = source.set_axis(source.index.to_flat_index())
    table = read_user_table(source, is_header, starts_with_no_node, options)
    _check_rows(table)
    if id_column is not None:
        return table, table.select(id_column)
    place = find_id_column(table, ids)
    if place is not None and ids.dtype.kind in "iu":
        _check_numbering(table, place, ids)
    return table, place


def match_rows(table: Table, place: int, ids: pd.Index) -> tuple[NodeRows, Column]:
    """Match rows to `ids`. Also return the ids that only the table has, which are numbered after them."""
    listed = _listed_ids(table, place, as_integers=ids.dtype.kind in "iu")
    nodes = find(ids, listed)
    new = nodes < 0
    if new.all():
        table.refuse(new, place, f"nodes of the graph, such as {str(ids[0])!r},", ": name the ids with --id-column")
    if new[-1]:
        _refuse_totals(table, listed)
    nodes[new] = len(ids) + np.arange(new.sum())
    return NodeRows(table, nodes, place), listed.filter(new)


def read_records(
    source: PathLike | pd.DataFrame, options: FileOptions, id_column: ColumnChoice | None = None
) -> tuple[NodeRows, pd.Index]:
    """A table that comes with no graph, and its ids: those of its id column, or else its row numbers from 0."""
    header_names = {*NODE_NAMES, *chosen_names(id_column)}

    def is_header(cells: list[str]) -> bool:
        return not header_names.isdisjoint(map(name_key, cells)) and not cells[0].isdigit()

    table = read_user_table(source, is_header, lambda grid, words_above: words_above is not False, options)
    _check_rows(table)
    place = find_record_ids(table) if id_column is None else table.select(id_column)
    ids: pd.Index = pd.RangeIndex(len(table))
    if place is not None:
        listed = _listed_ids(table, place, as_integers=True)
        _refuse_totals(table, listed)
        ids = as_index(listed)
    return NodeRows(table, np.arange(len(table)), place, "records"), ids


def own_rows(frame: pd.DataFrame, source: str) -> NodeRows:
    """The rows of a table that is already in node order."""
    table = replace(from_frame(frame.reset_index(drop=True), source), numbered=False)
    return NodeRows(table, np.arange(len(frame)), origin="attributes")


def is_unknown_group(text: Column) -> Column:
    """Whether each cell of a column of groups or classes says that the node's is not known."""
    return pc.or_(is_missing(text), matches(text, UNKNOWN_GROUP))


def _check_rows(table: Table) -> None:
    if not len(table):
        raise InputError(f"{table.source}: it has no rows")


def _check_numbering(table: Table, place: int, ids: pd.Index) -> None:
    """Refuse a first column of measurements, and rows that count from 1 for nodes that count from 0, or the reverse."""
    is_fraction = matches(table.first_cells(place), r"-?\d*\.\d*[1-9].*")
    if pc.mean(is_fraction).as_py() > 0.5:
        table.refuse(is_fraction, place, "a node id", ": name the ids with --id-column, or save a matrix as .npy")
    nodes_count_up = ids.min() in (0, 1) and ids.max() - ids.min() == len(ids) - 1
    if not (nodes_count_up and len(table) == len(ids) > CHANCE_NODES):
        return
    other_start = 1 - int(ids.min())
    if (find(pd.RangeIndex(other_start, other_start + len(ids)), table.columns[place]) >= 0).all():
        raise InputError(
            f"{table.source}: {table.names[place]!r} counts from {other_start}, and the nodes from {ids.min()}: "
            "number them alike, or confirm that these are the ids with --id-column"
        )


def _listed_ids(table: Table, place: int, *, as_integers: bool) -> Column:
    listed = table.node_ids(place)
    listed = integers_if_possible(listed) if as_integers else listed
    repeated = pd.Index(listed.to_pandas()).duplicated()
    if repeated.any():
        table.refuse(repeated, place, "each node once", " again")
    table.notes["id_column"] = table.names[place]
    return listed


def _refuse_totals(table: Table, listed: Column) -> None:
    if name_key(str(listed[-1])) in TOTAL_NAMES:
        raise InputError(f"{table.where(len(table) - 1)}: it is a row of totals, not a node: remove it")
