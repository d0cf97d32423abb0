"""The matrices of a MATLAB .mat file, under the names that published data sets give them."""

import io
import struct
import zlib
from typing import Any

import numpy as np
import scipy.sparse as sp

from wsne_dgl.data.graph import check_compressed
from wsne_dgl.errors import InputError
from wsne_dgl.io.tables.table import list_names
from wsne_dgl.utils.files import PathLike, open_bytes

ADJACENCY_NAMES = ("network", "a", "adj", "adjacency", "w", "graph", "net")
FEATURE_NAMES = ("attributes", "features", "x", "fea", "feature", "attrb")
HEADER_BYTES = 128
BYTE_ORDERS = {b"\x00\x01IM": "<", b"\x01\x00MI": ">"}  # how the header of a version 5 to 7 file ends
MATRIX, COMPRESSED = 14, 15
PLAIN_TYPES = (1, 2, 3, 4, 5, 6, 7, 9, 12, 13, 16, 17, 18)


class MatlabFile:
    """The numeric matrices of a .mat file, including those inside a struct such as SuiteSparse's `Problem`."""

    def __init__(self, path: PathLike) -> None:
        from scipy.io import loadmat

        with open_bytes(path) as stream:
            data = stream.read()
        if byte_order := BYTE_ORDERS.get(data[124:HEADER_BYTES]):
            _check_elements(memoryview(data)[HEADER_BYTES:], byte_order)
        try:
            variables = loadmat(io.BytesIO(data), spmatrix=False)
        except NotImplementedError as error:
            raise InputError("MATLAB's -v7.3 files cannot be read: save it with -v7") from error
        for value in list(variables.values()):
            if isinstance(value, np.ndarray) and value.dtype.names and value.size == 1:
                variables |= {name: value[name].item() for name in value.dtype.names if name not in variables}
        self.matrices = {name: value for name, value in variables.items() if _is_numeric(value)}
        for matrix in self.matrices.values():
            if sp.issparse(matrix) and matrix.format == "csc":
                check_compressed(matrix)

    def __getitem__(self, name: str) -> Any:
        if name not in self.matrices:
            raise InputError(f"it has no matrix {name!r}; its matrices are {list_names(list(self.matrices))}")
        return self.matrices[name]

    def graph(self, *, two_kinds: bool) -> tuple[Any, Any]:
        """The adjacency matrix, and the features if there are any under a usual name."""
        names = [name for name, matrix in self.matrices.items() if min(matrix.shape) > 1]
        squares = [name for name in names if two_kinds or len(set(self[name].shape)) == 1] or names
        name = self._choose(squares, ADJACENCY_NAMES, "the adjacency matrix", "A")
        features = [other for other in names if other != name and other.lower() in FEATURE_NAMES]
        return self[name], self[features[0]] if len(features) == 1 else None

    def features(self) -> Any:
        names = [name for name, matrix in self.matrices.items() if matrix.shape[0] > 1]
        return self[self._choose(names, FEATURE_NAMES, "the features", "X")]

    @staticmethod
    def _choose(names: list[str], usual_names: tuple[str, ...], what: str, best_name: str) -> str:
        chosen = names if len(names) == 1 else [name for name in names if name.lower() in usual_names]
        if len(chosen) != 1:
            found = f"any of {list_names(names)} could be" if names else "no matrix in it could be"
            raise InputError(f"{found} {what}: save it by itself, or call it {best_name}")
        return chosen[0]


def _check_elements(data: memoryview, byte_order: str) -> None:
    """SciPy's reader crashes on an element of an unknown type, so it never sees one."""
    start = 0
    while start + 8 <= len(data):
        kind, size = struct.unpack_from(f"{byte_order}II", data, start)
        if kind >> 16:  # a small element keeps its size beside its type, and its data in the tag
            kind, size = kind & 0xFFFF, 0
        body = data[start + 8 : start + 8 + size]
        if kind not in (*PLAIN_TYPES, MATRIX, COMPRESSED) or len(body) < size:
            raise InputError("it is cut short or damaged")
        if kind in (MATRIX, COMPRESSED):
            _check_elements(body if kind == MATRIX else memoryview(zlib.decompress(body)), byte_order)
        padding = 0 if kind == COMPRESSED else -size % 8
        start += 8 + size + padding


def _is_numeric(value: Any) -> bool:
    return (sp.issparse(value) or isinstance(value, np.ndarray)) and value.ndim == 2 and value.dtype.kind in "biuf"
