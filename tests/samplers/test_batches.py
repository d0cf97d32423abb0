from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict

import pytest
import torch
from cases import judged, ragged_graph

from wsne_dgl.config import PRESETS
from wsne_dgl.constraints.closure import Closure
from wsne_dgl.nn.adjacency import Adjacency
from wsne_dgl.nn.operator import GCNOperator
from wsne_dgl.samplers.batches import BatchSampler
from wsne_dgl.samplers.host_neighbors import DGLSampler, HostSampler
from wsne_dgl.samplers.neighbors import TorchSampler
from wsne_dgl.samplers.pairs import PairSampler
from wsne_dgl.samplers.receptive_field import ReceptiveField

GRAPH = ragged_graph(2000)


def batch_sampler(sampler_type, settings):
    adjacency = Adjacency.of(GRAPH)
    pairs = PairSampler(Closure.of(judged([(1, 2), (2, 3)], [(3, 4)])), GRAPH.n_nodes, settings.balance_groups)
    field = ReceptiveField([sampler_type(GCNOperator.of(adjacency), 2)], sums_first=not settings.hidden)
    return BatchSampler(adjacency, field, pairs, torch.from_numpy(GRAPH.features), settings)


@pytest.mark.parametrize("sampler_type", [DGLSampler, HostSampler, TorchSampler])
def test_a_batch_depends_on_its_seed_and_not_on_the_thread_or_on_earlier_draws(sampler_type):
    draw = batch_sampler(sampler_type, PRESETS["paper"].updated({"batch_size": 32, "pairs_per_batch": 8}))
    first, other = draw(1), draw(2)
    with ThreadPoolExecutor(1) as worker:
        again = worker.submit(draw, 1).result()
    torch.testing.assert_close(asdict(first), asdict(again), rtol=0, atol=0)
    assert not torch.equal(first.pairs.edges.weights, other.pairs.edges.weights)
    assert first.noise_seed != other.noise_seed
