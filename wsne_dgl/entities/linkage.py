"""Average linkage on a sparse graph of match probabilities, under must-links and cannot-links."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components

from wsne_dgl.constraints.judgements import Constraints
from wsne_dgl.utils.jit import kernel

# Two clusters' mean probability is multiplied by this power of the share of their pairs that are candidates. At 1,
# large entities stay in pieces, since lists are short; at 0, one bad link joins any two clusters.
COVERAGE_POWER = 1 / 3
MIN_MASS = 0.1  # lets an entity of thousands of variants hold together, while one link still cannot join two
FORBIDDEN = -1e30  # as a probability, outweighs any number of others


@dataclass(frozen=True)
class Dendrogram:
    """Merges of must-link groups. None is stronger than those beneath it, so any strongest few are a clustering."""

    groups: np.ndarray  # (n,) each record's group
    merges: np.ndarray  # (j, 2) a group from either side, strongest merge first
    strengths: np.ndarray  # (j,)

    @classmethod
    def grow(
        cls, pairs: np.ndarray, chances: np.ndarray, kept: Constraints, settled: np.ndarray, *, floor: float
    ) -> Self:
        """Merge while the strength is above `floor`. Two clusters that both hold a `settled` record never merge."""
        # A record whose every candidate is a match had no room to list more, so its absent pairs say little.
        masses = np.zeros(len(settled), np.float32)
        for records in pairs.T:
            np.maximum.at(masses, records, np.maximum(1 - chances, MIN_MASS, dtype=np.float32))
        groups = components(len(masses), kept.pairs[kept.must])
        apart = kept.pairs[~kept.must]
        # Entries 2i and 2i + 1 are the two directions of pair i.
        ends = groups[np.concatenate([pairs, apart])].ravel()
        totals = np.r_[chances, np.full(len(apart), FORBIDDEN)].astype(np.float32).repeat(2)
        by_group = np.bincount(groups, masses), np.bincount(groups, settled)
        merges, strengths = _merge_nearest(ends, totals, *by_group, float(floor), COVERAGE_POWER)
        order = np.argsort(-strengths, kind="stable")
        return cls(groups, merges[order], strengths[order])

    def labels(self, n_clusters: int = 1) -> np.ndarray:
        """Each record's cluster, after the merges that leave at least `n_clusters`."""
        n_groups = self.groups.max() + 1
        return components(n_groups, self.merges[: max(0, n_groups - n_clusters)])[self.groups].astype(np.int64)


def components(n_nodes: int, edges: np.ndarray) -> np.ndarray:
    """The connected component of each node, as int32, numbered in order of their first nodes."""
    graph = sp.coo_array((np.ones(len(edges), bool), tuple(edges.T.astype(np.int32))), shape=(n_nodes, n_nodes))
    return connected_components(graph, directed=False)[1]


@kernel()
def _merge_nearest(
    ends: np.ndarray, totals: np.ndarray, masses: np.ndarray, settled: np.ndarray, floor: float, power: float
) -> tuple[np.ndarray, np.ndarray]:
    """Follow chains of nearest clusters, and merge where one turns back. Each cluster has a linked list of entries."""
    n_groups = len(masses)
    heads, tails = np.full(n_groups, -1), np.full(n_groups, -1)
    following, counts = np.empty(len(ends), np.int32), np.ones(len(ends), np.float32)
    for entry in range(len(ends)):
        owner = ends[entry ^ 1]
        following[entry] = heads[owner]
        heads[owner] = entry
        if tails[owner] < 0:
            tails[owner] = entry

    parents, slots, chain = np.arange(n_groups), np.full(n_groups, -1), np.full(n_groups, -1)
    is_open, in_chain = np.full(n_groups, 1), np.full(n_groups, 0)
    merges, strengths, n_merges = np.empty((n_groups, 2), np.int32), np.empty(n_groups), 0
    for start in range(n_groups):
        depth = 0
        while depth > 0 or is_open[start]:
            if depth == 0:
                chain[0], in_chain[start], depth = start, 1, 1
            cluster = chain[depth - 1]

            # Rewrite the cluster's list with one entry for each open neighbour.
            entry, heads[cluster], tails[cluster] = heads[cluster], -1, -1
            while entry >= 0:
                other, later = ends[entry], following[entry]
                while parents[other] != other:
                    parents[other] = parents[parents[other]]
                    other = parents[other]
                if slots[other] >= 0:
                    totals[slots[other]] += totals[entry]
                    counts[slots[other]] += counts[entry]
                elif other != cluster and is_open[other] and settled[cluster] * settled[other] == 0:
                    slots[other], ends[entry], following[entry] = entry, other, heads[cluster]
                    heads[cluster] = entry
                    if tails[cluster] < 0:
                        tails[cluster] = entry
                entry = later

            nearest, best, entry = -1, floor, heads[cluster]
            while entry >= 0:
                other, strength = ends[entry], totals[entry] / counts[entry]
                slots[other] = -1
                if strength > best:
                    strength *= min(1.0, counts[entry] / (masses[cluster] * masses[other])) ** power
                if strength > best:
                    nearest, best = other, strength
                entry = following[entry]

            if nearest < 0:
                is_open[cluster], depth = 0, depth - 1
            elif not in_chain[nearest]:
                chain[depth], in_chain[nearest], depth = nearest, 1, depth + 1
            else:
                merges[n_merges, 0], merges[n_merges, 1], strengths[n_merges] = cluster, nearest, best
                n_merges += 1
                parents[cluster], is_open[cluster] = nearest, 0
                masses[nearest] += masses[cluster]
                settled[nearest] += settled[cluster]
                following[tails[nearest]], tails[nearest] = heads[cluster], tails[cluster]
                # Both leave the chain, with any between them, which ties can put there.
                while in_chain[nearest]:
                    depth -= 1
                    in_chain[chain[depth]] = 0
    return merges[:n_merges], strengths[:n_merges]
