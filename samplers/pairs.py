"""Must-links, cannot-links and unconstrained nodes, drawn from the closure without listing it."""

import numpy as np
import torch
from torch import Generator, Tensor

from wsne_dgl.constraints.closure import Closure
from wsne_dgl.nn.weighted_pairs import WeightedPairs

MAX_GROUP_SHARE = 0.25  # one large group would otherwise fill the batch, and teach nothing of the other clusters
CAP_ROUNDS = 20  # capping one group raises the others' shares; this many rounds settle them to about 1%


class PairSampler:
    """Draws a pair of groups, and then a member of each.

    With `balance`, a pair of groups counts for the weight of the judgements behind it, and no group takes more than
    `MAX_GROUP_SHARE` of a batch where there are enough groups. Without, every pair of the closure counts alike, up
    to the mean weight of those judgements.
    """

    def __init__(self, closure: Closure, n_nodes: int, balance: bool, device: torch.device | str = "cpu") -> None:
        def tensor(array: np.ndarray) -> Tensor:
            return torch.as_tensor(array, device=device)

        self.members, self.starts, self.sizes = tensor(closure.members), tensor(closure.starts), tensor(closure.sizes)
        self.n_free = n_nodes - len(closure.nodes)
        self.free_before = tensor(closure.nodes - np.arange(len(closure.nodes)))  # each constrained node

        # For each kind: its (2, count) pairs of groups, and their cumulative chances.
        self.tables: dict[bool, tuple[Tensor, Tensor]] = {}
        groups, must, mass = _group_pairs(closure, balance)
        for kind in (True, False):
            rows = must == kind
            shares = _cap_shares(groups[rows], mass[rows]) if balance else mass[rows]
            self.tables[kind] = tensor(groups[rows].T.copy()), tensor(np.cumsum(shares) / shares.sum())

    def pairs(self, count: int, must: bool, generator: Generator) -> WeightedPairs:
        """`count` must-links or cannot-links, as node positions; or none, if the closure has none of that kind."""
        groups, cumulative = self.tables[must]
        if len(cumulative) == 0:
            count = 0
        draws = torch.rand(3, count, generator=generator, device=groups.device, dtype=torch.float64)
        for_groups, for_first, for_second = draws
        chosen = groups.index_select(1, torch.searchsorted(cumulative[:-1], for_groups, right=True))
        first_size, second_size = self.sizes.take(chosen)
        first = (for_first * first_size).long()
        # Within one group, the second member is drawn among the others.
        is_one_group = chosen[0] == chosen[1]
        second = (for_second * (second_size - is_one_group.long())).long()
        second += is_one_group & (second >= first)
        ends = self.members.take(self.starts.take(chosen) + torch.stack([first, second]))
        return WeightedPairs(ends.T, torch.full((count,), 1 / max(1, count), device=ends.device))

    def free_nodes(self, count: int, generator: Generator) -> Tensor:
        """Uniform nodes among those in no constraint, or none when they hold no pair."""
        if self.n_free < 2:
            count = 0
        among_free = torch.randint(max(1, self.n_free), (count,), generator=generator, device=self.sizes.device)
        n_skipped = torch.searchsorted(self.free_before, among_free, right=True)
        return among_free + n_skipped


def _group_pairs(closure: Closure, balance: bool) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each group of several nodes with itself, then each link: the (count, 2) groups, which are must, and the mass."""
    links, sizes = closure.links, closure.sizes
    joined = np.flatnonzero(sizes > 1)
    groups = np.concatenate([np.c_[joined, joined], links.pairs])
    must = np.concatenate([np.ones(len(joined), bool), links.must])
    if balance:
        return groups, must, np.concatenate([closure.group_weights[joined], links.weights])
    group_means, link_means = np.split(closure.mean_weights, [len(sizes)])
    within = sizes[joined] * (sizes[joined] - 1) / 2 * group_means[joined]
    between = sizes[links.pairs].prod(axis=1) * link_means
    return groups, must, np.concatenate([within, between])


def _cap_shares(groups: np.ndarray, mass: np.ndarray) -> np.ndarray:
    """Scale down the pairs of any group that holds too many of the pairs' ends."""
    for _ in range(CAP_ROUNDS if len(mass) else 0):
        load = np.bincount(groups.ravel(), mass.repeat(2))
        cap = max(MAX_GROUP_SHARE, 1 / np.count_nonzero(load))
        if load.max() <= 1.01 * cap * load.sum() or cap == 1:
            break
        # The load at which a group would have exactly its share, if the others stayed as they are.
        allowed = cap / (1 - cap) * (load.sum() - load)
        mass = mass * np.minimum(1, allowed[groups] / load[groups]).min(axis=1)
    return mass
