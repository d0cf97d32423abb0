"""Cluster numbers that stay put while the clusters change."""

import numpy as np
import scipy.sparse as sp


def keep_numbers(previous: np.ndarray, clusters: np.ndarray, first_unused: int) -> np.ndarray:
    """The number for each value of `clusters`: that of the previous cluster which it most overlaps, or a new one.

    The largest overlaps choose first. No number is given twice, so a name never passes to an unrelated cluster.
    """
    overlaps = sp.coo_array((np.ones(len(clusters)), (clusters, previous))).tocsr().tocoo()
    numbers = np.full(clusters.max() + 1, -1)
    taken = set()
    order = np.argsort(-overlaps.data, kind="stable")
    for cluster, number in zip(overlaps.row[order].tolist(), overlaps.col[order].tolist(), strict=True):
        if numbers[cluster] < 0 and number not in taken:
            numbers[cluster] = number
            taken.add(number)
    unmatched = (numbers < 0) & (np.bincount(clusters) > 0)
    numbers[unmatched] = first_unused + np.arange(unmatched.sum())
    return numbers
