import numpy as np
import pytest
import reference
import torch
from cases import assert_unbiased, judged, ragged_graph, seeded
from torch.distributions import Normal

from wsne_dgl import InputError
from wsne_dgl.constraints.closure import Closure
from wsne_dgl.nn import ConstraintLoss, ReconstructionLoss
from wsne_dgl.nn.adjacency import Adjacency
from wsne_dgl.nn.losses import kl_divergence
from wsne_dgl.nn.rows import bounded
from wsne_dgl.nn.weighted_pairs import WeightedPairs
from wsne_dgl.samplers.edges import draw_edges, draw_non_edges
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
    ends = torch.from_numpy(np.argwhere(mask))
    return WeightedPairs(ends, torch.ones(mask.sum(), dtype=torch.float64) / mask.sum())


@pytest.mark.parametrize("case", CONSTRAINTS)
def test_cel_over_whole_sets_is_the_papers_trace(case):
    constraints = CONSTRAINTS[case]
    free = torch.from_numpy(Closure.of(constraints).free_nodes(20))
    found = ConstraintLoss(bound="none")(Z, *map(all_of, reference.closed_sets(20, constraints)), free).item()
    assert found == pytest.approx(reference.cel(Z.numpy(), constraints))
    assert found == pytest.approx(reference.cel_as_trace(Z.numpy(), constraints))


@pytest.mark.parametrize("case", CONSTRAINTS)
def test_sampled_cel_averages_to_its_exact_value(case):
    sampler, generator = PairSampler(Closure.of(CONSTRAINTS[case]), 20, balance=False), seeded()

    def draw():
        must, cannot = (sampler.pairs(64, kind, generator) for kind in (True, False))
        return ConstraintLoss(bound="none")(Z, must, cannot, sampler.free_nodes(64, generator))

    assert_unbiased([draw() for _ in range(400)], reference.cel(Z.numpy(), CONSTRAINTS[case], self_pairs=True))


@pytest.mark.parametrize("weighted", [False, True])
def test_sampled_reconstruction_averages_to_its_exact_value(weighted):
    graph, generator = ragged_graph(20, weighted), seeded()
    edge_index = Adjacency.of(graph)

    def draw():
        pool = torch.randint(20, (32,), generator=generator)
        negatives = draw_non_edges(edge_index, pool, 128, generator)
        negatives = WeightedPairs(pool[negatives.ends], negatives.weights)
        return ReconstructionLoss(bound="none")(Z, draw_edges(edge_index, 128, generator), negatives)

    assert_unbiased([draw() for _ in range(500)], reference.reconstruction(Z.numpy(), reference.dense(graph)))


def test_kl_equals_that_of_torch_distributions():
    mean, log_std = Z[:10], Z[10:]
    expected = torch.distributions.kl_divergence(Normal(mean, log_std.exp()), Normal(0, 1)).sum(dim=1).mean()
    torch.testing.assert_close(kl_divergence(mean, log_std), expected)


def test_on_the_sphere_a_cannot_link_stops_pushing_at_a_right_angle():
    def cost(angle):
        z = torch.tensor([[1, 0], [np.cos(angle), np.sin(angle)]])
        apart = np.array([[False, True], [False, False]])
        return ConstraintLoss()(z, None, all_of(apart)).item()

    assert cost(0.5) > cost(1.0) > cost(1.6) == cost(3.0)


@pytest.mark.parametrize("scaling", ["minmax", "sigmoid", "binary"])
def test_bounded_columns_lie_in_the_unit_interval_and_keep_a_gradient(scaling):
    z = torch.cat([Z, torch.ones(20, 1)], dim=1).requires_grad_()
    scaled = bounded(z, scaling)
    assert 0 <= scaled.min() < scaled.max() <= 1
    assert torch.autograd.grad(scaled.sum(), z)[0].min() > 0
    assert (len(scaled.round(decimals=9).unique()) == 2) == (scaling == "binary")


@pytest.mark.parametrize("loss", [ConstraintLoss(), ReconstructionLoss()], ids=str)
def test_plain_pairs_count_alike_and_the_default_ignores_the_length_of_rows(loss):
    weighted = (WeightedPairs(torch.tensor(pairs), torch.ones(len(pairs)) / len(pairs)) for pairs in (MUST, CANNOT))
    lengths = torch.arange(1, 21)[:, None]
    assert loss(Z * lengths, torch.tensor(MUST), np.array(CANNOT)).item() == pytest.approx(loss(Z, *weighted).item())
    assert loss(Z, None, []).item() == 0


@pytest.mark.parametrize(
    ("z", "must", "free", "message"),
    [
        (Z, torch.tensor(MUST).T, None, r"must must have shape \(m, 2\).*found \(2, 4\): transpose it"),
        (Z, [0, 1], None, r"shape \(m, 2\)"),
        (Z, [(0.0, 1.0)], None, "whole numbers"),
        (Z, [(0, 20)], None, "names row 20, but z has rows 0 to 19"),
        (Z, [(0, -1)], None, "names row -1"),
        (Z, MUST, MUST, r"free must have shape \(f,\)"),
        (Z[:, 0], MUST, None, r"shape \(nodes, dim\)"),
    ],
)
def test_tensors_of_the_wrong_shape_are_refused(z, must, free, message):
    with pytest.raises(InputError, match=message):
        ConstraintLoss()(z, must, CANNOT, free)


def test_rows_that_start_in_a_huddle_are_pushed_apart_even_by_edges_that_say_nothing():
    edges, non_edges = torch.randint(20, (2, 500, 2), generator=seeded())
    losses = [ReconstructionLoss()(1 + spread * Z, edges, non_edges) for spread in (0, 0.01, 0.1)]
    assert losses[0] > losses[1] > losses[2]
