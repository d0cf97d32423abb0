"""Train the network: first its embedding alone, and then together with a cluster head."""

import copy
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from wsne_dgl.clustering.head import ClusterHead
from wsne_dgl.clustering.partition import NODES_PER_PIECE, Points, count_pieces, start_head
from wsne_dgl.config import Settings
from wsne_dgl.constraints.closure import Closure
from wsne_dgl.constraints.contradictions import find_doubts
from wsne_dgl.constraints.judgements import Constraints
from wsne_dgl.nn.network import HIDDEN_WIDTH, Network
from wsne_dgl.samplers.network_batches import NetworkBatchSampler, Views
from wsne_dgl.samplers.pairs import PairSampler
from wsne_dgl.training.checkpoints import Checkpoints
from wsne_dgl.training.devices import has_fast_bfloat16
from wsne_dgl.training.loop import train
from wsne_dgl.training.network_objective import NetworkObjective, SoftmaxHead
from wsne_dgl.training.ranks import Ranks
from wsne_dgl.training.workspace import Workspace, table_dtype
from wsne_dgl.utils.chunks import row_chunks
from wsne_dgl.utils.seeds import derive_seed

# Of AdamW. Rates from 0.002 to 0.006 end within two points of one another.
EMBEDDING_RATE = 0.004
HEAD_RATE = 0.004
WEIGHT_DECAY = 0.05
# A batch holds `pairs_per_batch` must-links, or fewer where both the clusters and the judgements are few.
FEWEST_BATCH_LINKS = 96
BATCH_LINKS_PER_CLUSTER = 4
BATCH_SHARE = 0.05
SAMPLE_FANOUT = 32  # as good as all the neighbours, at a cost that does not depend on hubs
# For the head's start, which more would not change.
START_PAIRS = 30_000
START_NODES = 8000


@dataclass(frozen=True)
class NetworkModel:
    """The network on its device, with all that stays the same from one phase of its training to the next."""

    network: Network
    views: Views
    communities: np.ndarray | None
    settings: Settings
    n_clusters: int | None
    n_expected: int  # about how many clusters there are, if `n_clusters` does not say
    noisy: bool
    seed: int
    ranks: Ranks
    checkpoints: Checkpoints
    head: SoftmaxHead | None = None

    @property
    def device(self) -> torch.device:
        return self.network.output.device

    def weights(self) -> list[Tensor]:
        """All that training changes."""
        modules = [self.network] if self.head is None else [self.network, self.head]
        return [weight for module in modules for weight in module.parameters() if weight.requires_grad]

    def cluster_head(self) -> ClusterHead:
        assert self.head is not None
        return self.head.to_numpy()

    def train_embedding(self, constraints: Constraints, steps: int) -> None:
        self._train(constraints, phase=0, steps=steps, learning_rate=EMBEDDING_RATE, checkpoint_name="embedding")

    def with_head(self, constraints: Constraints, attempts: int) -> Self:
        """A copy of the network, with a head that starts at a partition of its embedding."""
        options: dict[str, Any] = {"n_clusters": self.n_clusters, "n_expected": self.n_expected, "seed": self.seed}
        start = self.ranks.on_first(lambda: start_head(self._points(constraints), attempts=attempts, **options))
        return replace(self, network=copy.deepcopy(self.network), head=SoftmaxHead(self.network, start).to(self.device))

    def train_head(self, constraints: Constraints, **loop_options: Any) -> dict[str, np.ndarray]:
        """Train the network and its head together. Returns the loss curves; `loop_options` go to `train`."""
        return self._train(constraints, phase=1, learning_rate=HEAD_RATE, **loop_options)

    def inputs_of(self, nodes: np.ndarray) -> Tensor:
        """The input rows of some nodes, for `embed`."""
        device = self.views.own.device
        generator, places = torch.Generator(device).manual_seed(0), torch.as_tensor(nodes, device=device)
        chunks = row_chunks(len(nodes), sum(self.views.widths))
        return torch.cat([self.views.sample(places[rows], SAMPLE_FANOUT, generator) for rows in chunks])

    def embed(self, inputs: Tensor) -> np.ndarray:
        """μ for some input rows, at training's precision."""
        parts = [_embed(self.network, x, self._mixed_precision) for x in inputs.split(START_NODES // 2)]
        return torch.cat(parts).cpu().numpy()

    @property
    def _mixed_precision(self) -> bool:
        return self.settings.mixed_precision and has_fast_bfloat16(self.device)

    def _train(self, constraints: Constraints, phase: int, **loop_options: Any) -> dict[str, np.ndarray]:
        adjacency, seed = self.views.graph.adjacency, derive_seed(self.seed, phase)
        n_must = int(constraints.must.sum())
        objective = NetworkObjective(
            self.network,
            self.head,
            dropout=self.settings.dropout,
            n_nodes=adjacency.n_nodes,
            n_must_links=n_must,
            mixed_precision=self._mixed_precision,
            seed=seed,
        )
        closure = Closure.of(constraints, find_doubts(constraints, self.noisy))
        pairs = PairSampler(closure, adjacency.n_nodes, self.settings.balance_groups, adjacency.device)
        useful = max(FEWEST_BATCH_LINKS, BATCH_LINKS_PER_CLUSTER * self.n_expected, int(BATCH_SHARE * n_must))
        size = min(self.settings.pairs_per_batch, useful)
        return train(
            objective.to(self.device),
            NetworkBatchSampler(
                self.views, pairs, size, 0 if self.head is None else max(2, size), self.settings.fanout
            ),
            seed=seed,
            weight_decay=WEIGHT_DECAY,
            prefetch=self.views.own.is_cpu and self.device.type != "cpu",  # a CPU needs all its cores for the products
            ranks=self.ranks,
            checkpoints=self.checkpoints,
            **loop_options,
        )

    def _points(self, constraints: Constraints) -> Points:
        rng, n_nodes = np.random.default_rng(self.seed), len(self.views.own)
        n_uniform = min(n_nodes, max(START_NODES, NODES_PER_PIECE * count_pieces(self.n_expected)))
        uniform = np.sort(rng.choice(n_nodes, n_uniform, replace=False))
        chosen = constraints[rng.permutation(len(constraints))[:START_PAIRS]]
        judged, ends = np.unique(chosen.pairs, return_inverse=True)
        return Points(
            z=self.embed(self.inputs_of(np.r_[uniform, judged])),
            n_uniform=n_uniform,
            constraints=replace(chosen, pairs=n_uniform + ends.reshape(-1, 2)),
            communities=None if self.communities is None else self.communities[uniform],
        )


def infer_network(network: Network, views: Views, workspace: Workspace, settings: Settings) -> Tensor:
    """μ for every node, from whole neighbourhoods. A large graph's products are taken at training's precision."""
    device, n_nodes = network.output.device, len(views.own)
    is_large = table_dtype(n_nodes, sum(views.widths)) == torch.bfloat16
    mixed = is_large and settings.mixed_precision and has_fast_bfloat16(device)

    def compute(rows: slice) -> Tensor:
        return _embed(network, views.whole(rows), mixed)

    shape = (n_nodes, len(network.output))
    chunks = workspace.chunks(n_nodes, HIDDEN_WIDTH)
    return workspace.fill(shape, compute, torch.float32, chunks=chunks, threads=device.type == "cpu")


@torch.no_grad()
def _embed(network: Network, x: Tensor, mixed_precision: bool) -> Tensor:
    device = network.output.device
    with torch.autocast(device.type, torch.bfloat16, enabled=mixed_precision):
        return network.transform(1, x.to(device, torch.bfloat16 if mixed_precision else torch.float32))
