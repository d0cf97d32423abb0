"""Writes that either finish or leave the earlier result as it was."""

import ctypes
import errno
import glob
import os
import shutil
import socket
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import psutil

AT_FDCWD, RENAME_EXCHANGE = -100, 2  # from Linux's headers
NAME_LENGTH = 100  # of a name's 255 bytes, this leaves room for the host and the process


@contextmanager
def atomic_file(path: str | Path) -> Iterator[Path]:
    """Yield a temporary path with the same name, which replaces `path` if the block ends without an error."""
    path = Path(path)
    if path.is_dir():
        raise IsADirectoryError(errno.EISDIR, os.strerror(errno.EISDIR), str(path))
    if path.exists() and not path.is_file():  # a pipe or a device, such as /dev/stdout, must not be replaced
        yield path
        return
    path = path.resolve()
    with _staging_folder(path) as staging:
        yield staging / path.name
        _flush(staging / path.name)
        (staging / path.name).replace(path)
        _flush(path.parent)


@contextmanager
def atomic_folder(path: str | Path) -> Iterator[Path]:
    """Yield an empty folder, which replaces `path` if the block ends without an error.

    Linux swaps the two in one step. Elsewhere the old folder is first renamed to NAME.previous, where a kill between
    the two steps leaves it whole.
    """
    path = Path(path).resolve()
    if path.exists() and not path.is_dir():
        raise NotADirectoryError(errno.ENOTDIR, os.strerror(errno.ENOTDIR), str(path))
    with _staging_folder(path) as staging:
        yield staging
        for written in [*staging.rglob("*"), staging]:
            _flush(written)
        if not path.exists():
            staging.rename(path)
        elif not _exchange(staging, path):
            previous = path.rename(path.with_name(f"{path.name}.previous"))
            staging.rename(path)
            previous.rename(staging)
        _flush(path.parent)


@contextmanager
def _staging_folder(path: Path) -> Iterator[Path]:
    """A hidden folder beside `path`, so on the same file system. Those left by killed processes are cleared."""
    prefix = f".{path.name[:NAME_LENGTH]}.partial-{socket.gethostname()}-"
    for left in path.parent.glob(f"{glob.escape(prefix)}*"):
        owner = left.name.removeprefix(prefix).partition("-")[0]
        if owner.isdigit() and not psutil.pid_exists(int(owner)):
            shutil.rmtree(left, ignore_errors=True)
    staging = path.with_name(f"{prefix}{os.getpid()}-{os.urandom(4).hex()}")
    try:
        staging.mkdir(parents=True)
        yield staging
    except OSError as error:
        if _is_out_of_room(error):
            cause = "no space left to write it, so nothing was changed: free some space, or write to another disk"
            raise OSError(error.errno or errno.ENOSPC, cause, str(path)) from error
        if error.filename == str(staging):  # a name that the user has never seen
            error.filename = str(path)
        raise
    finally:
        shutil.rmtree(staging, ignore_errors=True)


def _is_out_of_room(error: OSError) -> bool:
    short_write = error.errno is None and "requested and" in str(error)  # all that NumPy says of a full disk
    return short_write or error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def _exchange(first: Path, second: Path) -> bool:
    """Swap two folders in one step. False where the system or the file system cannot."""
    if sys.platform != "linux":
        return False
    rename = getattr(ctypes.CDLL(None), "renameat2", None)
    if rename is None:
        return False
    return rename(AT_FDCWD, bytes(first), AT_FDCWD, bytes(second), RENAME_EXCHANGE) == 0


def _flush(path: Path) -> None:
    if os.name != "posix":  # Windows cannot open a folder, or flush a file opened for reading
        return
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
