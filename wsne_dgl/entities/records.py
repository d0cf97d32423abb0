"""The nodes of a graph as records: each field in the form in which it is compared, and in which a run keeps it."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp

from wsne_dgl.data.graph import Graph
from wsne_dgl.entities.tokens import plain_text
from wsne_dgl.errors import InputError
from wsne_dgl.io.tables.vectors import vector_matrix
from wsne_dgl.io.text_model import SUFFIX

# More columns of numbers than this are measurements of one thing, such as pixels, and not fields of their own.
MAX_NUMBER_FIELDS = 12
MATRIX = "features"  # what a matrix is called, which has no column name


@dataclass(frozen=True)
class Records:
    """Fields by name, each with a row for every record. An empty cell is an empty string, or NaN."""

    n_records: int
    names: dict[str, list[str]]  # the table's columns of each kind; its measurements make one field together
    texts: dict[str, np.ndarray]  # plain text as UTF-8 bytes, a line for each record
    numbers: dict[str, np.ndarray]  # (n,)
    vectors: dict[str, np.ndarray]  # (n, width)
    counts: list[np.ndarray]  # the data, indices and indptr of a sparse matrix of features, or nothing
    edges: np.ndarray  # (e, 2)

    @classmethod
    def of(cls, graph: Graph, like: Self | None = None) -> Self:
        """The fields of a graph. With `like`, exactly the fields of those records, read in the same way."""
        table = pd.DataFrame() if graph.node_table is None else graph.node_table
        names = _names_by_kind(table, graph.notes.get("columns", {})) if like is None else like.names
        if missing := [name for kind in names.values() for name in kind if name not in table]:
            raise InputError(f"the model was fitted on a column {missing[0]!r}, which this table lacks")
        texts = {name: _pack(plain_text(_as_text(table[name]))) for name in names["texts"]}
        numbers = {name: _as_numbers(table[name]) for name in names["numbers"]}
        vectors = {name: vector_matrix(table[name]) for name in names["vectors"]}

        matrix = None if texts or vectors else graph.features
        if (texts or vectors) and names["measurements"]:
            matrix = np.column_stack([_as_numbers(table[name]) for name in names["measurements"]])
        if (texts or vectors) and graph.features is not None and "partners" in graph.notes:
            ties = sp.csr_array(graph.features[:, : graph.notes["partners"]])  # of a bipartite input
            matrix = ties if matrix is None else sp.hstack([ties, sp.csr_array(np.nan_to_num(matrix))], format="csr")
        if like is not None and matrix is not None:
            matrix = sp.csr_array(matrix) if like.counts else _dense(matrix) if MATRIX in like.vectors else None
        counts = _parts(matrix) if isinstance(matrix, sp.sparray) else []
        if isinstance(matrix, np.ndarray):
            vectors[MATRIX] = matrix.astype(np.float32, copy=False)
        edges = graph.adjacency().tocoo()
        ends = np.c_[edges.row, edges.col].astype(np.int32)
        return cls(
            graph.n_nodes, names, texts, numbers, vectors, counts, ends[graph.directed | (edges.row < edges.col)]
        )

    @classmethod
    def of_features(cls, graph: Graph) -> Self:
        """The graph's feature matrix as its only field."""
        return cls.of(replace(graph, node_table=None))

    def text(self, name: str) -> pa.Array:
        """The plain text of one field."""
        whole = pa.array([self.texts[name].tobytes()], pa.large_string())
        return pc.split_pattern(whole, "\n").flatten()

    def count_matrix(self) -> sp.csr_array:
        """The sparse features, without the empty columns at their end."""
        return sp.csr_array(tuple(self.counts), shape=(self.n_records, self.counts[1].max(initial=0) + 1))

    def checksums(self) -> np.ndarray:
        """A number for each record, which changes when any of its fields does."""
        columns = [self.text(name).to_pandas() for name in self.texts] + list(self.numbers.values())
        # A text model's vectors vary in their last digits with the batch, and the text is there anyway.
        columns += [column for name, matrix in self.vectors.items() if not name.endswith(SUFFIX) for column in matrix.T]
        if self.counts:
            matrix = self.count_matrix()
            columns.append(matrix @ np.sin(np.arange(matrix.shape[1]) + 1))
        frame = pd.DataFrame(dict(enumerate(columns)), index=pd.RangeIndex(self.n_records))
        return pd.util.hash_pandas_object(frame.assign(constant=0), index=False).to_numpy()

    def at(self, rows: np.ndarray) -> Self:
        """Some of the records, in rising order, among which are all that have edges."""
        texts = {name: _pack(self.text(name).take(rows)) for name in self.texts}
        numbers, vectors = (
            {name: cells[rows] for name, cells in part.items()} for part in (self.numbers, self.vectors)
        )
        counts = _parts(self.count_matrix()[rows]) if self.counts else []
        edges = np.searchsorted(rows, self.edges).astype(np.int32)
        return type(self)(len(rows), self.names, texts, numbers, vectors, counts, edges)

    def followed_by(self, others: Self, rows: np.ndarray, places: np.ndarray) -> Self:
        """These records and then `rows` of the others, whose edges come too, with their ends moved to `places`."""
        shapes = [({name: matrix.shape[1] for name, matrix in part.vectors.items()}) for part in (self, others)]
        if shapes[0] != shapes[1] or bool(self.counts) != bool(others.counts):
            raise InputError("these features are not of the kind and width that the model was fitted on")
        texts = {name: _pack(pa.concat_arrays([self.text(name), others.text(name).take(rows)])) for name in self.texts}
        numbers = {name: np.r_[values, others.numbers[name][rows]] for name, values in self.numbers.items()}
        vectors = {name: np.r_[values, others.vectors[name][rows]] for name, values in self.vectors.items()}
        counts = []
        if self.counts:
            (data, indices, indptr), added = self.counts, others.count_matrix()[rows]
            counts = [
                np.r_[data, added.data],
                np.r_[indices, added.indices],
                np.r_[indptr, len(data) + added.indptr[1:]],
            ]
        edges = np.r_[self.edges, places[others.edges]].astype(np.int32)
        return type(self)(self.n_records + len(rows), self.names, texts, numbers, vectors, counts, edges)


def _names_by_kind(table: pd.DataFrame, uses: dict[str, str]) -> dict[str, list[str]]:
    """Whole numbers and dates are both texts and numbers, since they may be mistyped codes."""
    fields = [name for name in table if uses.get(name) != "ignored: row numbers"]
    numeric = [name for name in fields if table[name].dtype.kind in "biufM"]
    vectors = [name for name in fields if name not in numeric and isinstance(_first_value(table[name]), np.ndarray)]
    words = [name for name in fields if name not in numeric and name not in vectors]
    are_amounts = all(uses.get(name) in ("number", "count") for name in numeric)
    if len(numeric) > MAX_NUMBER_FIELDS or (are_amounts and not words):
        return {"texts": words, "numbers": [], "vectors": vectors, "measurements": numeric}
    codes = [name for name in numeric if table[name].dtype.kind == "M" or not (_as_numbers(table[name]) % 1 > 0).any()]
    return {"texts": words + codes, "numbers": numeric, "vectors": vectors, "measurements": []}


def _first_value(values: pd.Series) -> object:
    return values.iloc[values.notna().to_numpy().argmax()]


def _as_text(values: pd.Series) -> pd.Series:
    """A whole number reads the same whether or not an empty cell has made its column one of floats."""
    if values.dtype.kind == "M":
        return values.dt.strftime("%Y %m%d")
    return values.astype("string").str.removesuffix(".0") if values.dtype.kind == "f" else values.astype("string")


def _as_numbers(values: pd.Series) -> np.ndarray:
    if values.dtype.kind == "M":
        values = (values - pd.Timestamp(0, tz="UTC")) / pd.Timedelta(days=1)
    return pd.to_numeric(values, errors="coerce").to_numpy(np.float64, na_value=np.nan)


def _pack(texts: pa.Array) -> np.ndarray:
    return np.frombuffer("\n".join(texts.to_pylist()).encode(), np.uint8)


def _parts(matrix: sp.csr_array) -> list[np.ndarray]:
    return [matrix.data, matrix.indices, matrix.indptr]


def _dense(matrix: np.ndarray | sp.csr_array) -> np.ndarray:
    return matrix.toarray() if isinstance(matrix, sp.sparray) else matrix
