"""Columns that hold a vector of numbers in each cell."""

import numpy as np
import pandas as pd


def vector_matrix(values: pd.Series) -> np.ndarray:
    """A node table's vector column as an (n, width) float32 matrix, with a row of NaN for each empty cell."""
    filled = values.notna().to_numpy()
    vectors = np.stack(values[filled].tolist(), dtype=np.float32)
    matrix = np.full((len(values), vectors.shape[1]), np.nan, np.float32)
    matrix[filled] = vectors
    return matrix
