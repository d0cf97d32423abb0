"""The terms of the loss. Each is an unbiased estimate, from a batch, of its value over the whole graph."""

import torch
import torch.nn.functional as F
from torch import Tensor

from wsne_dgl.nn.weighted_pairs import WeightedPairs

# On the sphere, a non-edge costs little until its cosine nears NEAR_COSINE.
NEAR_COSINE = 0.6
NEAR_SOFTNESS = 0.1
ORTHOGONAL_DISTANCE = 2.0


def pair_rows(z: Tensor, pairs: WeightedPairs) -> tuple[Tensor, ...]:
    # The backward pass of z[ends] adds in an order that depends on the threads; that of index_select does not.
    return z.index_select(0, pairs.ends.flatten()).view(2, -1, z.shape[1]).unbind()


def reconstruction_loss(z: Tensor, edges: WeightedPairs, non_edges: WeightedPairs, spherical: bool = False) -> Tensor:
    """The mean cost of an edge plus that of a non-edge: cross entropy of sigmoid(zᵢ·zⱼ), or its bounded form."""
    linked, unlinked = (torch.mul(*pair_rows(z, pairs)).sum(dim=1) for pairs in (edges, non_edges))
    if spherical:
        costs = 1 - linked, torch.sigmoid((unlinked - NEAR_COSINE) / NEAR_SOFTNESS)
    else:
        costs = F.softplus(-linked), F.softplus(unlinked)
    return (costs[0] * edges.weights).sum() + (costs[1] * non_edges.weights).sum()


def kl_divergence(mean: Tensor, log_std: Tensor) -> Tensor:
    """The mean over rows of KL(N(μ, σ²) ‖ N(0, I))."""
    return ((mean.square() + ((2 * log_std).exp() - 1)) / 2 - log_std).sum() / len(mean)


def constraint_loss(
    z: Tensor, must: WeightedPairs, cannot: WeightedPairs, free: Tensor, spherical: bool = False
) -> Tensor:
    """CEL: half the mean squared distance of must-links, less that of cannot-links and of unconstrained pairs.

    `free` holds independent draws, so half the mean over all their pairs is their variance. On the sphere, a
    cannot-link stops pushing at a right angle, since no more than two clusters can be opposite one another.
    """
    near, far = (torch.sub(*pair_rows(z, pairs)).square().sum(dim=1) for pairs in (must, cannot))
    if spherical:
        far = far.clamp(max=ORTHOGONAL_DISTANCE)
    loss = ((near * must.weights).sum() - (far * cannot.weights).sum()) / 2
    if len(free) < 2:
        return loss
    rows = z.index_select(0, free)
    variance = (rows - rows.mean(dim=0)).square().sum() / (len(free) - 1)
    return loss - (variance / 2 if spherical else variance)


def bound_columns(z: Tensor, scaling: str) -> Tensor:
    """Put z in [0, 1], without which CEL has no lower bound. "binary" rounds, with a straight-through gradient."""
    if scaling == "none":
        return z
    if scaling == "sigmoid":
        return z.sigmoid()
    columns = z.detach().T.contiguous()
    low, high = columns.amin(dim=1), columns.amax(dim=1)
    scaled = (z - low) * (high - low).clamp(min=1e-12).reciprocal()
    return scaled + (scaled.round() - scaled).detach() if scaling == "binary" else scaled
