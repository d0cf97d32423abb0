"""Reading a user's table from text, a workbook, Parquet or a DataFrame, and finding its header."""

import os
import re
from collections.abc import Callable
from typing import TypeAlias

import pandas as pd
import pyarrow.compute as pc

from wsne_dgl.data.arrow import Column
from wsne_dgl.errors import InputError
from wsne_dgl.io.options import FileOptions
from wsne_dgl.io.tables.delimited import HEADER_SEARCH_ROWS, Grid, read_delimited
from wsne_dgl.io.tables.frames import from_frame, is_parquet, read_parquet
from wsne_dgl.io.tables.table import MISSING, Table
from wsne_dgl.io.tables.workbooks import WORKBOOK_SUFFIXES, read_workbook
from wsne_dgl.utils.files import PathLike, format_suffix, reading

DECIMAL_COMMA = re.compile(r"[-+]?[\d.]*\d,\d+")
NUMBER = re.compile(r"[-+]?[.,]?\d[\d.,]*(e[-+]?\d+)?", re.IGNORECASE)
NUMBER_OR_DATE = re.compile(rf"{NUMBER.pattern}|\d{{1,4}}[-/]\d\d?[-/]\d{{1,4}}([T ]\d.*)?", re.IGNORECASE)
UNREAD_FORMATS = {
    (".xls", ".xlsb", ".ods", ".numbers"): "workbooks of this kind cannot be read: save it as .xlsx or CSV",
    (".dot", ".gv"): "Graphviz DOT files cannot be read: export GraphML or an edge list",
    (".dl", ".##h", ".##d"): "UCINET DL files cannot be read: export Pajek or an edge list",
    (".gdf", ".tlp", ".lgl", ".vna", ".g6", ".gt"): "this graph format cannot be read: export GraphML or an edge list",
    (".pkl", ".pickle", ".gpickle", ".pt", ".pth"): "pickles are never loaded: load it in Python, and pass the object",
    (".rds", ".rda", ".rdata", ".dta", ".sav"): "R, Stata and SPSS files cannot be read: export CSV",
    (".h5", ".hdf5", ".h5ad", ".feather", ".arrow", ".db", ".sqlite"): "this format cannot be read: export Parquet",
    (".json", ".jsonl", ".ndjson", ".xml"): "JSON and XML cannot be read as a table: export CSV or Parquet",
    (".tar", ".tgz", ".7z", ".rar", ".xz"): "this kind of archive cannot be read: unpack it",
}

# Whether the first row is a header, given the columns and whether it has words above numbers (None without numbers).
Decider: TypeAlias = Callable[[Grid, bool | None], bool]


def read_user_table(
    source: PathLike | pd.DataFrame,
    is_header: Callable[[list[str]], bool],
    decide: Decider,
    options: FileOptions | None = None,
    *,
    header: bool | None = None,
) -> Table:
    """Read a table whose header, unless `header` says, is the first row that `is_header`, or else up to `decide`."""
    if isinstance(source, pd.DataFrame):
        return from_frame(source, "the DataFrame")
    options = options or FileOptions()
    with reading(source, "a table"):
        suffix = format_suffix(source)
        if is_parquet(source):
            return read_parquet(source)
        for suffixes, advice in UNREAD_FORMATS.items():
            if suffix in suffixes:
                raise InputError(advice)
        if suffix in WORKBOOK_SUFFIXES:
            grid = read_workbook(source, options.sheet, is_header)
        else:
            grid = read_delimited(source, options)
        return _split_header(grid, os.fspath(source), is_header, decide, header)


def is_text_table(path: PathLike) -> bool:
    """Whether `read_user_table` would parse the file as delimited text."""
    suffix = format_suffix(path)
    is_refused = any(suffix in suffixes for suffixes in UNREAD_FORMATS)
    return not (is_refused or is_parquet(path) or suffix in WORKBOOK_SUFFIXES)


def _split_header(
    grid: Grid, source: str, is_header: Callable[[list[str]], bool], decide: Decider, header: bool | None
) -> Table:
    used = [place for place, column in enumerate(grid.columns) if _has_text(column)]
    if not used:
        raise InputError("it is empty")
    grid.columns = grid.columns[used[0] : used[-1] + 1]
    heads = (column[:HEADER_SEARCH_ROWS].to_pylist() for column in grid.columns)
    rows = [list(cells) for cells in zip(*heads, strict=True)]

    known_header = None if header is False else next((row for row, cells in enumerate(rows) if is_header(cells)), None)
    names = None if header is False or known_header is not None else _header_above(grid, rows, is_header)
    if names is not None:
        titles, first = 0, 0
    elif known_header is not None:
        titles, first, names = known_header, known_header + 1, rows[known_header]
        if titles and all(rows[titles - 1]) and grid.line_of(titles) == grid.line_of(titles - 1) + 1:
            raise InputError(
                f"{source}, line {grid.line_of(titles)}: a header below full rows: remove one or the other"
            )
    else:
        titles = next((row for row, cells in enumerate(rows) if not _is_title(cells)), 0)
        if header is None:
            below_titles = Grid([column[titles:] for column in grid.columns], lambda row: grid.line_of(titles + row))
            header = decide(below_titles, _words_above_numbers(rows[titles:]))
        if not header and (titles or grid.lines_above):
            line = min([*grid.lines_above, grid.line_of(0)])
            raise InputError(f"{source}, line {line}: expected {len(rows[0])} fields, as in the rows below")
        first, names = (titles + 1, rows[titles]) if header else (0, None)

    counts = {"title_lines": titles + len(grid.lines_above), "comment_lines": grid.comments}
    return Table(
        source,
        [name or f"column {place}" for place, name in enumerate(names or [""] * len(grid.columns), 1)],
        [column[first:] for column in grid.columns],
        lambda row: f"{source}, line {grid.line_of(first + row)}",
        has_header=names is not None,
        decimal_comma=any("," in cell and DECIMAL_COMMA.fullmatch(cell) for cells in rows for cell in cells),
        delimiter=grid.delimiter,
        notes={name: count for name, count in counts.items() if count},
    )


def _header_above(grid: Grid, rows: list[list[str]], is_header: Callable[[list[str]], bool]) -> list[str] | None:
    """A header that is not a full row: NumPy writes it as a comment, and R gives its row names no cell.

    Some exports end the rows with a delimiter and the header without, or the reverse.
    """
    above = grid.line_above
    if above is None or _words_above_numbers(rows):
        return None
    if above.is_comment and len(above.cells) == len(grid.columns) and (is_header(above.cells) or not above.cells[0]):
        return above.cells  # a lone # is a spreadsheet's name for its row numbers
    filled = above.cells if above.cells[-1] else above.cells[:-1]
    if not above.is_comment and len(filled) == len(grid.columns) and is_header(filled):
        grid.lines_above.pop()
        return filled
    fits_row_names = not above.is_comment and len(above.cells) == len(grid.columns) - 1
    names_the_rows = len(above.cells) > 2 and above.cells[:3] == [cells[0] for cells in rows[:3]]
    if fits_row_names and (above.is_quoted or names_the_rows or is_header(above.cells)):
        grid.lines_above.pop()
        return ["", *above.cells]
    return None


def _is_title(cells: list[str]) -> bool:
    """A row with one filled cell, unless it is the header of a column of row names and one other."""
    return sum(map(bool, cells)) < min(2, len(cells)) and not (len(cells) == 2 and cells[1])


def _has_text(column: Column) -> bool:
    return bool(len(column)) and (bool(column[0].as_py()) or pc.any(pc.not_equal(column, "")).as_py())


def _words_above_numbers(rows: list[list[str]]) -> bool | None:
    """None if no column holds numbers."""
    tops = []
    for top, *cells in zip(*rows, strict=True):
        values = [cell for cell in cells if cell.lower() not in MISSING]
        if (values or not cells) and all(map(NUMBER_OR_DATE.fullmatch, values or [top])):
            tops.append(top)
    if not tops:
        return None
    return not rows[0][0] or any(top.lower() not in MISSING and not NUMBER_OR_DATE.fullmatch(top) for top in tops)
