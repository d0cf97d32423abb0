"""Batches of edges and of non-edges."""

import torch
from torch import Generator, Tensor

from wsne_dgl.nn.adjacency import Adjacency
from wsne_dgl.nn.weighted_pairs import WeightedPairs


def draw_edges(adjacency: Adjacency, count: int, generator: Generator) -> WeightedPairs:
    """Uniform edges, as node positions. The weights estimate the mean of edge weight × function over all edges."""
    count = count if len(adjacency.indices) else 0
    entries = torch.randint(max(1, len(adjacency.indices)), (count,), generator=generator, device=adjacency.device)
    sources = torch.searchsorted(adjacency.indptr, entries.to(adjacency.indptr.dtype), right=True) - 1
    weights = torch.ones(count, device=adjacency.device) if adjacency.weights is None else adjacency.weights[entries]
    return WeightedPairs(torch.stack([sources, adjacency.indices[entries].long()], dim=1), weights / max(1, count))


def draw_non_edges(adjacency: Adjacency, pool: Tensor, count: int, generator: Generator) -> WeightedPairs:
    """Uniform non-edges, as places in `pool`: two or more independent uniform nodes that all the pairs share.

    A draw that is an edge or a self pair gets weight 0, which keeps shapes fixed where a redraw would wait for
    the device.
    """
    first = torch.randint(len(pool), (count,), generator=generator, device=pool.device)
    second = (first + torch.randint(1, len(pool), (count,), generator=generator, device=pool.device)) % len(pool)
    sources, targets = pool[first], pool[second]
    valid = (sources != targets) & ~adjacency.has_edges(sources, targets)
    n = adjacency.n_nodes
    expected_valid = count * max(1, n * (n - 1) - len(adjacency.indices)) / n**2
    return WeightedPairs(torch.stack([first, second], dim=1), valid / expected_valid)
