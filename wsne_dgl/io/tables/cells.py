"""Text cells as numbers, flags and dates."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from wsne_dgl.data.arrow import Column, is_text, matches
from wsne_dgl.io.tables.reading import MISSING, Table

PLAIN_NUMBER = r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?"
COMMA_NUMBER = r"[-+]?(\d+|[1-9]\d{0,2}([.\p{Zs}]\d{3})+)(,\d+)?([eE][-+]?\d+)?"
GROUPED_NUMBER = r"[-+]?([1-9]\d{0,2}(%s\d{3})+|\d{1,3})"  # with the thousands separator filled in
# What a person would call a number, whether or not it has one reading.
NUMBER_LIKE = rf"[-−($€£]*({PLAIN_NUMBER}|{COMMA_NUMBER}|{GROUPED_NUMBER % ','}(\.\d+)?)\s?[-%)€]?|[-+]?(?i:inf\w*)"
ISO_DATE = r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d\S*)?"
FEW_VALUES = 20
IGNORE_ADVICE = ": correct it, or leave the column out with --ignore-columns"


def as_numbers(table: Table, place: int, advice: str = "") -> np.ndarray:
    """A column as float64, with NaN for empty cells. Anything else that is not a finite number is an error."""
    column = table.columns[place]
    if is_text(column):
        plain = _plain_numbers(table, column)
        column = _parse_numbers(table, place, advice) if plain is None else plain
    elif not (_is_number(column) or pa.types.is_boolean(column.type) or pa.types.is_null(column.type)):
        table.refuse([True], place, "a number", advice)
    values = np.asarray(column.cast(pa.float64(), safe=False))
    if np.isinf(values).any():
        table.refuse(np.isinf(values), place, "a finite number", advice)
    return values


def as_weights(table: Table, place: int, *, default: float = np.nan, zero_allowed: bool = False) -> np.ndarray:
    """`default` stands for an empty cell."""
    weights = np.nan_to_num(as_numbers(table, place), nan=default)
    limits = np.finfo(np.float32)
    valid = ((weights >= limits.tiny) & (weights <= limits.max)) | (zero_allowed & (weights == 0))
    if not valid.all():
        table.refuse(~valid, place, "a weight that is not negative" if zero_allowed else "a positive weight")
    return weights


def as_typed(table: Table, place: int) -> np.ndarray | pd.api.extensions.ExtensionArray:
    """A column as numbers, booleans, dates or text, with empty cells missing."""
    column = table.columns[place]
    if (
        is_text(column)
        and pc.all(matches(column[:100], r"\[[-+\d\s.,eE]+\]|")).as_py()
        and pc.any(pc.starts_with(column[:100], "[")).as_py()
    ):
        inner = pc.utf8_trim(pc.if_else(pc.equal(column, ""), None, column), "[] ")
        column = pc.split_pattern_regex(inner, r"[,\s]+")
    if pa.types.is_nested(column.type):
        return column.cast(pa.large_list(pa.float32())).to_pandas().to_numpy()
    if pa.types.is_dictionary(column.type):  # declared categorical, even if its values are numbers
        return as_words(table, place)
    if pa.types.is_boolean(column.type):
        return pd.array(column.to_pandas(), dtype="boolean")
    if _is_number(column) or (is_text(column) and _holds_numbers(table, place)):
        values = as_numbers(table, place, IGNORE_ADVICE)
        whole = (np.abs(values) < 2**53).all() and (values == np.round(values)).all()
        return values.astype(np.int64) if whole else values
    text = table.text(place)
    filled = text.filter(pc.invert(_is_missing(text)))
    if pc.all(matches(filled, "(?i:true|false)")).as_py():
        flags = pc.if_else(_is_missing(text), None, pc.equal(pc.utf8_lower(text), "true"))
        return pd.array(flags.to_pandas(), dtype="boolean")
    if pc.all(matches(filled, ISO_DATE)).as_py():
        dates = pd.to_datetime(text.to_pandas(), format="ISO8601", utc=True, errors="coerce")
        if dates.count() == len(filled):
            return dates.array
    return as_words(table, place)


def as_words(table: Table, place: int) -> pd.api.extensions.ExtensionArray:
    text = table.text(place)
    return pd.array(pc.if_else(pc.equal(text, ""), None, text).to_pandas(), dtype="str")


def _holds_numbers(table: Table, place: int) -> bool:
    """Whether most cells look like numbers, in which case the others are mistakes to report."""
    distinct = pc.unique(table.columns[place]).drop_null()
    if pc.any(matches(distinct, r"0\d+")).as_py():  # codes such as 007
        return False
    if len(distinct) and _plain_numbers(table, distinct) is not None:
        return True
    distinct = distinct.filter(pc.invert(_is_missing(distinct)))
    numbers = pc.sum(matches(distinct, NUMBER_LIKE), min_count=0).as_py()
    is_scale = len(distinct) <= min(FEW_VALUES, len(table) / 4)  # such as the grades K, 1, 2 and 3
    return numbers == len(distinct) > 0 or (2 * numbers > len(distinct) and not is_scale)


def _plain_numbers(table: Table, text: Column) -> Column | None:
    """The quick way, for a column that has only ordinary numbers."""
    if table.decimal_comma:
        return None
    try:
        text[:100].cast(pa.float64())  # a cast that fails is slow, so fail early
        return text.cast(pa.float64())
    except pa.ArrowInvalid:
        return None


def _parse_numbers(table: Table, place: int, advice: str) -> Column:
    text = pc.replace_substring(table.text(place), "−", "-")
    text = pc.if_else(_is_missing(text), None, text)

    def every(pattern: str) -> bool:
        return pc.all(matches(text, pattern), min_count=0).as_py()

    with_comma, with_point = (pc.match_substring(text, mark).fill_null(False) for mark in ",.")
    has_comma, has_point = pc.any(with_comma).as_py(), pc.any(with_point).as_py()
    unclear = "a number without thousands separators"
    if has_comma and not table.semicolons and every(GROUPED_NUMBER % ","):
        table.refuse(with_comma, place, unclear, advice)
    if has_point and not has_comma and table.decimal_comma and table.semicolons and every(GROUPED_NUMBER % r"\."):
        table.refuse(with_point, place, unclear, advice)
    if (has_comma or not has_point) and every(COMMA_NUMBER):
        return pc.replace_substring(pc.replace_substring_regex(text, r"[.\p{Zs}]", ""), ",", ".")
    if has_comma and every(rf"{GROUPED_NUMBER % ','}(\.\d+)?"):
        return pc.replace_substring(text, ",", "")
    if not every(PLAIN_NUMBER):
        pattern = COMMA_NUMBER if has_comma and table.semicolons else PLAIN_NUMBER
        table.refuse(pc.invert(matches(text, pattern)).fill_null(False), place, "a number", advice)
    return text


def _is_missing(text: Column) -> Column:
    return pc.is_in(pc.utf8_lower(text), pa.array(MISSING, text.type))


def _is_number(column: Column) -> bool:
    return any(test(column.type) for test in (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal))
