"""Arrays that are mapped from files, so that processes share their pages."""

import mmap
from pathlib import Path
from typing import Any

import numpy as np

from wsne_dgl.errors import InputError
from wsne_dgl.utils.files import PathLike


def map_array(path: PathLike, start: int = 0, size: int | None = None) -> np.ndarray:
    """Map the .npy data at `start`, read-only, so that processes share its pages."""
    with Path(path).open("rb") as file:
        file.seek(start)
        if np.lib.format.read_magic(file) == (1, 0):
            shape, fortran, dtype = np.lib.format.read_array_header_1_0(file)
        else:
            shape, fortran, dtype = np.lib.format.read_array_header_2_0(file)
        offset = file.tell()
    if dtype.hasobject:
        raise InputError("it holds pickled objects, which are never loaded: save plain numbers or text")
    size = Path(path).stat().st_size if size is None else size
    if offset - start + np.prod(shape, dtype=object) * dtype.itemsize != size:
        raise InputError(f"it is cut short or damaged: its size does not fit its shape {shape}")
    return np.asarray(np.memmap(path, dtype, "r", offset, shape, "F" if fortran else "C"))


def release_pages(array: Any) -> None:
    """Take a read-only mapped array out of this process's memory. Reading it again brings it back from the cache."""
    while isinstance(array, np.ndarray):
        array = array.base
    if isinstance(array, mmap.mmap) and memoryview(array).readonly:
        array.madvise(mmap.MADV_DONTNEED)
