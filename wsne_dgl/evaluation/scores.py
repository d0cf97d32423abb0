"""Scores against known answers. Nothing that fits a model sees labels."""

import numpy as np
import scipy.sparse as sp


def auc(positives: np.ndarray, negatives: np.ndarray) -> float | None:
    """The chance that a positive outscores a negative. The search needs it hundreds of times, and scikit-learn's
    spends longer checking its input than this takes.
    """
    if len(positives) == 0 or len(negatives) == 0:
        return None
    ordered = np.sort(negatives)
    below, up_to = np.searchsorted(ordered, positives, "left"), np.searchsorted(ordered, positives, "right")
    return float((below + up_to).mean() / (2 * len(ordered)))


def cluster_scores(labels: np.ndarray, clusters: np.ndarray) -> dict[str, float]:
    """Accuracy under the best matching, NMI, ARI, B-cubed F1 and pairwise F1, over the nodes whose label is not -1."""
    from sklearn import metrics

    truth, found = labels[labels >= 0], clusters[labels >= 0]
    table = sp.coo_array(metrics.cluster.contingency_matrix(truth, found, sparse=True), dtype=np.float64)
    true_sizes, found_sizes = table.sum(axis=1), table.sum(axis=0)
    precision = (table.data**2 / found_sizes[table.col]).sum() / len(truth)
    recall = (table.data**2 / true_sizes[table.row]).sum() / len(truth)
    shared_pairs, true_pairs, found_pairs = (sizes @ (sizes - 1) for sizes in (table.data, true_sizes, found_sizes))
    return {
        "accuracy": _most_matched(table) / len(truth),
        "nmi": float(metrics.normalized_mutual_info_score(truth, found)),
        "ari": float(metrics.adjusted_rand_score(truth, found)),
        "b3": float(2 * precision * recall / (precision + recall)),
        "pairwise": float(2 * shared_pairs / (true_pairs + found_pairs)) if true_pairs + found_pairs else 1.0,
    }


def _most_matched(table: sp.coo_array) -> float:
    """The most nodes that a one-to-one matching of rows and columns covers. The table may be too large to be dense."""
    from scipy.sparse.csgraph import min_weight_full_bipartite_matching

    # A cell that outweighs the rest of its row and column is in a best matching. The search is slow for many rows.
    rest = table.sum(axis=1)[table.row] + table.sum(axis=0)[table.col] - 2 * table.data
    is_sure = table.data > rest
    is_open = ~np.isin(table.row, table.row[is_sure]) & ~np.isin(table.col, table.col[is_sure])
    sure = float(table.data[is_sure].sum())
    if not is_open.any():
        return sure
    rows, columns = (np.unique(ends[is_open], return_inverse=True)[1] for ends in (table.row, table.col))

    # Each row also gets a column of its own, worth nothing, so that all can be matched. Weights may not be 0.
    n_rows = rows.max() + 1
    shifted = sp.coo_array((table.data[is_open] + 1, (rows.astype(np.int32), columns.astype(np.int32))))
    weights = sp.hstack([shifted, sp.eye_array(n_rows)], format="csr")
    return sure + float(weights[min_weight_full_bipartite_matching(weights, maximize=True)].sum() - n_rows)
