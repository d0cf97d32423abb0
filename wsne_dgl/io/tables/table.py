"""A user's table, whatever held it: named columns whose rows can be traced back to the source."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import Any, NoReturn, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wsne_dgl.data.arrow import Column, as_column, as_text, tidy
from wsne_dgl.errors import InputError
from wsne_dgl.io.tables.patterns import FIRST_CELLS

MISSING = ("", "na", "n/a", "nan", "null", "none", "#n/a", "<na>", "-", "?")
# What R, pandas and databases call the column of row numbers that they add, in the form of `name_key`.
ROW_NUMBER_NAMES = {"column1", "unnamed0", "unnamed01", "index", "level0"}
ROW_NUMBER_NAMES |= {"row", "rowid", "rownames", "rownumber", "rowno", "rownum"}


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
    delimiter: str | None = None  # of a text file; None where the columns came with types
    index: int | None = None  # the place of the column that was a DataFrame's index, which comes last
    notes: dict[str, Any] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.columns[0]) if self.columns else 0

    @cached_property
    def keys(self) -> list[str]:
        """Each name in the form of `name_key`."""
        return [name_key(name) for name in self.names]

    @cached_property
    def _places(self) -> dict[str, list[int]]:
        places: dict[str, list[int]] = {}
        for place, key in enumerate(self.keys):
            places.setdefault(key, []).append(place)
        return places

    @property
    def semicolons(self) -> bool:
        """Whether they part the cells, as where the decimal mark is a comma."""
        return self.delimiter == ";"

    @property
    def is_typed(self) -> bool:
        """Whether it was a DataFrame or Parquet, and not text or a workbook."""
        return self.delimiter is None

    @property
    def width(self) -> int:
        """The number of columns that the user sees, which leaves out an index."""
        return len(self.names) if self.index is None else self.index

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
        if self.numbered and re.fullmatch(r"-?\d+", text) and 0 < abs(int(text)) <= self.width:
            return int(text) - 1 if int(text) > 0 else self.width + int(text)
        raise InputError(f"{self.source}: it has no column {choice!r}; its columns are {list_names(self.names)}")

    def node_ids(self, place: int) -> Column:
        """A column as ids. An empty cell is an error."""
        column = as_column(self.columns[place])
        empty = column.is_null() if pa.types.is_integer(column.type) else pc.equal(column, "").fill_null(True)
        if pc.any(empty).as_py():
            self.refuse(empty, place, "a node id")
        return column

    def text(self, place: int) -> Column:
        """A column as tidy text, with "" for an empty cell."""
        return tidy(as_text(self.columns[place]).fill_null(""))

    def first_cells(self, place: int, count: int = FIRST_CELLS) -> Column:
        """The start of `text`, at no cost for the rest of a long column."""
        return tidy(as_text(self.columns[place][:count]).fill_null(""))

    def take(self, rows: np.ndarray) -> Self:
        """These rows alone, which errors still trace to their lines."""
        columns = [column.take(rows) for column in self.columns]
        return replace(self, columns=columns, where=lambda row: self.where(rows[row]))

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


def chosen_names(*choices: str | int | None) -> set[str]:
    """The keys of those choices of a column that are names rather than numbers."""
    return {name_key(str(choice)) for choice in choices if choice is not None and not str(choice).lstrip("-").isdigit()}


def name_words(name: str) -> list[str]:
    """The lower-case words of a column name, so that "userID" and "user_id" are both user, id."""
    return re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())


def list_names(names: list[str], most: int = 8) -> str:
    """Names for a message: at most `most`, each on one line and cut short."""
    shown = [" ".join(name.split())[:40] for name in names]
    return ", ".join(shown if len(shown) <= most else [*shown[: most - 2], "...", shown[-1]])


def is_missing(text: Column) -> Column:
    return pc.is_in(pc.utf8_lower(text), pa.array(MISSING, text.type))
