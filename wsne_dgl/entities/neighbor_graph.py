"""A graph for nodes that came without edges: each is linked to those with the nearest features."""

from dataclasses import replace

import numpy as np

from wsne_dgl.clustering.nearest import nearest_neighbors
from wsne_dgl.data.feature_map import FeatureMap
from wsne_dgl.data.graph import Graph
from wsne_dgl.entities.vectors import MIN_COSINE_WIDTH
from wsne_dgl.errors import InputError
from wsne_dgl.utils.chunks import row_chunks
from wsne_dgl.utils.linear import unit_rows

NEIGHBORS = 10  # about the degree of the graphs for which the network is tuned


def with_neighbor_edges(graph: Graph) -> Graph:
    """The graph itself if it has edges, and else with one from each node to each of its nearest."""
    if graph.n_edges:
        return graph
    features = graph.features
    feature_map = None if features is None else FeatureMap.fit(features, reduce=True, seed=0)
    if features is None or feature_map is None:
        raise InputError("there are no edges, and no feature tells the nodes apart")
    points = np.vstack([feature_map(features[rows]) for rows in row_chunks(graph.n_nodes, feature_map.width)])
    if feature_map.width >= MIN_COSINE_WIDTH:
        points = unit_rows(points)
    count = int(np.clip(graph.n_nodes // 10, 2, NEIGHBORS))
    near = nearest_neighbors(points, count + 1)
    sources = np.broadcast_to(np.arange(graph.n_nodes)[:, None], near.shape)
    linked = Graph.from_edges(sources[near >= 0], near[near >= 0], graph.ids)
    return replace(graph, indptr=linked.indptr, indices=linked.indices, weights=None, directed=False)
