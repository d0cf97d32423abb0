"""Node ids as a Parquet file, in run folders and stores."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from wsne_dgl.data.node_ids import has_mixed_ids
from wsne_dgl.utils.files import reading


def save_ids(ids: pd.Index, path: str | Path) -> None:
    """Write Parquet. A range is kept as its bounds, and tuples or mixed names as JSON."""
    import pyarrow.parquet as pq

    if isinstance(ids, pd.RangeIndex):
        table = pa.table({"range": [ids.start, ids.stop, ids.step]})
    elif has_mixed_ids(ids):
        table = pa.table({"json": [json.dumps(name, default=_plain_value) for name in ids]})
    else:
        table = pa.table({"id": pa.array(ids)})
    pq.write_table(table, path, use_dictionary=False, write_page_checksum=True)


def load_ids(path: str | Path) -> pd.Index:
    """Read what `save_ids` wrote."""
    import pyarrow.parquet as pq

    with reading(path, "a list of node ids"):
        table = pq.ParquetFile(path, page_checksum_verification=True).read()
        if "range" in table.column_names:
            return pd.RangeIndex(*table["range"].to_pylist())
        if "json" in table.column_names:
            names = [_as_tuples(json.loads(name)) for name in table["json"].to_pylist()]
            return pd.Index(names, dtype=object, tupleize_cols=False)
        return pd.Index(table["id"].to_pandas()).rename(None)


def _plain_value(name: Any) -> Any:
    return name.item() if isinstance(name, np.generic) else str(name)


def _as_tuples(value: Any) -> Any:
    return tuple(map(_as_tuples, value)) if isinstance(value, list) else value
