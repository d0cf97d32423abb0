"""The terms of the loss. Each is an unbiased estimate, from a batch, of its value over the whole graph."""

from typing import Literal, TypeAlias, get_args

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from wsne_dgl.errors import InputError
from wsne_dgl.nn.rows import as_pairs, as_rows, bounded, pair_rows
from wsne_dgl.nn.weighted_pairs import WeightedPairs

Pairs: TypeAlias = Tensor | WeightedPairs | None
RowBound: TypeAlias = Literal["sphere", "unit", "none"]
Bound: TypeAlias = Literal[RowBound, "minmax", "sigmoid", "binary"]
ON_THE_SPHERE = ("sphere", "unit")

# Many non-edges lie within one cluster, so on the sphere one costs little until its cosine nears NEAR_COSINE.
NEAR_COSINE = 0.6
NEAR_SOFTNESS = 0.1
# That cost is flat near a cosine of 1, so rows that start in a huddle, as biases make them, would stay there. A second
# cost acts only while the mean non-edge is near, and must outweigh the edges' pull, whose slope is 1.
CROWDING_WEIGHT = 2.0
ORTHOGONAL_DISTANCE = 2.0  # squared, between unit vectors at a right angle


class ConstraintLoss(nn.Module):
    """The paper's constraint embedding loss (CEL), which draws must-links together and pushes the rest apart.

    It is half the mean squared distance of must-links, less that of cannot-links and of unconstrained pairs. That has
    no lower bound unless z has one, so z is bounded first.

    Parameters
    ----------
    bound : {"sphere", "unit", "minmax", "sigmoid", "binary", "none"}, default="sphere"
        "sphere" scales each row to length 1, and "unit" trusts that it has it. There a cannot-link stops pushing at a
        right angle, since no more than two clusters can be opposite one another, and unconstrained pairs count half.
        The next three put each column in [0, 1]. "none" is the paper's equation on z as it is.

    References
    ----------
    Guo, Zhu, Wang and Chen, "Weak Supervision Network Embedding for Constrained Graph Learning", 2021.

    Examples
    --------
    >>> z = torch.tensor([[1.0, 0.0], [2.0, 0.0], [0.0, 3.0]])
    >>> ConstraintLoss()(z, must=torch.tensor([[0, 1]]), cannot=torch.tensor([[0, 2]]))
    tensor(-1.)
    """

    def __init__(self, bound: Bound = "sphere") -> None:
        super().__init__()
        self.bound = _checked_bound(bound, get_args(Bound))

    def forward(self, z: Tensor, must: Pairs, cannot: Pairs, free: Tensor | None = None) -> Tensor:
        """Compute the loss of one batch.

        Parameters
        ----------
        z : Tensor of shape (n, dim)
            The embeddings.
        must, cannot : Tensor of shape (m, 2), WeightedPairs or None
            Rows of `z` that belong together, and rows that do not. Either may be empty.
        free : Tensor of shape (f,), optional
            Rows of `z` drawn from the nodes in no constraint. All pairs of them are pushed apart.

        Returns
        -------
        Tensor of shape ()

        Examples
        --------
        >>> ConstraintLoss(bound="none")(torch.eye(3), [[0, 1]], None)
        tensor(1.)
        """
        z = bounded(z, self.bound)
        spherical = self.bound in ON_THE_SPHERE
        must, cannot = as_pairs(must, z, "must"), as_pairs(cannot, z, "cannot")
        first, second = pair_rows(z, must, cannot)
        distances = (first - second).square().sum(dim=1)
        near, far = distances.split([len(must), len(cannot)])
        if spherical:
            far = far.clamp(max=ORTHOGONAL_DISTANCE)
        loss = ((near * must.weights).sum() - (far * cannot.weights).sum()) / 2

        free = as_rows(free, z, "free")
        if free.ndim != 1:
            raise InputError(f"free must have shape (f,), rows of z and not pairs; found {tuple(free.shape)}")
        if len(free) < 2:
            return loss
        # Half the mean squared distance over all pairs of independent draws is their variance.
        rows = z.index_select(0, free)
        variance = (rows - rows.mean(dim=0)).square().sum() / (len(free) - 1)
        return loss - (variance / 2 if spherical else variance)


class ReconstructionLoss(nn.Module):
    """How badly the embeddings tell edges from non-edges: the mean cost of an edge plus that of a non-edge.

    Parameters
    ----------
    bound : {"sphere", "unit", "none"}, default="sphere"
        "sphere" scales each row to length 1, and "unit" trusts that it has it. There an edge costs 1 − cosine, and a
        non-edge at most 1, with a further cost while all the rows crowd together. "none" is the cross entropy of
        sigmoid(zᵢ·zⱼ), as in the paper.

    Examples
    --------
    >>> z = torch.tensor([[1.0, 0.0], [2.0, 0.0], [0.0, 3.0]])
    >>> ReconstructionLoss()(z, edges=torch.tensor([[0, 1]]), non_edges=torch.tensor([[0, 2]]))
    tensor(0.0025)
    """

    def __init__(self, bound: RowBound = "sphere") -> None:
        super().__init__()
        self.bound = _checked_bound(bound, get_args(RowBound))

    def forward(self, z: Tensor, edges: Pairs, non_edges: Pairs) -> Tensor:
        """Compute the loss of one batch.

        Parameters
        ----------
        z : Tensor of shape (n, dim)
            The embeddings.
        edges, non_edges : Tensor of shape (m, 2), WeightedPairs or None
            Rows of `z` that are linked, and rows that are not. Either may be empty.

        Returns
        -------
        Tensor of shape ()

        Examples
        --------
        >>> ReconstructionLoss(bound="none")(torch.eye(3), [[0, 1]], None)
        tensor(0.6931)
        """
        z = bounded(z, self.bound)
        edges, non_edges = as_pairs(edges, z, "edges"), as_pairs(non_edges, z, "non_edges")
        first, second = pair_rows(z, edges, non_edges)
        products = (first * second).sum(dim=1)
        linked, unlinked = products.split([len(edges), len(non_edges)])
        if self.bound not in ON_THE_SPHERE:
            return (F.softplus(-linked) * edges.weights).sum() + (F.softplus(unlinked) * non_edges.weights).sum()
        excess = unlinked - NEAR_COSINE
        near_non_edges = (torch.sigmoid(excess / NEAR_SOFTNESS) * non_edges.weights).sum()
        crowding = (excess * non_edges.weights).sum().relu()
        return ((1 - linked) * edges.weights).sum() + near_non_edges + CROWDING_WEIGHT * crowding


def kl_divergence(mean: Tensor, log_std: Tensor) -> Tensor:
    """The mean over rows of KL(N(μ, σ²) ‖ N(0, I))."""
    variance = (2 * log_std).exp()
    return ((mean.square() + (variance - 1)) / 2 - log_std).sum() / len(mean)


def _checked_bound(bound: str, allowed: tuple[str, ...]) -> str:
    if bound not in allowed:
        raise InputError(f"bound must be one of {', '.join(allowed)}; found {bound!r}")
    return bound
