"""Delimited text as a grid of trimmed text cells: CSV, TSV and whitespace lists.

Arrow parses a regular file. Python's parser, which knows the line that it is on, takes one with uneven rows or line
breaks inside quotes.
"""

import csv
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from wsne_dgl.data.arrow import Column, raw_bytes, tidy
from wsne_dgl.errors import InputError
from wsne_dgl.io.options import WHITESPACE, FileOptions
from wsne_dgl.io.tables.dialects import MAX_LINE_BYTES, Dialect, find_dialect, text_lines
from wsne_dgl.io.tables.writing import unguard
from wsne_dgl.utils.files import PathLike, open_utf8

HEADER_SEARCH_ROWS = 30  # more than any block of titles


class UnevenRowError(InputError):
    """A row has another number of cells than those around it."""


@dataclass(frozen=True)
class LineAbove:
    """The line just above a table's first full row, which may be its header."""

    cells: list[str]  # without a comment's mark
    is_comment: bool
    is_quoted: bool


@dataclass
class Grid:
    """The rows of a table, header included, without blank rows and comments."""

    columns: list[Column]
    line_of: Callable[[int], int]  # the line in the file of a row; slow, so only for errors
    delimiter: str = ","
    lines_above: list[int] = field(default_factory=list)  # those before the first row, with another number of fields
    comments: int = 0
    line_above: LineAbove | None = None


@dataclass(frozen=True)
class TextFile:
    """A file, and all that it takes to parse it."""

    path: PathLike
    encoding: str
    dialect: Dialect


def read_delimited(path: PathLike, options: FileOptions) -> Grid:
    """The cells of a text file. A row of another width than the rest is an error."""
    file = TextFile(path, options.encoding, find_dialect(path, options))
    above: list[int] = []
    first_line, _ = next(_rows(file, above, []), (0, []))
    if not first_line:
        raise InputError(f"{path}: it holds no table")
    columns, comments = _parse_with_arrow(file, first_line) or _parse_with_python(file)
    return Grid(
        [unguard(column) for column in columns],
        partial(_line_of, file),
        file.dialect.delimiter,
        above,
        comments,
        _line_above(file, first_line),
    )


def drop_blank_rows(columns: list[Column]) -> tuple[list[Column], Column | None]:
    """Also return which rows were kept, or None for all."""
    filled = pc.not_equal(columns[0], "")
    for column in columns[1:]:
        if pc.all(filled).as_py():
            return columns, None
        filled = pc.or_(filled, pc.not_equal(column, ""))
    return [column.filter(filled) for column in columns], filled


def _rows(
    file: TextFile, above: list[int], comments: list[int], *, strict: bool = False
) -> Iterator[tuple[int, list[str]]]:
    """Each row with its line number. Lines above the table and comments are appended to the given lists."""
    path, dialect = file.path, file.dialect
    started, line = False, 0
    try:
        for line, cells in enumerate(dialect.split(text_lines(path, file.encoding), strict=strict), 1):
            if not "".join(cells).strip():
                continue
            if dialect.is_comment(cells):
                comments.append(line)
            elif len(cells) == dialect.width or (started and len(cells) > dialect.width == _filled_width(cells)):
                started = True
                yield line, cells[: dialect.width]
            elif started:
                raise UnevenRowError(f"{path}, line {line}: expected {dialect.width} fields, found {len(cells)}")
            else:
                above.append(line)
    except csv.Error as error:
        raise InputError(f"{path}, line {line + 1}: a quote is misplaced or never closed ({error})") from error


def _filled_width(cells: list[str]) -> int:
    return max(place for place, cell in enumerate(cells, 1) if cell.strip())


def _line_of(file: TextFile, row: int) -> int:
    return next(islice(_rows(file, [], []), row, None))[0]


def _line_above(file: TextFile, first_line: int) -> LineAbove | None:
    if first_line == 1:
        return None
    line = next(islice(text_lines(file.path, file.encoding), first_line - 2, None)).strip()
    cells = [cell.strip() for cell in next(file.dialect.split([line.lstrip("#% ")]), [])]
    return LineAbove(cells, line.startswith(("#", "%")), line.startswith('"')) if any(cells) else None


def _parse_with_python(file: TextFile) -> tuple[list[Column], int]:
    comments: list[int] = []
    rows = (cells for _, cells in _rows(file, [], comments, strict=True))
    blocks = []
    while block := list(islice(rows, 1 << 16)):
        blocks.append([pa.array(cells, pa.large_string()) for cells in zip(*block, strict=True)])
    return [tidy(pa.chunked_array(chunks)) for chunks in zip(*blocks, strict=True)], len(comments)


def _parse_with_arrow(file: TextFile, first_line: int) -> tuple[list[Column], int] | None:
    """The columns and the number of comments, or None if the file is not regular."""
    dialect = file.dialect
    if dialect.padded_quotes:
        return None
    skipped = []

    def on_other_width(row: pa.csv.InvalidRow) -> str:
        if row.text.lstrip().startswith(("#", "%")) and "\n" not in row.text:
            skipped.append(row)
            return "skip"
        return "error" if row.text.replace(dialect.delimiter, "").strip() else "skip"

    whole_lines = dialect.delimiter == WHITESPACE
    names = [str(place) for place in range(1 if whole_lines else dialect.width)]
    parse = pa.csv.ParseOptions(delimiter="\x1f", quote_char=False)
    if not whole_lines:
        parse = pa.csv.ParseOptions(
            delimiter=dialect.delimiter, newlines_in_values=True, invalid_row_handler=on_other_width
        )
    read = pa.csv.ReadOptions(column_names=names, skip_rows=first_line - 1, block_size=2 * MAX_LINE_BYTES)
    convert = pa.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string()))
    try:
        with open_utf8(file.path, file.encoding) as stream:
            columns = pa.csv.read_csv(stream, read, parse, convert).columns
    except pa.ArrowInvalid:
        return None
    if any(map(_has_line_break, columns)):
        return None

    columns, _ = drop_blank_rows([tidy(column) for column in columns])
    comments = len(skipped)
    if any(pc.any(pc.starts_with(columns[0], mark)).as_py() for mark in "#%"):
        is_comment = pc.match_substring_regex(columns[0], f"^{dialect.comment}")
        columns = [column.filter(pc.invert(is_comment)) for column in columns]
        comments += pc.sum(is_comment).as_py()
    if whole_lines:
        fields = pc.ascii_split_whitespace(columns[0])
        if pc.any(pc.not_equal(pc.list_value_length(fields), dialect.width)).as_py():
            return None
        # Strides of the flat cells, which unlike `list_element` stay quick for a thousand columns.
        cells = pc.list_flatten(fields).combine_chunks()
        columns = [cells.take(np.arange(place, len(cells), dialect.width)) for place in range(dialect.width)]
    return columns, comments


def _has_line_break(column: Column) -> bool:
    return any((part == ord(end)).any() for part in raw_bytes(column) for end in "\n\r")
