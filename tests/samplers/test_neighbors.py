from dataclasses import replace

import numpy as np
import pytest
import reference
import torch
from cases import NODES, assert_unbiased, graphs, ragged_graph, seeded
from hypothesis import given

from wsne_dgl.nn.adjacency import Adjacency
from wsne_dgl.nn.operator import GCNOperator
from wsne_dgl.samplers.host_neighbors import DGLSampler, HostSampler
from wsne_dgl.samplers.neighbors import TorchSampler

pytestmark = pytest.mark.parametrize("sampler_type", [DGLSampler, HostSampler, TorchSampler])


def operator(graph, self_share=0.0):
    return replace(GCNOperator.of(Adjacency.of(graph)), self_share=self_share)


def sampled_matrix(sampler, nodes, seed=0):
    return sampler.sample(nodes, seeded(seed)).aggregate(torch.eye(sampler.graph.adjacency.n_nodes)).numpy()


@given(graph=graphs().filter(lambda graph: graph.n_edges))
def test_full_fan_out_gives_rows_of_the_normalised_adjacency(sampler_type, graph):
    nodes = torch.tensor([0, 2, 3, NODES - 1])
    found = sampled_matrix(sampler_type(operator(graph, 0.25), NODES), nodes)
    np.testing.assert_allclose(found, reference.normalised(reference.dense(graph), 0.25)[nodes], atol=1e-6)


@pytest.mark.parametrize(("weighted", "self_share"), [(False, 0.0), (True, 0.5)])
def test_a_sampled_layer_averages_to_the_exact_one_with_an_exact_self_term(sampler_type, weighted, self_share):
    graph = ragged_graph(weighted=weighted)
    exact = reference.normalised(reference.dense(graph), self_share)
    sampler = sampler_type(operator(graph, self_share), 3)
    samples = np.array([sampled_matrix(sampler, torch.arange(40), seed) for seed in range(500)])
    assert_unbiased(samples, exact)
    assert np.abs(samples.diagonal(axis1=1, axis2=2) - exact.diagonal()).max() < 1e-6
    assert np.count_nonzero(samples, axis=2).mean(axis=0).max() < 1 + 3.5


def test_compacting_a_block_changes_neither_its_output_nor_its_gradient(sampler_type):
    sampler = sampler_type(operator(ragged_graph(400)), 3)
    block = sampler.sample(torch.arange(0, 400, 9), seeded())
    nodes, compact = sampler.compact(block)
    table = torch.randn(400, 5, generator=seeded(), requires_grad=True)
    outputs = block.aggregate(table), compact.aggregate(table[nodes])
    torch.testing.assert_close(*outputs)
    torch.testing.assert_close(*(torch.autograd.grad(output.square().sum(), table) for output in outputs))
