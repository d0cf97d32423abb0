"""Give each group its best cluster such that no cannot-link joins two groups of one cluster.

That is graph colouring, so the search is a heuristic: greedy, then a walk out of dead ends, then swaps that win back
score. With two clusters the greedy pass is exact. When no colouring is found, the lightest conflicts found remain.
"""

import numpy as np
import scipy.sparse as sp

from wsne_dgl.constraints.judgements import Constraints
from wsne_dgl.utils.jit import kernel

MASK_BITS = 62
MAX_CHAIN = 64
MAX_WALK = 2_000_000
WALK_NOISE = 0.1


def colour(candidates: np.ndarray, scores: np.ndarray, links: Constraints, n_clusters: int) -> np.ndarray:
    """One cluster for each group. `candidates` and `scores` are (g, m), best first; `links` join groups."""
    apart = links[~links.must]
    if len(apart) == 0 or n_clusters == 1:
        return candidates[:, 0].astype(np.int64)
    conflicts = sp.csr_array((apart.weights, tuple(apart.pairs.T)), shape=(len(scores), len(scores)))
    conflicts = conflicts + conflicts.T
    graph = conflicts.indptr.astype(np.int64), conflicts.indices.astype(np.int64), conflicts.data.astype(np.float64)
    options = np.ascontiguousarray(candidates, np.int64), np.ascontiguousarray(scores, np.float32)
    labels = _greedy(graph, options, np.argsort(scores[:, 1] - scores[:, 0], kind="stable"), n_clusters)
    dead_ends = np.unique(apart.pairs[~apart.satisfied_by(labels)])
    if len(dead_ends):
        _walk(graph, options, labels, dead_ends.astype(np.int64), n_clusters, np.random.default_rng(0))
    _swap_chains(graph, options, labels)
    return labels


def fewest_clusters(links: Constraints, n_groups: int) -> int:
    """The least number of clusters in which `colour` keeps every cannot-link."""
    apart = links[~links.must]
    degrees = np.bincount(apart.pairs.ravel(), minlength=n_groups)
    # With these scores, the groups that have the most cannot-links choose first.
    candidates, scores = np.tile([0, 1], (n_groups, 1)), np.c_[degrees, np.zeros(n_groups)]

    def suffices(count: int) -> bool:
        return bool(apart.satisfied_by(colour(candidates, scores, apart, count)).all())

    enough = len(np.unique(colour(candidates, scores, apart, int(degrees.max(initial=0)) + 1)))
    return next((count + 1 for count in range(enough - 1, 0, -1) if not suffices(count)), 1)


@kernel()
def _best_cluster(graph: tuple, options: tuple, labels: np.ndarray, group: int, load: np.ndarray, avoid: int) -> int:
    """The cluster of least conflict, and then of best score. Leaves each cluster's conflict weight in `load`."""
    indptr, indices, weights = graph
    load[:] = 0
    for entry in range(indptr[group], indptr[group + 1]):
        if labels[indices[entry]] >= 0:
            load[labels[indices[entry]]] += weights[entry]
    best = -1
    for cluster in options[0][group]:
        if cluster != avoid and (best < 0 or load[cluster] < load[best]):
            best = cluster
    if load[best] > 0:
        for cluster in range(len(load)):
            if cluster != avoid and load[cluster] < load[best]:
                best = cluster
    return best


@kernel()
def _greedy(graph: tuple, options: tuple, order: np.ndarray, n_clusters: int) -> np.ndarray:
    """The surest groups choose first, but a group with one cluster left chooses at once."""
    indptr, indices, _ = graph
    labels, load = np.full(len(order), -1), np.zeros(n_clusters)
    open_clusters = np.full(len(order), (1 << min(n_clusters, MASK_BITS)) - 1)
    for first in order:
        waiting = [first]
        while waiting:
            group = waiting.pop()
            if labels[group] >= 0:
                continue
            labels[group] = _best_cluster(graph, options, labels, group, load, -1)
            if n_clusters <= MASK_BITS:
                for other in indices[indptr[group] : indptr[group + 1]]:
                    open_clusters[other] &= ~(1 << labels[group])
                    if labels[other] < 0 and open_clusters[other] & (open_clusters[other] - 1) == 0:
                        waiting.append(other)
    return labels


@kernel()
def _walk(
    graph: tuple, options: tuple, labels: np.ndarray, dead_ends: np.ndarray, n_clusters: int, rng: np.random.Generator
) -> None:
    """Move random groups that are in conflict, now and then uphill, and go back to the best state seen."""
    indptr, indices, _ = graph
    load, listed = np.zeros(n_clusters), np.zeros(len(labels), np.bool_)
    listed[dead_ends] = True
    troubled = list(dead_ends)
    since_best, excess = [(troubled[0], labels[troubled[0]])], 0.0
    for _ in range(min(MAX_WALK, 20_000 + 2_000 * len(dead_ends))):
        if not troubled:
            return
        place = int(rng.random() * len(troubled))
        group = troubled[place]
        old = labels[group]
        new = _best_cluster(graph, options, labels, group, load, old)
        if load[old] == 0:
            troubled[place], listed[group] = troubled[-1], False
            troubled.pop()
            continue
        if rng.random() < WALK_NOISE:
            new = (old + 1 + int(rng.random() * (n_clusters - 1))) % n_clusters
        if load[new] > load[old] and rng.random() > WALK_NOISE ** (load[new] / load[old] - 1):
            continue
        labels[group] = new
        since_best.append((group, old))
        excess += load[new] - load[old]
        if excess < -1e-9:
            since_best.clear()
            excess = 0.0
        for other in indices[indptr[group] : indptr[group + 1]]:
            if labels[other] == new and not listed[other]:
                listed[other] = True
                troubled.append(other)
    while since_best:
        group, old = since_best.pop()
        labels[group] = old


@kernel()
def _score(options: tuple, group: int, cluster: int) -> float:
    candidates, scores = options
    for place in range(candidates.shape[1]):
        if candidates[group, place] == cluster:
            return scores[group, place]
    return 2 * scores[group, -1] - scores[group, 0]


@kernel()
def _swap_chains(graph: tuple, options: tuple, labels: np.ndarray) -> None:
    """Swap two clusters along a connected run of their groups (a Kempe chain), which adds no conflict."""
    indptr, indices, _ = graph
    in_chain = np.zeros(len(labels), np.bool_)
    for first in range(len(labels)):
        for wanted in options[0][first]:
            held = labels[first]
            if wanted == held:
                break
            chain, gain, done = [first], 0.0, 0
            in_chain[first] = True
            while done < len(chain) <= MAX_CHAIN:
                group = chain[done]
                done += 1
                gain += _score(options, group, held + wanted - labels[group]) - _score(options, group, labels[group])
                for other in indices[indptr[group] : indptr[group + 1]]:
                    if not in_chain[other] and labels[other] == held + wanted - labels[group]:
                        in_chain[other] = True
                        chain.append(other)
                        if len(chain) > MAX_CHAIN:
                            break
            swap = done == len(chain) and gain > 0
            for group in chain:
                in_chain[group] = False
                if swap:
                    labels[group] = held + wanted - labels[group]
            if swap:
                break
