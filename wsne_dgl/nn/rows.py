"""The rows of a matrix: making room for them, bounding them, and picking them out by checked positions."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from wsne_dgl.errors import InputError
from wsne_dgl.nn.weighted_pairs import WeightedPairs

CACHE_LINE = 64  # bytes


def empty_rows(shape: tuple[int, int], dtype: torch.dtype) -> Tensor:
    """A host matrix that is several times quicker to fill, and to read at random, than one from `torch.empty`."""
    size = shape[0] * shape[1] * dtype.itemsize
    memory = np.empty(size + CACHE_LINE, np.uint8)  # NumPy asks for huge pages, and torch does not
    start = -memory.ctypes.data % CACHE_LINE  # a row that starts a line spans one line fewer
    return torch.from_numpy(memory[start : start + size]).view(dtype).view(shape)


def unit_rows(rows: Tensor) -> Tensor:
    """Each row at length 1. A row of zeros stays."""
    return rows * (rows.square().sum(dim=1, keepdim=True) + 1e-20).rsqrt()


def bounded(z: Tensor, bound: str) -> Tensor:
    """`z` on the unit sphere or in the unit cube, as `ConstraintLoss` describes."""
    if not isinstance(z, Tensor) or z.ndim != 2 or not z.is_floating_point():
        found = f"{z.dtype} of shape {tuple(z.shape)}" if isinstance(z, Tensor) else type(z).__name__
        raise InputError(f"z must be a float tensor of shape (nodes, dim), found {found}")
    z = z.to(torch.promote_types(z.dtype, torch.float32))  # sums over a batch saturate in half precision
    if bound in ("none", "unit"):
        return z
    if bound == "sphere":
        return unit_rows(z)
    if bound == "sigmoid":
        return z.sigmoid()
    columns = z.detach().T.contiguous()  # reducing along rows is several times faster
    low, high = columns.amin(dim=1), columns.amax(dim=1)
    scaled = (z - low) * (high - low).clamp(min=1e-12).reciprocal()
    if bound == "binary":
        return scaled + (scaled.round() - scaled).detach()  # a straight-through gradient
    return scaled


def as_rows(positions: Any, z: Tensor, name: str) -> Tensor:
    """Positions in `z` as int64 on its device. Those on a GPU are left to its own check, which needs no wait."""
    positions = torch.as_tensor([] if positions is None else positions)
    if positions.numel() and (positions.is_floating_point() or positions.dtype == torch.bool):
        raise InputError(f"{name} must hold whole numbers, the rows of z; found {positions.dtype}")
    if positions.numel() and positions.is_cpu:
        low, high = (int(extreme) for extreme in torch.aminmax(positions))
        if low < 0 or high >= len(z):
            raise InputError(f"{name} names row {low if low < 0 else high}, but z has rows 0 to {len(z) - 1}")
    return positions.to(z.device, torch.int64)


def as_pairs(pairs: Any, z: Tensor, name: str) -> WeightedPairs:
    """Checked pairs of rows of `z`. Plain ones get equal weights."""
    if isinstance(pairs, WeightedPairs):
        return pairs
    ends = as_rows(pairs, z, name)
    if ends.numel() and (ends.ndim != 2 or ends.shape[1] != 2):
        hint = ": transpose it" if ends.ndim == 2 and len(ends) == 2 else ""
        raise InputError(f"{name} must have shape (m, 2), one pair a row; found {tuple(ends.shape)}{hint}")
    ends = ends.reshape(-1, 2)
    return WeightedPairs(ends, z.new_full((len(ends),), 1 / max(1, len(ends))))


def pair_rows(z: Tensor, *kinds: WeightedPairs) -> tuple[Tensor, ...]:
    """The rows of the first ends of all these pairs, kind after kind, and those of the second ends."""
    ends = torch.cat([pairs.ends.T for pairs in kinds], dim=1)
    # The backward pass of z[ends] adds in an order that depends on the threads; that of index_select does not.
    return z.index_select(0, ends.flatten()).view(2, -1, z.shape[1]).unbind()
