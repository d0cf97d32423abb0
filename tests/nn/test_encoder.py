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
from wsne_dgl.samplers.host_neighbors import DGLSampler, HostSampler
from wsne_dgl.samplers.neighbors import TorchSampler
from wsne_dgl.samplers.receptive_field import ReceptiveField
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


@pytest.mark.parametrize("sampler_type", [DGLSampler, HostSampler, TorchSampler])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("hidden", DEPTHS, ids=str)
def test_full_fan_out_gives_the_outputs_and_gradients_of_a_dense_gcn(hidden, weighted, sampler_type):
    _, _, problem, encoder, exact = paper_model(hidden, weighted)
    sampler = sampler_type(problem.graph, NODES)
    field = ReceptiveField([sampler] * encoder.n_layers, sums_first=encoder.sums_first)
    for seed in range(2):
        nodes, _ = sampler.distinct(torch.randint(NODES, (60,), generator=seeded(seed)))
        blocks, x = field.sample(nodes, problem.inputs, seeded(seed))
        mean, log_std = encoder.distribution(blocks, x)
        assert torch.equal(mean, encoder(blocks, x))
        found, expected = torch.cat([mean, log_std], dim=1).double(), exact[nodes]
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
    mean, log_std = encoder.distribution(
        [Block(torch.arange(11), torch.arange(10), torch.ones(10))] * encoder.n_layers, inputs
    )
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
