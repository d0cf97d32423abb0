"""Long text as vectors from a sentence-transformers model, in place of its words."""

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


def with_text_vectors(
    graph: Graph, model: PathLike, columns: list[str] | None = None, *, device: Any = "auto", progress: Progress
) -> Graph:
    """The graph with a column of vectors beside each of its long texts, and those vectors among its features.

    `model` is a folder, or a name that is downloaded if need be. The result's notes give it and the `columns`.
    """
    table = pd.DataFrame() if graph.node_table is None else graph.node_table
    columns = _long_columns(table) if columns is None else columns
    if missing := [name for name in columns if name not in table]:
        raise InputError(f"the text model was used on a column {missing[0]!r}, which this table lacks")
    encoder = _load(model, device)
    vectors = {name: _embed(encoder, table[name], progress) for name in columns}

    names = graph.feature_names or []
    kept = [place for place, name in enumerate(names) if not name.startswith(tuple(f"{c}: " for c in columns))]
    parts: list[Any] = [np.nan_to_num(matrix) for matrix in vectors.values()]
    if kept and graph.features is not None:
        parts.insert(0, graph.features[:, kept])
    features = sp.hstack(list(map(sp.csr_array, parts)), format="csr") if sp.issparse(parts[0]) else np.hstack(parts)
    names = [names[place] for place in kept]
    names += [f"{name}{SUFFIX} {place}" for name, matrix in vectors.items() for place in range(matrix.shape[1])]
    source = str(Path(model).resolve() if Path(model).is_dir() else model)  # so that `apply` finds it from anywhere
    uses = graph.notes.get("columns", {}) | {f"{name}{SUFFIX}": "vector" for name in columns}
    return replace(
        graph,
        features=features,
        feature_names=names,
        node_table=table.assign(**{f"{name}{SUFFIX}": list(matrix) for name, matrix in vectors.items()}),
        notes=graph.notes | {"columns": uses, "text_model": source, "text_model_columns": columns},
    )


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
        raise InputError("a text model needs sentence-transformers: pip install 'wsne-dgl[text]'") from error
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
