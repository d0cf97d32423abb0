"""Blocks: the sparse matrices that a graph layer multiplies by."""

from dataclasses import dataclass
from typing import Any, Self

import torch
import torch.nn.functional as F
from torch import Tensor

from wsne_dgl.utils.dgl_import import import_dgl


@dataclass(frozen=True)
class Block:
    """A sparse matrix: output row i sums `weights × h[sources]` over `indptr[i]:indptr[i + 1]`.

    It is plain tensors, so unlike one of DGL's it runs on a GPU with any build of DGL.
    """

    indptr: Tensor
    sources: Tensor
    weights: Tensor
    transposed: "Block | None" = None  # spares the backward pass a sort

    @classmethod
    def from_dgl(cls, block: Any) -> Self:
        """The weights are the block's `edata["weight"]`, or else those of a mean."""
        indptr, sources, edges = block.adj_tensors("csc")
        if "weight" not in block.edata:
            degrees = indptr.diff()
            return cls(indptr, sources, (1 / degrees).repeat_interleave(degrees, output_size=len(sources)))
        weights = block.edata["weight"]
        return cls(indptr, sources, weights[edges] if len(edges) else weights)  # DGL omits ids that are in order

    def to_dgl(self, nodes: Tensor) -> Any:
        """DGL's form of a compact block, whose input rows are `nodes` and whose outputs are the first of them."""
        dgl, n_outputs = import_dgl(), len(self.indptr) - 1
        # DGL allows the edge ids to be left out, but its CPU kernels for attention then fail.
        columns = (self.indptr, self.sources, torch.arange(len(self.sources)))
        block = dgl.create_block(("csc", columns), num_src_nodes=len(nodes), num_dst_nodes=n_outputs)
        block.srcdata[dgl.NID], block.dstdata[dgl.NID] = nodes, nodes[:n_outputs]
        block.edata["weight"] = self.weights
        return block

    def aggregate(self, h: Tensor) -> Tensor:
        """The product with (inputs, columns) rows."""
        if h.requires_grad and self.transposed is not None:
            return _Aggregate.apply(h, self)
        if h.requires_grad and h.dtype == torch.bfloat16:
            h = h.float()  # the backward pass of embedding_bag sums in the input's type, and would saturate
        weights = self.weights.to(h.dtype)
        return F.embedding_bag(
            self.sources, h, self.indptr, mode="sum", per_sample_weights=weights, include_last_offset=True
        )


@dataclass(frozen=True)
class AppliedBlock:
    """Stands for a block whose sum the sampler has already taken."""

    def aggregate(self, h: Tensor) -> Tensor:
        """The rows as they are."""
        return h


class _Aggregate(torch.autograd.Function):
    """A block's product, whose gradient is the product with its transpose."""

    @staticmethod
    def forward(context: Any, h: Tensor, block: Block) -> Tensor:
        context.transposed = block.transposed
        return block.aggregate(h.detach())

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, None]:
        return context.transposed.aggregate(gradients[0].contiguous()), None
