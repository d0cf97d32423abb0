"""Columns that hold a vector of numbers in each cell."""

from collections import Counter

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from wsne_dgl.data.arrow import Column, is_text, missing_where
from wsne_dgl.io.tables.cells import PLAIN_NUMBER
from wsne_dgl.io.tables.patterns import FIRST_CELLS, all_match
from wsne_dgl.io.tables.table import Table, is_missing

_ENTRY = r"(np\.\w+\()?([-+]?\.?\d[\d.]*([eE][-+]?\d+)?|(?i:nan)|\.\.\.)\)?"
_CALL, _KEYWORDS = r"(array|tensor|c)\(", r"(dtype|device|grad_fn)=.*"
# As JSON, Python, NumPy, torch, R and PostgreSQL print a vector.
BRACKETED = rf"({_CALL}|[\[({{])[\[\s]*({_ENTRY}[,;\s]*)+[\])}}]+(,\s*{_KEYWORDS})?"
# Without brackets it takes fractions, since whole numbers in a row are as often tags or a phone number.
_FRACTION = r"[-+]?\d*\.\d+([eE][-+]?\d+)?"
JOINED = rf"({PLAIN_NUMBER}[,;|\s]+)*{_FRACTION}([,;|\s]+{PLAIN_NUMBER})*"
# One number in brackets is a year or an area code.
MIN_PRINTED_WIDTH = 2


def vector_cells(values: pd.Series) -> Column | None:
    """A DataFrame's column as Arrow lists, if its cells are lists, arrays or tensors of numbers."""
    if values.dtype.kind != "O" or isinstance(values.dtype, pd.StringDtype | pd.CategoricalDtype):
        return None
    filled = values.notna().to_numpy()
    first = values.iloc[int(filled.argmax())] if filled.any() else None
    if isinstance(first, tuple) and all(isinstance(part, int) for part in first):
        return None  # the name of a node, as in a grid graph
    if not isinstance(first, list | tuple) and getattr(first, "ndim", 0) == 0:
        return None
    try:
        if isinstance(values.dtype, pd.ArrowDtype):
            column = pa.array(values)
            is_numeric = pa.types.is_floating(column.type.value_type) or pa.types.is_integer(column.type.value_type)
            return column if is_numeric else None
        cells = [np.ravel(cell.tolist() if hasattr(cell, "detach") else cell) for cell in values[filled]]
        if any(cell.dtype.kind not in "biuf" for cell in cells):
            return None
        vectors = pa.array([cell.astype(np.float64) for cell in cells], pa.large_list(pa.float64()))
        return vectors.take(pa.array(np.cumsum(filled) - 1, mask=~filled))
    except (ValueError, AttributeError):  # nested unevenly, or not lists at all
        return None


def holds_vectors(column: Column) -> bool:
    """Whether the cells are lists of numbers. Whole numbers in lists of uneven length are tags instead."""
    sample = column.drop_null()[: 10 * FIRST_CELLS]
    if is_text(column):
        sample = sample.filter(pc.invert(is_missing(sample)))[:FIRST_CELLS]
        is_bracketed = all_match(sample, BRACKETED)
        if not (is_bracketed or all_match(sample, JOINED)):
            return False
        sample = _split(sample)
        widths = set(pc.list_value_length(sample).to_pylist())
        if max(widths) < MIN_PRINTED_WIDTH or (len(widths) > 1 and not is_bracketed):
            return False
    elif not pa.types.is_nested(column.type):
        return False
    is_even = len(set(pc.list_value_length(sample).to_pylist()) - {0}) == 1
    return is_even or bool(pc.any(pc.match_substring(pc.list_flatten(sample).cast(pa.string()), ".")).as_py())


def as_vectors(table: Table, place: int) -> np.ndarray:
    """An object array with a float32 vector, or None, for each row."""
    column = table.columns[place]
    if not pa.types.is_nested(column.type):
        text = table.text(place)
        if pc.any(shortened := pc.match_substring(text, "...")).as_py():
            table.refuse(shortened, place, "a whole vector", ": it was shortened in printing, so save it as Parquet")
        column = _split(missing_where(pc.or_(is_missing(text), pc.equal(text, "[]")), text))
    lengths = np.asarray(pc.list_value_length(column).fill_null(0))
    width = Counter(lengths[lengths > 0][:FIRST_CELLS].tolist()).most_common(1)[0][0] if lengths.any() else 1
    if not np.isin(lengths, [0, width]).all():
        table.refuse(~np.isin(lengths, [0, width]), place, f"a vector of {width:,} numbers")
    rows = np.flatnonzero(lengths)
    entries = pc.list_flatten(column)
    try:
        matrix = np.asarray(entries.cast(pa.float32(), safe=False)).reshape(len(rows), width)
        is_sound = ~np.isinf(matrix).any(axis=1)
    except pa.ArrowInvalid:
        is_sound = pd.to_numeric(entries.to_pandas(), errors="coerce").notna().to_numpy().reshape(-1, width).all(axis=1)
        table.take(rows).refuse(~is_sound, place, "a vector of numbers")
    if not is_sound.all():
        table.take(rows).refuse(~is_sound, place, "a vector of finite numbers")
    vectors = np.full(len(column), None, object)
    vectors[rows] = np.fromiter(matrix, object, len(matrix))
    return vectors


def is_vector_column(values: pd.Series) -> bool:
    """Whether a column of a graph's `node_table` holds vectors."""
    return values.dtype == object and isinstance(values.iloc[int(values.notna().to_numpy().argmax())], np.ndarray)


def vector_matrix(values: pd.Series) -> np.ndarray:
    """A node table's vector column as an (n, width) float32 matrix, with a row of NaN for each empty cell."""
    filled = values.notna().to_numpy()
    vectors = np.array(values[filled].tolist(), np.float32)
    if filled.all():
        return vectors
    matrix = np.full((len(values), vectors.shape[-1] if filled.any() else 1), np.nan, np.float32)
    matrix[filled] = vectors.reshape(-1, matrix.shape[1])
    return matrix


def _split(text: Column) -> Column:
    bare = pc.replace_substring_regex(text, rf"np\.\w+\(|{_CALL}|{_KEYWORDS}|[\[\](){{}},;|]", " ")
    return pc.ascii_split_whitespace(pc.ascii_trim_whitespace(bare))
