"""What the user says about their input, where the input itself does not."""

import codecs
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self, TypeAlias

from wsne_dgl.errors import InputError

ColumnChoice: TypeAlias = str | int  # a name, a number from 1, or "last"
PerFile: TypeAlias = str | Mapping[str, str] | None  # one value, or one for each role, with "*" for the rest

ROLES = ("graph", "features", "labels", "constraints")
LAYOUTS = ("edges", "adjacency-list", "matrix")
WHITESPACE = ""  # as a delimiter: any run of spaces and tabs
DELIMITER_NAMES = {"tab": "\t", "\\t": "\t", "space": WHITESPACE, " ": WHITESPACE, "comma": ",", "semicolon": ";"}


@dataclass(frozen=True)
class FileOptions:
    """How to get the cells out of one file."""

    encoding: str = "utf-8"
    delimiter: str | None = None
    sheet: str | None = None

    @classmethod
    def of(cls, role: str, *, encoding: PerFile = None, delimiter: PerFile = None, sheet: PerFile = None) -> Self:
        """The checked options for the file that plays `role`."""
        encoding = _for_role(encoding, role, "encoding") or "utf-8"
        try:
            encoding = codecs.lookup(encoding).name
        except LookupError:
            raise InputError(f"the encoding {encoding!r} is unknown: try cp1252, latin-1 or utf-16") from None
        delimiter = _for_role(delimiter, role, "delimiter")
        if delimiter is not None:
            delimiter = DELIMITER_NAMES.get(delimiter, delimiter)
            if len(delimiter.encode()) > 1 or delimiter in ('"', "\n", "\r"):
                raise InputError(f"the delimiter must be one ASCII character, tab or space, found {delimiter!r}")
        return cls(encoding, delimiter, _for_role(sheet, role, "sheet"))


@dataclass(frozen=True)
class ReadOptions:
    """The keywords of `read_graph`, which documents them."""

    directed: bool = False
    source_column: ColumnChoice | None = None
    target_column: ColumnChoice | None = None
    weight_column: ColumnChoice | None = None
    drop_negative: bool = False
    header: bool | None = None
    layout: str | None = None
    bipartite: bool | None = None
    id_column: ColumnChoice | None = None
    feature_ids: Any = None
    ignore_columns: Sequence[ColumnChoice] = ()
    column_kinds: Mapping[ColumnChoice, str] = field(default_factory=dict)
    encoding: PerFile = None
    delimiter: PerFile = None
    sheet: PerFile = None
    recipe: dict[str, Any] | None = None

    def __post_init__(self) -> None:
        if self.layout not in (None, *LAYOUTS):
            raise InputError(f"the layout must be one of {', '.join(LAYOUTS)}, found {self.layout!r}")
        if (self.source_column is None) != (self.target_column is None):
            raise InputError("name both the source column and the target column, or neither")

    @property
    def is_bipartite(self) -> bool:
        """A model that was fitted on two kinds of node reads later graphs in the same way."""
        return bool(self.bipartite or (self.recipe or {}).get("bipartite"))

    @property
    def ignores_weights(self) -> bool:
        return self.weight_column is not None and str(self.weight_column).lower() == "none"

    def file(self, role: str) -> FileOptions:
        """The options for the file that plays one of `ROLES`."""
        return FileOptions.of(role, encoding=self.encoding, delimiter=self.delimiter, sheet=self.sheet)


def _for_role(value: PerFile, role: str, option: str) -> str | None:
    if isinstance(value, Mapping):
        if not set(value) <= {*ROLES, "*"}:
            advice = ": a graph's recipe goes in recipe=" if "columns" in value else ""
            raise InputError(f"{option} takes one value, or one for each of {', '.join(ROLES)}{advice}")
        value = value.get(role, value.get("*"))
    return None if value is None else str(value)
