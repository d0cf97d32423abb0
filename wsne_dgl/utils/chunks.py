"""Row ranges that keep the temporary arrays of a pass over a large matrix small."""

CHUNK_VALUES = 1 << 20  # 4 MiB of float32: within the cache, yet enough to hide the cost of a call


def row_chunks(n_rows: int, width: int = 1, larger: int = 1) -> list[slice]:
    """Consecutive slices that cover `n_rows`, each of about `larger` million values at `width` values a row."""
    step = max(1, larger * CHUNK_VALUES // max(1, width))
    return [slice(start, min(start + step, n_rows)) for start in range(0, n_rows, step)]
