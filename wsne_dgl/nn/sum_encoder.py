"""The shape of every built-in encoder: functions of one node's row, with a sum over neighbours between them."""

from collections.abc import Sequence
from typing import Any

from torch import Tensor, nn

from wsne_dgl.nn.blocks import Block


class SumEncoder(nn.Module):
    """The base of encoders whose only use of the graph is the GCN's weighted sum over neighbours.

    A subclass sets `n_layers` and defines `transform`. It needs none of DGL's kernels, so it runs on a GPU with a
    CPU-only DGL, and inference transforms each node only once for each layer.

    Attributes
    ----------
    n_layers : int
        How many sums there are: one for each block.
    sums_first : bool, default=False
        True promises that `transform(0, x)` is `x`. The sampler then takes the first sum straight from the table of
        inputs, which spares copying the neighbours' rows.

    Examples
    --------
    >>> class TwoLayers(SumEncoder):
    ...     n_layers = 2
    ...
    ...     def __init__(self, width, dim):
    ...         super().__init__()
    ...         self.linears = nn.ModuleList([nn.Linear(width, 64), nn.Linear(64, 64), nn.Linear(64, dim)])
    ...
    ...     def transform(self, depth, h):
    ...         return self.linears[depth](h.relu() if depth else h)
    >>> TwoLayers(width=8, dim=4).n_layers
    2
    """

    n_layers: int
    sums_first: bool = False

    def transform(self, depth: int, h: Tensor) -> Tensor:
        """Map each row on its own.

        Parameters
        ----------
        depth : int
            How many sums came before, from 0 to `n_layers`.
        h : Tensor of shape (rows, columns)
            The inputs, or the last sum.

        Returns
        -------
        Tensor of shape (rows, columns of the next layer)

        Examples
        --------
        >>> import torch
        >>> class Doubling(SumEncoder):
        ...     def transform(self, depth, h):
        ...         return 2 * h
        >>> Doubling().transform(0, torch.ones(1, 2)).tolist()
        [[2.0, 2.0]]
        """
        raise NotImplementedError(f"{type(self).__name__} must define transform(depth, h)")

    def forward(self, blocks: Sequence[Any], x: Tensor) -> Tensor:
        """Embed the outputs of the last block.

        Parameters
        ----------
        blocks : sequence of `n_layers` blocks
            The built-in trainer's, or DGL's.
        x : Tensor of shape (inputs of the first block, width)
            The input rows.

        Returns
        -------
        Tensor of shape (outputs of the last block, dim)

        Examples
        --------
        >>> import torch
        >>> class Mean(SumEncoder):
        ...     n_layers = 1
        ...
        ...     def transform(self, depth, h):
        ...         return h
        >>> import wsne_dgl as wsne
        >>> block = wsne.import_dgl().create_block(([0, 1], [0, 0]))
        >>> Mean()([block], torch.tensor([[1.0], [3.0]])).tolist()
        [[2.0]]
        """
        return self.transform(self.n_layers, self._last_sum(blocks, x))

    def _last_sum(self, blocks: Sequence[Any], x: Tensor, **options: Any) -> Tensor:
        """What the last `transform` takes. `options` go to the earlier ones."""
        h = x
        for depth, block in zip(range(self.n_layers), blocks, strict=True):
            if not hasattr(block, "aggregate"):
                block = Block.from_dgl(block)
            h = block.aggregate(self.transform(depth, h, **options))
        return h
