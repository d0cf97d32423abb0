"""What test_ranks.py runs under torchrun. Each rank saves what it saw in the folder that it is given."""

import os
import signal
import sys
from pathlib import Path

import numpy as np
import torch

import wsne_dgl
from wsne_dgl.cli.main import main
from wsne_dgl.training.trainer import Trainer
from wsne_dgl.utils import chunks

folder, rank, seen = Path(sys.argv[1]), int(os.environ["RANK"]), {}
graph, pairs, step = wsne_dgl.read_graph(folder / "graph"), folder / "pairs.csv", Trainer.step
chunks.CHUNK_VALUES = 20_000  # several chunks for each rank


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
