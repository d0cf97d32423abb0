"""What the constraints imply, kept as groups and links between groups instead of as pairs."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components

from wsne_dgl.constraints.judgements import Constraints
from wsne_dgl.errors import InputError
from wsne_dgl.utils.checks import check_count


@dataclass(frozen=True, eq=False)
class Closure:
    """Must-link groups over the constrained nodes. Time and memory are linear in the constraints.

    A must-link that is in doubt joins nothing: like a cannot-link, it stays a link between two groups.
    """

    nodes: np.ndarray  # (c,) sorted positions of the nodes in any constraint
    group: np.ndarray  # (c,) the group of each
    group_weights: np.ndarray  # (g,) summed weight of the must-links that made each group
    links: Constraints  # distinct pairs of different groups, lower first, with summed weights
    link_in_doubt: np.ndarray  # one bool for each link
    mean_weights: np.ndarray  # of the judgements behind each group, and then of those behind each link

    @classmethod
    def of(cls, constraints: Constraints, in_doubt: np.ndarray | None = None) -> Self:
        in_doubt = np.zeros(len(constraints), bool) if in_doubt is None else in_doubt
        nodes, ends = np.unique(constraints.pairs, return_inverse=True)
        ends = ends.reshape(-1, 2)  # NumPy 1 flattens them
        joins = constraints.must & ~in_doubt
        joined = sp.coo_array((np.ones(joins.sum(), bool), tuple(ends[joins].T)), shape=(len(nodes), len(nodes)))
        n_groups, group = connected_components(joined, directed=False)
        low, high = np.sort(group[ends].astype(np.int64)).T
        weights = constraints.weights
        between = low != high
        keys = (low * n_groups + high) * 2 + constraints.must
        _, first, link = np.unique(keys[between], return_index=True, return_inverse=True)
        kept = np.flatnonzero(between)[first]
        links = Constraints(np.c_[low[kept], high[kept]], constraints.must[kept], np.bincount(link, weights[between]))
        group_weights = np.bincount(low[joins], weights[joins], n_groups)
        counts = np.r_[np.bincount(low[joins], minlength=n_groups), np.bincount(link)]
        mean_weights = np.r_[group_weights, links.weights] / np.maximum(counts, 1)
        return cls(nodes, group, group_weights, links, in_doubt[kept], mean_weights)

    @cached_property
    def sizes(self) -> np.ndarray:
        return np.bincount(self.group, minlength=len(self.group_weights))

    @cached_property
    def members(self) -> np.ndarray:
        """The constrained nodes, group after group."""
        return self.nodes[np.argsort(self.group, kind="stable")]

    @cached_property
    def starts(self) -> np.ndarray:
        """Where each group begins in `members`."""
        return np.cumsum(self.sizes) - self.sizes

    def group_of(self, nodes: np.ndarray) -> np.ndarray:
        """The group of each node, or -1 for a node in no constraint."""
        table = np.full(max(self.nodes.max(initial=0), nodes.max(initial=0)) + 1, -1, np.int32)
        table[self.nodes] = self.group
        return table[nodes]

    def free_nodes(self, n_nodes: int) -> np.ndarray:
        return np.delete(np.arange(n_nodes), self.nodes)

    def sum_by_group(self, rows: np.ndarray) -> np.ndarray:
        """Add up an array that has one row for each of `nodes`."""
        count = len(self.nodes)
        entries = (np.ones(count, rows.dtype), self.group, np.arange(count + 1))
        return sp.csc_array(entries, shape=(len(self.sizes), count)) @ rows

    def implied(self, pairs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For (m, 2) nodes: which pairs must be together, and which must be apart."""
        groups = self.group_of(pairs)
        rows = np.flatnonzero((groups >= 0).all(axis=1))
        low, high = np.sort(groups[rows]).T
        key = np.array([len(self.sizes), 1])
        together, apart = pairs[:, 0] == pairs[:, 1], np.zeros(len(pairs), bool)
        together[rows] = low == high
        apart[rows] = np.isin(np.c_[low, high] @ key, self.links.pairs[~self.links.must & ~self.link_in_doubt] @ key)
        return together, apart


def check_cluster_count(n_clusters: int, n_nodes: int, closure: Closure) -> None:
    check_count("the number of clusters", n_clusters)
    if n_clusters > n_nodes:
        raise InputError(f"{n_clusters:,} clusters were asked for, but there are only {n_nodes:,} nodes")
    if n_clusters > (n_groups := n_nodes - len(closure.nodes) + len(closure.sizes)):
        raise InputError(f"{n_clusters:,} clusters were asked for, but the must-links leave only {n_groups:,} groups")
