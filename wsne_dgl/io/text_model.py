"""Long text as vectors from a sentence-transformers model, beside its words."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from wsne_dgl.data.graph import Graph
from wsne_dgl.errors import InputError
from wsne_dgl.utils.files import PathLike
from wsne_dgl.utils.progress import Progress

LONG_WORDS = 8  # a column of titles or sentences averages this many, and one of names or addresses does not
PHRASE_WORDS = 2  # where no column is long, the longest is embedded if it averages this many
CHUNK_TEXTS = 256  # between updates of the progress bar
SUFFIX = " (meaning)"


def with_text_vectors(graph: Graph, model: PathLike | None, *, device: Any = "auto", progress: Progress) -> Graph:
    """The graph with a column of vectors beside each of its long texts, and those vectors among its features.

    `model` is a folder, or a name that is downloaded if need be. What is chosen here goes into the graph's recipe, and
    a `model` of None follows that recipe, which leaves the graph as it is if it names no model.
    """
    recipe, names = graph.recipe or {}, graph.feature_names or []
    table = pd.DataFrame() if graph.node_table is None else graph.node_table
    if model is not None:
        source = Path(model).resolve() if Path(model).is_dir() else model  # so that `apply` finds it from anywhere
        chosen = {"model": str(source), "columns": _long_columns(table), "rarity": _word_rarity(graph)}
        recipe = recipe | {"text_model": chosen}
    if "text_model" not in recipe:
        return graph
    chosen = recipe["text_model"]
    if missing := [name for name in chosen["columns"] if name not in table]:
        raise InputError(f"the text model was used on a column {missing[0]!r}, which this table lacks")
    encoder = _load(chosen["model"], device)
    vectors = {f"{name}{SUFFIX}": _embed(encoder, table[name], progress) for name in chosen["columns"]}

    parts: list[Any] = [np.nan_to_num(matrix) for matrix in vectors.values()]
    if graph.features is not None:
        parts.insert(0, graph.features if chosen["rarity"] is None else _weighted(graph.features, chosen["rarity"]))
    features = sp.hstack(list(map(sp.csr_array, parts)), format="csr") if sp.issparse(parts[0]) else np.hstack(parts)
    return replace(
        graph,
        features=features,
        feature_names=names + [f"{name} {place}" for name, rows in vectors.items() for place in range(rows.shape[1])],
        node_table=table.assign(**{name: list(matrix) for name, matrix in vectors.items()}),
        recipe=recipe,
        notes=graph.notes | {"columns": graph.notes.get("columns", {}) | dict.fromkeys(vectors, "vector")},
    )


def _word_rarity(graph: Graph) -> list[float] | None:
    """A table of words alone has raw counts as features, which would drown the vectors. Mixed ones come scaled."""
    if not isinstance(graph.features, sp.sparray) or (graph.recipe or {}).get("scaling"):
        return None
    holders = np.bincount(graph.features.indices, minlength=graph.features.shape[1])
    return np.log((1 + graph.n_nodes) / (1 + holders)).round(3).tolist()


def _weighted(counts: Any, rarity: list[float]) -> sp.csr_array:
    """TF-IDF rows of length 1, as the vectors are."""
    rows = counts.log1p() @ sp.diags_array(np.array(rarity, np.float32))
    return sp.diags_array(1 / np.sqrt(rows.power(2).sum(axis=1)).clip(min=1e-12)) @ rows


def _long_columns(table: pd.DataFrame) -> list[str]:
    texts = [name for name in table if pd.api.types.infer_dtype(table[name]) == "string" and table[name].notna().any()]
    words = {name: table[name].dropna()[:10_000].str.count(r"\S+").mean() for name in texts}
    most = max(words.values(), default=0)
    if most < PHRASE_WORDS:
        raise InputError("a text model needs a node table with a column of text, and there is none")
    return [name for name, count in words.items() if count >= min(LONG_WORDS, most)]


def _load(model: PathLike, device: Any) -> Any:
    try:
        from sentence_transformers import SentenceTransformer
    except ImportError as error:
        raise InputError("a text model needs sentence-transformers: install it, or the text extra") from error
    try:
        return SentenceTransformer(str(model), device=None if device == "auto" else str(device))
    except (OSError, ValueError) as error:
        reason = str(error).strip().splitlines()[0]
        raise InputError(f"the text model {model} could not be loaded: {reason}") from error


def _embed(encoder: Any, texts: pd.Series, progress: Progress) -> np.ndarray:
    """(n, width) rows of length 1, and of NaN for empty cells."""
    codes, values = pd.factorize(texts)
    values = [str(value) for value in values] or [""]
    # A batch costs as much as its longest text, so texts of one length go together.
    order = np.argsort([len(value) for value in values], kind="stable")
    chunks = []
    with progress.stage("text model", len(values)) as on_step:
        for start in range(0, len(values), CHUNK_TEXTS):
            chunk = [values[place] for place in order[start : start + CHUNK_TEXTS]]
            chunks.append(encoder.encode(chunk, normalize_embeddings=True, show_progress_bar=False))
            on_step(start + len(chunk))
    vectors = np.vstack(chunks, dtype=np.float32)[np.argsort(order)[codes]]
    vectors[codes < 0] = np.nan
    return vectors
