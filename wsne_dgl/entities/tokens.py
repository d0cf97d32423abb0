"""Text as counts of hashed words and character trigrams. Hashes need no vocabulary, so all fields share columns."""

from collections.abc import Callable

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp

# Four million columns: in a million records, a rare token seldom shares its column with another.
HASH_BITS = 22
MIXER = np.uint64(0x9E3779B97F4A7C15)  # 2⁶⁴ over the golden ratio, which spreads near keys far apart
CHUNK_TEXTS = 20_000  # keeps the temporary arrays, of 8 bytes a character, near the cache
# The start of a long text says as much as all of it about which record it is, at a bounded cost.
MAX_CHARACTERS = 1000
SPACE = ord(" ")


def plain_text(values: pd.Series) -> pa.Array:
    """Lower-case words without accents, parted by single spaces. An empty cell becomes an empty string."""
    text = pa.chunked_array(pa.array(values, pa.large_string())).combine_chunks().fill_null("")
    text = pc.utf8_lower(pc.utf8_normalize(pc.utf8_slice_codeunits(text, 0, MAX_CHARACTERS), "NFKD"))
    text = pc.replace_substring_regex(text, r"[\x{300}-\x{36f}'’]", "")
    return pc.utf8_trim(pc.replace_substring_regex(text, r"[^\pL\pN\pM]+", " "), " ")


def trigram_counts(texts: pa.Array) -> sp.csr_array:
    """A row for each plain text. No trigram spans two words, so their order does not matter."""
    return _counts(texts, _trigrams)


def word_counts(texts: pa.Array) -> sp.csr_array:
    """A row for each plain text."""
    return _counts(texts, _words)


def number_counts(texts: pa.Array) -> sp.csr_array:
    """A row for each plain text, of its runs of digits: sizes, model numbers and house numbers."""
    return _counts(pc.replace_substring_regex(texts, r"\PN+", " "), _words)


def _counts(texts: pa.Array, tokenise: Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]) -> sp.csr_array:
    blocks = []
    for start in range(0, len(texts), CHUNK_TEXTS):
        chunk = texts[start : start + CHUNK_TEXTS]
        joined = " " + " ".join(chunk.to_pylist()) + " "
        places, keys = tokenise(np.frombuffer(joined.encode("utf-32-le"), np.uint32).astype(np.uint64))
        row_at = np.repeat(np.arange(len(chunk)), pc.utf8_length(chunk).to_numpy() + 1)
        columns = ((keys * MIXER) >> np.uint64(64 - HASH_BITS)).astype(np.int64)
        cells, counts = np.unique(row_at[places] << HASH_BITS | columns, return_counts=True)
        indptr = np.searchsorted(cells, np.arange(len(chunk) + 1) << HASH_BITS).astype(np.int32)
        indices = (cells % 2**HASH_BITS).astype(np.int32)
        blocks.append(sp.csr_array((counts.astype(np.float32), indices, indptr), shape=(len(chunk), 2**HASH_BITS)))
    return sp.vstack(blocks, format="csr")


def _trigrams(characters: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where each trigram starts, and a key for it."""
    places = np.flatnonzero(characters[1:-1] != SPACE)
    return places, (characters[places] * MIXER + characters[places + 1]) * MIXER + characters[places + 2]


def _words(characters: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where each word starts, and a key for it: a polynomial in its characters."""
    spaces = np.flatnonzero(characters == SPACE)
    starts, lengths = spaces[:-1], np.diff(spaces)
    offsets = np.arange(spaces[-1]) - starts.repeat(lengths)
    powers = np.cumprod(np.full(lengths.max(), MIXER))
    keys = np.add.reduceat(characters[:-1] * powers[offsets], starts)
    return starts[lengths > 1], keys[lengths > 1]
