"""Embeddings out, in the formats that other tools read."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from wsne_dgl.errors import InputError
from wsne_dgl.io.tables.writing import write_table
from wsne_dgl.utils.atomic import atomic_file
from wsne_dgl.utils.chunks import row_chunks
from wsne_dgl.utils.files import PathLike

SUFFIXES = (".npy", ".csv", ".parquet", ".emb")
NOT_ONE_WORD = r"^$|[\s\p{Z}\p{Cc}]"


def check_embedding_path(path: PathLike, ids: pd.Index | None = None) -> None:
    """Refuse, before any training, a format that is unknown or that cannot hold these ids."""
    suffix = Path(path).suffix.lower()
    if suffix not in SUFFIXES:
        raise InputError(f"an embedding's file name must end in one of {', '.join(SUFFIXES)}, found {str(path)!r}")
    if suffix == ".emb" and ids is not None:
        # The format has no quoting, and a rewritten id would no longer join with the user's data.
        words = _as_text(ids)
        if refused := words.filter(pc.match_substring_regex(words, NOT_ONE_WORD)):
            raise InputError(f".emb needs ids of one word, found {refused[0].as_py()!r}: write .csv or .parquet")


def write_embedding(embedding: np.ndarray, ids: pd.Index, path: PathLike) -> None:
    """Write an embedding as float32. Text formats read back to exactly the same numbers.

    Parameters
    ----------
    embedding : ndarray of shape (n, dim)
        A row for each node.
    ids : pandas.Index of length n
        The nodes, such as a model's `node_ids_`.
    path : str or path-like
        Its suffix gives the format: .npy holds the array alone, .csv and .parquet the columns node, x0, x1, ..., and
        .emb word2vec's text format.

    Examples
    --------
    >>> write_embedding(np.array([[0.5, 1.0]]), pd.Index(["ann"]), "people.csv")
    >>> Path("people.csv").read_text().splitlines()
    ['node,x0,x1', 'ann,0.5,1']
    """
    check_embedding_path(path, ids)
    embedding = np.asarray(embedding, np.float32)
    if embedding.ndim != 2 or len(embedding) != len(ids):
        raise InputError(f"the embedding must have one row for each of {len(ids)} ids, found shape {embedding.shape}")
    suffix = Path(path).suffix.lower()
    if suffix in (".csv", ".parquet"):
        table = pd.DataFrame(embedding, copy=False).add_prefix("x")
        table.insert(0, "node", ids)
        write_table(table, path)
        return
    with atomic_file(Path(path)) as temporary, temporary.open("wb") as file:
        if suffix == ".npy":
            np.save(file, embedding)
        else:
            file.write(b"%d %d\n" % embedding.shape)
            for rows in row_chunks(*embedding.shape):
                file.write(_word2vec_lines(embedding[rows], ids[rows]))


def _word2vec_lines(embedding: np.ndarray, ids: pd.Index) -> bytes:
    numbers = pa.FixedSizeListArray.from_arrays(pa.array(embedding.ravel()), embedding.shape[1])
    vectors = pc.binary_join(numbers.cast(pa.list_(pa.string())), " ")
    lines = pc.binary_join_element_wise(_as_text(ids), vectors, " ")
    return b"\n".join([*lines.cast(pa.binary()).to_pylist(), b""])


def _as_text(ids: pd.Index) -> pa.Array:
    return pa.array(map(str, ids), pa.string())
