"""Tables whose columns come with types: DataFrames and Parquet."""

import base64
import os
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from wsne_dgl.data.arrow import Column, to_arrow
from wsne_dgl.io.tables.patterns import FIRST_CELLS
from wsne_dgl.io.tables.table import Table
from wsne_dgl.io.tables.vectors import vector_cells
from wsne_dgl.io.tables.writing import PARQUET_SUFFIXES
from wsne_dgl.utils.files import PathLike, format_suffix, seekable

UNNAMED_INDEX = "(index)"


def as_frame(value: Any) -> Any:
    """A Series, or a table of Arrow or Polars, as a DataFrame. Anything else passes through."""
    if isinstance(value, pd.Series):
        return value.to_frame()
    return value.to_pandas() if hasattr(value, "to_pandas") and hasattr(value, "columns") else value


def from_frame(frame: pd.DataFrame, source: str) -> Table:
    """The levels of a MultiIndex come first, as pandas shows them. Any other index that says something comes last."""
    index = frame.index
    named_values = [(str(name), values) for name, values in frame.items()]
    place_of_index = None
    if isinstance(index, pd.MultiIndex):
        names = [f"level {level}" if name is None else str(name) for level, name in enumerate(index.names, 1)]
        levels = [(name, pd.Series(index.get_level_values(level))) for level, name in enumerate(names)]
        named_values = [(name, values) for name, values in levels if name not in frame.columns] + named_values
    elif index.name not in frame.columns and (index.name is not None or not has_default_index(frame)):
        place_of_index = len(named_values)
        named_values.append((UNNAMED_INDEX if index.name is None else str(index.name), pd.Series(index)))
    return Table(
        source,
        [name for name, _ in named_values],
        [_as_arrow(values) for _, values in named_values],
        lambda row: f"{source}, row {row + 1}",
        index=place_of_index,
    )


def has_default_index(frame: pd.DataFrame) -> bool:
    return frame.index.equals(pd.RangeIndex(len(frame)))


def is_parquet(path: PathLike) -> bool:
    """Whether it is a Parquet file, or a folder of parts as Spark and Dask write them."""
    return format_suffix(path) in PARQUET_SUFFIXES or any(Path(path).glob("*.parquet"))


def read_parquet(path: PathLike) -> Table:
    """A file or a folder of parts, with the index and the categories that it was written with."""
    import pyarrow.parquet as pq

    if Path(path).is_dir():
        parts = pq.ParquetDataset(path)
        stored, first_part = parts.read(), pq.ParquetFile(parts.files[0])
    else:
        first_part = pq.ParquetFile(seekable(path))
        stored = first_part.read()
    table = from_frame(stored.to_pandas(types_mapper=pd.ArrowDtype), os.fspath(path))
    # Parquet gives categories of numbers back as plain numbers. The schema that they were written with knows better.
    if written := (first_part.metadata.metadata or {}).get(b"ARROW:schema"):
        for field in pa.ipc.read_schema(pa.py_buffer(base64.b64decode(written))):
            if pa.types.is_dictionary(field.type) and field.name in table.names:
                place = table.names.index(field.name)
                table.columns[place] = table.columns[place].dictionary_encode()
    return table


def _as_arrow(values: pd.Series) -> Column:
    if (vectors := vector_cells(values)) is not None:
        return vectors
    if _holds_bytes(values):  # such as images or geometries, which need not be text
        values = values.astype(object).str.decode("utf-8", "backslashreplace")
    column = to_arrow(np.asarray(values) if isinstance(values.dtype, pd.SparseDtype) else values)
    is_dictionary = isinstance(values.dtype, pd.ArrowDtype) and pa.types.is_dictionary(values.dtype.pyarrow_dtype)
    return column.dictionary_encode() if is_dictionary or isinstance(values.dtype, pd.CategoricalDtype) else column


def _holds_bytes(values: pd.Series) -> bool:
    return pd.api.types.infer_dtype(values.head(FIRST_CELLS).astype(object)) == "bytes"
