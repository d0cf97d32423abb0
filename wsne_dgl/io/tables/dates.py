"""Text cells as dates."""

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from wsne_dgl.data.arrow import matches, missing_where
from wsne_dgl.errors import InputError
from wsne_dgl.io.tables.patterns import FIRST_CELLS, all_match
from wsne_dgl.io.tables.table import Table, is_missing

ISO = "ISO8601"
ISO_DATE = r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d\S*( UTC| [-+]\d\d:?\d\d)?)?"
DAY = r"\d{1,2}[-/.]\d{1,2}[-/.](\d{4}|\d\d)|\d{4}[-/.]\d{1,2}[-/.]\d{1,2}"
DAY += r"|\d{1,2}[- ]\pL+[- ]\d{2,4}|\pL+ \d{1,2},? \d{4}"
DATE_LIKE = rf"{ISO_DATE}|({DAY})( \d{{1,2}}:\d\d(:\d\d)?( [AP]M)?)?"
NO_DATE = r"(9999|000[01])[-/.]\d\d[-/.]\d\d.*|\d\d?[-/.]\d\d?[-/.](9999|000[01])( .*)?"  # a database's "never"
DAYS = ["%Y/%m/%d", "%Y-%m-%d", "%Y.%m.%d", "%d.%m.%Y", "%d.%m.%y", "%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%d-%b-%y"]
DAYS += ["%b %d, %Y", "%B %d, %Y", "%b %d %Y", "%B %d %Y"]
DAYS += [mark.join((*order, year)) for mark in "/-" for year in ("%Y", "%y") for order in (("%d", "%m"), ("%m", "%d"))]
FORMATS = [day + time for day in DAYS for time in ("", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p")]


def find_date_format(table: Table, place: int) -> str | None:
    """The format that reads every filled cell as a date, if there is one. Two that disagree are an error."""
    text = table.text(place)
    filled = text.filter(pc.invert(is_missing(text)))
    if not all_match(filled[:FIRST_CELLS], DATE_LIKE):
        return None
    filled = filled.filter(pc.invert(matches(filled, NO_DATE)))
    if not len(filled):
        return None
    cells = pc.unique(filled).to_pandas()
    formats = [ISO] if all_match(filled, ISO_DATE) else FORMATS
    formats = [spelling for spelling in formats if _parse(cells[:1], spelling).notna().all()]
    readings = {spelling: _parse(cells, spelling) for spelling in formats}
    formats = [spelling for spelling in formats if readings[spelling].notna().all()]
    if len(formats) > 1 and not readings[formats[0]].equals(readings[formats[1]]):
        name = table.names[place]
        raise InputError(
            f"{table.where(0)}: the dates in {name!r}, such as {cells[0]!r}, could have the day or the month first: "
            f"say which with --column '{name}=date:{formats[0]}' or --column '{name}=date:{formats[1]}'"
        )
    return formats[0] if formats else None


def as_dates(table: Table, place: int, spelling: str) -> pd.api.extensions.ExtensionArray:
    """A column as times in UTC, by a `strptime` format. A filled cell that does not fit it is an error."""
    text = table.text(place)
    is_empty = pc.or_(is_missing(text), matches(text, NO_DATE))
    try:
        dates = _parse(missing_where(is_empty, text).to_pandas(), spelling)
    except ValueError as error:
        raise InputError(f"{spelling!r} is not a format for dates, such as %d/%m/%Y") from error
    wrong = dates.isna().to_numpy() & ~np.asarray(is_empty)
    if wrong.any():
        advice = f": give its format, as in --column '{table.names[place]}=date:%d/%m/%Y'"
        table.refuse(wrong, place, "a date", advice)
    return dates.array


def _parse(cells: pd.Series, spelling: str) -> pd.Series:
    cells = cells.str.removesuffix(" UTC") if spelling == ISO else cells
    return pd.to_datetime(cells, format=spelling, utc=True, errors="coerce")
