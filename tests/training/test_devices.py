"""Every CUDA path, on pretend GPUs; and on real ones where there are any."""

from dataclasses import replace
from unittest.mock import Mock

import faiss
import numpy as np
import pytest
import torch
from cases import accuracy, needs_cuda
from pretend_cuda import pretend_cuda

from wsne_dgl import ARVGA, WSNE, InputError, import_dgl, load
from wsne_dgl.clustering import nearest
from wsne_dgl.config import PRESETS, Settings
from wsne_dgl.evaluation.synthetic import draw_judgements, planted_graph
from wsne_dgl.nn.adjacency import Adjacency
from wsne_dgl.nn.operator import GCNOperator
from wsne_dgl.training import planning
from wsne_dgl.training.devices import free_memory, resolve_device
from wsne_dgl.training.propagation import propagate
from wsne_dgl.training.ranks import ALONE, Ranks
from wsne_dgl.training.searches import searches_on
from wsne_dgl.training.workspace import CPU, Workspace
from wsne_dgl.utils.chunks import row_chunks

GRAPH, CLASSES = planted_graph(300, n_classes=3)
JUDGEMENTS = draw_judgements(CLASSES, 40)
GPU = torch.device("cuda", 1)


@pytest.fixture
def machine():
    with pretend_cuda() as machine:
        yield machine


def fit(graph=GRAPH, device="cuda:1", **parameters):
    return WSNE(3, device=device, random_state=0, **parameters).fit(graph, constraints=JUDGEMENTS)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda on_gpu: on_gpu + torch.ones(3), "same device"),
        (lambda on_gpu: on_gpu + on_gpu.to("cuda:0"), "same device"),
        (lambda on_gpu: torch.ones(3)[on_gpu.long()], "same device"),
        (lambda on_gpu: torch.nn.Linear(3, 1)(on_gpu), "same device"),
        (lambda on_gpu: on_gpu[1:].numpy(), "to numpy"),
        (lambda on_gpu: torch.rand(3, device=GPU, generator=torch.Generator()), "generator"),
    ],
)
def test_pretend_devices_keep_cudas_rules(machine, mistake, message):
    with pytest.raises((RuntimeError, TypeError), match=message):
        mistake(torch.ones(3, device=GPU))


def test_pretend_devices_catch_a_batch_left_on_the_host(machine, monkeypatch):
    monkeypatch.setattr("wsne_dgl.training.feeding.to_device", lambda batch, device: batch)
    with pytest.raises(RuntimeError, match="same device"):
        fit(preset="paper", steps=1, settings={"sampler": "dgl"})


@pytest.mark.parametrize("free", [2**34, 2**19], ids=["graph on the device", "graph on the host"])
@pytest.mark.parametrize("preset", PRESETS)
def test_a_fit_uses_only_its_gpu_and_its_model_runs_on_the_cpu(preset, free, monkeypatch, tmp_path):
    monkeypatch.setattr(planning, "BYTES_PER_BATCH_VALUE", 0)
    monkeypatch.setattr(planning, "GPU_HEADROOM", 100)
    with pretend_cuda(free=free) as machine:
        model = WSNE(3, preset=preset, settings={"steps": 20}, device="cuda:1", random_state=0)
        model.fit(GRAPH, constraints=JUDGEMENTS, checkpoint=tmp_path).save(tmp_path)
        applied = model.transform(GRAPH)
    assert machine.used == {1}
    assert preset == "paper" or accuracy(CLASSES, model.labels_) > 0.9
    for embedding in (applied, load(tmp_path).set_params(device="cpu").transform(GRAPH)):
        np.testing.assert_allclose(embedding, model.embedding_, atol=1e-4)


def test_a_weighted_graph_without_features_and_the_adversary_run_on_a_gpu(machine):
    graph = replace(GRAPH, features=None, weights=np.full(len(GRAPH.indices), 2, np.float32))
    assert accuracy(CLASSES, fit(graph, steps=5).labels_) > 0.6
    assert ARVGA(steps=2, hidden=(8, 8), device="cuda:1").fit_transform(graph).shape == (300, 16)
    assert machine.used == {1}


@pytest.mark.parametrize("preset", PRESETS)
def test_a_step_does_not_wait_for_the_host(machine, preset):
    def waits(steps):
        before = machine.waits
        fit(preset=preset, steps=steps)
        return machine.waits - before

    assert waits(steps=2) == waits(steps=6) > 0


def test_a_whole_graph_pass_does_not_wait_for_the_host(machine, monkeypatch):
    monkeypatch.setattr("wsne_dgl.utils.chunks.CHUNK_VALUES", 1000)
    table = torch.tensor(GRAPH.features)
    found = propagate(GCNOperator.of(Adjacency.of(GRAPH, GPU)), table.to(GPU), (1.0, 1.0), Workspace(GPU))
    assert machine.waits == 0 and found.device == GPU
    torch.testing.assert_close(found.cpu(), propagate(GCNOperator.of(Adjacency.of(GRAPH)), table, (1, 1), Workspace()))


class Mean(torch.nn.Module):
    """Takes DGL's blocks, but none of its kernels, which pretend devices cannot follow."""

    n_layers = 1

    def __init__(self, width, dim):
        super().__init__()
        self.linear = torch.nn.Linear(width, dim)

    def forward(self, blocks, x):
        sources, targets = (ends.to(x.device) for ends in blocks[0].edges())
        assert blocks[0].sent_to == x.device
        return self.linear(x.new_zeros(blocks[0].num_dst_nodes(), x.shape[1]).index_add(0, targets, x[sources]))


def test_a_users_encoder_on_a_gpu_gets_its_blocks_there_or_names_the_missing_build(machine, monkeypatch):
    dgl = import_dgl()
    monkeypatch.setattr(dgl.DGLGraph, "to", Mock(side_effect=dgl.DGLError("Device API cuda is not enabled")))
    with pytest.raises(InputError, match=r"need a CUDA build of DGL.*device=\"cpu\""):
        fit(encoder=Mean)
    monkeypatch.setattr(dgl.DGLGraph, "to", lambda graph, device: setattr(graph, "sent_to", device) or graph)
    assert accuracy(CLASSES, fit(encoder=Mean, steps=40).labels_) > 0.8


def test_auto_is_the_local_ranks_gpu_if_torch_can_run_on_it(machine, monkeypatch):
    monkeypatch.setenv("LOCAL_RANK", "1")
    assert resolve_device("auto") == resolve_device("cuda") == GPU
    machine.has_kernels = False
    with pytest.warns(UserWarning, match="running on the CPU.*no kernel image"):
        assert resolve_device("auto") == CPU
    with pytest.raises(InputError, match="cannot run on cuda:1"):
        resolve_device("cuda")


def test_without_a_gpu_auto_is_the_cpu_and_cuda_is_an_error(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    assert resolve_device("auto") == CPU
    with pytest.raises(InputError, match="finds no CUDA GPU"):
        resolve_device("cuda")


@pytest.mark.parametrize(
    ("name", "message"), [("tpu", "must be auto, cpu"), ("cuda:x", "must be auto, cpu"), ("cuda:2", "only 2 GPUs")]
)
def test_a_device_that_is_not_there_is_a_clear_error(machine, name, message):
    with pytest.raises(InputError, match=message):
        resolve_device(name)


def test_torchs_cache_counts_as_free_memory(machine):
    machine.free, machine.cached = 1000, 2**33
    assert free_memory(GPU) == 2**33 + 1000
    assert planning.plan_workspace(GRAPH, Settings(), GPU, ALONE, scratch=None).device == GPU


def test_the_memory_check_counts_every_rank_on_the_host(monkeypatch):
    monkeypatch.setattr(planning, "BYTES_PER_NODE", 2**30 / GRAPH.n_nodes)
    monkeypatch.setattr(planning, "free_memory", lambda device: 3 * 2**30)
    monkeypatch.setattr(Ranks, "gather", lambda ranks, value: [value] * ranks.size)
    planning.plan_workspace(GRAPH, Settings(), CPU, Ranks(size=4, hosts=(0, 0, 2, 2)), scratch=None)
    with pytest.raises(InputError, match=r"4\.0 GiB of memory"):
        planning.plan_workspace(GRAPH, Settings(), CPU, Ranks(size=4, hosts=(0, 0, 0, 0)), scratch=None)


@pytest.mark.parametrize("size", [{"dim": 10**9}, {"batch_size": 10**12}, {"settings": {"hidden": [10**10]}}], ids=str)
def test_a_job_that_cannot_fit_is_refused_before_it_writes(planted, tmp_path, size):
    with pytest.raises(InputError, match=r"needs about [\d,.]+ GiB"):
        WSNE(4, **size).fit(planted.graph, checkpoint=tmp_path / "run")
    assert not any(tmp_path.iterdir())


@pytest.fixture
def faiss_gpus(machine, monkeypatch):
    """The GPU of each call to FAISS, which answers from the CPU."""
    asked = []

    def knn_gpu(resources, queries, points, count, metric, device):
        asked.append(device)
        return faiss.knn(queries, points, count, metric)

    monkeypatch.setattr("wsne_dgl.training.searches.has_nvidia_driver", lambda: True)
    monkeypatch.setattr(faiss, "get_num_gpus", lambda: 2)
    monkeypatch.setattr(faiss, "StandardGpuResources", Mock(), raising=False)
    monkeypatch.setattr(faiss, "knn_gpu", knn_gpu, raising=False)
    monkeypatch.setattr(faiss, "index_cpu_to_gpu", lambda _, gpu, index: asked.append(gpu) or index, raising=False)
    yield asked
    nearest._gpu_resources.cache_clear()


@pytest.mark.parametrize(("device", "expected"), [("cpu", []), ("cuda:1", [1, 1, 1]), ("auto", [0, 0, 0])])
def test_faiss_uses_the_named_device_even_for_one_chunk_with_one_set_of_resources(faiss_gpus, device, expected):
    chunk = np.random.default_rng(0).standard_normal((row_chunks(10**6, 128)[0].stop, 128), np.float32)
    with searches_on(device):
        centres = nearest.kmeans(chunk, 64, seed=0)
        nearest.top_products(chunk, centres, 8)
        nearest.top_products(chunk, centres, 8)
    nearest.top_products(chunk, centres, 8)
    assert faiss_gpus == expected
    assert faiss.StandardGpuResources.call_count == bool(expected)


def test_a_fit_hands_its_device_to_faiss(faiss_gpus, monkeypatch):
    monkeypatch.setattr(nearest, "GPU_WORK", 0)
    fit(device="cpu", steps=1)
    assert not faiss_gpus
    fit(device="cuda:1", steps=1)
    assert set(faiss_gpus) == {1}


@needs_cuda
@pytest.mark.parametrize("sampler", ["torch", "dgl"], ids=["graph on the device", "graph on the host"])
@pytest.mark.parametrize("preset", PRESETS)
def test_cuda_is_as_good_as_the_cpu_and_its_model_runs_there(planted, tmp_path, preset, sampler):
    models = [
        WSNE(4, preset=preset, settings={"sampler": sampler, "learning_rate": 0.005}, device=device, random_state=0)
        for device in ("cuda", "cpu")
    ]
    on_cuda, on_cpu = (model.fit(planted.graph, constraints=planted.judgements) for model in models)
    assert on_cuda.constraints_.satisfied.all()
    assert accuracy(planted.classes, on_cuda.labels_) > accuracy(planted.classes, on_cpu.labels_) - 0.1
    on_cuda.save(tmp_path)
    moved = load(tmp_path).set_params(device="cpu")
    np.testing.assert_allclose(moved.transform(planted.graph), on_cuda.embedding_, atol=1e-3)
