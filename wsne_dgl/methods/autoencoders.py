"""GAE, VGAE and ARVGA: the paper preset of WSNE without its constraints."""

from typing import Any, ClassVar

import numpy as np

from wsne_dgl.config import PRESETS
from wsne_dgl.constraints.closure import Closure
from wsne_dgl.data.graph import Graph
from wsne_dgl.io.constraints import as_constraints
from wsne_dgl.methods.base import GraphEmbedder
from wsne_dgl.training.devices import resolve_device
from wsne_dgl.training.embedder import Embedder, refuse_collapsed
from wsne_dgl.training.ranks import join_ranks


class VGAE(GraphEmbedder):
    """The variational graph auto-encoder, in mini-batches. sigmoid(zᵢ·zⱼ) scores an edge.

    Example:
        >>> z = VGAE(dim=16, random_state=0).fit_transform(graph)

    Reference: Kipf and Welling, "Variational Graph Auto-Encoders", 2016.
    """

    variant: ClassVar[dict[str, Any]] = {}

    def __init__(
        self,
        dim: int = 16,
        *,
        hidden: tuple[int, ...] = (32,),
        steps: int = 200,
        learning_rate: float = 0.005,
        batch_size: int = 1024,
        fanout: int = 10,
        device: str = "auto",
        n_clusters: int | None = None,
        random_state: int | None = None,
    ) -> None:
        self.dim = dim
        self.hidden = hidden
        self.steps = steps
        self.learning_rate = learning_rate
        self.batch_size = batch_size
        self.fanout = fanout
        self.device = device
        self.n_clusters = n_clusters
        self.random_state = random_state

    def _embed(self, graph: Graph, seed: int) -> np.ndarray:
        given = {
            name: getattr(self, name) for name in ("dim", "hidden", "steps", "learning_rate", "batch_size", "fanout")
        }
        settings = PRESETS["paper"].updated(given | {"cel_weight": 0.0, "topology_optimisation": False} | self.variant)
        device, closure = resolve_device(self.device), Closure.of(as_constraints(graph.ids))
        embedder = Embedder(graph, settings, device, join_ranks(device))
        problem = embedder.problem(embedder.fit_columns(settings, False, seed), settings, closure)
        encoder, self.loss_curves_ = embedder.train(problem, closure, settings, seed)
        z = embedder.embed(problem, encoder)
        refuse_collapsed(z)
        return z


class GAE(VGAE):
    """The graph auto-encoder: `VGAE` without noise or KL."""

    variant: ClassVar[dict[str, Any]] = {"variational": False}


class ARVGA(VGAE):
    """`VGAE` with a discriminator that tells z from samples of the prior."""

    variant: ClassVar[dict[str, Any]] = {"adversary_weight": 0.1}
