"""The latent space model: nodes are points, and near points are likely to be linked."""

from collections.abc import Iterator
from numbers import Real
from typing import Any, Self

import numpy as np
import torch
from scipy.sparse.csgraph import dijkstra
from scipy.special import expit
from sklearn.utils.validation import check_is_fitted

from wsne_dgl.data.graph import Graph
from wsne_dgl.data.node_ids import locate
from wsne_dgl.errors import InputError
from wsne_dgl.methods.base import GraphEmbedder
from wsne_dgl.methods.dyads import count_pairs, with_edges
from wsne_dgl.methods.latent_space.covariates import PairCovariates
from wsne_dgl.methods.latent_space.likelihood import LatentLikelihood, maximize_by_sampling, maximize_exactly
from wsne_dgl.utils.checks import check_count
from wsne_dgl.utils.chunks import row_chunks
from wsne_dgl.utils.seeds import resolve_seed

MAX_EXACT_NODES = 500
PIVOTS = 64
START_RADIUS = 4.0  # a layout shrinks more readily than it unfolds


class LatentSpace(GraphEmbedder):
    """logit P(i→j) = α − ‖xᵢ − xⱼ‖² + β·zᵢⱼ + γ₁·zᵢ + γ₂·zⱼ, with γ₁ = γ₂ when undirected.

    The node covariates zᵢ are the graph's features, and zᵢⱼ is `pair_features` in `fit`. Edge weights are not modelled.

    Args:
        dim: the dimension of the positions x.
        penalty: the precision of a normal prior on x, and on the effect of the covariates. At 0 the fit is plain
            maximum likelihood, under which an isolated node drifts away for ever.
        exact: True for L-BFGS on all pairs, False for Adam on unbiased samples. "auto" is exact up to 500 nodes.
        steps: of Adam, or at most of L-BFGS.
        batch_size: non-edges in a sampled step. "auto" is 4 for each node, and at least 16,384.
        learning_rate: about how far a node moves in a sampled step, at first.

    Attributes:
        embedding_: (n, dim) positions, centred and turned to their principal axes.
        intercept_: α.
        pair_coef_: β, one for each pair covariate.
        sender_coef_, receiver_coef_: γ₁ and γ₂, one for each feature column.

    Example:
        >>> import networkx as nx
        >>> model = LatentSpace(random_state=0).fit(nx.karate_club_graph())
        >>> model.predict_pairs([(0, 1), (0, 33)]).round().tolist()
        [1.0, 0.0]

    Hoff, Raftery and Handcock, "Latent Space Approaches to Social Network Analysis", JASA 2002.
    """

    def __init__(
        self,
        dim: int = 2,
        *,
        n_clusters: int | None = None,
        directed: bool = False,
        penalty: float = 0.1,
        exact: bool | str = "auto",
        steps: int = 1000,
        batch_size: int | str = "auto",
        learning_rate: float = 0.4,
        random_state: int | None = None,
    ) -> None:
        self.dim = dim
        self.n_clusters = n_clusters
        self.directed = directed
        self.penalty = penalty
        self.exact = exact
        self.steps = steps
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.random_state = random_state

    def fit(self, graph: Any, y: None = None, *, pair_features: Any = None, **inputs: Any) -> Self:
        """`pair_features` is a dense or sparse (n, n) matrix in node order, an (n, n, k) array, a function from two
        arrays of node positions to their values, or a list of these.
        """
        self._pair_features = pair_features
        return super().fit(graph, **inputs)

    def _embed(self, graph: Graph, seed: int) -> np.ndarray:
        self._check_settings()
        if not 0 < graph.n_edges < count_pairs(graph):
            raise InputError("the latent space model needs a graph with at least one edge and one non-edge")
        rng = np.random.default_rng(seed)
        self._pairs = PairCovariates(self._pair_features, graph, rng)
        model = LatentLikelihood(graph, geodesic_positions(graph, self.dim, rng), self._pairs, self.penalty)
        if graph.n_nodes <= MAX_EXACT_NODES if self.exact == "auto" else self.exact:
            maximize_exactly(model, graph, self.steps)
        else:
            batch_size = max(16_384, 4 * graph.n_nodes) if self.batch_size == "auto" else int(self.batch_size)
            rate = self.learning_rate / self.dim**0.5
            maximize_by_sampling(model, graph, steps=self.steps, batch_size=batch_size, learning_rate=rate, seed=seed)
        self.graph_ = graph
        self._model = model.double().requires_grad_(False)
        node_coef = model.node_coef.numpy() / model.nodes.scales[:, None]
        self.sender_coef_, self.receiver_coef_ = node_coef[:, 0], node_coef[:, -1]
        self.pair_coef_ = model.pair_coef.numpy() / self._pairs.scales
        centring = self._pairs.means @ self.pair_coef_ + model.nodes.means @ (self.sender_coef_ + self.receiver_coef_)
        self.intercept_ = float(model.intercept.item() - centring)
        return _principal_axes(model.positions.numpy()).astype(np.float32)

    def _check_settings(self) -> None:
        check_count("dim", self.dim)
        check_count("steps", self.steps)
        if self.batch_size != "auto":
            check_count("batch_size", self.batch_size, 4)
        if self.exact not in ("auto", True, False):
            raise InputError(f"exact must be True, False or 'auto', found {self.exact!r}")
        if not isinstance(self.penalty, Real) or not 0 <= self.penalty < np.inf:
            raise InputError(f"penalty must be a number of at least 0, found {self.penalty!r}")
        if not isinstance(self.learning_rate, Real) or not 0 < self.learning_rate < np.inf:
            raise InputError(f"learning_rate must be a number above 0, found {self.learning_rate!r}")

    def predict_pairs(self, pairs: Any) -> np.ndarray:
        """(m,) probabilities of an edge from the first to the second of (m, 2) node ids."""
        check_is_fitted(self, "embedding_")
        places = locate(self.node_ids_, pairs, "the pairs")
        if places.ndim != 2 or places.shape[1] != 2:
            raise InputError(f"pairs must have two columns of node ids, found shape {places.shape}")
        ends = torch.tensor(places.T)
        return (self._model.logits(ends).sigmoid() * (ends[0] != ends[1])).numpy()

    def log_likelihood(self) -> float:
        """Of the fitted graph, exactly and without the penalty. Takes time in n², but not memory."""
        total = 0.0
        for rows, logits in self._logit_rows():
            total += logits[self.graph_.adjacency()[rows].nonzero()].sum() - np.logaddexp(0, logits).sum()
        return float(total / (1 if self.graph_.directed else 2))

    def simulate(self, count: int = 1, *, random_state: int | None = None) -> list[Graph]:
        """Graphs on the fitted nodes, drawn from the model. Each takes time in n², but not memory."""
        check_count("the number of graphs", count)
        rng = np.random.default_rng(resolve_seed(self.random_state if random_state is None else random_state))
        return [self._draw_graph(rng) for _ in range(count)]

    def _draw_graph(self, rng: np.random.Generator) -> Graph:
        blocks = [
            np.argwhere(rng.random(logits.shape) < expit(logits)) + np.array([rows.start, 0])
            for rows, logits in self._logit_rows()
        ]
        edges = np.concatenate(blocks)
        return with_edges(self.graph_, edges if self.graph_.directed else edges[edges[:, 0] < edges[:, 1]])

    def _logit_rows(self) -> Iterator[tuple[slice, np.ndarray]]:
        """The n × n logits, a few rows at a time, with −∞ for a node and itself."""
        check_is_fitted(self, "embedding_")
        senders, receivers = self._model.factors()
        nodes = torch.arange(len(senders))
        for rows in row_chunks(len(nodes), len(nodes) * (1 + len(self.pair_coef_))):
            covariates = self._pairs.standardized(nodes[rows, None], nodes)
            logits = senders[rows] @ receivers.T + covariates @ self._model.pair_coef
            logits.diagonal(rows.start).fill_(-torch.inf)
            yield rows, logits.numpy()


def geodesic_positions(graph: Graph, dim: int, rng: np.random.Generator) -> np.ndarray:
    """(n, dim) starting positions, by scaling the path lengths to a few pivot nodes.

    Brandes and Pich, "Eigensolver Methods for Progressive Multidimensional Scaling of Large Data", 2006.
    """
    pivots = rng.permutation(graph.n_nodes)[:PIVOTS]
    lengths = dijkstra(graph.adjacency(), directed=False, indices=pivots, unweighted=True).T.astype(np.float32)
    reached = np.isfinite(lengths)
    squares = np.where(reached, lengths, lengths.mean(where=reached, dtype=float).astype(np.float32)) ** 2
    leading = _principal_axes(squares - squares.mean(axis=1, keepdims=True))[:, :dim]
    # The noise separates nodes that the pivots cannot tell apart, and fills any axes beyond the pivots'.
    positions = rng.normal(scale=0.1, size=(graph.n_nodes, dim))
    positions[:, : leading.shape[1]] += leading * START_RADIUS / max(np.sqrt(leading.var(axis=0).sum()), 1e-9)
    return positions


def _principal_axes(points: np.ndarray) -> np.ndarray:
    centred = points - points.mean(axis=0)
    return centred @ np.linalg.eigh(centred.T @ centred).eigenvectors[:, ::-1]
