"""Tables with one row for each node: finding the ids, and joining the rows to a graph."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from wsne_dgl.data.arrow import Column, as_column, as_index, concatenate, integers_if_possible
from wsne_dgl.data.graph import Graph
from wsne_dgl.data.node_ids import find
from wsne_dgl.errors import InputError
from wsne_dgl.io.tables.cells import IGNORE_ADVICE, as_numbers, as_typed, as_words
from wsne_dgl.io.tables.column_features import describe_recipe, encode, fit_recipe
from wsne_dgl.io.tables.delimited import Grid
from wsne_dgl.io.tables.reading import Table, from_frame, name_key, read_user_table
from wsne_dgl.utils.files import PathLike

ID_NAMES = ("id", "node", "nodeid", "vertex", "name")
GROUP_NAMES = ("group", "cluster", "class", "community", "label", "category")
GEPHI_DRAWING = ("r", "g", "b", "size", "x", "y", "z")


@dataclass(frozen=True)
class NodeRows:
    """A table without its id column, and the node that each row describes."""

    table: Table
    nodes: np.ndarray  # positions in the graph

    def in_node_order(self, values: Any, n_nodes: int) -> Any:
        """A column of this table, with missing values for the nodes that have no row."""
        if len(self.nodes) == n_nodes and (self.nodes[1:] > self.nodes[:-1]).all():
            return values
        rows = np.full(n_nodes, -1)
        rows[self.nodes] = np.arange(len(self.nodes))
        return pd.api.extensions.take(values, rows, allow_fill=True)


def read_node_rows(
    source: PathLike | pd.DataFrame, ids: pd.Index, id_column: str | int | None = None
) -> tuple[NodeRows, Column]:
    """Match a table's rows to `ids`. Also return the ids that only the table has, which are numbered after them."""
    names = {*ID_NAMES, *([] if str(id_column).lstrip("-").isdigit() else [name_key(str(id_column or "id"))])}

    def is_header(cells: list[str]) -> bool:
        return not names.isdisjoint(map(name_key, cells)) and not cells[0].isdigit() and find(ids, cells[:1])[0] < 0

    def starts_with_no_node(grid: Grid, words_above_numbers: bool | None) -> bool:
        return words_above_numbers is not False and bool(find(ids, grid.columns[0][:1])[0] < 0)

    if isinstance(source, pd.DataFrame):
        source = _with_id_column(source, ids) if id_column is None or id_column not in source else source
    table = read_user_table(source, is_header, starts_with_no_node)
    if not len(table):
        raise InputError(f"{table.source}: it has no rows")
    place = _find_id_column(table, ids) if id_column is None else table.select(id_column)
    listed = table.node_ids(place)
    listed = integers_if_possible(listed) if ids.dtype.kind in "iu" else listed
    repeated = pd.Index(listed.to_pandas()).duplicated()
    if repeated.any():
        table.refuse(repeated, place, "each node once", " again")
    nodes = find(ids, listed)
    new = nodes < 0
    if new.all():
        table.refuse(new, place, f"nodes of the graph, such as {str(ids[0])!r},", ": name the ids with --id-column")
    if new[-1] and name_key(str(listed[-1])) in ("total", "totals", "sum", "grandtotal"):
        raise InputError(f"{table.where(len(table) - 1)}: it is a row of totals, not a node: remove it")
    nodes[new] = len(ids) + np.arange(new.sum())
    table.notes["id_column"] = table.names[place]
    return NodeRows(table, nodes), listed.filter(new)


def read_records(source: PathLike | pd.DataFrame, id_column: str | int | None = None) -> tuple[NodeRows, pd.Index]:
    """A table that comes with no graph, and its ids: those of its id column, or else its row numbers from 0."""
    table = read_user_table(source, lambda cells: False, lambda grid, words_above: words_above is not False)
    place = table.named(ID_NAMES[:-1]) if id_column is None else table.select(id_column)
    if place is None:
        ids = source.index if isinstance(source, pd.DataFrame) else pd.RangeIndex(len(table))
    else:
        ids = as_index(integers_if_possible(table.node_ids(place)))
        if ids.has_duplicates:
            table.refuse(ids.duplicated(), place, "each node once", " again")
        table.notes["id_column"] = table.names[place]
    return NodeRows(table, np.arange(len(table))), ids


def add_isolated_nodes(graph: Graph, new_ids: Column) -> Graph:
    if not len(new_ids):
        return graph
    if graph.ids.dtype == object:
        ids = graph.ids.append(as_index(new_ids).astype(object))
    else:
        ids = as_index(concatenate([as_column(graph.ids), new_ids]))
    indptr = np.pad(graph.indptr, (0, len(new_ids)), mode="edge")
    notes = {name: value for name, value in graph.notes.items() if name != "components"}
    return replace(graph, indptr=indptr, ids=ids, notes=notes | {"nodes_only_in_table": len(new_ids)})


def own_rows(frame: pd.DataFrame, source: str) -> NodeRows:
    """The rows of a table that is already in node order."""
    return NodeRows(replace(from_frame(frame, source), numbered=False), np.arange(len(frame)))


def attach_table(
    graph: Graph, rows: NodeRows, ignore_columns: Iterable[str | int], recipe: dict[str, Any] | None
) -> Graph:
    """The graph with the table's typed columns, and the features that they encode to."""
    table = rows.table
    left_out = {table.select(choice): "ignored" for choice in ignore_columns}
    places = [
        p for p in range(len(table.names)) if p not in left_out and table.names[p] != table.notes.get("id_column")
    ]
    if recipe is None:
        if len({table.names[place] for place in places}) < len(places):
            raise InputError(f"{table.source}: two columns have the same name")
        left_out |= dict.fromkeys(_drawing_columns(table, places), "ignored: Gephi's drawing")
        typed = {table.names[place]: as_typed(table, place) for place in places if place not in left_out}
        if not table.has_header and len(table.names) - 1 in places and _ends_in_class(list(typed.values())):
            left_out[places[-1]] = "ignored: it looks like a class (score against it with --labels last)"
            typed.popitem()
    else:
        fitted = {table.select(column["name"]): column for column in recipe["columns"]}
        for place in fitted.keys() & left_out.keys():
            raise InputError(
                f"{table.source}: {table.names[place]!r} cannot be left out, as the model was fitted on it"
            )
        typed = {column["name"]: _as_fitted(table, place, column) for place, column in fitted.items()}
        left_out |= {place: "ignored: not used by the model" for place in places if place not in fitted}

    columns = {name: rows.in_node_order(values, graph.n_nodes) for name, values in typed.items()}
    frame = pd.DataFrame(columns, index=pd.RangeIndex(graph.n_nodes))
    recipe = recipe or fit_recipe(frame)
    features, feature_names = encode(frame, recipe)
    uses = describe_recipe(frame, recipe) | {table.names[place]: why for place, why in left_out.items()}
    notes = {"columns": uses, "nodes_without_row": graph.n_nodes - len(rows.nodes)}
    notes |= {f"table_{name}": value for name, value in table.notes.items()}
    changes = {"feature_names": feature_names, "node_table": frame, "recipe": recipe}
    return replace(graph, features=features, notes=graph.notes | notes, **changes)


def _with_id_column(frame: pd.DataFrame, ids: pd.Index) -> pd.DataFrame:
    """A DataFrame's ids are its index, or a column; without either, its rows are in node order."""
    frame = frame.rename(columns=str)
    is_default = frame.index.equals(pd.RangeIndex(len(frame)))
    if is_default and any(name_key(name) in ID_NAMES[:-1] for name in frame.columns):
        return frame
    index = frame.index.to_flat_index()
    if is_default:
        is_covered = (find(ids, index) >= 0).sum() == len(ids)
        first = frame.iloc[:, 0] if frame.shape[1] else None
        # In a handful of rows, a feature can list the nodes by chance.
        can_be_ids = (
            first is not None and first.dtype.kind != "f" and first.is_unique and (len(ids) > 10 or not is_covered)
        )
        if can_be_ids and (find(ids, first) >= 0).sum() == len(ids):
            return frame
        if not is_covered and len(frame) != len(ids):
            raise InputError(f"the DataFrame has {len(frame):,} rows for {len(ids):,} nodes: index it by node id")
        index = index if is_covered else ids
    return pd.concat([pd.DataFrame({"index:ID": index}), frame.reset_index(drop=True)], axis=1)


def _find_id_column(table: Table, ids: pd.Index) -> int:
    """Of the columns that may hold ids, the first that names the most nodes."""
    keys = [name_key(name) for name in table.names]
    candidates = [keys.index(name) for name in ID_NAMES[:-1] if name in keys]
    candidates += [0, *(keys.index(name) for name in ("name", "label") if name in keys)]
    if len(set(candidates)) == 1:
        return candidates[0]
    return max(dict.fromkeys(candidates), key=lambda place: (find(ids, pc.unique(table.columns[place])) >= 0).sum())


def _drawing_columns(table: Table, places: list[int]) -> list[int]:
    is_gephi = set(GEPHI_DRAWING[:-1]) <= set(table.names)
    return [place for place in places if is_gephi and table.names[place] in GEPHI_DRAWING]


def _ends_in_class(columns: list[Any]) -> bool:
    """Whether numbers are followed by one column of words, or many flags by one of other codes, as in cora.content."""
    if len(columns) < 2 or not all(values.dtype.kind in "if" for values in columns[:-1]):
        return False
    if columns[-1].dtype.kind not in "if":
        return True
    return len(columns) > 10 and columns[-1].max() > 1 and all(values.max() <= 1 for values in columns[:-1])


def _as_fitted(table: Table, place: int, column: dict[str, Any]) -> Any:
    if column["kind"] in ("category", "text"):
        return as_words(table, place)
    values = as_typed(table, place)
    return as_numbers(table, place, IGNORE_ADVICE) if values.dtype == "str" else values
