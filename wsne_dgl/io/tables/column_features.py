"""From a node table's typed columns to a feature matrix, by a recipe.

Columns fall into blocks by kind. A table of one kind keeps its natural scale, so that counts stay counts. In a mixed
table every block gets a total variance of 1, so that a thousand words do not drown three numbers.
"""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from wsne_dgl.data.graph import Matrix
from wsne_dgl.errors import InputError
from wsne_dgl.io.tables.vectors import vector_matrix
from wsne_dgl.io.tables.words import WordCounts

KINDS = ("number", "count", "category", "text", "vector")
BAGS = ("count", "text")
MAX_DENSE_EXTRA_COLUMNS = 256  # with more columns of categories and words than this, the features are sparse
MAX_SCORE = 1e6  # standard deviations, for a column without fences
EPOCH = pd.Timestamp("1970-01-01", tz="UTC").as_unit("s")  # in nanoseconds, the year 9999 would overflow
SECONDS_IN_A_DAY = 86_400


def join_blocks(blocks: dict[str, Any], recipe: dict[str, Any]) -> tuple[Matrix | None, list[str] | None]:
    """The features and their names, or None if no column is of use."""
    if not blocks:
        return None, None
    names = [name for kind in blocks for column in _of_kind(recipe, kind) for name in _feature_names(column)]
    scaling = recipe["scaling"]
    parts = [scale_block(block, scaling[kind]) if scaling else block for kind, block in blocks.items()]
    extra_columns = sum(part.shape[1] for part in parts if sp.issparse(part))
    if extra_columns > MAX_DENSE_EXTRA_COLUMNS or (len(blocks) == 1 and blocks.keys() <= set(BAGS)):
        return sp.hstack([sp.csr_array(part) for part in parts], format="csr", dtype=np.float32), names
    return np.hstack([part.toarray() if sp.issparse(part) else part for part in parts], dtype=np.float32), names


def feature_blocks(frame: pd.DataFrame, recipe: dict[str, Any], counted: dict[str, WordCounts]) -> dict[str, Any]:
    """For each kind, its columns side by side: dense for numbers and vectors, and else CSR.

    `counted` has the text columns whose words have been counted already.
    """
    blocks = {}
    placeholders = recipe.get("placeholders", ())
    for kind in KINDS:
        columns = _of_kind(recipe, kind)
        if not columns:
            continue
        if kind == "count":
            blocks[kind] = _counts((as_floats(frame[column["name"]], placeholders) for column in columns), len(frame))
        elif kind == "number":
            scores = [_scores(as_floats(frame[column["name"]], placeholders), column) for column in columns]
            blocks[kind] = np.hstack(scores)
        elif kind == "vector":
            vectors = [_vectors(frame[column["name"]], column, rescale=len(columns) > 1) for column in columns]
            blocks[kind] = np.hstack(vectors)
        elif kind == "category":
            blocks[kind] = sp.hstack([_one_hot(frame[column["name"]], column) for column in columns], format="csr")
        else:
            counts = (counted.get(column["name"]) or WordCounts.of(frame[column["name"]]) for column in columns)
            bags = [words.bag(column["words"]) for words, column in zip(counts, columns, strict=True)]
            blocks[kind] = sp.hstack(bags, format="csr")
    return blocks


def scale_block(block: Any, scaling: dict[str, Any]) -> Any:
    """A block times its factor, after TF-IDF if it is a bag of words."""
    if "idf" in scaling:
        block = block @ sp.diags_array(scaling["idf"])
        lengths = np.sqrt((block * block).sum(axis=1))
        block = sp.diags_array(1 / lengths.clip(min=1e-30)) @ block
    return block * scaling["factor"]


def as_floats(values: pd.Series, placeholders: Sequence[float] = ()) -> np.ndarray:
    """Numbers, flags or dates as float64, with NaN for an empty cell. Dates count days."""
    if values.dtype.kind == "M":
        values = (values - EPOCH).dt.total_seconds() / SECONDS_IN_A_DAY
    floats = values.to_numpy(np.float64, na_value=np.nan)
    return np.where(np.isin(floats, placeholders), np.nan, floats) if placeholders else floats


def category_names(values: pd.Series) -> pd.Series:
    """Words in lower case, and codes without a decimal point."""
    if values.dtype.kind in "iuf":
        return values.astype("string").str.removesuffix(".0")
    return values.astype("string").str.lower()


def _of_kind(recipe: dict[str, Any], kind: str) -> list[dict[str, Any]]:
    return [column for column in recipe["columns"] if column["kind"] == kind]


def _scores(values: np.ndarray, column: dict[str, Any]) -> np.ndarray:
    """The standardised column, in which an empty cell is the mean, and a flag for each of its levels."""
    limited = values.clip(column.get("low", -np.inf), column.get("high", np.inf))
    scores = np.nan_to_num(limited / column["scale"] - column["mean"] / column["scale"]).clip(-MAX_SCORE, MAX_SCORE)
    flags = values[:, None] == np.array(column.get("levels", []))
    return np.hstack([scores[:, None], flags], dtype=np.float32)


def _counts(columns: Iterable[np.ndarray], n_rows: int) -> sp.csr_array:
    rows, data = [], []
    for column in columns:
        rows.append(np.flatnonzero(column > 0))
        data.append(column[rows[-1]].astype(np.float32))
    indptr = np.cumsum([0, *map(len, rows)])
    return sp.csc_array((np.concatenate(data), np.concatenate(rows), indptr), shape=(n_rows, len(rows))).tocsr()


def _vectors(values: pd.Series, column: dict[str, Any], *, rescale: bool) -> np.ndarray:
    """An empty cell is the mean vector. Several columns of vectors are brought to one scale."""
    mean, low, high = (np.array(column[name], np.float32) for name in ("mean", "low", "high"))
    vectors = vector_matrix(values)
    if vectors.shape[1] != len(mean) and values.notna().any():
        raise InputError(f"expected vectors of {len(mean):,} numbers in {column['name']!r}, found {vectors.shape[1]:,}")
    vectors = np.where(np.isnan(vectors), mean, vectors).clip(low, high)
    return vectors / np.float32(column["scale"]) if rescale else vectors


def _one_hot(values: pd.Series, column: dict[str, Any]) -> sp.csr_array:
    codes = pd.Index(column["categories"], dtype="string").get_indexer(category_names(values))
    rows = np.flatnonzero(codes >= 0)
    shape = (len(values), len(column["categories"]))
    return sp.csr_array((np.ones(len(rows), np.float32), (rows, codes[rows])), shape=shape)


def _feature_names(column: dict[str, Any]) -> list[str]:
    name = column["name"]
    if column["kind"] == "category":
        return [f"{name} = {category}" for category in column["categories"]]
    if column["kind"] == "text":
        return [f"{name}: {word}" for word in column["words"]]
    if column["kind"] == "vector":
        return [f"{name}[{place}]" for place in range(len(column["mean"]))]
    return [name, *(f"{name} = {level:.0f}" for level in column.get("levels", []))]
