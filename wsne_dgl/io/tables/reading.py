"""A user's table, from text, a workbook, Parquet or a DataFrame, with its header found and its rows traceable."""

import os
import re
import zipfile
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any, NoReturn, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from wsne_dgl.data.arrow import Column, as_column, as_text, tidy, to_arrow
from wsne_dgl.errors import InputError
from wsne_dgl.io.tables.delimited import Grid, drop_blank_rows, read_delimited
from wsne_dgl.io.tables.writing import PARQUET_SUFFIXES, unguard
from wsne_dgl.utils.files import GIB, PathLike, check_size, format_suffix, reading

MAX_WORKBOOK_BYTES = GIB
HEADER_SEARCH_ROWS = 30
DECIMAL_COMMA = re.compile(r"[-+]?[\d.]*\d,\d+")
NUMBER = re.compile(r"[-+]?[.,]?\d[\d.,]*(e[-+]?\d+)?", re.IGNORECASE)
MISSING = ("", "na", "n/a", "nan", "null", "none", "#n/a", "-", "?")

# Whether the first row is a header, given the columns and whether it has words above numbers (None without numbers).
Decider: TypeAlias = Callable[[Grid, bool | None], bool]


@dataclass
class Table:
    """Columns as the source holds them: text from a text file or a workbook, and typed otherwise."""

    source: str
    names: list[str]  # "column 1" and so on where there is no header
    columns: list[Column]
    where: Callable[[int], str]  # names a row in an error
    has_header: bool = True
    numbered: bool = True  # whether the user can see the order of the columns, and so choose by number
    decimal_comma: bool = False  # whether the first rows show any
    semicolons: bool = False
    notes: dict[str, Any] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.columns[0]) if self.columns else 0

    @cached_property
    def _places(self) -> dict[str, list[int]]:
        places: dict[str, list[int]] = {}
        for place, name in enumerate(self.names):
            places.setdefault(name_key(name), []).append(place)
        return places

    def named(self, usual_names: Iterable[str]) -> int | None:
        """The column with the earliest of these names, which are in the form of `name_key`."""
        places = next((self._places[name] for name in usual_names if name in self._places), None)
        if places and len(places) > 1:
            raise InputError(f"{self.source}: more than one column is called {self.names[places[0]]!r}")
        return places[0] if places else None

    def select(self, choice: str | int) -> int:
        """The column that the user means by a name, a number from 1, a negative number from the end, or "last"."""
        text = str(choice)
        for place in self._places.get(name_key(text), ()):
            if self.names[place] == text:
                return place
        if name_key(text) in self._places and not text.startswith("-"):
            return self.named([name_key(text)]) or 0
        text = "-1" if text.lower() == "last" else text
        if self.numbered and re.fullmatch(r"-?\d+", text) and 0 < abs(number := int(text)) <= len(self.names):
            return number - 1 if number > 0 else len(self.names) + number
        raise InputError(f"{self.source}: it has no column {choice!r}; its columns are {list_names(self.names)}")

    def node_ids(self, place: int) -> Column:
        column = as_column(self.columns[place])
        empty = column.is_null() if pa.types.is_integer(column.type) else pc.equal(column, "").fill_null(True)
        if pc.any(empty).as_py():
            self.refuse(empty, place, "a node id")
        return column

    def text(self, place: int) -> Column:
        return tidy(as_text(self.columns[place]).fill_null(""))

    def refuse(self, wrong: Any, place: int, expected: str, advice: str = "") -> NoReturn:
        """Raise for the first row that `wrong` marks."""
        row = int(np.argmax(np.asarray(wrong)))
        value = self.columns[place][row].as_py()
        found = "nothing" if value is None or value == "" else repr(str(value)[:60])
        raise InputError(f"{self.where(row)}: expected {expected} in {self.names[place]!r}, found {found}{advice}")


@lru_cache(maxsize=1 << 17)
def name_key(name: str) -> str:
    """A column name without case, punctuation or Neo4j's type, so that "Node ID" is "nodeid"."""
    if role := re.search(r":(START_ID|END_ID|ID)(\(.*\))?$", name, re.IGNORECASE):
        name = role[1]
    return re.sub(r":(int|long|float|double|boolean|string)$|[\W_]", "", name.casefold())


def list_names(names: list[str], most: int = 8) -> str:
    shown = [" ".join(name.split())[:40] for name in names]
    return ", ".join(shown if len(shown) <= most else [*shown[: most - 2], "...", shown[-1]])


def read_user_table(
    source: PathLike | pd.DataFrame,
    is_header: Callable[[list[str]], bool],
    decide: Decider,
    *,
    header: bool | None = None,
) -> Table:
    """Read a table whose header, unless `header` says, is the first row that `is_header`, or else up to `decide`."""
    if isinstance(source, pd.DataFrame):
        return from_frame(source, "the DataFrame")
    suffix = format_suffix(source)
    with reading(source, "a table"):
        if suffix in PARQUET_SUFFIXES:
            frame = pd.read_parquet(source, dtype_backend="pyarrow")
            return from_frame(frame.reset_index() if frame.index.name else frame, os.fspath(source))
        if suffix in (".xls", ".ods", ".numbers"):
            raise InputError(f"{suffix} workbooks cannot be read: save it as .xlsx or CSV")
        grid = _read_workbook(source, is_header) if suffix == ".xlsx" else read_delimited(source)
        return _split_header(grid, os.fspath(source), is_header, decide, header)


def from_frame(frame: pd.DataFrame, source: str) -> Table:
    columns = []
    for _, values in frame.items():
        if _holds_vectors(values):
            columns.append(pa.array(values, from_pandas=True))
            continue
        column = to_arrow(np.asarray(values) if isinstance(values.dtype, pd.SparseDtype) else values)
        columns.append(column.dictionary_encode() if isinstance(values.dtype, pd.CategoricalDtype) else column)
    return Table(source, [str(name) for name in frame.columns], columns, lambda row: f"{source}, row {row + 1}")


def _holds_vectors(values: pd.Series) -> bool:
    first = values.dropna()[:1].tolist() if values.dtype.kind == "O" else []
    return bool(first) and isinstance(first[0], list | np.ndarray) and np.asarray(first[0]).dtype.kind in "biuf"


def _read_workbook(path: PathLike, is_header: Callable[[list[str]], bool]) -> Grid:
    """The only sheet with data, or else the only one with a known header."""
    with zipfile.ZipFile(path) as archive:
        check_size(path, sum(part.file_size for part in archive.infolist()), MAX_WORKBOOK_BYTES, "save it as CSV")
    sheets = pd.read_excel(path, sheet_name=None, header=None, dtype=str, keep_default_na=False, engine="openpyxl")
    # pandas gives error cells, such as #REF!, as missing.
    sheets = {name: sheet.fillna("#ERROR") for name, sheet in sheets.items() if not sheet.empty}
    if not sheets:
        raise InputError("it is empty")
    tables = [s for s in sheets.values() if len(sheets) == 1 or any(map(is_header, s[:HEADER_SEARCH_ROWS].to_numpy()))]
    if len(tables) != 1:
        raise InputError(f"any of its sheets ({list_names(list(sheets))}) could be the table: save one by itself")
    columns, kept = drop_blank_rows([unguard(tidy(pa.array(cells))) for _, cells in tables[0].items()])
    lines = np.arange(len(tables[0])) if kept is None else np.flatnonzero(np.asarray(kept))
    return Grid(columns, lambda row: int(lines[row]) + 1)


def _split_header(
    grid: Grid,
    source: str,
    is_header: Callable[[list[str]], bool],
    decide: Decider,
    header: bool | None,
) -> Table:
    used = [place for place, column in enumerate(grid.columns) if _has_text(column)]
    if not used:
        raise InputError("it is empty")
    grid.columns = grid.columns[used[0] : used[-1] + 1]
    heads = (column[:HEADER_SEARCH_ROWS].to_pylist() for column in grid.columns)
    rows = [list(cells) for cells in zip(*heads, strict=True)]
    top = next((row for row, cells in enumerate(rows) if is_header(cells)), None) if header is not False else None
    if top is not None:
        header = True
        if top and all(rows[top - 1]) and grid.line_of(top) == grid.line_of(top - 1) + 1:
            raise InputError(f"{source}, line {grid.line_of(top)}: a header below full rows: remove one or the other")
    else:
        top = next((row for row, cells in enumerate(rows) if sum(map(bool, cells)) >= min(2, len(cells))), 0)
        if header is None:
            below_title = Grid([column[top:] for column in grid.columns], lambda row: grid.line_of(top + row))
            header = decide(below_title, _words_above_numbers(rows[top:]))
    if not header and (top or grid.lines_above):
        line = min([*grid.lines_above, grid.line_of(0)])
        raise InputError(f"{source}, line {line}: expected {len(rows[0])} fields, as in the rows below")

    first = top + header
    names = [(header and cell) or f"column {place}" for place, cell in enumerate(rows[top], 1)]
    table = Table(
        source,
        names,
        [column[first:] for column in grid.columns],
        lambda row: f"{source}, line {grid.line_of(first + row)}",
        has_header=header,
        decimal_comma=any("," in cell and DECIMAL_COMMA.fullmatch(cell) for cells in rows for cell in cells),
        semicolons=grid.delimiter == ";",
    )
    counts = {"title_lines": top + len(grid.lines_above), "comment_lines": grid.comments}
    table.notes = {name: count for name, count in counts.items() if count}
    return table


def _has_text(column: Column) -> bool:
    return bool(len(column)) and (bool(column[0].as_py()) or pc.any(pc.not_equal(column, "")).as_py())


def _words_above_numbers(rows: list[list[str]]) -> bool | None:
    """None if no column holds numbers."""
    tops = []
    for top, *cells in zip(*rows, strict=True):
        values = [cell for cell in cells if cell.lower() not in MISSING]
        if (values or not cells) and all(map(NUMBER.fullmatch, values or [top])):
            tops.append(top)
    if not tops:
        return None
    return not rows[0][0] or any(top.lower() not in MISSING and not NUMBER.fullmatch(top) for top in tops)
