"""Build an encoder and train it: the same for the final model, a fold of the search and the baselines."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from wsne_dgl.config import Settings
from wsne_dgl.constraints.closure import Closure
from wsne_dgl.errors import InputError
from wsne_dgl.nn.adjacency import Adjacency
from wsne_dgl.nn.encoder import Encoder
from wsne_dgl.nn.operator import GCNOperator
from wsne_dgl.samplers.batches import BatchSampler
from wsne_dgl.samplers.neighbors import TorchSampler
from wsne_dgl.samplers.pairs import PairSampler
from wsne_dgl.samplers.receptive_field import ReceptiveField
from wsne_dgl.training.devices import has_fast_bfloat16
from wsne_dgl.training.loop import train
from wsne_dgl.training.objective import Objective
from wsne_dgl.training.user_encoder import MakeEncoder, load_weights, make_user_encoder, runs_in_bfloat16
from wsne_dgl.training.workspace import CPU
from wsne_dgl.utils.linear import principal_components, unit_rows

# Enough rows, and enough neighbours of each, for steady principal components.
START_ROWS = 5000
START_FANOUT = 32


@dataclass(frozen=True)
class Problem:
    """What an encoder learns from. All of it is in one place: the host, or the model's GPU."""

    adjacency: Adjacency  # the edges to reconstruct
    graph: GCNOperator  # the operator of the GCN layers
    inputs: Tensor  # already propagated


def new_encoder(
    width: int, settings: Settings, seed: int, make_encoder: MakeEncoder | None = None, device: torch.device = CPU
) -> nn.Module:
    """The user's encoder if `make_encoder` is given, and else the built-in one, with random weights."""
    if make_encoder is not None:
        return make_user_encoder(make_encoder, width=width, dim=settings.dim, seed=seed, device=device)
    widths = [width, *settings.hidden, settings.dim]
    return Encoder(widths, settings.spherical, torch.Generator().manual_seed(seed)).to(device)


def load_encoder(
    weights: dict[str, np.ndarray],
    width: int,
    settings: Settings,
    make_encoder: MakeEncoder | None,
    device: torch.device,
) -> nn.Module:
    """A run's encoder. A run holds no code, so a user's own must be given again."""
    if settings.user_encoder and make_encoder is None:
        name = settings.user_encoder
        raise InputError(f"the model was fitted with the encoder {name}: in Python, pass it again as encoder={name}")
    encoder = new_encoder(width, settings, seed=0, make_encoder=make_encoder, device=device)
    load_weights(encoder, weights)
    return encoder


def train_encoder(
    problem: Problem,
    closure: Closure,
    settings: Settings,
    seed: int,
    device: torch.device,
    make_encoder: MakeEncoder | None = None,
    **loop_options: Any,
) -> tuple[nn.Module, dict[str, np.ndarray]]:
    """The trained encoder and its loss curves. `loop_options` go to `train`."""
    adjacency, inputs = problem.adjacency, problem.inputs
    encoder = new_encoder(inputs.shape[1], settings, seed, make_encoder, device)
    if isinstance(encoder, Encoder) and settings.spherical:
        encoder.cpu().start_at(_principal_start(problem, settings.dim, seed))
    # CEL is a mean, so without this a handful of judgements would pull as hard as hundreds, and be memorised.
    evidence = closure.group_weights.sum() + closure.links.weights.sum()
    settings = replace(settings, cel_weight=settings.cel_weight * min(1.0, float(evidence) / settings.cel_full_pairs))
    mixed = settings.mixed_precision and has_fast_bfloat16(device)
    if mixed and make_encoder is not None:
        mixed = runs_in_bfloat16(encoder, inputs.shape[1], device)
    objective = Objective(encoder, settings, adjacency.n_nodes, torch.Generator().manual_seed(seed + 1), mixed)
    pairs = PairSampler(closure, adjacency.n_nodes, settings.balance_groups, adjacency.device)
    field = ReceptiveField.of(encoder, problem.graph, settings)
    curves = train(
        objective.to(device),
        BatchSampler(adjacency, field, pairs, inputs, settings),
        steps=settings.steps,
        learning_rate=settings.learning_rate,
        seed=seed,
        decay=make_encoder is not None,
        # Most of a step with DGL's layers is theirs, so on the CPU they get every thread.
        prefetch=inputs.is_cpu and (device != CPU or not field.for_dgl),
        unused_weights=make_encoder is not None,
        **loop_options,
    )
    return encoder, curves


def _principal_start(problem: Problem, count: int, seed: int) -> Tensor:
    n, device = problem.adjacency.n_nodes, problem.adjacency.device
    nodes = torch.as_tensor(np.random.default_rng(seed).choice(n, min(n, START_ROWS), replace=False), device=device)
    block = TorchSampler(problem.graph, START_FANOUT).sample(nodes, torch.Generator(device).manual_seed(seed))
    rows = unit_rows(block.aggregate(problem.inputs).float().cpu().numpy())
    return torch.from_numpy(principal_components(rows, count)[0])
