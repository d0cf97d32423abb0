"""Pairs of rows with weights: what the samplers draw and the losses average over."""

from dataclasses import dataclass

from torch import Tensor


@dataclass(frozen=True)
class WeightedPairs:
    """Pairs whose weighted sum of any pair function is an unbiased estimate of its mean over some population."""

    ends: Tensor  # (2, count)
    weights: Tensor  # (count,)
