"""Choosing how a node table's columns become features.

A recipe is plain JSON values, so that a run can keep it and give a changed table the same features:

    columns: for each column in use, its `name`, its `kind`, and what was learnt of it: means, categories or words
    scaling: for each kind in a mixed table, the factor that gives its block a total variance of 1
    placeholders: values such as -999 that stand for an empty cell
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from wsne_dgl.data.extremes import column_fences, fences, find_nines, find_placeholders
from wsne_dgl.data.feature_map import inverse_frequency
from wsne_dgl.io.tables.cells import FEW_VALUES
from wsne_dgl.io.tables.codes import has_code_name, levels_of, look_like_codes
from wsne_dgl.io.tables.column_features import BAGS, as_floats, category_names, feature_blocks, scale_block
from wsne_dgl.io.tables.column_types import TypedColumn
from wsne_dgl.io.tables.patterns import are_whole
from wsne_dgl.io.tables.table import name_key
from wsne_dgl.io.tables.vectors import is_vector_column, vector_matrix
from wsne_dgl.io.tables.words import WordCounts

MIN_COUNT_COLUMNS = 16  # fewer columns that are mostly 0 are measurements, not a bag of words
MAX_CATEGORIES = 10_000  # rarer ones join few nodes, and each takes a column
MAX_WORDS = 50_000  # for all text columns together, since reducing the features takes memory for each word
MOSTLY_DISTINCT = 0.9  # the share of distinct values from which a column of names or ids is only that


def fit_recipe(frame: pd.DataFrame, types: Mapping[str, TypedColumn]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The recipe for those columns in `types` that tell nodes apart, and their `feature_blocks`."""
    numbers = {name: as_floats(frame[name]) for name in types if frame[name].dtype.kind in "biufM"}
    quantities = (values for name, values in numbers.items() if not has_code_name(name))
    placeholders = sorted({*_placeholders(numbers), *find_nines(quantities).tolist()})
    if placeholders:
        numbers = {name: as_floats(frame[name], placeholders) for name in numbers}
    counts = _count_columns({name: values for name, values in numbers.items() if types[name].kind is None})

    columns: list[dict[str, Any]] = []
    for name, typed in types.items():
        if name in counts:
            column: dict[str, Any] = {"kind": "count"}
        elif name in numbers:
            column = _fit_numbers(frame[name], numbers[name], typed)
        elif is_vector_column(frame[name]):
            column = _fit_vectors(vector_matrix(frame[name]))
        else:
            column = _fit_words(frame[name], typed.kind)
        if column:
            columns.append({"name": name} | column)
    counted = {column["name"]: WordCounts.of(frame[column["name"]]) for column in columns if column["kind"] == "text"}

    recipe: dict[str, Any] = {"columns": _with_words(columns, counted), "scaling": {}}
    if placeholders:
        recipe["placeholders"] = placeholders
    blocks = feature_blocks(frame, recipe, counted)
    if len(blocks) > 1:
        recipe["scaling"] = {kind: _fit_scaling(kind, block) for kind, block in blocks.items()}
    return recipe, blocks


def _placeholders(numbers: dict[str, np.ndarray]) -> list[float]:
    """Those of any value, which can be told only among columns that are mostly 0."""
    sparse = [values for values in numbers.values() if np.mean(values == 0) >= 0.5]
    if len(sparse) < MIN_COUNT_COLUMNS:
        return []
    entries = [values[np.abs(values) > 0] for values in sparse]
    indptr = np.cumsum([0, *map(len, entries)])
    columns = sp.csc_array((np.concatenate(entries), np.zeros(indptr[-1], int), indptr), shape=(1, len(entries)))
    return find_placeholders(columns).tolist()


def _count_columns(numbers: dict[str, np.ndarray]) -> set[str]:
    """The columns of a bag of words: many that are mostly 0 and never negative, or nothing but 0 and 1."""
    candidates = {name: values for name, values in numbers.items() if not ((values < 0) | (values > 1e30)).any()}
    flags = {name for name, values in candidates.items() if (values[values > 0] == 1).all()}
    if sum(np.mean(values > 0) <= 0.5 for values in candidates.values()) >= MIN_COUNT_COLUMNS:
        return flags | {name for name, values in candidates.items() if (values == 0).any()}
    return flags if len(flags) == len(numbers) > 1 else set()


def _fit_numbers(cells: pd.Series, values: np.ndarray, typed: TypedColumn) -> dict[str, Any]:
    values = values[~np.isnan(values)]
    if not len(values) or values.min() == values.max():
        return {}
    column: dict[str, Any] = {"kind": "number"}
    if cells.dtype.kind == "M":
        column["format"] = typed.date_format
    elif typed.kind is None and are_whole(values):
        is_flag = bool(np.isin(values, [0, 1]).all())
        if (has_code_name(str(cells.name)) and not is_flag) or look_like_codes(values):
            category = _fit_category(category_names(cells).value_counts())
            return category | {"codes": True} if category else {}
        if levels := levels_of(values):
            column["levels"] = levels

    low, high = fences(values)
    peak = np.abs(values.clip(low, high)).max()  # dividing first keeps the squares in range
    shrunk = values.clip(low, high) / peak if peak else values
    spread = float(shrunk.std() * peak)
    return column | {"mean": float(shrunk.mean() * peak), "scale": spread, "low": low, "high": high} if spread else {}


def _fit_vectors(vectors: np.ndarray) -> dict[str, Any]:
    """A vector's entries keep their proportions, which are its meaning."""
    low, high = column_fences(vectors)
    vectors = np.ma.masked_invalid(vectors.clip(low, high), copy=False)
    return {
        "kind": "vector",
        "mean": vectors.mean(axis=0, dtype=np.float64).filled(0).tolist(),
        "scale": float(np.sqrt(vectors[:: max(1, len(vectors) // 5000)].astype(np.float64).var(axis=0).sum())) or 1.0,
        "low": low.tolist(),
        "high": high.tolist(),
    }


def _fit_words(cells: pd.Series, kind: str | None) -> dict[str, Any]:
    counts = category_names(cells).value_counts()
    distinct, filled = len(counts), counts.sum()
    if distinct == 0 or counts.iloc[0] == len(cells):
        return {}
    if kind is not None:
        return {"kind": "text"} if kind == "text" else _fit_category(counts)
    if name_key(str(cells.name)) in ("label", "name") and distinct > MOSTLY_DISTINCT * filled:
        return {}
    has_several_words = counts.index[:1000].str.contains(r"\w\W*\s\W*\w|[^\W\d][;,|]\w").mean() > 0.5
    most_categories = max(min(FEW_VALUES, filled / 2), filled / FEW_VALUES)
    if has_several_words and distinct > min(MAX_CATEGORIES, most_categories):
        return {"kind": "text"}
    return _fit_category(counts)


def _fit_category(counts: pd.Series) -> dict[str, Any]:
    """Among many categories, one that a single node has joins it to no other."""
    if len(counts) == counts.sum() > 1:
        return {}
    common = counts if len(counts) <= FEW_VALUES else counts[counts > 1][:MAX_CATEGORIES]
    return {"kind": "category", "categories": sorted(common.index)}


def _with_words(columns: list[dict[str, Any]], counted: dict[str, WordCounts]) -> list[dict[str, Any]]:
    """Give the text columns the commonest `MAX_WORDS` words of them all. One that gets none is left out."""
    if not counted:
        return columns
    uses = pd.concat({name: counts.shared().sort_index() for name, counts in counted.items()})
    vocabularies: dict[str, list[str]] = {}
    for name, word in uses.index[np.sort(np.argsort(-uses.to_numpy(), kind="stable")[:MAX_WORDS])]:
        vocabularies.setdefault(name, []).append(word)
    kept = [column for column in columns if column["kind"] != "text" or column["name"] in vocabularies]
    return [column | {"words": vocabularies[column["name"]]} if column["kind"] == "text" else column for column in kept]


def _fit_scaling(kind: str, block: Any) -> dict[str, Any]:
    scaling: dict[str, Any] = {"factor": 1.0}
    n_nodes = block.shape[0]
    if kind in BAGS:
        nodes_with_word = np.bincount(block.indices, minlength=block.shape[1])
        scaling["idf"] = inverse_frequency(nodes_with_word, n_nodes).tolist()
        block = scale_block(block, scaling)
    mean_square = (block * block).sum(dtype=np.float64) / n_nodes
    variance = float(mean_square - np.square(block.mean(axis=0, dtype=np.float64)).sum())
    return scaling | {"factor": variance**-0.5 if variance > 1e-9 else 1.0}
