"""The latent space model: nodes are points, and near points are likely to be linked."""

import math
from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
from scipy.special import expit
from sklearn.utils.validation import check_is_fitted

from wsne_dgl.data.graph import Graph
from wsne_dgl.data.node_ids import locate
from wsne_dgl.errors import InputError
from wsne_dgl.methods.base import GraphEmbedder
from wsne_dgl.methods.dyads import count_pairs, with_edges
from wsne_dgl.methods.latent_space.covariates import PairCovariates
from wsne_dgl.methods.latent_space.layout import geodesic_positions, on_principal_axes
from wsne_dgl.methods.latent_space.likelihood import LatentLikelihood
from wsne_dgl.methods.latent_space.maximizing import maximize_by_sampling, maximize_exactly, softplus
from wsne_dgl.utils.checks import check_count, check_number
from wsne_dgl.utils.chunks import row_chunks
from wsne_dgl.utils.seeds import resolve_seed

MAX_EXACT_NODES = 500  # about where a step on all pairs costs as much as a few sampled ones
PAIRS_PER_NODE, MIN_PAIRS = 4, 16_384  # they cost about as much as the edges of a usual graph
# Steps past the first 300 still gain a little, so a graph gets them where they cost only a few seconds.
MIN_STEPS, MAX_STEPS, NODE_STEPS = 300, 1000, 30_000_000


@dataclass(eq=False, repr=False)
class LatentSpace(GraphEmbedder):
    """logit P(i→j) = α − ‖xᵢ − xⱼ‖² + β·zᵢⱼ + γ₁·zᵢ + γ₂·zⱼ, with γ₁ = γ₂ when undirected.

    The node covariates zᵢ are the graph's features, and zᵢⱼ is `pair_features` in `fit`. Edge weights are not modelled.

    Parameters
    ----------
    dim : int, default=2
        The dimension of the positions x.
    n_clusters : int, default=None
        If given, also cluster the positions.
    directed : bool, default=False
        Whether edges have a direction.
    penalty : float, default=0.1
        The precision of a normal prior on x, and on the effect of the covariates. At 0 the fit is plain maximum
        likelihood, under which an isolated node drifts away for ever.
    exact : bool or "auto", default="auto"
        True for L-BFGS on all pairs, False for Adam on unbiased samples. "auto" is exact up to 500 nodes.
    steps : int or "auto", default="auto"
        Of Adam, or at most of L-BFGS. "auto" is 1,000 up to 30,000 nodes, and falls to 300 at 100,000.
    batch_size : int or "auto", default="auto"
        Random pairs in a sampled step, rounded up to a whole number for each node. "auto" is 4 for each node, and at
        least 16,384. Every step also takes all the edges.
    learning_rate : float, default=0.4
        About how far a node moves in a sampled step, at first.
    random_state : int, default=None
        The seed. None draws a new one.

    Attributes
    ----------
    embedding_ : ndarray of shape (n, dim), float32
        The positions, centred and turned to their principal axes.
    intercept_ : float
        α.
    pair_coef_ : ndarray of shape (pair covariates,)
        β.
    sender_coef_, receiver_coef_ : ndarray of shape (feature columns,)
        γ₁ and γ₂.

    References
    ----------
    Hoff, Raftery and Handcock, "Latent Space Approaches to Social Network Analysis", JASA 2002.

    Examples
    --------
    >>> import networkx as nx
    >>> LatentSpace(random_state=0).fit(nx.karate_club_graph()).embedding_.shape
    (34, 2)
    """

    dim: int = 2
    _: KW_ONLY
    n_clusters: int | None = None
    directed: bool = False
    penalty: float = 0.1
    exact: bool | str = "auto"
    steps: int | str = "auto"
    batch_size: int | str = "auto"
    learning_rate: float = 0.4
    random_state: int | None = None

    def fit(self, graph: Any, y: None = None, *, pair_features: Any = None, **inputs: Any) -> Self:
        """Find the positions and the coefficients.

        Parameters
        ----------
        graph : Graph, path, sparse matrix, DataFrame, or a NetworkX, DGL or PyG graph
            Anything that `WSNE.fit` takes.
        y : None
            Ignored.
        pair_features : matrix, array, callable or a list of these, default=None
            Covariates of pairs: a dense or sparse (n, n) matrix in node order, an (n, n, k) array, or a function from
            two (m,) arrays of node positions to (m,) or (m, k) values.
        **inputs
            `features`, `must_link`, `cannot_link` and `constraints`, as for the other embedding methods.

        Returns
        -------
        self

        Examples
        --------
        >>> import networkx as nx
        >>> club = nx.karate_club_graph()
        >>> side = np.array([club.nodes[node]["club"] == "Officer" for node in club])
        >>> model = LatentSpace(random_state=0).fit(club, pair_features=lambda i, j: side[i] == side[j])
        >>> bool(model.pair_coef_[0] > 0)
        True
        """
        self._pair_features = pair_features
        return super().fit(graph, **inputs)

    def predict_pairs(self, pairs: Any) -> np.ndarray:
        """The probability of an edge from the first node of each pair to the second.

        Parameters
        ----------
        pairs : array-like of shape (m, 2)
            Node ids.

        Returns
        -------
        ndarray of shape (m,)
            0 for a node and itself.

        Examples
        --------
        >>> import networkx as nx
        >>> model = LatentSpace(random_state=0).fit(nx.karate_club_graph())
        >>> model.predict_pairs([(0, 1), (0, 33)]).round().tolist()
        [1.0, 0.0]
        """
        check_is_fitted(self, "embedding_")
        places = locate(self.node_ids_, pairs, "the pairs")
        if places.ndim != 2 or places.shape[1] != 2:
            raise InputError(f"pairs must have two columns of node ids, found shape {places.shape}")
        sources, targets = places.T
        return expit(self._model.pair_logits(self._parameters, sources, targets)) * (sources != targets)

    def log_likelihood(self) -> float:
        """The log-likelihood of the fitted graph, exactly and without the penalty. Takes time in n², but not memory.

        Returns
        -------
        float

        Examples
        --------
        >>> import networkx as nx
        >>> line, plane = (LatentSpace(dim, random_state=0).fit(nx.karate_club_graph()) for dim in (1, 2))
        >>> plane.log_likelihood() > line.log_likelihood()
        True
        """
        total = 0.0
        for rows, logits in self._logit_rows():
            edges = self.graph_.adjacency()[rows].nonzero()
            total += logits[edges].sum() - softplus(logits).sum()
        return float(total * self._model.pair_weight)

    def simulate(self, count: int = 1, *, random_state: int | None = None) -> list[Graph]:
        """Draw graphs from the model. Each takes time in n², but not memory.

        Parameters
        ----------
        count : int, default=1
            How many graphs.
        random_state : int, default=None
            The seed. None takes the model's.

        Returns
        -------
        list of Graph
            On the fitted nodes.

        Examples
        --------
        >>> import networkx as nx
        >>> model = LatentSpace(random_state=0).fit(nx.karate_club_graph())
        >>> [graph.n_nodes for graph in model.simulate(2)]
        [34, 34]
        """
        check_count("the number of graphs", count)
        rng = np.random.default_rng(resolve_seed(self.random_state if random_state is None else random_state))
        return [self._draw_graph(rng) for _ in range(count)]

    def _embed(self, graph: Graph, seed: int) -> np.ndarray:
        self._check_settings()
        if graph.n_edges == count_pairs(graph):
            raise InputError("the latent space model needs a graph with at least one edge and one non-edge")
        rng = np.random.default_rng(seed)
        pairs = PairCovariates(self._pair_features, graph, rng)
        model = LatentLikelihood(graph, self.dim, pairs, float(self.penalty))
        found = model.unpack(self._maximize(model, graph, rng))
        self.graph_, self._model, self._parameters = graph, model, found

        # From the standardised covariates back to the user's units.
        node_coef = found.node_coef / model.nodes.scales[:, None]
        self.sender_coef_, self.receiver_coef_ = node_coef[:, 0], node_coef[:, -1]
        self.pair_coef_ = found.pair_coef / pairs.scales
        centring = pairs.means @ self.pair_coef_ + model.nodes.means @ (self.sender_coef_ + self.receiver_coef_)
        self.intercept_ = float(found.intercept[0] - centring)
        return np.ascontiguousarray(on_principal_axes(found.positions.T, self.dim), np.float32)

    def _maximize(self, model: LatentLikelihood, graph: Graph, rng: np.random.Generator) -> np.ndarray:
        start = np.zeros(model.size)
        model.unpack(start).positions[:] = geodesic_positions(graph, self.dim, rng).T
        steps = _auto_steps(graph) if self.steps == "auto" else int(self.steps)
        exact = graph.n_nodes <= MAX_EXACT_NODES if self.exact == "auto" else self.exact
        if exact:
            return maximize_exactly(model, graph, start, steps=steps)
        n_pairs = max(MIN_PAIRS, PAIRS_PER_NODE * graph.n_nodes) if self.batch_size == "auto" else int(self.batch_size)
        return maximize_by_sampling(
            model,
            graph,
            start,
            steps=steps,
            pairs_per_node=math.ceil(n_pairs / graph.n_nodes),
            learning_rate=float(self.learning_rate) / self.dim**0.5,  # each coordinate moves by the rate
            rng=rng,
        )

    def _check_settings(self) -> None:
        check_count("dim", self.dim)
        for name in ("steps", "batch_size"):
            if getattr(self, name) != "auto":
                check_count(name, getattr(self, name))
        if self.exact not in ("auto", True, False):
            raise InputError(f"exact must be True, False or 'auto', found {self.exact!r}")
        check_number("penalty", self.penalty, at_least=0)
        check_number("learning_rate", self.learning_rate, above=0)

    def _draw_graph(self, rng: np.random.Generator) -> Graph:
        blocks = []
        for rows, logits in self._logit_rows():
            sources, targets = np.nonzero(rng.random(logits.shape) < expit(logits))
            blocks.append(np.column_stack([rows.start + sources, targets]))
        edges = np.concatenate(blocks)
        if not self.graph_.directed:
            edges = edges[edges[:, 0] < edges[:, 1]]
        return with_edges(self.graph_, edges)

    def _logit_rows(self) -> Iterator[tuple[slice, np.ndarray]]:
        """The n × n logits, a few rows at a time, with −∞ for a node and itself."""
        check_is_fitted(self, "embedding_")
        model, found = self._model, self._parameters
        terms = model.node_terms(found)
        for rows in row_chunks(model.n_nodes, model.n_nodes * (1 + len(self.pair_coef_))):
            yield rows, model.row_logits(found, rows, terms, model.row_covariates(rows))


def _auto_steps(graph: Graph) -> int:
    return int(np.clip(NODE_STEPS // graph.n_nodes, MIN_STEPS, MAX_STEPS))
