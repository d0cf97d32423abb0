"""A run that follows another in its folder keeps the numbers and names of the clusters that match."""

from dataclasses import replace

import numpy as np
import scipy.sparse as sp

from wsne_dgl.data.node_ids import find
from wsne_dgl.runs.names import as_list
from wsne_dgl.runs.run import Run


def succeeding(run: Run, earlier: Run) -> Run:
    """`run`, renumbered and named after `earlier`, with what changed under "changes" in its summary."""
    places = find(run.ids, earlier.ids)
    before, after = earlier.labels[places >= 0], run.labels[places[places >= 0]]
    if len(before) == 0:
        return run
    new, old = match_clusters(before, after)

    # A permutation of all numbers in use, so that a cluster which the head knows but no node chose has one too.
    count = max(run.labels.max(), earlier.labels.max()) + 1
    numbers = np.empty(count, np.int64)
    numbers[new] = old
    numbers[np.delete(np.arange(count), new)] = np.delete(np.arange(count), old)

    kept = set(old.tolist())
    names = {number: name for number, name in earlier.names_by_number.items() if number in kept}
    changes = {
        "kept": len(kept),
        "new": len(np.unique(run.labels)) - len(kept),
        "gone": len(np.unique(earlier.labels)) - len(kept),
        "moved": int(np.count_nonzero(~np.isin(after, new) | (numbers[after] != before))),
        "names_gone": [name for number, name in earlier.names_by_number.items() if number not in kept],
    }
    model = replace(run.model, numbers=numbers)
    telling = dict(zip(numbers.tolist(), run.telling_features, strict=False))
    return replace(
        run,
        model=model,
        labels=model.numbered(run.labels),
        soft=replace(run.soft, clusters=model.numbered(run.soft.clusters)),
        telling_features=[telling.get(number, []) for number in range(count)],
        names=as_list(names),
        summary=run.summary | {"changes": changes},
    )


def match_clusters(before: np.ndarray, after: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The clusters of `after` that match one of `before`, and those that they match.

    Two match if they share at least half of the smaller. The largest overlaps choose first, and none matches twice.
    """
    overlaps = sp.coo_array((np.ones(len(after), np.int64), (after, before))).tocsr().tocoo()
    smaller = np.minimum(np.bincount(after)[overlaps.row], np.bincount(before)[overlaps.col])
    close = np.flatnonzero(2 * overlaps.data >= smaller)
    close = close[np.argsort(-overlaps.data[close], kind="stable")]
    matched: dict[int, int] = {}
    taken: set[int] = set()
    for new, old in zip(overlaps.row[close].tolist(), overlaps.col[close].tolist(), strict=True):
        if new not in matched and old not in taken:
            matched[new] = old
            taken.add(old)
    return np.fromiter(matched, np.int64), np.fromiter(matched.values(), np.int64)
