"""The part of a large problem on which settings are chosen. A small problem is its own sample."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
import torch

from wsne_dgl.clustering.whole import draw_rows, draw_uniform
from wsne_dgl.constraints.judgements import Constraints
from wsne_dgl.data.graph import Graph
from wsne_dgl.nn.adjacency import Adjacency
from wsne_dgl.samplers.edges import draw_edges

# Enough to tell settings apart. The final model learns from all the pairs and edges.
PAIRS_OF_EACH_KIND = 3000
PAIRS_PER_CLUSTER = 10
EDGES = 3000
STAND_INS = 3000  # uniform nodes beside some pairs, for the chance that two nodes share a cluster


@dataclass(frozen=True)
class Sample:
    """Some judgements, some edges, their nodes, and a fair sample of all nodes."""

    nodes: np.ndarray  # sorted positions in the whole graph
    uniform: np.ndarray  # the places in `nodes` of the fair sample, in random order
    graph: Graph  # uniformly drawn edges among those nodes
    rows: np.ndarray  # which of the given constraints it holds
    constraints: Constraints  # those, in the sample's own positions

    @classmethod
    def draw(cls, graph: Graph, constraints: Constraints, n_clusters: int, seed: int) -> Self:
        rng = np.random.default_rng(seed)
        rows = draw_rows(constraints, max(PAIRS_OF_EACH_KIND, PAIRS_PER_CLUSTER * n_clusters), rng)
        chosen, uniform = constraints[rows], draw_uniform(graph.n_nodes, n_clusters, rng)
        if len(uniform) == graph.n_nodes:
            return cls(np.arange(graph.n_nodes), uniform, graph, rows, chosen)

        edges = draw_edges(Adjacency.of(graph), EDGES, torch.Generator().manual_seed(seed))
        ends = edges.ends.numpy().T
        nodes = np.unique(np.r_[uniform, chosen.pairs.ravel(), ends.ravel()])
        sources, targets = np.searchsorted(nodes, ends)
        weights = None if graph.weights is None else edges.weights.numpy() * EDGES
        drawn = Graph.from_edges(sources, targets, pd.RangeIndex(len(nodes)), weights)
        chosen = replace(chosen, pairs=np.searchsorted(nodes, chosen.pairs))
        return cls(nodes, np.searchsorted(nodes, uniform), drawn, rows, chosen)

    def around(self, rows: np.ndarray) -> tuple[np.ndarray, Constraints]:
        """The places of the nodes in these judgements and of some uniform ones, and the judgements among those."""
        chosen = self.constraints[rows]
        places = np.union1d(chosen.pairs, self.uniform[:STAND_INS])
        return places, replace(chosen, pairs=np.searchsorted(places, chosen.pairs))
