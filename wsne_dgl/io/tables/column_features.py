"""From a node table's typed columns to a feature matrix, by an recipe of plain JSON values that can be reapplied.

Columns fall into blocks by kind. A table of one kind keeps its natural scale, so that counts stay counts. In a mixed
table every block gets a total variance of 1, so that a thousand words do not drown three numbers.
"""

import re
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from wsne_dgl.data.graph import Matrix
from wsne_dgl.io.tables.cells import FEW_VALUES
from wsne_dgl.io.tables.reading import name_key
from wsne_dgl.io.tables.vectors import vector_matrix

KINDS = ("number", "count", "category", "text", "vector")
BAGS = ("count", "text")
MIN_COUNT_COLUMNS = 16
MAX_CATEGORIES = 10_000
MAX_WORDS = 50_000
MAX_DENSE_EXTRA_COLUMNS = 256


def fit_recipe(frame: pd.DataFrame) -> dict[str, Any]:
    numbers = {name: _numbers(values) for name, values in frame.items() if values.dtype.kind in "biufM"}
    counts = _count_columns(numbers)
    columns = []
    for name, values in frame.items():
        if name in counts:
            column = {"kind": "count"}
        elif values.dtype == object:
            column = {"kind": "vector", "mean": np.nanmean(vector_matrix(values), axis=0).tolist()}
        else:
            column = _fit_numbers(name, numbers[name]) if name in numbers else _fit_words(name, values)
        if column:
            columns.append({"name": name} | column)

    blocks = _blocks(frame, columns)
    scaling: dict[str, Any] = {}
    for kind, block in blocks.items() if len(blocks) > 1 else ():
        scaling[kind] = {}
        if kind in BAGS:
            nodes_with = np.bincount(block.indices, minlength=block.shape[1])
            scaling[kind]["idf"] = (1 + np.log((1 + len(frame)) / (1 + nodes_with))).tolist()
            block = _scale(block, scaling[kind] | {"factor": 1.0})
        variance = float((block * block).sum(dtype=np.float64) / len(frame) - np.square(block.mean(axis=0)).sum())
        scaling[kind]["factor"] = variance**-0.5 if variance > 1e-9 else 1.0
    return {"columns": columns, "scaling": scaling}


def encode(frame: pd.DataFrame, recipe: dict[str, Any]) -> tuple[Matrix | None, list[str] | None]:
    """The features and their names, or None if no column is of use."""
    blocks = _blocks(frame, recipe["columns"])
    if not blocks:
        return None, None
    names = [name for kind in blocks for c in recipe["columns"] if c["kind"] == kind for name in _feature_names(c)]
    scaling = recipe["scaling"]
    parts = [_scale(block, scaling[kind]) if scaling else block for kind, block in blocks.items()]
    extra_columns = sum(part.shape[1] for part in parts if sp.issparse(part))
    if extra_columns > MAX_DENSE_EXTRA_COLUMNS or (len(blocks) == 1 and blocks.keys() <= set(BAGS)):
        return sp.hstack([sp.csr_array(part) for part in parts], format="csr", dtype=np.float32), names
    return np.hstack([part.toarray() if sp.issparse(part) else part for part in parts], dtype=np.float32), names


def describe_recipe(frame: pd.DataFrame, recipe: dict[str, Any]) -> dict[str, str]:
    """How each column is used."""
    uses = {column["name"]: column["kind"] for column in recipe["columns"]}
    return {name: uses.get(name, "ignored: names, or nothing that tells nodes apart") for name in frame.columns}


def _numbers(values: pd.Series) -> np.ndarray:
    if values.dtype.kind == "M":
        values = (values - pd.Timestamp(0, tz="UTC")) / pd.Timedelta(days=1)
    return values.to_numpy(np.float64, na_value=np.nan)


def _count_columns(numbers: dict[str, np.ndarray]) -> set[str]:
    """The columns of a bag of words: many that are mostly 0 and never negative, or nothing but 0 and 1."""
    zeros = {
        name: np.mean(~(values > 0)) for name, values in numbers.items() if not ((values < 0) | (values > 1e30)).any()
    }
    flags = {name for name in zeros if not ((numbers[name] > 0) & (numbers[name] != 1)).any()}
    if sum(share >= 0.5 for share in zeros.values()) >= MIN_COUNT_COLUMNS:
        return flags | {name for name in zeros if (numbers[name] == 0).any()}
    return flags if len(flags) == len(numbers) > 1 else set()


def _fit_numbers(name: str, values: np.ndarray) -> dict[str, Any]:
    values = values[~np.isnan(values)]
    if not len(values) or values.min() == values.max():
        return {}
    if re.search(r"(^|[\W_])(id|Id|ID)$|[a-z](Id|ID)$|^Unnamed: 0$", name) and len(np.unique(values)) > 0.9 * len(
        values
    ):
        return {}
    peak = np.abs(values).max()  # dividing first keeps the squares in range
    return {
        "kind": "number",
        "mean": float((values / peak).mean() * peak),
        "scale": float((values / peak).std() * peak),
    }


def _fit_words(name: str, values: pd.Series) -> dict[str, Any]:
    counts = values.str.lower().value_counts()
    distinct, filled = len(counts), counts.sum()
    if distinct == 0 or counts.iloc[0] == len(values):
        return {}
    if name_key(name) in ("label", "name") and distinct > 0.9 * filled:
        return {}
    is_prose = counts.index[:1000].str.contains(r"\w\W*\s\W*\w|[^\W\d];\w").mean() > 0.5
    if is_prose and distinct > min(MAX_CATEGORIES, max(min(FEW_VALUES, filled / 2), filled / FEW_VALUES)):
        return _fit_text(values)
    if distinct == filled > 1:
        return {}
    common = counts if distinct <= FEW_VALUES else counts[counts > 1][:MAX_CATEGORIES]
    return {"kind": "category", "categories": sorted(common.index)}


def _fit_text(values: pd.Series) -> dict[str, Any]:
    from sklearn.feature_extraction.text import CountVectorizer

    try:
        words = CountVectorizer(min_df=2, max_features=MAX_WORDS).fit(values.dropna()).get_feature_names_out()
    except ValueError:  # no word is shared
        return {}
    return {"kind": "text", "words": words.tolist()}


def _blocks(frame: pd.DataFrame, columns: list[dict[str, Any]]) -> dict[str, Any]:
    """For each kind, its columns side by side: dense for numbers, and else CSR."""
    blocks = {}
    for kind in KINDS:
        chosen = [column for column in columns if column["kind"] == kind]
        if not chosen:
            continue
        if kind == "vector":
            vectors = np.hstack([vector_matrix(frame[column["name"]]) for column in chosen])
            mean = np.concatenate([column["mean"] for column in chosen], dtype=np.float32)
            blocks[kind] = np.where(np.isnan(vectors), mean, vectors)
        elif kind in ("number", "count"):
            values = (_numbers(frame[column["name"]]) for column in chosen)
            blocks[kind] = _counts(values, len(frame)) if kind == "count" else _standardised(values, chosen)
        else:
            spread = _one_hot if kind == "category" else _bag_of_words
            blocks[kind] = sp.hstack([spread(frame[column["name"]], column) for column in chosen], format="csr")
    return blocks


def _standardised(values: Any, columns: list[dict[str, Any]]) -> np.ndarray:
    """An empty cell counts as the column's mean."""
    scores = (raw / c["scale"] - c["mean"] / c["scale"] for raw, c in zip(values, columns, strict=True))
    return np.column_stack([np.nan_to_num(score).clip(-1e6, 1e6).astype(np.float32) for score in scores])


def _counts(values: Any, n_rows: int) -> sp.csr_array:
    rows, data = [], []
    for column in values:
        rows.append(np.flatnonzero(column > 0))
        data.append(column[rows[-1]].astype(np.float32))
    indptr = np.cumsum([0, *map(len, rows)])
    return sp.csc_array((np.concatenate(data), np.concatenate(rows), indptr), shape=(n_rows, len(rows))).tocsr()


def _one_hot(values: pd.Series, column: dict[str, Any]) -> sp.csr_array:
    codes = pd.Index(column["categories"]).get_indexer(values.str.lower())
    rows = np.flatnonzero(codes >= 0)
    shape = (len(values), len(column["categories"]))
    return sp.csr_array((np.ones(len(rows), np.float32), (rows, codes[rows])), shape=shape)


def _bag_of_words(values: pd.Series, column: dict[str, Any]) -> sp.csr_array:
    from sklearn.feature_extraction.text import CountVectorizer

    return sp.csr_array(CountVectorizer(vocabulary=column["words"], dtype=np.float32).transform(values.fillna("")))


def _scale(block: Any, scaling: dict[str, Any]) -> Any:
    if "idf" in scaling:
        block = block @ sp.diags_array(scaling["idf"])
        block = sp.diags_array(1 / np.sqrt((block * block).sum(axis=1)).clip(min=1e-30)) @ block
    return block * scaling["factor"]


def _feature_names(column: dict[str, Any]) -> list[str]:
    if column["kind"] == "category":
        return [f"{column['name']} = {category}" for category in column["categories"]]
    if column["kind"] == "text":
        return [f"{column['name']}: {word}" for word in column["words"]]
    if column["kind"] == "vector":
        return [f"{column['name']}[{place}]" for place in range(len(column["mean"]))]
    return [column["name"]]
