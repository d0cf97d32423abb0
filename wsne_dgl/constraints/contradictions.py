"""Judgements that cannot all be true: finding them, explaining them, and breaking no more than is needed."""

from collections import defaultdict
from itertools import pairwise

import numpy as np
import pandas as pd
import scipy.sparse as sp
from scipy.sparse.csgraph import dijkstra

from wsne_dgl.constraints.closure import Closure
from wsne_dgl.constraints.judgements import Constraints
from wsne_dgl.errors import InputError

SMALL_GROUP = 4
SHOWN_LINKS = 12


def contradicted(constraints: Constraints) -> np.ndarray:
    """Which cannot-links lie inside a must-link group."""
    groups = Closure.of(constraints).group_of(constraints.pairs)
    return ~constraints.must & (groups[:, 0] == groups[:, 1])


def find_doubts(constraints: Constraints, noisy: bool) -> np.ndarray:
    """The judgements that evidence may overrule: all if `noisy`, and else those that touch a contradicted group."""
    if noisy:
        return np.ones(len(constraints), bool)
    groups = Closure.of(constraints).group_of(constraints.pairs)
    return np.logical_or(*np.isin(groups, groups[~constraints.must & (groups[:, 0] == groups[:, 1])]).T)


def restore_harmless(constraints: Constraints, kept: np.ndarray) -> np.ndarray:
    """Add back, heaviest first, each judgement that contradicts no kept one and can move only a small group."""
    nodes = np.unique(constraints.pairs[~kept])
    closure = Closure.of(constraints[kept])
    groups = closure.group_of(constraints.pairs).astype(np.int64)
    groups = np.where(groups < 0, len(closure.sizes) + np.searchsorted(nodes, constraints.pairs), groups)
    sizes = np.r_[closure.sizes, np.ones(len(nodes), int)]
    root = np.arange(len(sizes))
    enemies: dict[int, list[int]] = defaultdict(list)
    for first, second in groups[kept & ~constraints.must & np.isin(groups, groups[~kept]).any(axis=1)].tolist():
        enemies[first].append(second)
        enemies[second].append(first)

    def find(group: int) -> int:
        while root[group] != group:
            group = root[group]
        return group

    restored, broken = kept.copy(), np.flatnonzero(~kept)
    for row in broken[np.argsort(-constraints.weights[broken], kind="stable")]:
        small, large = sorted(map(find, groups[row]), key=lambda group: sizes[group])
        if small == large or sizes[small] > SMALL_GROUP:
            restored[row] = small == large and constraints.must[row]
        elif not constraints.must[row]:
            restored[row] = True
            enemies[small].append(large)
            enemies[large].append(small)
        elif large not in map(find, enemies[small]):
            restored[row], root[small] = True, large
            sizes[large] += sizes[small]
            enemies[large] += enemies[small]
    return restored


def explain(constraints: Constraints, kept: np.ndarray, rows: np.ndarray, ids: pd.Index) -> list[str]:
    """For each of `rows`, the shortest chain of kept judgements between its two nodes, as `a = b ≠ c`; or ""."""
    if len(rows) == 0:
        return []
    nodes, ends = np.unique(constraints.pairs, return_inverse=True)
    ends = ends.reshape(-1, 2)  # NumPy 1 flattens them
    links, first = np.unique(np.sort(ends[kept]), axis=0, return_index=True)
    # A cannot-link is longer than any run of must-links, so a chain holds as few as it can.
    lengths = np.where(constraints.must[kept][first], 1.0, len(nodes))
    graph = sp.csr_array((lengths, tuple(links.T.astype(np.int32))), shape=(len(nodes), len(nodes)))
    graph = graph + graph.T
    chains = []
    for source, target in ends[rows]:
        previous = dijkstra(graph, indices=target, return_predecessors=True)[1]
        path = [source]
        while previous[path[-1]] >= 0:
            path.append(previous[path[-1]])
        steps = [f" {'=' if graph[a, b] == 1 else '≠'} {ids[nodes[b]]}" for a, b in pairwise(path)]
        if len(steps) > SHOWN_LINKS:
            steps[SHOWN_LINKS // 2 : -SHOWN_LINKS // 2] = [f" … {len(steps) - SHOWN_LINKS:,} more …"]
        chains.append(f"{ids[nodes[source]]}{''.join(steps)}" if steps else "")
    return chains


def refuse_contradictions(constraints: Constraints, ids: pd.Index) -> None:
    if len(rows := np.flatnonzero(contradicted(constraints))):
        source, target = ids[constraints.pairs[rows[0]]]
        chain = explain(constraints, constraints.must, rows[:1], ids)[0]
        raise InputError(f"the constraints contradict one another: {source} cannot link {target}, but {chain}")


def refuse_broken(constraints: Constraints, labels: np.ndarray, ids: pd.Index) -> None:
    kept = constraints.satisfied_by(labels)
    if len(rows := np.flatnonzero(~kept)):
        source, target = ids[constraints.pairs[rows[0]]]
        chain = explain(constraints, kept, rows[:1], ids)[0]
        raise InputError(f"no {labels.max() + 1} clusters were found that part {source} and {target}, given {chain}")
