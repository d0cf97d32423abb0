from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict

import pytest
import torch
from cases import judged, ragged_graph, seeded
from torch._subclasses import FakeTensorMode

from wsne_dgl.config import PRESETS
from wsne_dgl.constraints.closure import Closure
from wsne_dgl.nn.adjacency import Adjacency
from wsne_dgl.nn.operator import GCNOperator
from wsne_dgl.samplers.batches import BatchSampler
from wsne_dgl.samplers.neighbors import DGLSampler, TorchSampler
from wsne_dgl.samplers.pairs import PairSampler
from wsne_dgl.training.fitting import new_encoder
from wsne_dgl.training.objective import Objective

GRAPH = ragged_graph(2000)


def batch_sampler(sampler_type, settings):
    adjacency = Adjacency.of(GRAPH)
    pairs = PairSampler(Closure.of(judged([(1, 2), (2, 3)], [(3, 4)])), GRAPH.n_nodes, settings.balance_groups)
    neighbors = sampler_type(GCNOperator.of(adjacency), 2)
    return BatchSampler(adjacency, neighbors, pairs, torch.from_numpy(GRAPH.features), settings)


@pytest.mark.parametrize("sampler_type", [DGLSampler, TorchSampler])
def test_a_batch_depends_on_its_seed_and_not_on_the_thread_or_on_earlier_draws(sampler_type):
    draw = batch_sampler(sampler_type, PRESETS["paper"].updated({"batch_size": 32, "pairs_per_batch": 8}))
    first, other = draw(1), draw(2)
    with ThreadPoolExecutor(1) as worker:
        again = worker.submit(draw, 1).result()
    torch.testing.assert_close(asdict(first), asdict(again), rtol=0, atol=0)
    assert not torch.equal(first.edges.weights, other.edges.weights)
    assert first.noise_seed != other.noise_seed


@pytest.mark.parametrize("preset", PRESETS)
def test_the_device_path_of_a_step_never_reads_a_value_back(preset):
    """Fake tensors hold no values, so whatever would make a GPU wait for the host raises."""
    settings = PRESETS[preset].updated({"batch_size": 32, "pairs_per_batch": 8, "adversary_weight": 0.1})
    draw = batch_sampler(TorchSampler, settings)
    objective = Objective(new_encoder(6, settings, 0), settings, GRAPH.n_nodes, seeded())
    with FakeTensorMode(allow_non_fake_inputs=True):
        terms = objective(draw(0))
    assert {"kl", "reconstruction", "constraints"} <= terms.keys()
    assert all(term.shape == () for term in terms.values())
