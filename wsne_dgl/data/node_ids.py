"""The user's names for nodes: numbering them and looking them up.

Two ids name the same node when they read the same: 7 is "7", while "007" is another node.
"""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from wsne_dgl.data.arrow import Column, as_column, as_index, as_text, chunks_of, concatenate, integers_if_possible, tidy
from wsne_dgl.errors import InputError
from wsne_dgl.utils.threads import parallel_map, thread_count


def locate(ids: pd.Index, wanted: Any, what: str) -> np.ndarray:
    """The position of each wanted id, in the shape of `wanted`. `what` names them in the error for an unknown one."""
    wanted = as_id_array(wanted, ids)
    positions = find(ids, wanted)
    unknown = np.flatnonzero(positions < 0)
    if len(unknown):
        place = np.unravel_index(unknown[0], positions.shape)
        name = wanted.iloc[place] if isinstance(wanted, pd.DataFrame) else np.asarray(wanted)[place]
        raise InputError(f"{what}: {unknown_node(name, ids)}")
    return positions


def unknown_node(name: Any, ids: pd.Index) -> str:
    """The words of an error about a node that the graph lacks."""
    hint = f" (its nodes are {ids[0]} to {ids[-1]})" if isinstance(ids, pd.RangeIndex) and len(ids) else ""
    return f"node {str(name)[:60]!r} is not in the graph{hint}"


def find(ids: pd.Index, wanted: Any) -> np.ndarray:
    """The int64 position of each wanted id, in the shape of `wanted`; -1 for an unknown one."""
    wanted = as_id_array(wanted, ids)
    if isinstance(wanted, pd.DataFrame):
        both = concatenate([as_column(column) for _, column in wanted.items()])
        return find(ids, both).reshape(wanted.shape[::-1]).T
    if isinstance(wanted, np.ndarray) and wanted.ndim != 1:
        return find(ids, wanted.ravel()).reshape(wanted.shape)
    column = as_column(wanted)
    if isinstance(ids, pd.RangeIndex) and pa.types.is_signed_integer(column.type) and not column.null_count:
        return ids.get_indexer(np.asarray(column, np.int64)).astype(np.int64, copy=False)
    known = as_column(ids)
    if pa.types.is_integer(known.type):
        column = integers_if_possible(column)
    if known.type != column.type:
        known, column = as_text(known), as_text(column)
    positions = pc.index_in(column, known, skip_nulls=True)
    if positions.null_count and not pa.types.is_integer(known.type):
        positions = pc.coalesce(positions, pc.index_in(tidy(column), tidy(known), skip_nulls=True))
    return np.asarray(positions.fill_null(-1)).astype(np.int64)


def has_mixed_ids(ids: pd.Index) -> bool:
    """Whether the ids are tuples or of several types. Before pandas 3, plain text has the type `object` too."""
    return ids.dtype == object and ids.inferred_type != "string"


def as_id_array(wanted: Any, ids: pd.Index) -> Any:
    """Nested lists as an object array, in which a tuple that names a node counts as one id."""
    if isinstance(wanted, np.ndarray | pd.DataFrame | pd.Series | pd.Index | pa.Array | pa.ChunkedArray):
        return wanted
    if hasattr(wanted, "detach"):
        return wanted.detach().cpu().numpy()
    if isinstance(wanted, str) or not np.iterable(wanted):
        return np.array(wanted, object)
    if not has_mixed_ids(ids):
        return np.array(list(wanted), object)
    names = set(map(str, ids))

    def flatten(item: Any) -> Any:
        if not isinstance(item, list | tuple) or (isinstance(item, tuple) and str(item) in names):
            return str(item) if isinstance(item, tuple) else item
        return [flatten(part) for part in item]

    return np.array(flatten(wanted if isinstance(wanted, tuple) else list(wanted)), object)


def number_nodes(column: Column) -> tuple[np.ndarray, pd.Index]:
    """The distinct ids in sorted order, and the position among them of each value."""
    column = integers_if_possible(column)
    if pa.types.is_integer(column.type) and len(column):
        values = np.asarray(column)
        if values.min() >= 0 and values.max() < 4 * len(values):  # a look-up table beats hashing
            present = np.zeros(int(values.max()) + 1, bool)
            present[values] = True
            ids = as_index(pa.array(np.flatnonzero(present)))
            return values if present.all() else (np.cumsum(present) - 1)[values], ids
    # Hashing waits on memory, so a few threads share it. More would only lengthen the merge of their dictionaries.
    step = max(1 << 20, -(-len(column) // min(4, thread_count())))
    parts = parallel_map(pc.dictionary_encode, [column[start : start + step] for start in range(0, len(column), step)])
    encoded = concatenate([pa.concat_arrays(chunks_of(part)) for part in parts]).combine_chunks()
    order = np.asarray(pc.sort_indices(encoded.dictionary))
    ranks = np.empty(len(order), np.int32)
    ranks[order] = np.arange(len(order))
    return ranks[np.asarray(encoded.indices)], as_index(encoded.dictionary.take(order))
