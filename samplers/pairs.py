"""Must-links, cannot-links and unconstrained nodes, drawn from the closure without listing it."""

import numpy as np
import torch
from torch import Generator, Tensor

from wsne_dgl.constraints.closure import Closure
from wsne_dgl.nn.weighted_pairs import WeightedPairs

MAX_GROUP_SHARE = 0.25


class PairSampler:
    """Draws a pair of groups, and then a member of each.

    With `balance`, a pair of groups counts for the weight of the judgements behind it, and no group takes more than
    `MAX_GROUP_SHARE` of a batch where there are enough groups. Without, every pair of the closure counts alike, up
    to the mean weight of those judgements.
    """

    def __init__(self, closure: Closure, n_nodes: int, balance: bool, device: torch.device | str = "cpu") -> None:
        def tensor(array: np.ndarray) -> Tensor:
            return torch.as_tensor(array, device=device)

        self.members, self.starts, self.sizes = map(tensor, (closure.members, closure.starts, closure.sizes))
        self.n_free = n_nodes - len(closure.nodes)
        self.free_before = tensor(closure.nodes - np.arange(len(closure.nodes)))

        links, sizes = closure.links, closure.sizes
        joined = np.flatnonzero(sizes > 1)
        groups = np.r_[np.c_[joined, joined], links.pairs]
        must = np.r_[np.ones(len(joined), bool), links.must]
        if balance:
            mass = np.r_[closure.group_weights[joined], links.weights]
        else:
            n_pairs = np.r_[sizes[joined] * (sizes[joined] - 1) / 2, sizes[links.pairs].prod(axis=1)]
            mass = n_pairs * closure.mean_weights[np.r_[joined, len(sizes) + np.arange(len(links))]]
        self.tables = {}
        for kind in (True, False):
            rows = must == kind
            shares = _cap_shares(groups[rows], mass[rows]) if balance else mass[rows]
            self.tables[kind] = tensor(groups[rows].T.copy()), tensor(np.cumsum(shares) / shares.sum())

    def pairs(self, count: int, must: bool, generator: Generator) -> WeightedPairs:
        groups, cumulative = self.tables[must]
        count = count if len(cumulative) else 0
        draws = torch.rand(3, count, generator=generator, device=groups.device, dtype=torch.float64)
        chosen = groups[:, torch.searchsorted(cumulative[:-1], draws[0], right=True)]
        sizes, same = self.sizes[chosen], chosen[0] == chosen[1]
        first = (draws[1] * sizes[0]).long()
        second = (draws[2] * (sizes[1] - same.long())).long()
        second += same & (second >= first)
        ends = self.members[self.starts[chosen] + torch.stack([first, second])]
        return WeightedPairs(ends.T, torch.full((count,), 1 / max(1, count), device=ends.device))

    def free_nodes(self, count: int, generator: Generator) -> Tensor:
        """Uniform nodes among those in no constraint, or none when they hold no pair."""
        count = count if self.n_free > 1 else 0
        ranks = torch.randint(max(1, self.n_free), (count,), generator=generator, device=self.sizes.device)
        return ranks + torch.searchsorted(self.free_before, ranks, right=True)


def _cap_shares(groups: np.ndarray, mass: np.ndarray) -> np.ndarray:
    """Scale down the pairs of any group that holds too many of the pairs' ends."""
    for _ in range(20 if len(mass) else 0):
        load = np.bincount(groups.ravel(), mass.repeat(2))
        cap = max(MAX_GROUP_SHARE, 1 / np.count_nonzero(load))
        if load.max() <= 1.01 * cap * load.sum() or cap == 1:
            break
        # The load at which a group would have exactly its share, if the others stayed as they are.
        allowed = cap / (1 - cap) * (load.sum() - load)
        mass = mass * np.minimum(1, allowed[groups] / load[groups]).min(axis=1)
    return mass
