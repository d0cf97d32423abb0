"""Making a user's own encoder, checking that it keeps to the interface, and restoring its weights."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import deepcopy
from typing import TypeAlias

import numpy as np
import torch
from torch import nn

from wsne_dgl.errors import InputError
from wsne_dgl.nn.blocks import Block
from wsne_dgl.nn.sum_encoder import SumEncoder
from wsne_dgl.training.feeding import to_device
from wsne_dgl.utils.checks import check_count
from wsne_dgl.utils.dgl_import import import_dgl

MakeEncoder: TypeAlias = Callable[[int, int], nn.Module] | nn.Module


@contextmanager
def torch_seed(seed: int, device: torch.device) -> Iterator[None]:
    """Seed the global generators, from which users' modules draw, and then put their states back."""
    gpus = [device.index] if device.type == "cuda" else []
    with torch.random.fork_rng(devices=gpus):
        torch.default_generator.manual_seed(seed)
        if gpus:
            with torch.cuda.device(device):
                torch.cuda.manual_seed(seed)
        yield


def make_user_encoder(make: MakeEncoder, *, width: int, dim: int, seed: int, device: torch.device) -> nn.Module:
    """`make(width, dim)` on the device, or a copy of a ready module, after a trial on a tiny graph."""
    with torch_seed(seed, device):
        encoder = deepcopy(make) if isinstance(make, nn.Module) else make(width, dim)
        if not isinstance(encoder, nn.Module):
            raise InputError(f"encoder(width, dim) must make a torch.nn.Module, found {type(encoder).__name__}")
        check_count("the encoder's n_layers, the number of blocks that it takes,", getattr(encoder, "n_layers", None))
        if not isinstance(encoder, SumEncoder):
            _require_dgl_on(device)
        _try_forward(encoder.to(device).eval(), width=width, dim=dim, device=device)
    if not any(weight.requires_grad for weight in encoder.parameters()):
        raise InputError("the encoder has no weights to train")
    return encoder


def load_weights(encoder: nn.Module, weights: dict[str, np.ndarray]) -> None:
    """Restore a run's weights and buffers."""
    try:
        encoder.load_state_dict({name: torch.as_tensor(array) for name, array in weights.items()})
    except RuntimeError as error:
        raise InputError(f"the encoder is not the one that the model was fitted with. {error}") from error


def _require_dgl_on(device: torch.device) -> None:
    if device.type == "cpu":
        return
    dgl = import_dgl()
    try:
        dgl.graph(([0], [0])).to(device)
    except dgl.DGLError as error:
        raise InputError(
            f"DGL's layers need a CUDA build of DGL to run on {device}, and {dgl.__version__} here is not one: "
            'install one, pass device="cpu", or derive the encoder from wsne_dgl.nn.SumEncoder'
        ) from error


def _try_forward(encoder: nn.Module, *, width: int, dim: int, device: torch.device) -> None:
    """Each block drops a node, so a forward pass that mixes up a block's inputs and outputs fails here."""
    n_outputs, n_layers = 2, int(getattr(encoder, "n_layers"))  # noqa: B009, for mypy
    blocks = []
    for count in reversed(range(n_outputs, n_outputs + n_layers)):
        own_and_next = torch.stack([torch.arange(count), torch.arange(count) + 1], dim=1).flatten()
        block = Block(torch.arange(count + 1) * 2, own_and_next, torch.full((2 * count,), 0.5))
        blocks.append(block if isinstance(encoder, SumEncoder) else block.to_dgl(torch.arange(count + 1)))
    x = torch.ones(n_outputs + n_layers, width, device=device)
    try:
        with torch.no_grad():
            z = encoder(to_device(blocks, device), x)
    except (RuntimeError, TypeError, IndexError) as error:
        given = f"{n_layers} blocks and rows of {width} columns"
        raise InputError(f"the encoder's forward(blocks, x) failed on {given}: {error}") from error
    if not isinstance(z, torch.Tensor) or z.shape != (n_outputs, dim):
        found = f"shape {tuple(z.shape)}" if isinstance(z, torch.Tensor) else f"a {type(z).__name__}"
        raise InputError(
            f"the encoder must return a row of dim={dim} columns for each output of the last block, "
            f"here shape {(n_outputs, dim)}; found {found}"
        )
