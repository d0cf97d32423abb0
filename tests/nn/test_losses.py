import numpy as np
import pytest
import reference
import torch
from cases import assert_unbiased, judged, ragged_graph, seeded
from torch.distributions import Normal

from wsne_dgl.constraints.closure import Closure
from wsne_dgl.nn.adjacency import Adjacency
from wsne_dgl.nn.losses import bound_columns, constraint_loss, kl_divergence, reconstruction_loss
from wsne_dgl.nn.weighted_pairs import WeightedPairs
from wsne_dgl.samplers.edges import sample_edges, sample_non_edges
from wsne_dgl.samplers.pairs import PairSampler

Z = torch.randn(20, 3, generator=seeded(), dtype=torch.float64)
MUST, CANNOT = [(0, 1), (1, 2), (2, 3), (5, 6)], [(0, 5), (6, 7), (8, 9)]
CONSTRAINTS = {
    "both": judged(MUST, CANNOT),
    "only must-links": judged(MUST),
    "only cannot-links": judged(cannot=CANNOT),
    "none": judged(),
    "no free nodes": judged(np.arange(20).reshape(10, 2), [(0, 2)]),
}


def all_of(mask):
    ends = torch.from_numpy(np.argwhere(mask).T)
    return WeightedPairs(ends, torch.ones(mask.sum(), dtype=torch.float64) / mask.sum())


@pytest.mark.parametrize("case", CONSTRAINTS)
def test_cel_over_whole_sets_is_the_papers_trace(case):
    constraints = CONSTRAINTS[case]
    free = torch.from_numpy(Closure.of(constraints).free_nodes(20))
    found = constraint_loss(Z, *map(all_of, reference.closed_sets(20, constraints)), free).item()
    assert found == pytest.approx(reference.cel(Z.numpy(), constraints))
    assert found == pytest.approx(reference.cel_as_trace(Z.numpy(), constraints))


@pytest.mark.parametrize("case", CONSTRAINTS)
def test_sampled_cel_averages_to_its_exact_value(case):
    sampler, generator = PairSampler(Closure.of(CONSTRAINTS[case]), 20, balance=False), seeded()

    def draw():
        must, cannot = (sampler.pairs(64, kind, generator) for kind in (True, False))
        return constraint_loss(Z, must, cannot, sampler.free_nodes(64, generator))

    assert_unbiased([draw() for _ in range(400)], reference.cel(Z.numpy(), CONSTRAINTS[case], self_pairs=True))


@pytest.mark.parametrize("weighted", [False, True])
def test_sampled_reconstruction_averages_to_its_exact_value(weighted):
    graph, generator = ragged_graph(20, weighted), seeded()
    edge_index = Adjacency.of(graph)

    def draw():
        pool = torch.randint(20, (32,), generator=generator)
        negatives = sample_non_edges(edge_index, pool, 128, generator)
        negatives = WeightedPairs(pool[negatives.ends], negatives.weights)
        return reconstruction_loss(Z, sample_edges(edge_index, 128, generator), negatives)

    assert_unbiased([draw() for _ in range(500)], reference.reconstruction(Z.numpy(), reference.dense(graph)))


def test_kl_equals_that_of_torch_distributions():
    mean, log_std = Z[:10], Z[10:]
    expected = torch.distributions.kl_divergence(Normal(mean, log_std.exp()), Normal(0, 1)).sum(dim=1).mean()
    torch.testing.assert_close(kl_divergence(mean, log_std), expected)


def test_on_the_sphere_a_cannot_link_stops_pushing_at_a_right_angle():
    def cost(angle):
        z = torch.tensor([[1, 0], [np.cos(angle), np.sin(angle)]])
        apart = np.array([[False, True], [False, False]])
        return constraint_loss(z, all_of(apart & False), all_of(apart), torch.arange(0), spherical=True).item()

    assert cost(0.5) > cost(1.0) > cost(1.6) == cost(3.0)


@pytest.mark.parametrize("scaling", ["minmax", "sigmoid", "binary"])
def test_bounded_columns_lie_in_the_unit_interval_and_keep_a_gradient(scaling):
    z = torch.cat([Z, torch.ones(20, 1)], dim=1).requires_grad_()
    bounded = bound_columns(z, scaling)
    assert 0 <= bounded.min() < bounded.max() <= 1
    assert torch.autograd.grad(bounded.sum(), z)[0].min() > 0
    assert (len(bounded.round(decimals=9).unique()) == 2) == (scaling == "binary")
