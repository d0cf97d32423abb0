"""How a text file separates its cells, judged from its first lines."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path

from wsne_dgl.errors import InputError
from wsne_dgl.io.options import WHITESPACE, FileOptions
from wsne_dgl.utils.files import GIB, PathLike, check_size, format_suffix, not_text_error, open_text

MAX_TEXT_BYTES = 64 * GIB
MAX_LINE_BYTES = 1 << 22
MAX_COLUMNS = 100_000
SAMPLE_LINES = 200
DELIMITERS = "\t;,|"  # on a tie, the one that is least likely inside a cell
COMMENT_MARKS = ("#", "%")
SPREADSHEET_SUFFIXES = (".csv", ".tsv", ".xlsx", ".xlsm")


@dataclass(frozen=True)
class Dialect:
    """The way that one file is cut into cells."""

    delimiter: str
    width: int = 0
    comment: str = ""  # the pattern at the start of a comment
    padded_quotes: bool = False  # `a, "b"`, which Arrow cannot parse
    tabs_may_be_spaces: bool = False  # no cell in the first lines is empty or holds a space

    def split(self, lines: Iterable[str], path: PathLike, *, strict: bool = False) -> Iterator[tuple[int, list[str]]]:
        """The line that each row starts on, and its cells. With `strict`, a misplaced quote is an error."""
        if self.delimiter == WHITESPACE:
            yield from enumerate(map(_words, lines), 1)
            return
        csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_BYTES))  # its own is less than a long document
        reader = csv.reader(lines, delimiter=self.delimiter, skipinitialspace=True, strict=strict)
        line = 1
        try:
            for cells in reader:
                yield line, _words(" ".join(cells)) if self.tabs_may_be_spaces and len(cells) != self.width else cells
                line = reader.line_num + 1
        except csv.Error as error:
            raise InputError(f"{path}, line {line}: a quote is misplaced or never closed ({error})") from error

    def is_comment(self, cells: list[str]) -> bool:
        first = cells[0].strip()
        return bool(re.match(self.comment, first)) or (len(cells) != self.width and first.startswith(COMMENT_MARKS))


def text_lines(path: PathLike, encoding: str) -> Iterator[str]:
    """Each line with its ending. One that is overlong, or a first one that is not text, is an error."""
    with open_text(path, encoding) as file:
        for number, line in enumerate(iter(partial(file.readline, MAX_LINE_BYTES), ""), 1):
            if len(line) == MAX_LINE_BYTES:
                raise InputError(f"{path}, line {number}: it is longer than the limit of {MAX_LINE_BYTES >> 20} MiB")
            if number == 1 and "\0" in line:
                raise not_text_error(path, encoding)
            yield line


def sample_lines(path: PathLike, encoding: str) -> list[str]:
    """The first lines that are neither blank nor comments."""
    if not Path(path).is_file():  # a pipe can be read only once
        raise InputError(f"{path}: expected a file, found a folder or a pipe")
    check_size(path, MAX_TEXT_BYTES, "convert it to Parquet")
    comment = _comment_pattern(path)
    lines = (line for line in text_lines(path, encoding) if line.strip() and not re.match(comment, line.lstrip()))
    sample = list(islice(lines, SAMPLE_LINES))
    if not sample:
        raise InputError(f"{path}: it is empty")
    return sample


def find_dialect(path: PathLike, options: FileOptions) -> Dialect:
    """The user's delimiter if the file has it, or else the one that splits the most lines into one number of cells."""
    sample = sample_lines(path, options.encoding)
    is_spreadsheet = format_suffix(path) in SPREADSHEET_SUFFIXES
    delimiter = options.delimiter
    if delimiter is None or not _agreement(sample, delimiter)[0]:
        delimiter = _likeliest_delimiter(sample, is_spreadsheet)
    if delimiter == WHITESPACE and any(re.search(r'(^|\s)"', line) for line in sample):
        delimiter = " "
    width = _agreement(sample, delimiter)[1]
    if width > MAX_COLUMNS:
        raise InputError(f"{path}: it has {width:,} columns, and the limit is {MAX_COLUMNS:,}: use a sparse .npz")
    is_bare = all(line.split() == line.rstrip("\r\n").split("\t") for line in sample)
    return Dialect(
        delimiter,
        width,
        _comment_pattern(path),
        padded_quotes=delimiter != WHITESPACE and any(f'{delimiter} "' in line for line in sample),
        tabs_may_be_spaces=delimiter == "\t" and is_bare and not is_spreadsheet,
    )


def _comment_pattern(path: PathLike) -> str:
    """In a spreadsheet's file "#tag" is a name, and a comment needs a space after its mark."""
    return r"[#%](\s|$)" if format_suffix(path) in SPREADSHEET_SUFFIXES else "[#%]"


def _likeliest_delimiter(sample: list[str], is_spreadsheet: bool) -> str:
    agreeing = {delimiter: _agreement(sample, delimiter)[0] for delimiter in (*DELIMITERS, WHITESPACE)}
    best = max(DELIMITERS, key=agreeing.__getitem__)
    all_words_agree = agreeing[WHITESPACE] == len(sample)
    if not agreeing[best]:
        # R's header lacks a cell, so one line may disagree.
        is_one_column = is_spreadsheet and (len(sample[0].split()) == 1 or agreeing[WHITESPACE] < len(sample) - 1)
        return "," if is_one_column else WHITESPACE
    if is_spreadsheet or not all_words_agree:
        return best
    if best == "\t":
        return best if agreeing[best] == len(sample) else WHITESPACE
    # In "1 2 0,5" the comma belongs to the third cell.
    return best if any(best in "".join(line.split()[:2]) for line in sample) else WHITESPACE


def _agreement(sample: list[str], delimiter: str) -> tuple[int, int]:
    """How many lines have the commonest number of cells, and that number. (0, 1) if under a third are split."""
    try:
        rows = [cells for _, cells in Dialect(delimiter).split(sample, "the sample") if cells]
    except InputError:  # with the wrong delimiter, a quote may open one overlong field
        return 0, 1
    widths = Counter(len(cells) for cells in rows if len(cells) > 1)
    width = max(widths, key=widths.__getitem__, default=1)
    return (widths[width], width) if 3 * widths[width] >= len(rows) else (0, 1)


def _words(line: str) -> list[str]:
    return re.findall(r"[^ \t\r\n\f\v]+", line)
