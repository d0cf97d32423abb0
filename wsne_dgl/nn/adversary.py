"""ARVGA's discriminator, which tells embeddings from samples of the prior."""

import torch
import torch.nn.functional as F
from torch import Generator, Tensor, nn

from wsne_dgl.nn.encoder import glorot

WIDTH = 64  # a few times the embedding's, so that the discriminator keeps up with the encoder


class Adversary(nn.Module):
    """A perceptron with two hidden layers, whose logit says that a row came from the prior.

    Reference: Pan et al., "Adversarially Regularized Graph Autoencoder for Graph Embedding", 2018.
    """

    def __init__(self, dim: int, generator: Generator) -> None:
        super().__init__()
        shapes = [(WIDTH, dim), (WIDTH, WIDTH), (1, WIDTH)]
        self.weights = nn.ParameterList(glorot(*shape, generator) for shape in shapes)
        self.biases = nn.ParameterList(torch.zeros(rows) for rows, _ in shapes)

    def forward(self, z: Tensor, generator: Generator) -> tuple[Tensor, Tensor]:
        """The discriminator's loss and the encoder's. Each reaches its own weights only, so one step serves both."""
        prior = torch.randn(z.shape, generator=generator, device=z.device)
        on_prior = F.softplus(-self._logits(prior)).mean()
        on_embeddings = F.softplus(self._logits(z.detach())).mean()
        fooling = F.softplus(-self._logits(z, frozen=True)).mean()
        return on_prior + on_embeddings, fooling

    def _logits(self, h: Tensor, frozen: bool = False) -> Tensor:
        for depth, (weight, bias) in enumerate(zip(self.weights, self.biases, strict=True)):
            if frozen:
                weight, bias = weight.detach(), bias.detach()
            if depth > 0:
                h = h.relu()
            h = F.linear(h, weight, bias)
        return h
