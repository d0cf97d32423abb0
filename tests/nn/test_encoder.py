from dataclasses import replace

import numpy as np
import pytest
import reference
import torch
from cases import judged, ragged_graph, seeded

from wsne_dgl.config import PRESETS
from wsne_dgl.constraints.closure import Closure
from wsne_dgl.data.feature_map import RAW_LENGTH
from wsne_dgl.nn.adversary import Adversary
from wsne_dgl.nn.blocks import Block
from wsne_dgl.nn.encoder import Encoder
from wsne_dgl.samplers.batches import BatchSampler
from wsne_dgl.samplers.neighbors import DGLSampler, TorchSampler
from wsne_dgl.samplers.pairs import PairSampler
from wsne_dgl.training.embedder import Embedder
from wsne_dgl.training.fitting import new_encoder

NODES = 301
CONSTRAINTS = judged([(0, 5), (5, 9), (20, 21)], [(1, 5), (9, 20)])
DEPTHS = [(), (8,), (8, 5), (8, 5, 7)]


def paper_model(hidden, weighted):
    """The library's model of a small graph, and μ and log σ of a dense GCN on A* with the same weights."""
    graph, closure = ragged_graph(NODES, weighted), Closure.of(CONSTRAINTS)
    # With no hidden layer, the sampled layer is the only propagation.
    changes = {"hidden": hidden, "dim": 4, "batch_size": 16, "hop_weights": (0.0, 1.0) if hidden else (1.0,)}
    settings = PRESETS["paper"].updated(changes | {"pairs_per_batch": 4})
    embedder = Embedder(graph, settings, torch.device("cpu"))
    problem = embedder.problem(embedder.fit_columns(settings, False, 0), settings, closure)
    encoder = new_encoder(6, settings, seed=0)
    operator = torch.from_numpy(reference.normalised(reference.optimised(reference.dense(graph), CONSTRAINTS)))
    *layers, head, log_std = (weight.double() for weight in (*encoder.layers, encoder.log_std))
    features = torch.from_numpy(graph.features).double()
    features *= RAW_LENGTH / features.square().sum(dim=1).mean().sqrt()
    exact = reference.gcn(operator, features, layers, [head, log_std])
    return settings, embedder, problem, encoder, torch.cat(exact, dim=1)


@pytest.mark.parametrize("sampler_type", [DGLSampler, TorchSampler])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("hidden", DEPTHS, ids=str)
def test_full_fan_out_gives_the_outputs_and_gradients_of_a_dense_gcn(hidden, weighted, sampler_type):
    settings, _, problem, encoder, exact = paper_model(hidden, weighted)
    pairs = PairSampler(Closure.of(CONSTRAINTS), NODES, balance=False)
    sampler = BatchSampler(problem.adjacency, sampler_type(problem.graph, NODES), pairs, problem.inputs, settings)
    # A batch names rows, not nodes. One whose only input column is the node's number, unmixed, tells which is which.
    unmixed = sampler_type(replace(problem.graph, scale=torch.ones(NODES), self_share=1 - 1e-12), NODES)
    numbers = torch.arange(NODES, dtype=torch.float32)[:, None]
    for seed in range(4):
        batch = sampler(seed)
        nodes = replace(sampler, neighbors=unmixed, inputs=numbers, settings=replace(settings, hidden=()))(seed).inputs
        found = torch.cat(encoder(batch.inputs, batch.blocks), dim=1).double()
        expected = exact[nodes[:, 0].round().long()]
        torch.testing.assert_close(found, expected, rtol=1e-4, atol=1e-5)
        weights = list(encoder.parameters())
        gradients = (torch.autograd.grad(z.sin().sum(), weights, retain_graph=True) for z in (found, expected))
        torch.testing.assert_close(*gradients, rtol=1e-3, atol=1e-4)


@pytest.mark.parametrize("hidden", DEPTHS, ids=str)
def test_inference_in_chunks_gives_the_mean_of_a_dense_gcn(hidden, monkeypatch):
    monkeypatch.setattr("wsne_dgl.utils.chunks.CHUNK_VALUES", 200)
    _, embedder, problem, encoder, exact = paper_model(hidden, weighted=True)
    np.testing.assert_allclose(embedder.embed(problem, encoder), exact.detach()[:, :4], atol=1e-5)


@pytest.mark.parametrize("hidden", [(), (8,), (9, 6)], ids=str)
def test_a_spherical_encoder_starts_as_the_projection_it_is_given_with_little_noise(hidden):
    inputs, components = torch.randn(10, 6, generator=seeded()), torch.randn(3, 6, generator=seeded(1))
    encoder = Encoder([6, *hidden, 3], spherical=True, generator=seeded())
    encoder.start_at(components)
    mean, log_std = encoder(inputs, [Block(torch.arange(11), torch.arange(10), torch.ones(10))] * len(hidden))
    torch.testing.assert_close(mean, torch.nn.functional.normalize(inputs @ components.T))
    assert 0 < log_std.exp().max() < 0.1


def test_each_adversarial_loss_reaches_only_its_own_weights():
    adversary, z = Adversary(4, seeded()), torch.randn(16, 4, generator=seeded(), requires_grad=True)
    telling, fooling = (
        [part is not None for part in torch.autograd.grad(loss, [z, *adversary.parameters()], allow_unused=True)]
        for loss in adversary(z, seeded())
    )
    assert not telling[0] and all(telling[1:])
    assert fooling[0] and not any(fooling[1:])
