"""What every reader needs from a file: its kind, its bytes, a size limit and errors that name it."""

import errno
import io
import os
import zipfile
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
    """The lower-case suffix that names the format, looking through a compression suffix or into a .zip."""
    name = Path(_zip_member(path).filename if is_zip(path) else Path(path).name)
    name = Path(name.name.lower())
    return Path(name.stem).suffix if name.suffix in COMPRESSIONS else name.suffix


def is_zip(path: PathLike) -> bool:
    return Path(path).suffix.lower() == ".zip" and Path(path).is_file()


def open_bytes(path: PathLike) -> pa.NativeFile:
    """A stream of the file's bytes, decompressed."""
    if not is_zip(path):
        return pa.input_stream(Path(path), compression=COMPRESSIONS.get(Path(path).suffix.lower()))
    member = _zip_member(path)
    with zipfile.ZipFile(path) as archive:  # the member stays open when the archive closes
        stream = archive.open(member)
    return pa.input_stream(stream, compression=COMPRESSIONS.get(Path(member.filename).suffix.lower()))


def open_utf8(path: PathLike, encoding: str = "utf-8") -> pa.NativeFile:
    """A stream of the file's text as UTF-8. This is the one place where an encoding is applied."""
    return pa.transcoding_input_stream(open_bytes(path), encoding, "utf-8")


def open_text(path: PathLike, encoding: str = "utf-8") -> io.TextIOWrapper:
    """The text without a byte-order mark, and with its line endings as they are."""
    return io.TextIOWrapper(open_utf8(path, encoding), encoding="utf-8-sig", newline="")


def seekable(path: PathLike) -> Path | io.BytesIO:
    """The file for a reader that jumps about in it: the path itself, or its bytes if they are compressed."""
    if not is_zip(path) and Path(path).suffix.lower() not in COMPRESSIONS:
        return Path(path)
    with open_bytes(path) as stream:
        return io.BytesIO(stream.read())


def check_size(path: PathLike, limit: int, advice: str, size: int | None = None) -> None:
    """Refuse a file whose `size` is above `limit`. By default it is the size on disk, or that inside a .zip."""
    if size is None:
        size = _zip_member(path).file_size if is_zip(path) else Path(path).stat().st_size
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
    except UnicodeError as error:
        raise not_text_error(path, getattr(error, "encoding", "")) from error
    except PermissionError:
        raise
    except Exception as error:  # parsers raise anything from KeyError to zlib.error on damaged bytes
        cause = " ".join(str(error).split())[:200] or type(error).__name__
        raise InputError(f"{path}: it cannot be read as {kind}: {cause}") from error


def not_text_error(path: PathLike, encoding: str) -> InputError:
    """The error for bytes that are not text in `encoding`."""
    if encoding != "utf-8":
        return InputError(
            f"{path}: it is not text in that encoding: to name one file's alone, use --encoding graph=NAME"
        )
    return InputError(
        f"{path}: it is not UTF-8 text: name its encoding with --encoding, "
        "such as cp1252 for Excel's CSV or utf-16 for its Unicode text"
    )


def _zip_member(path: PathLike) -> zipfile.ZipInfo:
    """The one file in a .zip, beside the hidden ones that macOS adds."""
    with reading(path, "a .zip"), zipfile.ZipFile(path) as archive:
        members = [item for item in archive.infolist() if not (item.is_dir() or Path(item.filename).name[0] == ".")]
        if len(members) != 1:
            names = ", ".join(repr(member.filename) for member in members[:5])
            raise InputError(f"expected one file in it, found {len(members)} ({names}): unzip it")
    return members[0]
