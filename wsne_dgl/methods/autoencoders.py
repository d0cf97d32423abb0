"""GAE, VGAE and ARVGA: the paper preset of WSNE without its constraints."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar

import numpy as np

from wsne_dgl.config import PRESETS
from wsne_dgl.constraints.closure import Closure
from wsne_dgl.data.extremes import with_scaled_weights
from wsne_dgl.data.graph import Graph
from wsne_dgl.io.constraints import as_constraints
from wsne_dgl.methods.base import GraphEmbedder
from wsne_dgl.training.devices import resolve_device
from wsne_dgl.training.embedder import Embedder, refuse_collapsed
from wsne_dgl.training.ranks import join_ranks

SETTINGS = ("dim", "hidden", "steps", "learning_rate", "batch_size", "fanout")
WITHOUT_CONSTRAINTS = {"cel_weight": 0.0, "topology_optimisation": False}


@dataclass(eq=False, repr=False)
class VGAE(GraphEmbedder):
    """The variational graph auto-encoder, in mini-batches. sigmoid(zᵢ·zⱼ) scores an edge.

    Parameters
    ----------
    dim : int, default=16
        Columns of the embedding.
    hidden : tuple of int, default=(32,)
        The width of each hidden layer.
    steps : int, default=200
        Training steps.
    learning_rate : float, default=0.005
        Of Adam.
    batch_size : int, default=1024
        Edges in a step.
    fanout : int, default=10
        Neighbours sampled for a node.
    device : str, default="auto"
        "auto", "cpu", "cuda" or "cuda:N".
    n_clusters : int, default=None
        If given, also cluster the embedding by COP-k-means.
    random_state : int, default=None
        The seed. None draws a new one.

    Attributes
    ----------
    embedding_ : ndarray of shape (n, dim), float32
        One row for each of `node_ids_`.
    labels_ : ndarray of shape (n,)
        The clusters, if `n_clusters` is given.
    loss_curves_ : dict of str to ndarray
        Each term of the loss, at each step.

    References
    ----------
    Kipf and Welling, "Variational Graph Auto-Encoders", 2016.

    Examples
    --------
    >>> import networkx as nx
    >>> VGAE(dim=8, steps=20, random_state=0).fit_transform(nx.karate_club_graph()).shape
    (34, 8)
    """

    variant: ClassVar[dict[str, Any]] = {}

    dim: int = 16
    _: KW_ONLY
    hidden: tuple[int, ...] = (32,)
    steps: int = 200
    learning_rate: float = 0.005
    batch_size: int = 1024
    fanout: int = 10
    device: str = "auto"
    n_clusters: int | None = None
    random_state: int | None = None

    def _seed(self) -> int:
        """Ranks train one model, so they must share a seed that was left unset."""
        return join_ranks(self.device).on_first(super()._seed)

    def _embed(self, graph: Graph, seed: int) -> np.ndarray:
        given = {name: getattr(self, name) for name in SETTINGS}
        settings = PRESETS["paper"].updated(given | WITHOUT_CONSTRAINTS | self.variant)
        device = resolve_device(self.device)
        closure = Closure.of(as_constraints(graph.ids))  # of no judgements
        embedder = Embedder(with_scaled_weights(graph), settings, device, join_ranks(device))
        problem = embedder.problem(embedder.fit_columns(settings, False, seed), settings, closure)
        encoder, self.loss_curves_ = embedder.train(problem, closure, settings, seed)
        z = embedder.embed(problem, encoder)
        refuse_collapsed(z)
        return z


class GAE(VGAE):
    """The graph auto-encoder: `VGAE` without noise or KL, and with the same parameters.

    Examples
    --------
    >>> import networkx as nx
    >>> GAE(dim=8, steps=20, random_state=0).fit_transform(nx.karate_club_graph()).shape
    (34, 8)
    """

    variant: ClassVar[dict[str, Any]] = {"variational": False}


class ARVGA(VGAE):
    """`VGAE` with a discriminator that tells z from samples of the prior, and with the same parameters.

    References
    ----------
    Pan et al., "Adversarially Regularized Graph Autoencoder for Graph Embedding", IJCAI 2018.

    Examples
    --------
    >>> import networkx as nx
    >>> ARVGA(dim=8, steps=20, random_state=0).fit_transform(nx.karate_club_graph()).shape
    (34, 8)
    """

    variant: ClassVar[dict[str, Any]] = {"adversary_weight": 0.1}
