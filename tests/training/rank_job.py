"""What test_ranks.py runs under torchrun. Each rank saves what it saw in the folder that it is given."""

import os
import signal
import sys
import tracemalloc
from datetime import timedelta
from pathlib import Path
from unittest.mock import patch

import numpy as np
import torch
import torch.distributed as dist
from pretend_cuda import pretend_cuda

import wsne_dgl
from wsne_dgl.cli.main import main
from wsne_dgl.training import workspace as workspaces
from wsne_dgl.training.devices import resolve_device
from wsne_dgl.training.ranks import join_ranks, timeout_of
from wsne_dgl.training.trainer import Trainer
from wsne_dgl.training.workspace import Workspace
from wsne_dgl.tuning import trial
from wsne_dgl.utils import chunks

folder, rank, seen = Path(sys.argv[1]), int(os.environ["RANK"]), {}
graph, pairs, step = wsne_dgl.read_graph(folder / "graph"), folder / "pairs.csv", Trainer.step
chunks.CHUNK_VALUES = 20_000  # several chunks for each rank
workspaces.GPU_CHUNK_FACTOR = 1


def watched_step(trainer, batch, learning_rate):
    own = torch.autograd.grad(sum(trainer.objective(batch).values()), trainer.weights)
    terms = step(trainer, batch, learning_rate)
    gradients = [weight.grad for weight in trainer.weights]
    for name, tensors in {"own": own, "gradients": gradients, "weights": trainer.weights}.items():
        seen[name] = torch.cat([tensor.detach().flatten() for tensor in tensors]).numpy()
    return terms


def fatal_step(*arguments):
    if rank == 1:
        signal.raise_signal(signal.SIGKILL)
    return step(*arguments)


class Normed(torch.nn.Module):
    """It has buffers, which each rank updates for itself, and a weight that it never uses."""

    n_layers = 1

    def __init__(self, width, dim):
        super().__init__()
        self.conv, self.norm = wsne_dgl.import_dgl().nn.SAGEConv(width, dim, "mean"), torch.nn.BatchNorm1d(dim)
        self.unused = torch.nn.Linear(1, 1)

    def forward(self, blocks, x):
        return self.norm(self.conv(blocks[0], x))


def stop_on_the_second_rank(step, losses):
    seen["told"] = losses["reconstruction"]
    return rank == 1 and step == 3


def use_the_toolkit():
    options = {"encoder": Normed, "callbacks": [stop_on_the_second_rank], "dim": 8, "device": "cpu"}
    model = wsne_dgl.WSNE(4, **options).fit(graph, constraints=pairs)
    applied = model.apply(graph)
    applied.save(folder / f"applied{rank}")
    seen.update(curve=model.loss_curves_["reconstruction"], own_encoder=model.embedding_, applied=applied.embedding_)
    seen["vgae"] = wsne_dgl.VGAE(steps=1, n_clusters=9, device="cpu").fit(graph).labels_


def use_the_network():
    trial.EMBEDDING_STEPS = trial.MOST_HEAD_STEPS = trial.StepRule(base=12, links_per_step=1, most=12)
    model = wsne_dgl.WSNE(4, steps=12, dim=16, settings={"capacity": "network"}, device="cpu", random_state=0)
    seen["network"] = model.fit_predict(graph, constraints=pairs)


def use_the_group():
    ranks = join_ranks("cpu")
    seen["timeout"] = timeout_of(ranks.host_group).total_seconds()
    tracemalloc.start()
    seen["sent"] = ranks.on_first(lambda: {"array": np.ones(2**22, np.uint8)})["array"].sum()
    seen["copies"] = tracemalloc.get_traced_memory()[1] / 2**22
    tracemalloc.stop()
    numbers, shape = torch.arange(10_000.0)[:, None], (10_000, 20)
    with (
        pretend_cuda(needs_indexing=False) as machine,
        patch.object(dist, "broadcast", wraps=dist.broadcast) as broadcast,
    ):
        workspace = Workspace(resolve_device(f"cuda:{rank}"), join_ranks(f"cuda:{rank}"))
        machine.waits = 0
        table = workspace.fill(shape, numbers.__getitem__)
        seen.update(current_gpu=machine.current, broadcasts=broadcast.call_count, waits=machine.waits)
        seen["on_host"] = workspace.to_host(table)
        seen["host_copies"] = machine.waits


if "--die" not in sys.argv:  # the other job leaves the group to the library
    dist.init_process_group("gloo", timeout=timedelta(seconds=777))
use_the_toolkit()
use_the_group()
use_the_network()
seen["untrained"] = wsne_dgl.WSNE(4, preset="paper", steps=0, device="cpu", random_state=0).fit_transform(graph)
Trainer.step = watched_step
seen["embedding"] = wsne_dgl.WSNE(4, preset="paper", steps=3, device="cpu").fit_transform(graph, constraints=pairs)
Trainer.step = step

fit = ["fit", str(folder / "graph"), "--constraints", str(pairs), "--clusters", "4", "--device", "cpu", "--out"]
seen["statuses"] = [main([*fit, str(folder / "run")]), main([*fit, str(folder / "run"), "--resume", "--seed", "1"])]
np.savez(folder / f"rank{rank}.npz", **seen)

if "--die" in sys.argv:
    Trainer.step = fatal_step
    sys.exit(main([*fit, str(folder / "doomed"), "--steps", "20"]))
