"""Every kind of pair that one training step looks at."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import torch
from torch import Generator, Tensor

from wsne_dgl.nn.adjacency import Adjacency
from wsne_dgl.nn.weighted_pairs import WeightedPairs
from wsne_dgl.samplers.edges import draw_non_edges
from wsne_dgl.samplers.neighbors import TorchSampler
from wsne_dgl.samplers.pairs import PairSampler

# Non-edges are pairs from a small pool of nodes, since a node costs a neighbourhood and a pair only a product.
NON_EDGES_PER_POOL_NODE = 4
MIN_POOL = 128


@dataclass(frozen=True)
class BatchPairs:
    """The pairs and nodes of one batch, as rows of the encoder's output.

    Parameters
    ----------
    edges, non_edges : WeightedPairs
        For `ReconstructionLoss`. A drawn non-edge that turns out to be an edge has weight 0.
    must, cannot : WeightedPairs
        For `ConstraintLoss`. They include the pairs that the judgements imply.
    uniform : Tensor of shape (u,)
        Drawn from all nodes.
    free : Tensor of shape (f,)
        Drawn from the nodes in no constraint, for `ConstraintLoss`.

    Examples
    --------
    >>> one = WeightedPairs(torch.tensor([[0, 1]]), torch.ones(1))
    >>> BatchPairs(one, one, one, one, torch.arange(2), torch.arange(2)).must.ends.tolist()
    [[0, 1]]
    """

    edges: WeightedPairs
    non_edges: WeightedPairs
    must: WeightedPairs
    cannot: WeightedPairs
    uniform: Tensor
    free: Tensor

    def to(self, device: torch.device | str, non_blocking: bool = False) -> Self:
        """Copy every tensor to a device. DGL's DataLoader calls this.

        Parameters
        ----------
        device : torch.device or str
            Where to.
        non_blocking : bool, default=False
            As in `Tensor.to`.

        Returns
        -------
        BatchPairs

        Examples
        --------
        >>> one = WeightedPairs(torch.tensor([[0, 1]]), torch.ones(1))
        >>> BatchPairs(one, one, one, one, torch.arange(2), torch.arange(2)).to("meta").free.device.type
        'meta'
        """
        return self._map(lambda tensor: tensor.to(device, non_blocking=non_blocking))

    def _map(self, function: Callable[[Tensor], Tensor]) -> Self:
        def mapped(part: Tensor | WeightedPairs) -> Any:
            if isinstance(part, Tensor):
                return function(part)
            return WeightedPairs(function(part.ends), function(part.weights))

        return type(self)(**{name: mapped(part) for name, part in vars(self).items()})


def draw_batch_pairs(
    edges: WeightedPairs,
    adjacency: Adjacency,
    constraints: PairSampler,
    neighbors: TorchSampler,
    *,
    n_pairs: int,
    generator: Generator,
) -> tuple[Tensor, BatchPairs]:
    """Add a non-edge for each of `edges`, and `n_pairs` of each other kind. Also returns the nodes to embed."""
    must = constraints.pairs(n_pairs, must=True, generator=generator)
    cannot = constraints.pairs(n_pairs, must=False, generator=generator)
    pool_size = max(MIN_POOL, len(edges) // NON_EDGES_PER_POOL_NODE)
    pool = torch.randint(adjacency.n_nodes, (pool_size,), generator=generator, device=adjacency.device)
    non_edges = draw_non_edges(adjacency, pool, len(edges), generator)
    parts = [edges.ends, must.ends, cannot.ends, pool, constraints.free_nodes(n_pairs, generator)]

    nodes, places = neighbors.distinct(torch.cat([part.flatten() for part in parts]))
    edge_rows, must_rows, cannot_rows, uniform, free = places.split([part.numel() for part in parts])
    return nodes, BatchPairs(
        edges=replace(edges, ends=edge_rows.view(-1, 2)),
        non_edges=replace(non_edges, ends=uniform[non_edges.ends]),
        must=replace(must, ends=must_rows.view(-1, 2)),
        cannot=replace(cannot, ends=cannot_rows.view(-1, 2)),
        uniform=uniform,
        free=free,
    )
