"""Build an encoder and train it: the same for the final model, a fold of the search and the baselines."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from wsne_dgl.config import Settings
from wsne_dgl.constraints.closure import Closure
from wsne_dgl.nn.adjacency import Adjacency
from wsne_dgl.nn.encoder import Encoder
from wsne_dgl.nn.operator import GCNOperator
from wsne_dgl.samplers.batches import BatchSampler
from wsne_dgl.samplers.neighbors import DGLSampler, TorchSampler
from wsne_dgl.samplers.pairs import PairSampler
from wsne_dgl.training.devices import has_fast_bfloat16
from wsne_dgl.training.loop import train
from wsne_dgl.training.objective import Objective
from wsne_dgl.utils.linear import principal_components, unit_rows

START_ROWS = 5000
START_FANOUT = 32


@dataclass(frozen=True)
class Problem:
    """What an encoder learns from. All of it is in one place: the host, or the model's GPU."""

    adjacency: Adjacency  # the edges to reconstruct
    graph: GCNOperator  # the operator of the GCN layers
    inputs: Tensor  # already propagated


def new_encoder(width: int, settings: Settings, seed: int) -> Encoder:
    return Encoder([width, *settings.hidden, settings.dim], settings.spherical, torch.Generator().manual_seed(seed))


def train_encoder(
    problem: Problem, closure: Closure, settings: Settings, seed: int, device: torch.device, **loop_options: Any
) -> tuple[Encoder, dict[str, np.ndarray]]:
    """The trained encoder and its loss curves. `loop_options` go to `train`."""
    adjacency, inputs = problem.adjacency, problem.inputs
    encoder = new_encoder(inputs.shape[1], settings, seed)
    if settings.spherical:
        encoder.start_at(_principal_start(problem, settings.dim, seed))
    # CEL is a mean, so without this a handful of judgements would pull as hard as hundreds, and be memorised.
    evidence = closure.group_weights.sum() + closure.links.weights.sum()
    settings = replace(settings, cel_weight=settings.cel_weight * min(1.0, float(evidence) / settings.cel_full_pairs))
    mixed = settings.mixed_precision and has_fast_bfloat16(device)
    objective = Objective(encoder, settings, adjacency.n_nodes, torch.Generator().manual_seed(seed + 1), mixed)
    pairs = PairSampler(closure, adjacency.n_nodes, settings.balance_groups, adjacency.device)
    neighbors = _neighbor_sampler(problem.graph, settings)
    curves = train(
        objective.to(device),
        BatchSampler(adjacency, neighbors, pairs, inputs, settings),
        steps=settings.steps,
        learning_rate=settings.learning_rate,
        seed=seed,
        prefetch=inputs.is_cpu,
        **loop_options,
    )
    return encoder, curves


def _neighbor_sampler(graph: GCNOperator, settings: Settings) -> TorchSampler:
    has_neighbors = graph.self_share < 1 and graph.adjacency.max_degree > 0
    use_dgl = has_neighbors and graph.scale.is_cpu and settings.sampler != "torch"
    return (DGLSampler if use_dgl else TorchSampler)(graph, settings.fanout)


def _principal_start(problem: Problem, count: int, seed: int) -> Tensor:
    n, device = problem.adjacency.n_nodes, problem.adjacency.device
    nodes = torch.as_tensor(np.random.default_rng(seed).choice(n, min(n, START_ROWS), replace=False), device=device)
    block = TorchSampler(problem.graph, START_FANOUT).sample(nodes, torch.Generator(device).manual_seed(seed))
    rows = unit_rows(block.aggregate(problem.inputs).float().cpu().numpy())
    return torch.from_numpy(principal_components(rows, count)[0])
