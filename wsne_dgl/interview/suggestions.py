"""The pairs most worth asking about next."""

import numpy as np

from wsne_dgl.interview.session import Interview
from wsne_dgl.runs.run import Run


def suggest_pairs(run: Run, count: int) -> np.ndarray:
    """(count, 2) node positions."""
    return run.ids.get_indexer(Interview(run).next_pairs(count).ravel()).reshape(-1, 2)
