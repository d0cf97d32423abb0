"""A sheet of an Excel workbook as a grid of text cells."""

import zipfile
from collections.abc import Callable

import numpy as np
import pandas as pd
import pyarrow as pa

from wsne_dgl.data.arrow import tidy
from wsne_dgl.errors import InputError
from wsne_dgl.io.tables.delimited import HEADER_SEARCH_ROWS, Grid, drop_blank_rows
from wsne_dgl.io.tables.table import list_names
from wsne_dgl.io.tables.writing import unguard
from wsne_dgl.utils.files import GIB, PathLike, check_size, seekable

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm")
MAX_WORKBOOK_BYTES = GIB


def read_workbook(path: PathLike, sheet: str | None, is_header: Callable[[list[str]], bool]) -> Grid:
    """The sheet of that name or number, or else the only one with data, or else the only one with a known header."""
    file = seekable(path)
    with zipfile.ZipFile(file) as archive:
        check_size(path, MAX_WORKBOOK_BYTES, "save it as CSV", sum(part.file_size for part in archive.infolist()))
    with pd.ExcelFile(file, engine="openpyxl") as book:
        names = [str(name) for name in book.sheet_names]
        wanted = names if sheet is None or len(names) == 1 else [_chosen_sheet(names, sheet)]
        sheets = pd.read_excel(book, wanted, header=None, dtype=str, keep_default_na=False)
    # pandas gives error cells, such as #REF!, as missing.
    sheets = {name: cells.fillna("#ERROR") for name, cells in sheets.items() if not cells.empty}
    if not sheets:
        raise InputError("it is empty")
    tables = list(sheets.values())
    if len(tables) > 1:
        tables = [cells for cells in tables if any(map(is_header, cells[:HEADER_SEARCH_ROWS].to_numpy().tolist()))]
    if len(tables) != 1:
        raise InputError(f"any of its sheets ({list_names(list(sheets))}) could be the table: name one with --sheet")
    columns, kept = drop_blank_rows([unguard(tidy(pa.array(cells))) for _, cells in tables[0].items()])
    lines = np.arange(len(tables[0])) if kept is None else np.flatnonzero(np.asarray(kept))
    return Grid(columns, lambda row: int(lines[row]) + 1)


def _chosen_sheet(names: list[str], sheet: str) -> str:
    for name in names:
        if name.casefold() == sheet.casefold():
            return name
    if sheet.isdecimal() and 1 <= int(sheet) <= len(names):
        return names[int(sheet) - 1]
    raise InputError(
        f"it has no sheet {sheet!r}; its sheets are {list_names(names)} "
        "(to choose for one file alone, use --sheet graph=NAME or --sheet features=NAME)"
    )
