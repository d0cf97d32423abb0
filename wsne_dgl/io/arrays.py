"""Matrices in .npy, .npz, .mat and Matrix Market files. Large uncompressed ones are memory-mapped."""

import io
import re
import struct
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp

from wsne_dgl.data.graph import Matrix, check_compressed, check_node_count
from wsne_dgl.errors import InputError
from wsne_dgl.io.matlab import MatlabFile
from wsne_dgl.io.tables.table import list_names
from wsne_dgl.utils.chunks import row_chunks
from wsne_dgl.utils.files import PathLike, format_suffix, open_bytes, reading, seekable
from wsne_dgl.utils.mapping import map_array

MATRIX_SUFFIXES = (".npy", ".npz", ".mtx", ".mat")
MAP_ABOVE_BYTES = 1 << 24  # a smaller array is quicker to read, which also checks its checksum
MAX_FEATURE_COLUMNS = 10_000_000


class Archive:
    """The arrays of an .npz file, read on demand and never unpickled."""

    def __init__(self, path: PathLike) -> None:
        self.file = seekable(path)
        with zipfile.ZipFile(self.file) as archive:
            self.members = {member.filename.removesuffix(".npy"): member for member in archive.infolist()}

    def __contains__(self, name: str) -> bool:
        return name in self.members

    def __getitem__(self, name: str) -> np.ndarray:
        if name not in self:
            raise InputError(f"it has no array {name!r}; its arrays are {list_names(list(self.members))}")
        member = self.members[name]
        is_stored = member.compress_type == zipfile.ZIP_STORED
        if isinstance(self.file, Path) and is_stored and member.file_size > MAP_ABOVE_BYTES:
            with self.file.open("rb") as file:
                file.seek(member.header_offset + 26)  # the lengths of the name and the extras that precede the data
                start = member.header_offset + 30 + sum(struct.unpack("<HH", file.read(4)))
            return map_array(self.file, start, member.file_size)
        with zipfile.ZipFile(self.file) as archive, archive.open(member) as stream:
            return np.lib.format.read_array(stream, allow_pickle=False)

    def get(self, name: str) -> np.ndarray | None:
        return self[name] if name in self.members else None

    def sparse(self, prefix: str, layout: str = "csr") -> Any:
        """The matrix kept as PREFIXindices, PREFIXindptr, PREFIXshape and, unless all are 1, PREFIXdata."""
        indices, indptr, shape = (self[prefix + part] for part in ("indices", "indptr", "shape"))
        if indices.dtype.kind not in "iu" or indptr.dtype.kind not in "iu" or indptr[-1] != len(indices):
            raise InputError(f"{prefix}indices and {prefix}indptr do not describe a sparse matrix")
        data = self[f"{prefix}data"] if f"{prefix}data" in self else np.ones(len(indices), np.float32)
        parts = (data.astype(np.float32) if data.dtype == np.float16 else data, np.require(indices, None, "A"), indptr)
        return (sp.csr_array if layout == "csr" else sp.csc_array)(parts, shape=tuple(shape))


def read_array(path: PathLike) -> np.ndarray:
    """An .npy file, mapped unless it is compressed."""
    file = seekable(path)
    return map_array(file) if isinstance(file, Path) else np.lib.format.read_array(file, allow_pickle=False)


def read_matrix(path: PathLike) -> Any:
    """The one matrix in a file, dense or sparse."""
    with reading(path, "a matrix"):
        if format_suffix(path) == ".npy":
            return read_array(path)
        if format_suffix(path) == ".mat":
            return MatlabFile(path).features()
        if format_suffix(path) == ".mtx":
            return _read_matrix_market(path)
        archive = Archive(path)
        if "format" in archive:
            layout = archive["format"].astype(str).item()
            return archive.sparse("", layout) if layout in ("csr", "csc") else sp.load_npz(seekable(path))
        if len(archive.members) == 1:
            return archive[next(iter(archive.members))]
        if (features := benchmark_features(archive)) is not None:
            return features
        raise InputError(f"expected a matrix from scipy.sparse.save_npz, found {list_names(list(archive.members))}")


def _read_matrix_market(path: PathLike) -> Any:
    """SciPy's parser reads "2,5" as 2, and crashes on a NUL or on a last line with no end, so it sees neither."""
    from scipy.io import mmread

    with open_bytes(path) as stream:
        data = stream.read() + b"\n"
    size_line = re.search(rb"(?m)^\s*[^%\s]", data)
    start = size_line.start() if size_line else len(data)
    if strays := data[start:].translate(None, b"0123456789+-.eE \t\r\n"):
        line = data.count(b"\n", 0, data.index(strays[:1], start)) + 1
        raise InputError(f"{path}, line {line}: expected only numbers, found {chr(strays[0])!r}")
    return mmread(io.BytesIO(data), spmatrix=False)


def benchmark_features(archive: Archive) -> Any:
    """The features of an archive in the gnn-benchmark layout, if it has any."""
    return archive.sparse("attr_") if "attr_indices" in archive else archive.get("attr_matrix")


def as_numpy(values: Any) -> Any:
    """A tensor or nested lists as a NumPy array, or a SciPy one if sparse. Arrays pass through."""
    if not hasattr(values, "detach"):
        return values if sp.issparse(values) else np.asarray(values)
    tensor = values.detach().cpu()
    tensor = tensor.float() if tensor.is_floating_point() and tensor.element_size() < 4 else tensor
    if str(tensor.layout) == "torch.strided":
        return tensor.numpy()
    tensor = tensor.to_sparse_coo().coalesce()
    return sp.coo_array((tensor.values().numpy(), tuple(tensor.indices().numpy())), shape=tuple(tensor.shape))


def as_features(values: Any) -> Matrix:
    """A finite float32 matrix, which shares the memory of one that is already so."""
    matrix = as_numpy(values)
    matrix = matrix.reshape(-1, 1) if matrix.ndim == 1 else matrix
    if matrix.ndim != 2 or matrix.dtype.kind not in "biuf" or matrix.shape[1] == 0:
        raise InputError(f"features must be a matrix of numbers, found {matrix.dtype} of shape {matrix.shape}")
    check_node_count(matrix.shape[0])
    if matrix.shape[1] > MAX_FEATURE_COLUMNS:
        raise InputError(f"the features have {matrix.shape[1]:,} columns, and the limit is {MAX_FEATURE_COLUMNS:,}")
    with np.errstate(over="ignore"):
        matrix = _as_csr(matrix) if sp.issparse(matrix) else np.asarray(matrix, np.float32, order="C")
    entries = matrix.data if sp.issparse(matrix) else matrix.reshape(-1)
    for chunk in row_chunks(len(entries)):
        if not (finite := np.isfinite(entries[chunk])).all():
            entry = chunk.start + int(finite.argmin())
            row = sp.coo_array(matrix).row[entry] if sp.issparse(matrix) else entry // matrix.shape[1]
            found = "NaN" if np.isnan(entries[entry]) else "infinity"
            raise InputError(f"features must be finite, found {found} in row {row}")
    return matrix


def _as_csr(matrix: Any) -> sp.csr_array:
    if matrix.format in ("csr", "csc"):
        check_compressed(matrix)
    matrix = sp.csr_array(matrix)
    matrix.data = np.require(matrix.data, np.float32, "A")
    if not matrix.has_canonical_format:
        matrix = matrix.copy()
        matrix.sum_duplicates()
    return matrix
