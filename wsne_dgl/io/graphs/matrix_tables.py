"""Tables that are matrices: a row and a column for each node, or rows of one kind of node and columns of another."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp

from wsne_dgl.data.arrow import as_column, as_index, concatenate, integers_if_possible, matches
from wsne_dgl.data.graph import Graph
from wsne_dgl.data.node_ids import find
from wsne_dgl.errors import InputError
from wsne_dgl.io.graphs.bipartite import two_mode_graph
from wsne_dgl.io.graphs.ends import named_ends
from wsne_dgl.io.graphs.weights import tie_values
from wsne_dgl.io.options import ReadOptions
from wsne_dgl.io.tables.cells import NUMBER_LIKE, PROPER_FRACTION
from wsne_dgl.io.tables.frames import UNNAMED_INDEX
from wsne_dgl.io.tables.id_columns import is_row_numbers
from wsne_dgl.io.tables.nodes import TOTAL_NAMES
from wsne_dgl.io.tables.patterns import any_match, counts_up
from wsne_dgl.io.tables.table import Table, name_key

MIN_UNLABELLED_ROWS = 4  # three edges with a weight are square too
SAMPLE_CELLS = 50  # along each side
NO_TIE = r"|0([.,]0+(e\+00)?)?|(?i:false|nan?|n/a|null)|-"
ONE = r"1([.,]0+(e\+00)?)?|(?i:true|x)"
TIE = rf"{NUMBER_LIKE}|(?i:true|x)"


def looks_like_matrix(table: Table) -> bool:
    """Whether the names, the shape or the cells rule out a list of edges."""
    table = _without_row_numbers(table)
    ends = named_ends(table)
    is_numbered_header = ends is not None and table.keys[ends[0]].endswith("1") and table.width > 3
    if table.width < 2 or (ends is not None and not is_numbered_header):
        return False
    labels = _label_place(table)
    places = [place for place in range(table.width) if place != labels]
    is_square = len(places) == len(table)
    if is_square and labels is not None and table.has_header and _columns_among_rows(table, labels) is not None:
        # Three edges with a weight, in a DataFrame with its default names, are such a square too.
        return len(table) >= MIN_UNLABELLED_ROWS or not table.names[places[0]].isdigit() or _is_plain(table, places)

    if labels is not None and 2 < len(table) < len(places):
        row_names = set(table.text(labels).to_pylist())
        if _holds_names(table, labels) and row_names <= set(table.names):  # a square, with more columns beside it
            return True

    corner = _corner(table, places)
    if not _matching(corner, f"{NO_TIE}|{TIE}").all():
        return False
    if is_square and len(table) >= MIN_UNLABELLED_ROWS and _is_plain(table, places):
        return True
    # An end of an edge is seldom 0 or blank in a third of its rows, and the cells of a two-mode matrix mostly are.
    is_empty = _matching(corner, NO_TIE)
    is_binary = (is_empty | _matching(corner, ONE)).all()
    is_sparse = len(places) >= 3 and is_empty.mean() > 0.3 and (is_empty[:, :2].mean(axis=0) > 0.1).all()
    fewest_columns = 3 if labels is None else 2
    return len(table) >= 3 and len(places) >= fewest_columns and bool(is_binary or is_sparse)


def matrix_graph(table: Table, options: ReadOptions) -> Graph:
    """The graph with an edge for each cell above 0. Its nodes are the rows, and then any other columns."""
    table = _without_row_numbers(table)
    labels = _label_place(table)
    places = [place for place in range(table.width) if place != labels]
    if not places:
        raise InputError(f"{table.source}: expected a column for each node, found only names (see --delimiter)")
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
    last_names = (str(row_ids[-1]), str(column_ids[-1]))
    for name in last_names:
        if name_key(name) in TOTAL_NAMES or last_names == ("All", "All"):  # as pandas calls its margins
            raise InputError(f"{table.source}: {name!r} holds totals, and is not a node: remove it")

    is_square = len(table) == len(places)
    # pandas numbers the rows of a matrix that has names only for its columns.
    has_row_numbers = isinstance(row_ids, pd.RangeIndex) and column_ids.dtype.kind not in "iu"
    if options.is_bipartite:
        graph = two_mode_graph(matrix, row_ids, column_ids)
    elif is_square and (labels is None or (has_row_numbers and _is_symmetric(_corner(table, places)))):
        graph = Graph.from_adjacency(matrix, column_ids, directed=options.directed)
    else:
        order = _columns_among_rows(table, labels) if labels is not None and is_square else None
        if order is None and is_square and _mirrors_rows(matrix, names):
            order = np.arange(len(table))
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


def _without_row_numbers(table: Table) -> Table:
    """R and pandas number the rows even of a table whose first column names them."""
    if table.width < 4 or not is_row_numbers(table, 0):
        return table
    if table.width != len(table) + 2 and not _holds_names(table, 1):
        return table
    index = None if table.index is None else table.index - 1
    return replace(table, names=table.names[1:], columns=table.columns[1:], index=index)


def _mirrors_rows(matrix: sp.csr_array, names: list[str]) -> bool:
    """Whether the columns of a square are its rows under other names: abbreviations, or R's V1, V2 and so on."""
    if len(names) < MIN_UNLABELLED_ROWS:
        return False
    numbers = [re.sub(r"^[XV]", "", name) for name in names]
    return (matrix != matrix.T).nnz == 0 or (counts_up(numbers) and not matrix.diagonal().any())


def _label_place(table: Table) -> int | None:
    """The column that names the rows: an index, a first column of words, or one that is left over from a square."""
    starts_with_words = _holds_names(table, 0)
    if table.index is not None and (table.names[table.index] != UNNAMED_INDEX or not starts_with_words):
        return table.index
    if starts_with_words or (table.has_header and table.keys[0] in ("column1", "unnamed0")):
        return 0
    if table.has_header and table.width == len(table) + 1:
        for place in range(1, table.width):
            if str(table.columns[place][0]) in table.names and _holds_names(table, place):
                return place
    head = table.first_cells(0, SAMPLE_CELLS)
    could_be_ids = len(pc.unique(head)) == len(head) > 2 and not any_match(head, PROPER_FRACTION)
    return 0 if could_be_ids and table.width not in (2, len(table)) else None


def _holds_names(table: Table, place: int) -> bool:
    return bool(_matching(_corner(table, [place]), f"{NO_TIE}|{TIE}").mean() < 0.5)


def _columns_among_rows(table: Table, labels: int) -> np.ndarray | None:
    """For a square matrix, the row with each column's name, or None if the names are of other things."""
    places = [place for place in range(table.width) if place != labels]
    rows = table.text(labels).to_pylist()
    if not table.has_header:
        return np.arange(len(places))
    # R turns 1 into X1 or V1, and "Al B" into Al.B, in the names of columns alone.
    for spell in (str, lambda name: name_key(re.sub(r"^[XV](?=\d)", "", name))):
        spelt = pd.Index([spell(name) for name in rows])
        if spelt.is_unique:
            order = spelt.get_indexer([spell(table.names[place]) for place in places])
            if len(set(order.tolist()) - {-1}) == len(rows):
                return order
    return None


def _is_plain(table: Table, places: list[int]) -> bool:
    """Whether a square is symmetric, or has only 0 and 1 on its diagonal."""
    corner = _corner(table, places)
    is_symmetric = len(corner) >= MIN_UNLABELLED_ROWS and _is_symmetric(corner)
    return is_symmetric or bool(_matching(corner.diagonal(), f"{NO_TIE}|{ONE}").all())


def _is_symmetric(corner: np.ndarray) -> bool:
    return np.array_equal(corner, corner.T)


def _corner(table: Table, places: list[int]) -> np.ndarray:
    """The first cells of the first of these columns, as text."""
    heads = (table.first_cells(place, SAMPLE_CELLS) for place in places[:SAMPLE_CELLS])
    return np.array([head.to_pylist() for head in heads], object).T


def _matching(cells: np.ndarray, pattern: str) -> np.ndarray:
    return np.asarray(matches(pa.array(cells.ravel(), pa.string()), pattern)).reshape(cells.shape)


def _as_ids(names: pa.Array) -> pd.Index:
    return as_index(integers_if_possible(as_column(names)))
