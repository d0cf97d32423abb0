"""Making a user's own encoder, checking that it keeps to the interface, and restoring its weights."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import deepcopy
from typing import Any, TypeAlias

import numpy as np
import torch
from torch import Tensor, nn

from wsne_dgl.errors import InputError
from wsne_dgl.nn.blocks import Block
from wsne_dgl.nn.sum_encoder import SumEncoder
from wsne_dgl.training.feeding import to_device
from wsne_dgl.utils.checks import check_count
from wsne_dgl.utils.dgl_import import import_dgl

MakeEncoder: TypeAlias = Callable[[int, int], nn.Module] | nn.Module

TRIAL_OUTPUTS = 5
BFLOAT16_ERROR = 0.05  # relative: ten times what a few layers of rounding give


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


def runs_in_bfloat16(encoder: nn.Module, width: int, device: torch.device) -> bool:
    """Whether mixed precision works for this encoder. Some of DGL's kernels refuse it, or to mix it with float32."""
    encoder = deepcopy(encoder).eval()
    blocks, x = _trial_batch(encoder, width, device)
    with torch_seed(0, device), torch.enable_grad():
        exact = encoder(blocks, x).detach()
        try:
            with torch.autocast(device.type, torch.bfloat16):
                rounded = encoder(blocks, x.bfloat16()).float()
                in_training = encoder.train()(blocks, x.bfloat16()).float()
            in_training.sum().backward()
        except Exception:  # DGL's errors have no narrower base, and float32 has just worked
            return False
    return bool((rounded - exact).norm() <= BFLOAT16_ERROR * exact.norm())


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


def _trial_batch(encoder: Any, width: int, device: torch.device) -> tuple[list[Any], Tensor]:
    """Each block drops a node, so a forward pass that mixes up a block's inputs and outputs fails on these."""
    blocks = []
    for count in reversed(range(TRIAL_OUTPUTS, TRIAL_OUTPUTS + encoder.n_layers)):
        own_and_next = torch.stack([torch.arange(count), torch.arange(count) + 1], dim=1).flatten()
        block = Block(torch.arange(count + 1) * 2, own_and_next, torch.full((2 * count,), 0.5))
        blocks.append(block if isinstance(encoder, SumEncoder) else block.to_dgl(torch.arange(count + 1)))
    x = torch.randn(TRIAL_OUTPUTS + encoder.n_layers, width, generator=torch.Generator().manual_seed(0))
    return to_device(blocks, device), x.to(device) / width**0.5


def _try_forward(encoder: nn.Module, *, width: int, dim: int, device: torch.device) -> None:
    blocks, x = _trial_batch(encoder, width, device)
    try:
        with torch.no_grad():
            z = encoder(blocks, x)
    except (RuntimeError, TypeError, IndexError) as error:
        given = f"{len(blocks)} blocks and rows of {width} columns"
        raise InputError(f"the encoder's forward(blocks, x) failed on {given}: {error}") from error
    if not isinstance(z, Tensor) or z.shape != (TRIAL_OUTPUTS, dim):
        found = f"shape {tuple(z.shape)}" if isinstance(z, Tensor) else f"a {type(z).__name__}"
        raise InputError(
            f"the encoder must return a row of dim={dim} columns for each output of the last block, "
            f"here shape {(TRIAL_OUTPUTS, dim)}; found {found}"
        )
