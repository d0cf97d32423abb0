"""Small dense linear algebra that several stages share."""

import numpy as np

SHORT_ROW = 64  # NumPy reduces along shorter rows slowly


def unit_rows(rows: np.ndarray) -> np.ndarray:
    """Each row at length 1. A row of zeros stays."""
    lengths = np.sqrt(np.einsum("ij,ij->i", rows, rows))
    return rows / np.maximum(lengths, 1e-20)[:, None]


def principal_components(rows: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The leading directions of `rows` about the origin, (count, d), and the mean square along each."""
    values, vectors = np.linalg.eigh(rows.T @ rows / len(rows))
    return vectors.T[::-1][:count].copy(), np.maximum(values[::-1][:count], 0)


def softmax(logits: np.ndarray) -> np.ndarray:
    """By rows. SciPy's is three times slower on short rows, which are best laid out as columns."""
    columns = np.array(logits.T, order="C" if logits.shape[1] <= SHORT_ROW else "F")
    columns -= columns.max(axis=0)
    np.exp(columns, out=columns)
    columns /= columns.sum(axis=0)
    return columns.T
