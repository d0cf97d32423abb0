"""Text cells as numbers, flags and words."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from wsne_dgl.data.arrow import Column, is_text, matches, missing_where
from wsne_dgl.io.tables.patterns import FIRST_CELLS, all_match, any_match
from wsne_dgl.io.tables.table import Table, is_missing

PROPER_FRACTION = r"-?0\.\d*[1-9].*"
PLAIN_NUMBER = r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?"
COMMA_NUMBER = r"[-+]?(\d+|[1-9]\d{0,2}([.\p{Zs}]\d{3})+)(,\d+)?([eE][-+]?\d+)?"
GROUPED_NUMBER = r"[-+]?([1-9]\d{0,2}(%s\d{3})+|\d{1,3})"  # with the thousands separator filled in
# What a person would call a number, whether or not it has one reading.
_ANY_NUMBER = rf"{PLAIN_NUMBER}|{COMMA_NUMBER}|{GROUPED_NUMBER % ','}(\.\d+)?"
NUMBER_LIKE = rf"[-−($€£]*\p{{Zs}}?({_ANY_NUMBER})\p{{Zs}}?[-%)$€£]?|[-+]?(?i:inf\w*)"
UNIT_SIGNS = "%$€£"
FEW_VALUES = 20  # as many as a scale or a short list of choices has
COLUMN_ADVICE = ": correct it, say what the column is with --column, or leave it out with --ignore-columns"


def as_numbers(table: Table, place: int, advice: str = "") -> np.ndarray:
    """A column as float64, with NaN for empty cells. Anything else that is not a finite number is an error."""
    column = table.columns[place]
    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    if pa.types.is_duration(column.type):
        return np.asarray(column) / np.timedelta64(1, "s")
    if is_text(column):
        plain = _plain_numbers(table, column)
        column = _parse_numbers(table, place, advice) if plain is None else plain
    elif not (_is_number(column) or pa.types.is_boolean(column.type) or pa.types.is_null(column.type)):
        table.refuse([True], place, "a number", advice)
    values = np.asarray(column.cast(pa.float64(), safe=False))
    if np.isinf(values).any():
        table.refuse(np.isinf(values), place, "a finite number", advice)
    return values


def as_weights(table: Table, place: int, *, default: float = np.nan) -> np.ndarray:
    """A column of positive weights that fit float32. `default` stands for an empty cell."""
    weights = np.nan_to_num(as_numbers(table, place), nan=default)
    check_weights(table, place, weights, zero_allowed=False)
    return weights


def check_weights(table: Table, place: int, weights: np.ndarray, *, zero_allowed: bool, advice: str = "") -> None:
    """Refuse the first weight that is missing, negative or outside float32."""
    limits = np.finfo(np.float32)
    valid = (weights >= limits.tiny) & (weights <= limits.max)
    if zero_allowed:
        valid |= weights == 0
    if not valid.all():
        table.refuse(~valid, place, "a weight that is not negative" if zero_allowed else "a positive weight", advice)


def as_flags(table: Table, place: int) -> pd.api.extensions.ExtensionArray | None:
    """A column of true and false as booleans, or None if it holds anything else."""
    column = table.columns[place]
    if not pa.types.is_boolean(column.type):
        text = table.text(place)
        text = missing_where(is_missing(text), text)
        if not all_match(text, "(?i:true|false)"):
            return None
        column = pc.equal(pc.utf8_lower(text), "true")
    return pd.array(column.to_pandas(), dtype="boolean")


def as_words(table: Table, place: int, blanks: Sequence[str] = ("",)) -> Any:
    """A column as text, in which `blanks` are missing."""
    text = table.text(place)
    words = missing_where(pc.is_in(text, pa.array(blanks, text.type)), text).to_pandas()
    return words.to_numpy() if words.dtype == object else words.array


def holds_numbers(table: Table, place: int) -> bool:
    """Whether most cells look like numbers, in which case the others are mistakes to report."""
    if not is_text(table.columns[place]):
        return _is_number(table.columns[place])
    distinct = pc.unique(table.columns[place]).drop_null()
    if any_match(distinct, r"0\d+"):  # codes such as 007
        return False
    if len(distinct) and _plain_numbers(table, distinct) is not None:
        return True
    distinct = distinct.filter(pc.invert(is_missing(distinct)))
    numbers = pc.sum(matches(distinct, NUMBER_LIKE), min_count=0).as_py()
    is_scale = len(distinct) <= min(FEW_VALUES, len(table) / 4)  # such as the grades K, 1, 2 and 3
    return numbers == len(distinct) > 0 or (2 * numbers > len(distinct) and not is_scale)


def _plain_numbers(table: Table, text: Column) -> Column | None:
    """The quick way, for a column that has only ordinary numbers."""
    if table.decimal_comma:
        return None
    try:
        text[:FIRST_CELLS].cast(pa.float64())  # a cast that fails is slow, so fail early
        return text.cast(pa.float64())
    except pa.ArrowInvalid:
        return None


def _parse_numbers(table: Table, place: int, advice: str) -> Column:
    text = pc.replace_substring(table.text(place), "−", "-")
    text = missing_where(is_missing(text), text)
    # A spreadsheet formats a whole column alike. Signs that differ, or that only some cells have, stay an error.
    sign = next((sign for sign in UNIT_SIGNS if pc.all(pc.match_substring(text, sign)).as_py()), None)
    if all_match(text, rf"-?[$£]{GROUPED_NUMBER % ','}"):  # where these signs lead, a comma parts the thousands
        text = pc.replace_substring(text, ",", "")
    if sign is not None:
        text = pc.replace_substring_regex(text, rf"^(-?)[{sign}]\p{{Zs}}?|\p{{Zs}}?[{sign}]$", r"\1")
    numbers = _without_separators(table, place, text, advice).cast(pa.float64())
    return pc.divide(numbers, 100) if sign == "%" else numbers


def _without_separators(table: Table, place: int, text: Column, advice: str) -> Column:
    """The cells with a decimal point and nothing between the thousands, if they have only one reading."""

    def every(pattern: str) -> bool:
        return all_match(text, pattern, if_empty=True)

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


def _is_number(column: Column) -> bool:
    tests = (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal, pa.types.is_duration)
    return any(test(column.type) for test in tests)
