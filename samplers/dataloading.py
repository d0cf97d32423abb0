"""The built-in trainer's batches, for DGL's DataLoader."""

import zlib
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor

from wsne_dgl.constraints.closure import Closure
from wsne_dgl.constraints.contradictions import find_doubts
from wsne_dgl.errors import InputError
from wsne_dgl.io.constraints import as_constraints
from wsne_dgl.io.graphs.convert import as_graph
from wsne_dgl.nn.adjacency import Adjacency
from wsne_dgl.nn.operator import GCNOperator
from wsne_dgl.nn.weighted_pairs import WeightedPairs
from wsne_dgl.samplers.batch_pairs import BatchPairs, draw_batch_pairs
from wsne_dgl.samplers.host_neighbors import HostSampler
from wsne_dgl.samplers.pairs import PairSampler
from wsne_dgl.samplers.receptive_field import ReceptiveField
from wsne_dgl.utils.checks import check_count
from wsne_dgl.utils.seeds import derive_seed

EVERY_NEIGHBOR = -1  # as in DGL


class ConstraintSampler:
    """A sampler for `dgl.dataloading.DataLoader` over edge ids: edges, negatives and judged pairs, in shared blocks.

    Each batch is `(input_nodes, pairs, blocks)`. The blocks are DGL's. They treat the graph as undirected, give each
    output a self loop, and hold the GCN's normalised weights in `edata["weight"]`. The draws follow
    `torch.manual_seed`, and differ between ranks and workers even under one seed.

    Parameters
    ----------
    graph : DGLGraph
        The graph that the loader gets. Sampling is on the host, so keep it there and give the loader a `device`.
    fanouts : sequence of int
        The most neighbours to draw for a node in each layer, from the inputs up. -1 takes them all.
    constraints : path or DataFrame, optional
        Judgements with the columns `source,target,link`, or `node,group`. Nodes are named by DGL's numbers.
    must_link, cannot_link : array-like of shape (m, 2), or (m, 3) with a weight, optional
        More judgements.
    pairs_per_batch : int, default=256
        How many must-links, cannot-links and unconstrained nodes each batch has.

    Examples
    --------
    >>> import wsne_dgl as wsne
    >>> dgl = wsne.import_dgl()
    >>> ring = dgl.graph((torch.arange(8), torch.arange(8).roll(1)))
    >>> sampler = ConstraintSampler(ring, [2, 2], must_link=[(0, 1)], cannot_link=[(0, 4)])
    >>> loader = dgl.dataloading.DataLoader(ring, torch.arange(8), sampler, batch_size=4)
    >>> [(len(pairs.edges), len(blocks)) for input_nodes, pairs, blocks in loader]
    [(4, 2), (4, 2)]
    """

    def __init__(
        self,
        graph: Any,
        fanouts: Sequence[int],
        *,
        constraints: Any = None,
        must_link: Any = None,
        cannot_link: Any = None,
        pairs_per_batch: int = 256,
    ) -> None:
        if not hasattr(graph, "ndata"):
            raise InputError(f"expected the DGLGraph that the DataLoader gets, found {type(graph).__name__}")
        if not isinstance(fanouts, Sequence) or not fanouts:
            raise InputError(f"fanouts must be a list with a number for each layer, found {fanouts!r}")
        for fanout in fanouts:
            check_count("a fan-out other than -1", 1 if fanout == EVERY_NEIGHBOR else fanout)
        check_count("pairs_per_batch", pairs_per_batch)
        edges_alone = graph.local_var()
        edges_alone.ndata.clear()
        structure = as_graph(edges_alone)
        judged = as_constraints(structure.ids, must_link, cannot_link, constraints).at_mean_weight_one()
        closure = Closure.of(judged, find_doubts(judged, noisy=False))

        self._adjacency = Adjacency.of(structure)
        if (weights := self._adjacency.weights) is not None:
            # Self loops weigh 1, so weights in small units would switch the graph off.
            self._adjacency = replace(self._adjacency, weights=weights / weights.mean())
        self._constraints = PairSampler(closure, structure.n_nodes, balance=True)
        self._pairs_per_batch = pairs_per_batch
        operator = GCNOperator.of(self._adjacency)
        counts = [structure.n_nodes if fanout == EVERY_NEIGHBOR else int(fanout) for fanout in fanouts]
        self._field = ReceptiveField([HostSampler(operator, count) for count in counts], for_dgl=True)

    def sample(self, graph: Any, edge_ids: Tensor) -> tuple[Tensor, BatchPairs, list[Any]]:
        """Draw one batch. The DataLoader calls this.

        Parameters
        ----------
        graph : DGLGraph
            The graph that this sampler was made for.
        edge_ids : Tensor of shape (b,)
            The batch's edges. They count alike in `pairs.edges`, whatever their weights.

        Returns
        -------
        input_nodes : Tensor of shape (inputs,)
            The nodes whose features the first block takes.
        pairs : BatchPairs
            Rows of the last block's output.
        blocks : list of DGLBlock
            One for each fan-out.

        Examples
        --------
        >>> import wsne_dgl as wsne
        >>> path = wsne.import_dgl().graph(([0, 1], [1, 2]))
        >>> input_nodes, pairs, blocks = ConstraintSampler(path, [5]).sample(path, torch.tensor([1]))
        >>> input_nodes[pairs.edges.ends].tolist()
        [[1, 2]]
        """
        if graph.num_nodes() != self._adjacency.n_nodes:
            sizes = f"{self._adjacency.n_nodes:,} nodes, but the loader's graph has {graph.num_nodes():,}"
            raise InputError(f"the sampler was made for a graph of {sizes}")
        ends = torch.stack(graph.find_edges(edge_ids.to(graph.device, graph.idtype)), dim=1).cpu().long()
        edges = WeightedPairs(ends, torch.full((len(ends),), 1 / max(1, len(ends))))
        # Ranks often share torch's seed, but never their edges.
        seed = derive_seed(int(torch.randint(2**62, ())), zlib.crc32(ends.numpy().tobytes()))
        generator = torch.Generator().manual_seed(seed)
        neighbors, n_pairs = self._field.layers[-1], self._pairs_per_batch
        nodes, pairs = draw_batch_pairs(
            edges, self._adjacency, self._constraints, neighbors, n_pairs=n_pairs, generator=generator
        )
        input_nodes, blocks = self._field.blocks(nodes, generator)
        return input_nodes, pairs, blocks
