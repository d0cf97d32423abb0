"""The encoder and its losses as one module: a batch in, the named terms of the loss out."""

import torch
from torch import Generator, Tensor, nn

from wsne_dgl.config import Settings
from wsne_dgl.nn.adversary import Adversary
from wsne_dgl.nn.encoder import Encoder
from wsne_dgl.nn.losses import bound_columns, constraint_loss, kl_divergence, reconstruction_loss
from wsne_dgl.samplers.batches import Batch


class Objective(nn.Module):
    def __init__(
        self, encoder: Encoder, settings: Settings, n_nodes: int, generator: Generator, mixed_precision: bool = False
    ) -> None:
        super().__init__()
        self.encoder = encoder
        self.settings = settings
        self.n_nodes = n_nodes
        self.mixed_precision = mixed_precision
        self.adversary = Adversary(len(encoder.layers[-1]), generator) if settings.adversary_weight else None
        encoder.log_std.requires_grad_(settings.variational)
        # Not a buffer, which DistributedDataParallel would broadcast at every step.
        self.start = nn.Parameter(self._flat_weights().detach(), requires_grad=False)

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        settings, device = self.settings, batch.inputs.device
        generator = torch.Generator(device).manual_seed(batch.noise_seed)
        mask = None
        if settings.dropout:
            mask = torch.rand(batch.inputs.shape[1], generator=generator, device=device) >= settings.dropout
            mask = mask / (1 - settings.dropout)
        with torch.autocast(device.type, torch.bfloat16, enabled=self.mixed_precision):
            inputs = batch.inputs if self.mixed_precision else batch.inputs.to(self.start.dtype)
            mean, log_std = self.encoder(inputs, batch.blocks, mask)

        z, terms = mean, {}
        if settings.variational:
            z = mean + log_std.exp() * torch.randn(mean.shape, generator=generator, device=device)
            divergence = kl_divergence(mean.index_select(0, batch.uniform), log_std.index_select(0, batch.uniform))
            terms["kl"] = divergence / self.n_nodes
        terms["reconstruction"] = reconstruction_loss(z, batch.edges, batch.non_edges, settings.spherical)
        if settings.cel_weight:
            bounded = bound_columns(mean, settings.cel_scaling)
            cel = constraint_loss(bounded, batch.must, batch.cannot, batch.free, settings.spherical)
            terms["constraints"] = settings.cel_weight * cel
        if settings.pull:
            terms["pull"] = settings.pull * (self._flat_weights() - self.start).square().sum()
        if self.adversary is not None:
            terms["discriminator"], fooling = self.adversary(z.index_select(0, batch.uniform), generator)
            terms["adversarial"] = settings.adversary_weight * fooling
        return terms

    def _flat_weights(self) -> Tensor:
        return torch.cat([layer.flatten() for layer in self.encoder.layers])
