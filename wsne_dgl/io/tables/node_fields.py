"""Giving a graph the fields of its node table, and the features that they make."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from wsne_dgl.data.graph import Graph
from wsne_dgl.errors import InputError
from wsne_dgl.io.options import ReadOptions
from wsne_dgl.io.tables.cells import as_words
from wsne_dgl.io.tables.column_features import feature_blocks, join_blocks
from wsne_dgl.io.tables.column_types import TypedColumn, declared_type, detect_type, fitted_type
from wsne_dgl.io.tables.id_columns import is_row_numbers
from wsne_dgl.io.tables.nodes import NodeRows
from wsne_dgl.io.tables.patterns import are_whole, counts_up
from wsne_dgl.io.tables.recipes import fit_recipe
from wsne_dgl.io.tables.vectors import is_vector_column

GEPHI_DRAWING = ("r", "g", "b", "size", "x", "y", "z")
OWN_RESULTS = ("cluster", "confidence", "clustername")
MIN_NUMBERED_ROWS = 20  # a shorter column can count up by chance
NO_USE = "ignored: names, or nothing that tells nodes apart"


def attach_table(graph: Graph, rows: NodeRows, options: ReadOptions, label_columns: Mapping[int, str]) -> Graph:
    """The graph with the table's typed columns and their features.

    `label_columns` gives the places that hold the known classes, which go nowhere on the graph, and a note for each.
    """
    table, recipe = rows.table, options.recipe
    ignored = {table.select(choice): "ignored" for choice in options.ignore_columns}
    declared = {table.select(choice): kind for choice, kind in options.column_kinds.items()}
    places = [place for place in rows.field_places if place not in label_columns and place not in ignored]
    if len({table.names[place] for place in places}) < len(places):
        raise InputError(f"{table.source}: two columns have the same name")
    fitted = _fitted_columns(rows, recipe, {*ignored, *label_columns}) if recipe else {}
    ignored |= _added_by_tools(rows, [place for place in places if place not in declared and place not in fitted])
    places = list(dict.fromkeys([*(place for place in places if place not in ignored), *fitted]))

    types = {place: _column_type(rows, place, declared.get(place), fitted.get(place), recipe) for place in places}
    last = table.width - 1
    if not (recipe or table.has_header) and last in types and last not in declared and _ends_in_class(types):
        label_columns = {**label_columns, last: "ignored: it looks like a class (score against it with --labels last)"}
        del types[last]

    names = {place: fitted[place]["name"] if place in fitted else table.names[place] for place in types}
    frame = _in_node_order(rows, {names[place]: typed.values for place, typed in types.items()}, graph.n_nodes)
    if recipe:
        unused = {place: "ignored: not used by the model" for place in types if place not in fitted}
        frame = frame.drop(columns=[names[place] for place in unused if is_vector_column(frame[names[place]])])
        blocks = feature_blocks(frame, recipe, counted={})
    else:
        unused = _only_for_reading(rows, {place: typed for place, typed in types.items() if place not in declared})
        recipe, blocks = fit_recipe(
            frame, {names[place]: typed for place, typed in types.items() if place not in unused}
        )
    features, feature_names = join_blocks(blocks, recipe)

    uses = dict.fromkeys(frame.columns, NO_USE)
    uses |= {column["name"]: "date" if "format" in column else column["kind"] for column in recipe["columns"]}
    uses |= {table.names[place]: why for place, why in {**unused, **ignored, **label_columns}.items()}
    notes = {"columns": uses, "nodes_without_row": graph.n_nodes - len(rows.nodes)}
    notes |= {f"table_{name}": value for name, value in table.notes.items()}
    shown = {table.names[place]: as_words(table, place) for place in ignored if place not in label_columns}
    return replace(
        graph,
        features=features,
        feature_names=feature_names,
        node_table=_with_whole_codes(frame, uses),
        ignored_table=_in_node_order(rows, shown, graph.n_nodes) if shown else graph.ignored_table,
        recipe=recipe,
        notes=graph.notes | notes,
    )


def _fitted_columns(rows: NodeRows, recipe: dict[str, Any], left_out: set[int]) -> dict[int, dict[str, Any]]:
    table = rows.table
    fitted = {table.select(column["name"]): column for column in recipe["columns"]}
    if needed := fitted.keys() & left_out:
        name = table.names[min(needed)]
        raise InputError(f"{table.source}: {name!r} cannot be left out, as the model was fitted on it")
    return fitted


def _column_type(
    rows: NodeRows, place: int, declared: str | None, fitted: dict[str, Any] | None, recipe: dict[str, Any] | None
) -> TypedColumn:
    """A model's use of a column, `fitted`, beats the kind that was `declared`, except for the format of dates."""
    table = rows.table
    if declared is not None and (fitted is None or declared.startswith("date")):
        return declared_type(table, place, declared)
    if fitted is not None:
        return fitted_type(table, place, fitted)
    if not recipe:
        return detect_type(table, place, is_record=rows.origin == "records")
    try:
        return detect_type(table, place)
    except InputError:  # a column that the model does not use is no reason to refuse a table
        return TypedColumn(as_words(table, place))


def _added_by_tools(rows: NodeRows, places: list[int]) -> dict[int, str]:
    """The columns that a program added, which say nothing of the nodes or would hand an old result to a new fit."""
    table = rows.table
    added = {place: "ignored: row numbers" for place in places[:3] if is_row_numbers(table, place)}
    if set(GEPHI_DRAWING[:-1]) <= set(table.names):
        added |= {place: "ignored: Gephi's drawing" for place in places if table.names[place] in GEPHI_DRAWING}
    if set(OWN_RESULTS[:2]) <= set(table.keys):
        # In clusters.csv, a name is that of the cluster.
        results = (*OWN_RESULTS, "name") if table.keys[:4] == ["node", "cluster", "confidence", "name"] else OWN_RESULTS
        added |= {place: "ignored: results of an earlier run" for place in places if table.keys[place] in results}
    return added


def _only_for_reading(rows: NodeRows, types: dict[int, TypedColumn]) -> dict[int, str]:
    """The fields that are kept, and give no features: a drawing's labels, and a count of the rows."""
    table, unused = rows.table, {}
    has_display_labels = rows.origin == "attributes" or {"Id", "Label"} <= set(table.names)  # as Gephi names them
    for place, typed in types.items():
        values = typed.values
        is_whole = values.dtype == np.int64 and not pa.types.is_floating(table.columns[place].type)
        if has_display_labels and table.keys[place] == "label":
            unused[place] = "ignored: display labels"
        elif is_whole and len(values) >= MIN_NUMBERED_ROWS and counts_up(values):
            unused[place] = "ignored: row numbers"
    return unused


def _ends_in_class(types: dict[int, TypedColumn]) -> bool:
    """Whether numbers are followed by one column of words, or many flags by one of other codes, as in cora.content."""
    *others, last = (typed.values for typed in types.values())
    if not others or not all(values.dtype.kind in "if" for values in others):
        return False
    if last.dtype.kind not in "if":
        return not isinstance(last[0], np.ndarray)
    return len(others) >= 10 and last.max() > 1 and all(values.max() <= 1 for values in others)


def _in_node_order(rows: NodeRows, columns: dict[str, Any], n_nodes: int) -> pd.DataFrame:
    ordered = {name: rows.in_node_order(values, n_nodes) for name, values in columns.items()}
    return pd.DataFrame(ordered, index=pd.RangeIndex(n_nodes))


def _with_whole_codes(frame: pd.DataFrame, uses: dict[str, str]) -> pd.DataFrame:
    """An empty cell makes floats of a column, and a phone number should not end in ".0"."""
    floats = [name for name in frame.columns if uses[name] not in ("number", "count") and frame[name].dtype.kind == "f"]
    return frame.astype({name: "Int64" for name in floats if are_whole(frame[name].dropna().to_numpy())})
