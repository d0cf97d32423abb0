import numpy as np
import reference
import torch
from cases import NODES, assert_unbiased, graphs, ragged_graph, seeded
from hypothesis import given

from wsne_dgl.nn.adjacency import Adjacency
from wsne_dgl.samplers.edges import draw_edges, draw_non_edges


@given(graphs())
def test_the_structure_knows_its_edges_and_strengths(graph):
    edge_index, adjacency = Adjacency.of(graph), reference.dense(graph)
    found = edge_index.has_edges(*torch.cartesian_prod(torch.arange(NODES), torch.arange(NODES)).T)
    np.testing.assert_array_equal(found.view(NODES, NODES), adjacency > 0)
    np.testing.assert_allclose(edge_index.strengths(), adjacency.sum(axis=1))


@given(graphs())
def test_every_edge_and_nothing_else_is_drawn_with_its_weight(graph):
    adjacency, edges = reference.dense(graph), draw_edges(Adjacency.of(graph), 2000, seeded())
    drawn = np.zeros_like(adjacency)
    drawn[*edges.ends.numpy().T] = edges.weights * 2000
    np.testing.assert_allclose(drawn, adjacency, rtol=1e-6)


@given(graphs())
def test_every_non_edge_and_no_edge_or_self_pair_counts_as_a_negative(graph):
    pool = torch.arange(NODES).repeat(2)
    negatives = draw_non_edges(Adjacency.of(graph), pool, 2000, seeded())
    drawn = np.zeros((NODES, NODES), bool)
    drawn[*pool[negatives.ends[negatives.weights > 0]].numpy().T] = True
    np.testing.assert_array_equal(drawn, reference.dense(graph) + np.eye(NODES) == 0)


def test_the_weights_of_negatives_average_to_one_on_a_dense_graph():
    edge_index, generator = Adjacency.of(ragged_graph(10)), seeded()
    pools = torch.randint(10, (1000, 4), generator=generator)
    assert_unbiased([draw_non_edges(edge_index, pool, 16, generator).weights.sum() for pool in pools], 1)
