"""Delimited text as a grid of trimmed text cells: CSV, TSV and whitespace lists.

`Dialect.split`, which is Python's csv module, says what a file's cells are and which line each is on. Arrow is a faster
way to the same cells, for a file whose rows are even and take a line each.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from wsne_dgl.data.arrow import Column, raw_bytes, tidy
from wsne_dgl.errors import InputError
from wsne_dgl.io.options import WHITESPACE, FileOptions
from wsne_dgl.io.tables.dialects import COMMENT_MARKS, MAX_LINE_BYTES, Dialect, find_dialect, text_lines
from wsne_dgl.io.tables.writing import unguard
from wsne_dgl.utils.files import PathLike, open_utf8

HEADER_SEARCH_ROWS = 30  # more than any block of titles
BLOCK_ROWS = 1 << 16  # held as Python strings at one time

Row: TypeAlias = tuple[int, list[str]]  # a line number and its cells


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
    comments: int = 0  # below the first row
    line_above: LineAbove | None = None


@dataclass(frozen=True)
class TextFile:
    """A file, and all that it takes to parse it."""

    path: PathLike
    encoding: str
    dialect: Dialect

    def rows(self, first_line: int = 1, *, strict: bool = False) -> Iterator[Row]:
        """The rows that are not blank, from that line on. With `strict`, a misplaced quote is an error."""
        for line, cells in self.dialect.split(text_lines(self.path, self.encoding), self.path, strict=strict):
            if line >= first_line and "".join(cells).strip():
                yield line, cells


def read_delimited(path: PathLike, options: FileOptions) -> Grid:
    """The cells of a text file. A row of another width than the rest is an error."""
    file = TextFile(path, options.encoding, find_dialect(path, options))
    first_line, lines_above = _find_start(file)
    columns, comments = _parse_with_arrow(file, first_line) or _parse_by_line(file, first_line)
    return Grid(
        [unguard(column) for column in columns],
        line_of=partial(_line_of, file, first_line),
        delimiter=file.dialect.delimiter,
        lines_above=lines_above,
        comments=comments,
        line_above=_line_above(file, first_line),
    )


def drop_blank_rows(columns: list[Column]) -> tuple[list[Column], Column | None]:
    """Also return which rows were kept, or None for all."""
    filled = pc.not_equal(columns[0], "")
    for column in columns[1:]:
        if pc.all(filled).as_py():
            return columns, None
        filled = pc.or_(filled, pc.not_equal(column, ""))
    return [column.filter(filled) for column in columns], filled


def _find_start(file: TextFile) -> tuple[int, list[int]]:
    """The line of the first row of the table's width, and the lines above it that are not comments."""
    lines_above: list[int] = []
    for line, cells in file.rows():
        if file.dialect.is_comment(cells):
            continue
        if len(cells) == file.dialect.width:
            return line, lines_above
        lines_above.append(line)
    raise InputError(f"{file.path}: it holds no table")


def _line_of(file: TextFile, first_line: int, row: int) -> int:
    lines = (line for line, cells in file.rows(first_line) if not file.dialect.is_comment(cells))
    return next(islice(lines, row, None))


def _line_above(file: TextFile, first_line: int) -> LineAbove | None:
    if first_line == 1:
        return None
    line = next(islice(text_lines(file.path, file.encoding), first_line - 2, None)).strip()
    cells = [cell.strip() for _, cells in file.dialect.split([line.lstrip("#% ")], file.path) for cell in cells]
    return LineAbove(cells, line.startswith(COMMENT_MARKS), line.startswith('"')) if any(cells) else None


def _parse_by_line(file: TextFile, first_line: int) -> tuple[list[Column], int]:
    """The columns and the number of comments. Empty cells beyond the last column are dropped."""
    width, comments = file.dialect.width, 0
    rows = file.rows(first_line, strict=True)
    blocks = []
    while block := list(islice(rows, BLOCK_ROWS)):
        data = [(line, cells) for line, cells in block if not file.dialect.is_comment(cells)]
        comments += len(block) - len(data)
        for line, cells in data:
            if len(cells) != width and _filled_width(cells) != width:
                raise UnevenRowError(f"{file.path}, line {line}: expected {width} fields, found {len(cells)}")
        blocks.append([pa.array([cells[place] for _, cells in data], pa.large_string()) for place in range(width)])
    return [tidy(pa.chunked_array(chunks)) for chunks in zip(*blocks, strict=True)], comments


def _filled_width(cells: list[str]) -> int:
    return max(place for place, cell in enumerate(cells, 1) if cell.strip())


def _parse_with_arrow(file: TextFile, first_line: int) -> tuple[list[Column], int] | None:
    """What `_parse_by_line` gives, or None if the file is not regular."""
    dialect = file.dialect
    if dialect.padded_quotes:
        return None
    if dialect.delimiter == WHITESPACE:  # Arrow has no such delimiter, so it reads whole lines, to be split below
        names, parse = ["line"], pa.csv.ParseOptions(delimiter="\x1f", quote_char=False)
    else:
        names = [str(place) for place in range(dialect.width)]
        parse = pa.csv.ParseOptions(delimiter=dialect.delimiter, newlines_in_values=True)
    read = pa.csv.ReadOptions(column_names=names, skip_rows=first_line - 1, block_size=2 * MAX_LINE_BYTES)
    convert = pa.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string()))
    try:
        with open_utf8(file.path, file.encoding) as stream:
            columns = pa.csv.read_csv(stream, read, parse, convert).columns
    except pa.ArrowInvalid:
        return None
    if any(map(_has_line_break, columns)):  # Arrow would take a quote that is never closed for a long cell
        return None

    columns, _ = drop_blank_rows([tidy(column) for column in columns])
    n_rows = len(columns[0])
    columns = _drop_comments(columns, dialect)
    n_comments = n_rows - len(columns[0])
    if dialect.delimiter == WHITESPACE:
        columns = _split_words(columns[0], dialect.width)
    return (columns, n_comments) if columns else None


def _drop_comments(columns: list[Column], dialect: Dialect) -> list[Column]:
    if not any(pc.any(pc.starts_with(columns[0], mark)).as_py() for mark in COMMENT_MARKS):
        return columns
    is_data = pc.invert(pc.match_substring_regex(columns[0], f"^{dialect.comment}"))
    return [column.filter(is_data) for column in columns]


def _split_words(lines: Column, width: int) -> list[Column]:
    """A column for each word of the lines, or none if the lines are uneven."""
    words = pc.ascii_split_whitespace(lines)
    if pc.any(pc.not_equal(pc.list_value_length(words), width)).as_py():
        return []
    # Strides of the flat cells, which unlike `list_element` stay quick for a thousand columns.
    cells = pc.list_flatten(words).combine_chunks()
    return [cells.take(np.arange(place, len(cells), width)) for place in range(width)]


def _has_line_break(column: Column) -> bool:
    return any((part == ord(end)).any() for part in raw_bytes(column) for end in "\n\r")
