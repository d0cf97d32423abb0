"""The part of a large problem on which settings and clusters are chosen. A small problem is its own sample."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
import torch

from wsne_dgl.constraints.judgements import Constraints
from wsne_dgl.data.graph import Graph
from wsne_dgl.nn.adjacency import Adjacency
from wsne_dgl.samplers.edges import draw_edges

WHOLE_GRAPH_NODES = 10_000
PAIRS_OF_EACH_KIND = 3000
UNIFORM_NODES = 3000
NODES_PER_CLUSTER = 30
EDGES = 3000


@dataclass(frozen=True)
class Sample:
    nodes: np.ndarray  # sorted positions in the whole graph
    graph: Graph  # uniformly drawn edges among those nodes
    rows: np.ndarray  # which of the given constraints it holds
    constraints: Constraints  # those, in the sample's own positions

    @classmethod
    def draw(cls, graph: Graph, constraints: Constraints, n_clusters: int, seed: int) -> Self:
        rng = np.random.default_rng(seed)
        kinds = [rng.permutation(np.flatnonzero(constraints.must == kind)) for kind in (True, False)]
        rows = np.sort(np.concatenate([kind[: max(PAIRS_OF_EACH_KIND, 10 * n_clusters)] for kind in kinds]))
        chosen = constraints[rows]
        n_uniform = max(UNIFORM_NODES, NODES_PER_CLUSTER * n_clusters)
        if graph.n_nodes <= max(WHOLE_GRAPH_NODES, n_uniform):
            return cls(np.arange(graph.n_nodes), graph, rows, chosen)

        edges = draw_edges(Adjacency.of(graph), EDGES, torch.Generator().manual_seed(seed))
        ends = edges.ends.numpy().T
        nodes = np.unique(
            np.r_[rng.choice(graph.n_nodes, n_uniform, replace=False), chosen.pairs.ravel(), ends.ravel()]
        )
        sources, targets = np.searchsorted(nodes, ends)
        weights = None if graph.weights is None else edges.weights.numpy() * EDGES
        drawn = Graph.from_edges(sources, targets, pd.RangeIndex(len(nodes)), weights)
        return cls(nodes, drawn, rows, replace(chosen, pairs=np.searchsorted(nodes, chosen.pairs)))
