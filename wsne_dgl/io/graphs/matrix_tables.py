"""Tables that are matrices: a row and a column for each node, or rows of one kind of node and columns of another."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp

from wsne_dgl.data.arrow import as_column, as_index, as_text, concatenate, integers_if_possible, matches
from wsne_dgl.data.graph import Graph
from wsne_dgl.data.node_ids import find
from wsne_dgl.errors import InputError
from wsne_dgl.io.graphs.bipartite import two_mode_graph
from wsne_dgl.io.graphs.ends import named_ends
from wsne_dgl.io.graphs.weights import tie_values
from wsne_dgl.io.options import ReadOptions
from wsne_dgl.io.tables.cells import NUMBER_LIKE
from wsne_dgl.io.tables.frames import UNNAMED_INDEX
from wsne_dgl.io.tables.table import Table

MIN_UNLABELLED_ROWS = 4  # three edges with a weight are square too
SAMPLE_CELLS = 50  # along each side
NO_TIE = r"|0([.,]0+(e\+00)?)?|(?i:false|nan?)|-"
TIE = rf"{NUMBER_LIKE}|(?i:true|x)"


def looks_like_matrix(table: Table) -> bool:
    """Whether the cells are numbers, and the names or the shape rule out a list of edges."""
    ends = named_ends(table)
    is_numbered_header = ends is not None and table.keys[ends[0]].endswith("1") and table.width > 3
    if table.width < 2 or (ends is not None and not is_numbered_header):
        return False
    labels = _label_place(table)
    places = [place for place in range(table.width) if place != labels][:SAMPLE_CELLS]
    cells = concatenate([as_text(table.columns[place][:SAMPLE_CELLS]).fill_null("") for place in places])
    if not pc.all(matches(cells, f"{NO_TIE}|{TIE}")).as_py():
        return False
    n_columns = table.width - (labels is not None and labels != table.index)
    if n_columns == len(table):
        if labels is not None and table.has_header and _columns_among_rows(table, labels) is not None:
            return n_columns > 3 or not str(table.names[places[0]]).isdigit() or _has_empty_diagonal(table, places)
        if n_columns >= MIN_UNLABELLED_ROWS and _has_empty_diagonal(table, places):
            return True
    # An end of an edge is seldom 0 or blank in a third of its rows, and the cells of a two-mode matrix mostly are.
    shares = np.asarray(matches(cells, NO_TIE)).reshape(len(places), -1).mean(axis=1)
    is_binary = pc.all(matches(cells, rf"{NO_TIE}|1([.,]0+)?|(?i:true|x)")).as_py()
    is_sparse = n_columns >= 3 and shares.mean() > 0.3 and (shares[:2] > 0.1).all()
    return len(table) >= 3 and n_columns >= 3 - (labels is not None) and (is_binary or is_sparse)


def matrix_graph(table: Table, options: ReadOptions) -> Graph:
    labels = _label_place(table)
    places = [place for place in range(table.width) if place != labels]
    columns = [sp.csc_array(tie_values(table, place, options, blank=0)[:, None]) for place in places]
    matrix = sp.hstack(columns, format="csr")
    if options.ignores_weights:
        matrix = matrix.sign()
    names = [table.names[place] for place in places]
    column_ids = _as_ids(pa.array(names)) if table.has_header else pd.RangeIndex(len(places))
    if column_ids.has_duplicates:
        raise InputError(f"{table.source}: two columns are called {str(column_ids[column_ids.duplicated()][0])!r}")
    row_ids = pd.RangeIndex(len(table)) if labels is None else _as_ids(table.node_ids(labels))
    if labels is not None and row_ids.has_duplicates:
        table.refuse(row_ids.duplicated(), labels, "each node once", " again")

    if options.is_bipartite:
        graph = two_mode_graph(matrix, row_ids, column_ids)
    elif labels is None and len(table) == len(places):
        graph = Graph.from_adjacency(matrix, column_ids, directed=options.directed)
    else:
        order = _columns_among_rows(table, labels) if labels is not None and len(table) == len(places) else None
        graph = _by_labels(matrix.tocoo(), row_ids, column_ids, order, table, options)
    return replace(graph, notes=table.notes | {"matrix": list(matrix.shape)} | graph.notes)


def _by_labels(
    ties: sp.coo_array,
    row_ids: pd.Index,
    column_ids: pd.Index,
    order: np.ndarray | None,
    table: Table,
    options: ReadOptions,
) -> Graph:
    """A column is the node of the row with its name, or else a node of its own."""
    ids = row_ids
    if order is None:
        order = find(row_ids, column_ids)
        new = order < 0
        are_numbers = row_ids.dtype.kind in "iu" and column_ids.dtype.kind in "iu"
        if not new.all() and are_numbers and options.bipartite is None:
            raise InputError(
                f"{table.source}: its rows and columns are both numbered, and it is not square: "
                "use --bipartite if they are two kinds of thing, or --no-bipartite if they are one"
            )
        order[new] = len(row_ids) + np.arange(new.sum())
        ids = as_index(concatenate([as_column(row_ids), as_column(column_ids[new])]))
    return Graph.from_edges(ties.row, order[ties.col], ids, ties.data, directed=options.directed)


def _label_place(table: Table) -> int | None:
    """The column that names the rows: an index, or a first column of words, or one that is left over from a square."""
    if table.index is not None and (table.names[table.index] != UNNAMED_INDEX or not _starts_with_words(table)):
        return table.index
    has_blank_corner = table.has_header and table.keys[0] in ("column1", "unnamed0")
    head = table.columns[0][:SAMPLE_CELLS]
    is_distinct = not pa.types.is_nested(head.type) and len(pc.unique(head)) == len(head) > 2
    return 0 if has_blank_corner or _starts_with_words(table) or (is_distinct and table.width != len(table)) else None


def _starts_with_words(table: Table) -> bool:
    return not pc.all(matches(as_text(table.columns[0][:SAMPLE_CELLS]).fill_null(""), f"{NO_TIE}|{TIE}")).as_py()


def _columns_among_rows(table: Table, labels: int) -> np.ndarray | None:
    """For a square matrix, the row with each column's name, or None if the names are of other things."""
    names = [table.names[place] for place in range(table.width) if place != labels]
    if not table.has_header:
        return np.arange(len(names))
    rows = table.text(labels).to_pylist()
    if len(set(rows)) < len(rows):
        return None
    # R turns 1 into X1 or V1, and "Al B" into Al.B, in the names of columns alone.
    for spell in (str, lambda name: re.sub(r"^[XV](?=\d)|\W", "", name)):
        spelt = pd.Index([spell(name) for name in rows])
        if spelt.is_unique and ((order := spelt.get_indexer([spell(name) for name in names])) >= 0).all():
            return order
    return (
        np.arange(len(names))
        if rows == [str(row) for row in range(len(rows))] and _is_symmetric(table, labels)
        else None
    )


def _is_symmetric(table: Table, labels: int) -> bool:
    places = [place for place in range(table.width) if place != labels][:SAMPLE_CELLS]
    corner = np.array([table.text(place)[: len(places)].to_pylist() for place in places])
    return bool((corner == corner.T).all())


def _has_empty_diagonal(table: Table, places: list[int]) -> bool:
    diagonal = [as_text(table.columns[place][row : row + 1]).fill_null("") for row, place in enumerate(places)]
    return pc.all(matches(concatenate(diagonal), rf"{NO_TIE}|1([.,]0+(e\+00)?)?")).as_py()


def _as_ids(names: pa.Array) -> pd.Index:
    return as_index(integers_if_possible(as_column(names)))
