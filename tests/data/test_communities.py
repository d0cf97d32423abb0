import networkx as nx
import numpy as np
import pytest
from cases import graph_of

from wsne_dgl.data.communities import RESOLUTION, find_communities


def test_cliques_in_a_ring_are_found_and_numbered_from_the_largest():
    sizes = [4 + clique % 5 for clique in range(60)]
    starts = np.cumsum([0, *sizes])
    edges = [
        (a, b)
        for start, size in zip(starts, sizes, strict=False)
        for a in range(start, start + size)
        for b in range(start, a)
    ]
    edges += [(start, (start + size) % starts[-1]) for start, size in zip(starts, sizes, strict=False)]
    communities = find_communities(graph_of(edges, starts[-1] + 1), seed=0)
    assert all(len(set(communities[start : start + size])) == 1 for start, size in zip(starts, sizes, strict=False))
    assert np.bincount(communities).tolist() == [*sorted(sizes, reverse=True), 1]


def test_the_modularity_is_that_of_networkx():
    network = nx.powerlaw_cluster_graph(600, 3, 0.6, seed=0)
    communities = find_communities(graph_of(list(network.edges), 600), seed=0)
    ours = [np.flatnonzero(communities == number).tolist() for number in range(communities.max() + 1)]
    theirs = nx.community.louvain_communities(network, resolution=RESOLUTION, seed=0)
    scores = [nx.community.modularity(network, found, resolution=RESOLUTION) for found in (ours, theirs)]
    assert scores[0] == pytest.approx(scores[1], abs=0.01)
