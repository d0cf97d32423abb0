"""What each column of a node table holds: numbers, flags, dates, vectors or words."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wsne_dgl.data.arrow import is_text, matches
from wsne_dgl.errors import InputError
from wsne_dgl.io.tables.cells import COLUMN_ADVICE, PLAIN_NUMBER, as_flags, as_numbers, as_words, holds_numbers
from wsne_dgl.io.tables.codes import has_code_name
from wsne_dgl.io.tables.dates import ISO, as_dates, find_date_format
from wsne_dgl.io.tables.patterns import EXACT_BELOW, all_match, any_match, are_whole
from wsne_dgl.io.tables.table import Table, is_missing
from wsne_dgl.io.tables.vectors import as_vectors, holds_vectors

COLUMN_KINDS = ("number", "category", "text", "date", "vector")
# How R, pandas, Excel and databases write a missing value among words. "None" and "-" may be categories.
BLANK_WORDS = ("", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "#N/A", "<NA>")


@dataclass(frozen=True)
class TypedColumn:
    """A column's values, with empty cells missing."""

    values: Any  # a NumPy or pandas array
    kind: str | None = None  # of COLUMN_KINDS, where the user or the source declared it
    date_format: str | None = None


def detect_type(table: Table, place: int, *, is_record: bool = False) -> TypedColumn:
    """A column as what its cells show it to be.

    A stray word among numbers is an error, unless the table is one of records, whose fields are as people typed them.
    """
    column = table.columns[place]
    if pa.types.is_dictionary(column.type):
        return TypedColumn(as_words(table, place), "category")
    if holds_numbers(table, place):
        try:
            return TypedColumn(_numbers_or_long_codes(table, place))
        except InputError:
            if is_text(column) and (has_code_name(table.names[place]) or (is_record and _is_untidy(table, place))):
                return TypedColumn(as_words(table, place, BLANK_WORDS))
            raise
    if holds_vectors(column):
        return TypedColumn(as_vectors(table, place))
    if (flags := as_flags(table, place)) is not None:
        return TypedColumn(flags)
    if spelling := find_date_format(table, place):
        return TypedColumn(as_dates(table, place, spelling), date_format=spelling)
    return TypedColumn(as_words(table, place, BLANK_WORDS))


def declared_type(table: Table, place: int, declaration: str) -> TypedColumn:
    """A column as one of COLUMN_KINDS. A date may have a format, as in "date:%d/%m/%Y"."""
    kind, _, spelling = str(declaration).partition(":")
    kind = kind.strip().lower()
    if kind not in COLUMN_KINDS or (spelling and kind != "date"):
        raise InputError(f"a column's kind must be one of {', '.join(COLUMN_KINDS)}, found {declaration!r}")
    if kind == "date":
        spelling = spelling or find_date_format(table, place) or ISO
        return TypedColumn(as_dates(table, place, spelling), kind, spelling)
    if kind == "vector":
        return TypedColumn(as_vectors(table, place), kind)
    return TypedColumn(_numbers_or_flags(table, place) if kind == "number" else as_words(table, place), kind)


def fitted_type(table: Table, place: int, column: dict[str, Any]) -> TypedColumn:
    """A column as the recipe's entry `column` needs it."""
    if column["kind"] == "vector":
        return TypedColumn(as_vectors(table, place))
    if column["kind"] in ("category", "text"):
        is_whole = column.get("codes") and holds_numbers(table, place)
        return detect_type(table, place, is_record=True) if is_whole else TypedColumn(as_words(table, place))
    if column.get("format") and not pa.types.is_temporal(table.columns[place].type):
        # A table that has been saved again may spell its dates in ISO's way.
        is_iso = all_match(table.text(place), r"(\d{4}-\d\d-\d\d.*)?")
        return TypedColumn(as_dates(table, place, ISO if is_iso else column["format"]))
    if not holds_numbers(table, place) and (spelling := find_date_format(table, place)):
        return TypedColumn(as_dates(table, place, spelling))
    return TypedColumn(_numbers_or_flags(table, place))


def _numbers_or_flags(table: Table, place: int) -> Any:
    flags = None if holds_numbers(table, place) else as_flags(table, place)
    return _whole_if_possible(as_numbers(table, place, COLUMN_ADVICE)) if flags is None else flags


def _numbers_or_long_codes(table: Table, place: int) -> Any:
    """Whole numbers with more digits than a float holds are codes, and stay as they were written."""
    values = as_numbers(table, place, COLUMN_ADVICE)
    if (np.abs(values) >= EXACT_BELOW).any() and has_code_name(table.names[place]):
        return as_words(table, place, BLANK_WORDS)
    return _whole_if_possible(values)


def _whole_if_possible(values: np.ndarray) -> np.ndarray:
    return values.astype(np.int64) if are_whole(values) else values


def _is_untidy(table: Table, place: int) -> bool:
    """Whether the cells are as people type them, rather than measurements with a slip or a spreadsheet's error."""
    cells = pc.unique(table.text(place))
    is_plain = pc.or_(is_missing(cells), matches(cells, rf"{PLAIN_NUMBER}|#[A-Z/0]+[!?]?|[-+]?(?i:inf\w*)"))
    untidy = cells.filter(pc.invert(is_plain))
    if not any_match(cells, r"[-+]?\d*\.\d*[1-9]\d*"):  # whole numbers, such as years
        return len(untidy) > 0
    return pc.sum(pc.match_substring_regex(untidy, r"[\pL\p{Sc}]"), min_count=0).as_py() > 1  # units or currencies
