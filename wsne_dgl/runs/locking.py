"""Taking turns at a run folder, so that an answer cannot land in one that a save is about to swap away."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Hold the folder against other processes. A second hold from inside the block would wait for ever."""
    if sys.platform == "win32" or not folder.is_dir():
        yield
        return
    import fcntl

    while True:
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            with suppress(OSError):  # some network file systems cannot lock a folder
                fcntl.flock(descriptor, fcntl.LOCK_EX)
            # The holder before us may have swapped in a new folder, which has its own lock.
            if os.path.samestat(os.fstat(descriptor), folder.stat()):
                yield
                return
        finally:
            os.close(descriptor)
