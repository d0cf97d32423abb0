"""Arrow columns of ids and text: converting, matching and tidying them."""

import unicodedata
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from wsne_dgl.errors import InputError

Column: TypeAlias = pa.Array | pa.ChunkedArray
INTEGER = r"0|-?[1-9]\d{0,19}"
# How pandas, R and numpy.savetxt write whole numbers that have passed through floats.
WHOLE_FLOAT = r"(0|-?[1-9]\d{0,14})(\.0+)?|\d(\.\d+)?[eE]\+(0\d|10)|\d\.\d{18}e\+1[1-4]"


def as_column(values: Any) -> Column:
    """One-dimensional ids as 64-bit integers where they are whole numbers, and otherwise as text."""
    if not isinstance(values, pa.Array | pa.ChunkedArray):
        values = to_arrow(values)
    if pa.types.is_dictionary(values.type):
        values = values.cast(values.type.value_type)
    if pa.types.is_floating(values.type):
        exact_below = 2 / np.finfo(values.type.to_pandas_dtype()).eps
        if (np.abs(np.asarray(values)) >= exact_below).any():
            raise InputError("node ids this large have lost digits as floats: give them as integers or as text")
    if pa.types.is_integer(values.type) or pa.types.is_floating(values.type):
        return _first_cast(values, pa.int64(), pa.uint64(), pa.large_string())
    return as_text(values)


def to_arrow(values: Any) -> Column:
    """Values in their own type if they share a plain one, and otherwise as they print."""
    try:
        column = pa.array(values, from_pandas=True)
        if not pa.types.is_nested(column.type):
            return column.cast(column.type.value_type) if pa.types.is_dictionary(column.type) else column
    except (pa.ArrowException, OverflowError, TypeError):
        pass
    return pa.array(pd.Series(values, dtype=object).map(str, na_action="ignore"), pa.large_string(), from_pandas=True)


def is_text(column: Column) -> bool:
    return column.type in (pa.string(), pa.large_string())


def as_text(column: Column) -> Column:
    """Any column as text, with missing cells still missing."""
    if pa.types.is_nested(column.type):  # vectors, as they print
        cells = column.to_pandas().map(str, na_action="ignore")
        return pa.array(cells, pa.large_string(), from_pandas=True)
    return column.cast(pa.large_string())


def as_index(column: Column) -> pd.Index:
    """A pandas index, which is a range where the values count from 0."""
    if not pa.types.is_integer(column.type):
        return pd.Index(column.to_pandas())
    values = np.asarray(column)
    return pd.RangeIndex(len(values)) if np.array_equal(values, np.arange(len(values))) else pd.Index(values)


def concatenate(columns: list[Column]) -> pa.ChunkedArray:
    """One column after another, as text if their types differ."""
    if len({column.type for column in columns}) > 1:
        columns = [as_text(column) for column in columns]
    return pa.chunked_array([chunk for column in columns for chunk in chunks_of(column)], columns[0].type)


def matches(text: Column, pattern: str) -> Column:
    """Whether each whole cell fits the pattern."""
    return pc.match_substring_regex(text, f"^(?:{pattern})$")


def integers_if_possible(column: Column, *, from_floats: bool = True) -> Column:
    """Text as integers, if every value is one in its usual spelling."""
    if pa.types.is_integer(column.type):
        return column
    pattern = f"{INTEGER}|{WHOLE_FLOAT}" if from_floats else INTEGER
    if not pc.all(matches(column[:100], pattern)).as_py():
        return column
    integers = _first_cast(column, pa.int64(), pa.uint64(), column.type)
    if pa.types.is_integer(integers.type):
        # Every other spelling that Arrow accepts, such as 007 or 0x7, sorts before "1".
        doubtful = column.filter(pc.less(column, "1"))
        return integers if pc.all(matches(doubtful, INTEGER), min_count=0).as_py() else column
    if not (from_floats and pc.all(matches(column, WHOLE_FLOAT)).as_py()):
        return column
    integers = _first_cast(column.cast(pa.float64()), pa.int64(), pa.float64())
    return integers if pa.types.is_integer(integers.type) else column


def tidy(text: Column) -> Column:
    """Trim, use plain spaces and compose accents, so that names which look the same are the same."""
    lowest = min((int(part.view(np.int8).min(initial=127)) for part in raw_bytes(text)), default=127)
    if lowest > ord(" "):
        return text
    if lowest >= 0:  # as int8, the bytes outside ASCII are negative
        return pc.ascii_trim_whitespace(text)
    text = pc.utf8_trim_whitespace(text)
    text = pc.replace_substring(text, "\N{NO-BREAK SPACE}", " ")
    if not pc.any(pc.match_substring_regex(text, r"[\p{M}\x{1100}-\x{11FF}]")).as_py():
        return text
    distinct = pc.unique(text).drop_null()
    composed = pa.array([unicodedata.normalize("NFC", name) for name in distinct.to_pylist()], text.type)
    return pc.take(composed, pc.index_in(text, distinct))


def missing_where(mask: Column, column: Column) -> Column:
    """The column with the marked cells missing. Arrow 17's `if_else` garbles text that is a slice of an array."""
    return column.take(pa.array(np.arange(len(column)), mask=np.asarray(mask, bool)))


def raw_bytes(text: Column) -> list[np.ndarray]:
    """The buffers behind the values, which are far quicker to search than one value after another."""
    return [np.frombuffer(chunk.buffers()[2] or b"", np.uint8) for chunk in chunks_of(text)]


def _first_cast(column: Column, *types: pa.DataType) -> Column:
    """The column in the first of `types` that holds every value."""
    for candidate in types[:-1]:
        try:
            column[:100].cast(candidate)  # a cast that fails is slow, so fail early
            return column.cast(candidate)
        except pa.ArrowInvalid:
            continue
    return column.cast(types[-1])


def chunks_of(column: Column) -> list[pa.Array]:
    return column.chunks if isinstance(column, pa.ChunkedArray) else [column]
