"""The tables that this package writes, and reading them back."""

from collections.abc import Collection
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from wsne_dgl.data.arrow import Column, integers_if_possible, is_text, matches, to_arrow
from wsne_dgl.errors import InputError
from wsne_dgl.utils.atomic import atomic_file
from wsne_dgl.utils.files import COMPRESSIONS, PathLike, format_suffix, open_bytes, reading

PARQUET_SUFFIXES = (".parquet", ".pq")
MAX_SHEET_ROWS = 1_048_575
# Starts that a spreadsheet would run as a formula, or that our readers would skip as a comment. A leading
# apostrophe makes them text; counting apostrophes in the pattern makes that reversible.
NEEDS_GUARD = r"['\s]*(?:[=+\-@]|[#%](?:\s|$))"


def write_table(frame: pd.DataFrame, path: PathLike) -> None:
    """Write Parquet, .xlsx, TSV or else CSV, by suffix, without the index. `path` changes whole or not at all."""
    table = pa.table([to_arrow(values) for _, values in frame.items()], names=[str(name) for name in frame.columns])
    with atomic_file(Path(path)) as temporary:
        if format_suffix(path) in PARQUET_SUFFIXES:
            import pyarrow.parquet as pq

            pq.write_table(table, temporary)
        elif format_suffix(path) == ".xlsx":
            _write_sheet(table, temporary)
        else:
            _write_text(table, temporary, _delimiter(path))


def read_table(path: PathLike, id_columns: Collection[str] = ("node", "source", "target")) -> pd.DataFrame:
    """Read what `write_table` wrote. The `id_columns` come back as integers if all are, and else as exact text."""
    with reading(path, "a table"):
        if format_suffix(path) in PARQUET_SUFFIXES:
            return pd.read_parquet(path)
        parse = pa.csv.ParseOptions(delimiter=_delimiter(path), newlines_in_values=True)
        convert = pa.csv.ConvertOptions(column_types=dict.fromkeys(id_columns, pa.string()))
        with open_bytes(path) as stream:
            table = pa.csv.read_csv(stream, parse_options=parse, convert_options=convert)
        columns = {name: unguard(table[name]) if is_text(table[name]) else table[name] for name in table.column_names}
        for name in columns.keys() & set(id_columns):
            columns[name] = integers_if_possible(columns[name], from_floats=False)
        return pa.table(columns).to_pandas()


def unguard(text: Column) -> Column:
    """Remove the apostrophe that `write_table` puts before a formula."""
    if not pc.any(pc.starts_with(text, "'")).as_py():
        return text
    return pc.replace_substring_regex(text, f"^'({NEEDS_GUARD})", r"\1")


def _guard(text: Column) -> Column:
    risky = pc.match_substring_regex(text, f"^{NEEDS_GUARD}")
    if not pc.any(risky).as_py():
        return text
    risky = pc.and_not(risky, matches(text, r"-\d+(\.\d+)?"))
    return pc.if_else(risky, pc.replace_substring_regex(text, r"(?s)^(.)", r"'\1"), text)


def _write_text(table: pa.Table, path: Path, delimiter: str) -> None:
    header = pa.table([pa.array([name]) for name in table.column_names], names=table.column_names)
    with path.open("wb") as file, pa.output_stream(file, COMPRESSIONS.get(path.suffix.lower())) as stream:
        for part in (header, table):
            columns = [_guard(column) if is_text(column) else column for column in part.columns]
            # Arrow quotes all text or none, so look for a value that needs it.
            special = (pc.match_substring_regex(column, r'[",;\t\r\n]') for column in columns if is_text(column))
            quoting = "needed" if any(pc.any(found).as_py() for found in special) else "none"
            options = pa.csv.WriteOptions(
                include_header=False, batch_size=1 << 14, delimiter=delimiter, quoting_style=quoting
            )
            pa.csv.write_csv(pa.table(columns, names=part.column_names), stream, options)


def _delimiter(path: PathLike) -> str:
    return "\t" if format_suffix(path) == ".tsv" else ","


def _write_sheet(table: pa.Table, path: Path) -> None:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.utils.exceptions import IllegalCharacterError

    def cell(value: object) -> object:
        # Text is marked as such, or "=" would start a formula. Spreadsheets round numbers past 15 digits.
        if not isinstance(value, str) and not (isinstance(value, int) and abs(value) >= 10**15):
            return value
        text = WriteOnlyCell(sheet, str(value))
        text.data_type = "s"
        return text

    if len(table) > MAX_SHEET_ROWS:
        raise InputError(f"{path.name}: a sheet holds {MAX_SHEET_ROWS:,} rows, and there are {len(table):,}: use .csv")
    book = Workbook()
    sheet = book.active
    try:
        for row in [table.column_names, *zip(*table.to_pydict().values(), strict=True)]:
            sheet.append([cell(value) for value in row])
    except IllegalCharacterError as error:
        raise InputError(f"{path.name}: a sheet cannot hold the control characters in these ids: use .csv") from error
    book.save(path)
