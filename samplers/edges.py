"""Batches of edges and of non-edges."""

import torch
from torch import Generator, Tensor

from wsne_dgl.nn.adjacency import Adjacency
from wsne_dgl.nn.weighted_pairs import WeightedPairs
from wsne_dgl.samplers.kernels import has_edges


def draw_edges(adjacency: Adjacency, count: int, generator: Generator) -> WeightedPairs:
    """Uniform edges, as node positions. The weights estimate the mean of edge weight × function over all edges."""
    n_entries, device = len(adjacency.indices), adjacency.device
    if n_entries == 0:
        count = 0
    entries = torch.randint(max(1, n_entries), (count,), generator=generator, device=device)
    sources = torch.searchsorted(adjacency.indptr, entries.to(adjacency.indptr.dtype), right=True) - 1
    targets = adjacency.indices[entries].long()
    weights = torch.ones(count, device=device) if adjacency.weights is None else adjacency.weights[entries]
    return WeightedPairs(torch.stack([sources, targets], dim=1), weights / max(1, count))


def draw_non_edges(adjacency: Adjacency, pool: Tensor, count: int, generator: Generator) -> WeightedPairs:
    """Uniform non-edges, as places in `pool`: two or more independent uniform nodes that all the pairs share.

    A draw that is an edge or a self pair gets weight 0, which keeps shapes fixed where a redraw would wait for
    the device.
    """
    first = torch.randint(len(pool), (count,), generator=generator, device=pool.device)
    offsets = torch.randint(1, len(pool), (count,), generator=generator, device=pool.device)
    second = (first + offsets) % len(pool)
    sources, targets = pool[first], pool[second]
    valid = (sources != targets) & ~_has_edges(adjacency, sources, targets)
    n = adjacency.n_nodes
    n_non_edges = max(1, n * (n - 1) - len(adjacency.indices))
    expected_valid = max(1, count) * n_non_edges / n**2
    return WeightedPairs(torch.stack([first, second], dim=1), valid / expected_valid)


def _has_edges(adjacency: Adjacency, sources: Tensor, targets: Tensor) -> Tensor:
    if not sources.is_cpu:
        return adjacency.has_edges(sources, targets)
    # That search is some 60 calls to torch, and in a prefetching thread each would take the GIL from the model's.
    arrays = (tensor.numpy() for tensor in (adjacency.indptr, adjacency.indices, sources, targets))
    return torch.from_numpy(has_edges(*arrays))
