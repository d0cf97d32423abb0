"""Pairs of rows with weights: what the samplers draw and the losses average over."""

from dataclasses import dataclass

from torch import Tensor

from wsne_dgl.errors import InputError


@dataclass(frozen=True)
class WeightedPairs:
    """Pairs whose weighted sum of any pair function is an unbiased estimate of its mean over some population.

    The losses take these wherever they take a plain tensor of pairs, whose weights are all 1/m.

    Parameters
    ----------
    ends : Tensor of shape (m, 2)
        The two rows of each pair, as int64.
    weights : Tensor of shape (m,)
        They are used as they are, so they should sum to about 1.

    Examples
    --------
    >>> import torch
    >>> len(WeightedPairs(torch.tensor([[0, 1], [0, 2]]), torch.tensor([0.75, 0.25])))
    2
    """

    ends: Tensor
    weights: Tensor

    def __post_init__(self) -> None:
        if self.weights.ndim != 1 or self.ends.shape != (len(self.weights), 2):
            found = f"{tuple(self.ends.shape)} and {tuple(self.weights.shape)}"
            raise InputError(f"expected ends of shape (m, 2) and weights of shape (m,), found {found}")

    def __len__(self) -> int:
        return self.weights.shape[0]
