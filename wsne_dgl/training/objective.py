"""The encoder and its losses as one module: a batch in, the named terms of the loss out."""

import torch
from torch import Generator, Tensor, nn

from wsne_dgl.config import Settings
from wsne_dgl.nn.adversary import Adversary
from wsne_dgl.nn.encoder import Encoder
from wsne_dgl.nn.losses import ConstraintLoss, ReconstructionLoss, kl_divergence
from wsne_dgl.nn.rows import unit_rows
from wsne_dgl.samplers.batches import Batch
from wsne_dgl.training.user_encoder import torch_seed


class Objective(nn.Module):
    """The loss that `settings` describe, for the built-in encoder or a user's."""

    def __init__(
        self, encoder: nn.Module, settings: Settings, n_nodes: int, generator: Generator, mixed_precision: bool = False
    ) -> None:
        super().__init__()
        self.encoder = encoder
        self.settings = settings
        self.n_nodes = n_nodes
        self.mixed_precision = mixed_precision
        self.reconstruction_loss = ReconstructionLoss(bound="unit" if settings.spherical else "none")
        on_sphere = settings.spherical and settings.cel_scaling == "none"
        self.constraint_loss = ConstraintLoss(bound="unit" if on_sphere else settings.cel_scaling)
        self.adversary = Adversary(settings.dim, generator) if settings.adversary_weight else None
        if isinstance(encoder, Encoder):
            encoder.log_std.requires_grad_(settings.variational)
        # Not a buffer, which DistributedDataParallel would broadcast at every step.
        self.start = nn.Parameter(self._flat_weights().detach(), requires_grad=False)

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        """The terms, each already multiplied by its weight."""
        settings, pairs, device = self.settings, batch.pairs, batch.inputs.device
        generator = torch.Generator(device).manual_seed(batch.noise_seed)
        mean, log_std = self._encode(batch, generator)

        z, terms = mean, {}
        if settings.variational and log_std is not None:
            z = mean + log_std.exp() * torch.randn(mean.shape, generator=generator, device=device)
            divergence = kl_divergence(mean.index_select(0, pairs.uniform), log_std.index_select(0, pairs.uniform))
            terms["kl"] = divergence / self.n_nodes
        terms["reconstruction"] = self.reconstruction_loss(z, pairs.edges, pairs.non_edges)
        if settings.cel_weight:
            terms["constraints"] = settings.cel_weight * self.constraint_loss(
                mean, pairs.must, pairs.cannot, pairs.free
            )
        if settings.pull:
            terms["pull"] = settings.pull * (self._flat_weights() - self.start).square().sum()
        if self.adversary is not None:
            terms["discriminator"], fooling = self.adversary(z.index_select(0, pairs.uniform), generator)
            terms["adversarial"] = settings.adversary_weight * fooling
        return terms

    def _encode(self, batch: Batch, generator: Generator) -> tuple[Tensor, Tensor | None]:
        """μ, and log σ from an encoder that has one."""
        settings, device = self.settings, batch.inputs.device
        mask = None
        if settings.dropout:
            kept = torch.rand(batch.inputs.shape[1], generator=generator, device=device) >= settings.dropout
            mask = kept / (1 - settings.dropout)
        x = batch.inputs if self.mixed_precision else batch.inputs.to(self.start.dtype)
        with torch.autocast(device.type, torch.bfloat16, enabled=self.mixed_precision):
            if isinstance(self.encoder, Encoder):
                return self.encoder.distribution(batch.blocks, x, mask)
            with torch_seed(batch.noise_seed + 1, device):
                mean = self.encoder(batch.blocks, x if mask is None else x.mul_(mask.to(x.dtype))).float()
        return unit_rows(mean) if settings.spherical else mean, None

    def _flat_weights(self) -> Tensor:
        """The weights that the pull holds near their start."""
        weights = self.encoder.layers if isinstance(self.encoder, Encoder) else self.encoder.parameters()
        return torch.cat([weight.flatten() for weight in weights])
