"""The network and its cluster head as one module: a batch in, the named terms of the loss out."""

import copy

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from wsne_dgl.clustering.head import ClusterHead
from wsne_dgl.clustering.likelihood import FLOOR
from wsne_dgl.nn.losses import ConstraintLoss, kl_divergence
from wsne_dgl.nn.network import HIDDEN_WIDTH, Network
from wsne_dgl.samplers.network_batches import NetworkBatch

TEMPERATURE = 0.25  # of the contrastive terms: soft enough that a class is not scattered by its own members
CEL_WEIGHT = 0.1  # the contrast already draws must-links together, and more memorises them
DROPOUT_MASKS = 1024  # rows draw from this many, since fresh masks would cost as much as the rest of a step
HEAD_SCALE = 10.0  # from cosines to logits, so that the head's weights are on the encoder's scale
# Beside the head's loss on the judgements: the embedding's own terms, edges taken as weak must-links, and the start.
EMBEDDING_WEIGHT = 0.02
EDGE_WEIGHT = 0.2
START_WEIGHT = 0.15
FULL_PRIOR_LINKS = 1500  # the last two stand in for missing judgements, and give way to more must-links than this


class SoftmaxHead(nn.Module):
    """Cluster logits from the embedding. It keeps a copy of its start, and of the network that went with it."""

    def __init__(self, network: Network, start: ClusterHead) -> None:
        super().__init__()
        self.weights = nn.Parameter(torch.tensor(start.weights) / HEAD_SCALE)
        self.offsets = nn.Parameter(torch.tensor(start.offsets))
        self.start_network = copy.deepcopy(network).requires_grad_(False)
        self.start_weights = nn.Parameter(torch.tensor(start.weights), requires_grad=False)
        self.start_offsets = nn.Parameter(torch.tensor(start.offsets), requires_grad=False)

    def forward(self, z: Tensor) -> Tensor:
        return F.linear(z, HEAD_SCALE * self.weights, self.offsets)

    @torch.no_grad()
    def start_labels(self, x: Tensor) -> Tensor:
        """The cluster that the start gives each input row."""
        return F.linear(self.start_network.transform(1, x), self.start_weights, self.start_offsets).argmax(dim=1)

    def to_numpy(self) -> ClusterHead:
        weights, offsets = (part.detach().cpu().numpy() for part in (self.weights, self.offsets))
        return ClusterHead(HEAD_SCALE * weights, offsets.copy())


class NetworkObjective(nn.Module):
    """WSNE's terms, with every other pair of the batch as the negatives, and the head's terms if there is one."""

    def __init__(
        self,
        network: Network,
        head: SoftmaxHead | None,
        *,
        dropout: float,
        n_nodes: int,
        n_must_links: float,
        mixed_precision: bool,
        seed: int,
    ) -> None:
        super().__init__()
        self.network, self.head = network, head
        self.n_nodes, self.mixed_precision = n_nodes, mixed_precision
        self.prior_weight = min(1.0, FULL_PRIOR_LINKS / max(n_must_links, 1))
        self.constraint_loss = ConstraintLoss(bound="unit")
        shape = (DROPOUT_MASKS, sum(network.view_widths) + HIDDEN_WIDTH)
        kept = torch.rand(shape, generator=torch.Generator().manual_seed(seed)) >= dropout
        masks = (kept / (1 - dropout)).to(torch.bfloat16 if mixed_precision else torch.float32)
        self.masks = nn.Parameter(masks, requires_grad=False)

    def forward(self, batch: NetworkBatch) -> dict[str, Tensor]:
        """The terms, each already multiplied by its weight."""
        x, device = batch.inputs.to(self.masks.dtype), batch.inputs.device
        generator = torch.Generator(device).manual_seed(batch.noise_seed)
        masks = self.masks.index_select(0, torch.randint(DROPOUT_MASKS, (len(x),), generator=generator, device=device))
        with torch.autocast(device.type, torch.bfloat16, enabled=self.mixed_precision):
            mean, log_std = self.network.distribution(x, (masks[:, : x.shape[1]], masks[:, x.shape[1] :]))
        terms = self._embedding_terms(mean, log_std, batch.counts, generator)
        if self.head is None:
            return terms
        uniform = slice(sum(batch.counts[:3]), None)
        with torch.autocast(device.type, torch.bfloat16, enabled=self.mixed_precision):
            start_labels = self.head.start_labels(x[uniform])
        logits = self.head(mean)
        terms = {name: EMBEDDING_WEIGHT * term for name, term in terms.items()}
        terms["start"] = START_WEIGHT * self.prior_weight * F.cross_entropy(logits[uniform], start_labels)
        return terms | self._head_terms(logits.softmax(dim=1), batch.counts)

    def _embedding_terms(
        self, mean: Tensor, log_std: Tensor, counts: tuple[int, ...], generator: torch.Generator
    ) -> dict[str, Tensor]:
        must, cannot, edges, _ = mean.split(counts)
        edge_log_std = log_std.split(counts)[2]
        drawn = edges + edge_log_std.exp() * torch.randn(edges.shape, generator=generator, device=mean.device)
        costs = _contrastive_costs(torch.cat([must, drawn]))
        n_must, ends = len(must) // 2, torch.arange(len(must) + len(cannot), device=mean.device).view(-1, 2)
        cel = self.constraint_loss(mean, ends[:n_must], ends[n_must:])
        return {
            "kl": kl_divergence(edges, edge_log_std) / self.n_nodes,
            "reconstruction": costs[n_must:].sum() / len(costs),
            "constraints": costs[:n_must].sum() / len(costs) + CEL_WEIGHT * cel,
        }

    def _head_terms(self, soft: Tensor, counts: tuple[int, ...]) -> dict[str, Tensor]:
        """The negative of `clustering.likelihood.log_ratios`, with chance estimated from the uniform nodes."""
        *kinds, uniform = soft.split(counts)
        must, cannot, edges = ((ends[0::2] * ends[1::2]).sum(dim=1) for ends in kinds)
        n, shares = len(uniform), uniform.mean(dim=0)
        chance = ((n * shares @ shares - uniform.square().sum() / n) / (n - 1)).clamp(1e-6, 1 - 1e-6)
        judged = torch.cat([must / chance, (1 - cannot).clamp(min=0) / (1 - chance)])
        return {
            "head": _ratio_costs(judged).sum() / len(must),
            "head_edges": EDGE_WEIGHT * self.prior_weight * _ratio_costs(edges / chance).mean(),
        }


def _contrastive_costs(ends: Tensor) -> Tensor:
    """For each pair of consecutive rows, the cross entropy of picking one's partner from all the partners."""
    logits = ends[0::2] @ ends[1::2].T / TEMPERATURE
    # Cosines are bounded, so the exponentials cannot overflow, and one serves both directions.
    odds = logits.exp()
    return (odds.sum(dim=0).log() + odds.sum(dim=1).log()) / 2 - logits.diagonal()


def _ratio_costs(ratios: Tensor) -> Tensor:
    return -(FLOOR + (1 - FLOOR) * ratios).log()
