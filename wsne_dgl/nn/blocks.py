"""Blocks: the sparse matrices that a GCN layer multiplies by."""

from dataclasses import dataclass
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor


@dataclass(frozen=True)
class Block:
    """A sparse matrix: output row i sums `weights × h[sources]` over `indptr[i]:indptr[i + 1]`."""

    indptr: Tensor
    sources: Tensor
    weights: Tensor
    transposed: "Block | None" = None  # spares the backward pass a sort

    def aggregate(self, h: Tensor) -> Tensor:
        if h.requires_grad and self.transposed is not None:
            return _Aggregate.apply(h, self)
        if h.requires_grad and h.dtype == torch.bfloat16:
            h = h.float()  # the backward pass of embedding_bag sums in the input's type, and would saturate
        weights = self.weights.to(h.dtype)
        return F.embedding_bag(
            self.sources, h, self.indptr, mode="sum", per_sample_weights=weights, include_last_offset=True
        )


class _Aggregate(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, h: Tensor, block: Block) -> Tensor:
        context.transposed = block.transposed
        return block.aggregate(h.detach())

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, None]:
        return context.transposed.aggregate(gradients[0].contiguous()), None
