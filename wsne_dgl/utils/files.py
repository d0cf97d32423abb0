"""What every reader needs from a file: its kind, its bytes, a size limit and errors that name it."""

import errno
import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeAlias

import pyarrow as pa

from wsne_dgl.errors import InputError

PathLike: TypeAlias = str | os.PathLike[str]

GIB = 1 << 30
COMPRESSIONS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd"}


def format_suffix(path: PathLike) -> str:
    """The lower-case suffix that names the format, looking through a compression suffix."""
    name = Path(Path(path).name.lower())
    return Path(name.stem).suffix if name.suffix in COMPRESSIONS else name.suffix


def open_bytes(path: PathLike) -> pa.NativeFile:
    return pa.input_stream(Path(path), compression=COMPRESSIONS.get(Path(path).suffix.lower()))


def open_text(path: PathLike) -> io.TextIOWrapper:
    return io.TextIOWrapper(open_bytes(path), encoding="utf-8-sig", newline="")


def check_size(path: PathLike, size: int, limit: int, advice: str) -> None:
    if size > limit:
        raise InputError(f"{path}: it holds {size / GIB:,.1f} GiB, and the limit is {limit / GIB:g} GiB: {advice}")


@contextmanager
def reading(path: PathLike, kind: str) -> Iterator[None]:
    """Turn whatever a parser raises on a bad file into one line that names the file."""
    if not Path(path).exists():
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), str(path))
    try:
        yield
    except InputError as error:
        if str(error).startswith(str(path)):
            raise
        raise InputError(f"{path}: {error}") from None
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: it is not UTF-8 text ({error.reason}): save it as UTF-8") from error
    except PermissionError:
        raise
    except Exception as error:  # parsers raise anything from KeyError to zlib.error on damaged bytes
        cause = " ".join(str(error).split())[:200] or type(error).__name__
        raise InputError(f"{path}: it cannot be read as {kind}: {cause}") from error
