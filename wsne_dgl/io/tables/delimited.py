"""Delimited text as a grid of trimmed text cells: CSV, TSV and whitespace lists."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from wsne_dgl.data.arrow import Column, raw_bytes, tidy
from wsne_dgl.errors import InputError
from wsne_dgl.io.tables.writing import unguard
from wsne_dgl.utils.files import GIB, PathLike, check_size, format_suffix, open_bytes, open_text

MAX_TEXT_BYTES = 64 * GIB
MAX_LINE_BYTES = 1 << 22
MAX_COLUMNS = 100_000
SAMPLE_LINES = 200
WHITESPACE = ""  # as a delimiter: any run of spaces and tabs
SPREADSHEET_SUFFIXES = (".csv", ".tsv", ".xlsx")


@dataclass
class Grid:
    """The rows of a table, header included, without blank rows and comments."""

    columns: list[Column]
    line_of: Callable[[int], int]  # the line in the file of a row; slow, so only for errors
    delimiter: str = ","
    lines_above: list[int] = field(default_factory=list)  # those before the first row, with another number of fields
    comments: int = 0


@dataclass(frozen=True)
class Dialect:
    delimiter: str
    width: int
    comment: str  # the pattern at the start of a comment
    padded_quotes: bool = False  # `a, "b"`, which Arrow cannot parse
    tabs_may_be_spaces: bool = False  # no cell in the first lines is empty or holds a space

    def split(self, lines: Iterable[str], *, strict: bool = False) -> Iterator[list[str]]:
        """One list of cells for each line, and an empty one for each further line of a quoted value."""
        if self.delimiter == WHITESPACE:
            yield from (re.findall(r"[^ \t\r\n\f\v]+", line) for line in lines)
            return
        reader = csv.reader(lines, delimiter=self.delimiter, skipinitialspace=True, strict=strict)
        done = 0
        for cells in reader:
            yield cells
            yield from [[]] * (reader.line_num - done - 1)
            done = reader.line_num

    def is_comment(self, cells: list[str]) -> bool:
        first = cells[0].strip()
        return bool(re.match(self.comment, first)) or (len(cells) != self.width and first.startswith(("#", "%")))


def read_delimited(path: PathLike) -> Grid:
    if not Path(path).is_file():  # a pipe can be read only once
        raise InputError(f"{path}: expected a file, found a folder or a pipe")
    check_size(path, Path(path).stat().st_size, MAX_TEXT_BYTES, "convert it to Parquet")
    dialect = _sniff(path)
    above: list[int] = []
    first_line = next(_rows(path, dialect, above, []), (0,))[0]
    parsed = _parse_with_arrow(path, dialect, first_line) if first_line and not dialect.padded_quotes else None
    if parsed is None and dialect.tabs_may_be_spaces:
        dialect = replace(dialect, delimiter=WHITESPACE)
        parsed = _parse_with_arrow(path, dialect, first_line)
    # Arrow names no line and lets a stray quote swallow rows, so Python's parser has the last word on doubtful files.
    columns, comments = parsed or _parse_with_python(path, dialect)
    line_of = partial(_line_of, path, dialect)
    return Grid([unguard(column) for column in columns], line_of, dialect.delimiter, above, comments)


def drop_blank_rows(columns: list[Column]) -> tuple[list[Column], Column | None]:
    """Also return which rows were kept, or None for all."""
    filled = pc.not_equal(columns[0], "")
    for column in columns[1:]:
        if pc.all(filled).as_py():
            return columns, None
        filled = pc.or_(filled, pc.not_equal(column, ""))
    return [column.filter(filled) for column in columns], filled


def _lines(path: PathLike) -> Iterator[str]:
    with open_text(path) as file:
        for number, line in enumerate(iter(partial(file.readline, MAX_LINE_BYTES), ""), 1):
            if len(line) == MAX_LINE_BYTES:
                raise InputError(f"{path}, line {number}: it is longer than the limit of {MAX_LINE_BYTES >> 20} MiB")
            if number == 1 and "\0" in line:
                raise InputError(f"{path}: it is not UTF-8 text, nor named with the suffix of a known format")
            yield line


def _sniff(path: PathLike) -> Dialect:
    """The delimiter that splits the most of the first lines into one number of fields."""
    spreadsheet = format_suffix(path) in SPREADSHEET_SUFFIXES
    # In a spreadsheet's file "#tag" is a name, and a comment needs a space after its mark.
    comment = r"[#%](\s|$)" if spreadsheet else "[#%]"
    lines = (line for line in _lines(path) if line.strip() and not re.match(comment, line.lstrip()))
    sample = list(islice(lines, SAMPLE_LINES))
    if not sample:
        raise InputError(f"{path}: it is empty")

    def agreement(delimiter: str) -> tuple[int, int]:
        try:
            rows = [cells for cells in Dialect(delimiter, 0, "").split(sample) if cells]
        except csv.Error:  # with the wrong delimiter, a wide row is one overlong field
            return 0, 1
        widths = Counter(len(cells) for cells in rows if len(cells) > 1)
        width = max(widths, key=widths.__getitem__, default=1)
        return (widths[width], width) if 3 * widths[width] >= len(rows) else (0, 1)

    found = {delimiter: agreement(delimiter) for delimiter in ("\t", ";", ",", "|", WHITESPACE)}
    best = max("\t;,|", key=lambda delimiter: found[delimiter][0])
    if not found[best][0]:
        best = WHITESPACE
    elif not spreadsheet and found[WHITESPACE][0] == len(sample):
        # In "1 2 0,5" the comma belongs to the third field, and tabs may be mixed with spaces.
        in_ids = any(best in "".join(line.split()[:2]) for line in sample)
        best = WHITESPACE if (found[best][0] < len(sample) if best == "\t" else not in_ids) else best
    if best == WHITESPACE and any(re.search(r'(^|\s)"', line) for line in sample):
        best = " "
    width = agreement(best)[1]
    if width > MAX_COLUMNS:
        raise InputError(f"{path}: it has {width:,} columns, and the limit is {MAX_COLUMNS:,}: use a sparse .npz")
    padded_quotes = bool(best) and any(f'{best} "' in line for line in sample)
    is_list = not spreadsheet and all(line.split() == line.rstrip("\r\n").split("\t") for line in sample)
    return Dialect(best, width, comment, padded_quotes, tabs_may_be_spaces=is_list and best == "\t")


def _rows(
    path: PathLike, dialect: Dialect, above: list[int], comments: list[int], *, strict: bool = False
) -> Iterator[tuple[int, list[str]]]:
    """Each row with its line number. Lines above the table and comments are appended to the given lists."""
    started, line = False, 0
    try:
        for line, cells in enumerate(dialect.split(_lines(path), strict=strict), 1):
            if not "".join(cells).strip():
                continue
            if dialect.is_comment(cells):
                comments.append(line)
            elif len(cells) == dialect.width or (started and len(cells) > dialect.width == _filled_width(cells)):
                started = True
                yield line, cells[: dialect.width]
            elif started:
                raise InputError(f"{path}, line {line}: expected {dialect.width} fields, found {len(cells)}")
            else:
                above.append(line)
    except csv.Error as error:
        raise InputError(f"{path}, line {line + 1}: a quote is misplaced or never closed ({error})") from error


def _filled_width(cells: list[str]) -> int:
    return max(place for place, cell in enumerate(cells, 1) if cell.strip())


def _line_of(path: PathLike, dialect: Dialect, row: int) -> int:
    return next(islice(_rows(path, dialect, [], []), row, None))[0]


def _parse_with_python(path: PathLike, dialect: Dialect) -> tuple[list[Column], int]:
    comments: list[int] = []
    rows = (cells for _, cells in _rows(path, dialect, [], comments, strict=True))
    blocks = []
    while block := list(islice(rows, 1 << 16)):
        blocks.append([pa.array(cells, pa.large_string()) for cells in zip(*block, strict=True)])
    if not blocks:
        raise InputError(f"{path}: it holds no table")
    return [tidy(pa.chunked_array(chunks)) for chunks in zip(*blocks, strict=True)], len(comments)


def _parse_with_arrow(path: PathLike, dialect: Dialect, first_line: int) -> tuple[list[Column], int] | None:
    """None if the file needs a closer look."""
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
        with open_bytes(path) as stream:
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
