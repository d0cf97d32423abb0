"""Nested arrays and JSON values as one .npz file that loads without unpickling. `rebuild` restores dataclasses."""

import json
import zipfile
from dataclasses import is_dataclass
from pathlib import Path
from types import UnionType
from typing import Any, get_args, get_origin, get_type_hints

import numpy as np

from wsne_dgl.errors import InputError
from wsne_dgl.utils.atomic import atomic_file
from wsne_dgl.utils.files import reading


def write_archive(path: Path, value: dict[str, Any]) -> None:
    """The arrays become members of the file, and the rest one JSON tree that names them."""
    arrays: dict[str, Any] = {}

    def set_aside(item: Any) -> Any:
        if isinstance(item, np.generic):
            return item.item()
        if is_dataclass(item):
            return vars(item)
        name = f"array_{len(arrays)}"
        arrays[name] = item
        return {"$array": name}

    tree = np.frombuffer(json.dumps(value, default=set_aside).encode(), np.uint8)
    with atomic_file(path) as temporary, temporary.open("wb") as file:
        np.savez(file, tree=tree, **arrays)


def read_archive(path: Path) -> dict[str, Any]:
    """What `write_archive` was given, with dicts for its dataclasses and lists for its tuples."""
    with reading(path, "an archive of arrays"), zipfile.ZipFile(path) as archive:

        def read_array(name: str) -> np.ndarray:
            with archive.open(f"{name}.npy") as file:
                array = np.lib.format.read_array(file)
                # The zip format verifies a checksum only at the end, which a damaged header could stop short of.
                if file.read(1):
                    raise InputError("it is damaged")
            return array

        text = read_array("tree").tobytes()
        return json.loads(text, object_hook=lambda item: read_array(item["$array"]) if "$array" in item else item)


def rebuild(kind: Any, value: Any) -> Any:
    """A value from `read_archive` as the type `kind`, following the annotations of dataclasses, lists and tuples."""
    if isinstance(kind, UnionType):  # an optional field
        kind = get_args(kind)[0]
    if isinstance(value, dict) and isinstance(kind, type) and is_dataclass(kind):
        hints = get_type_hints(kind)
        return kind(**{name: rebuild(hints[name], item) for name, item in value.items()})
    if isinstance(value, list) and get_origin(kind) in (list, tuple):
        return get_origin(kind)(rebuild(get_args(kind)[0], item) for item in value)
    return value
