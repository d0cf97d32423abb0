"""The exponential-family random graph model, as an estimator."""

from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import ndtr
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from wsne_dgl.data.graph import Graph
from wsne_dgl.errors import InputError, TrainingError
from wsne_dgl.io.graphs.convert import as_graph
from wsne_dgl.methods.dyads import count_pairs, edge_list, with_edges
from wsne_dgl.methods.ergm.goodness import compare
from wsne_dgl.methods.ergm.kernels import graph_statistics
from wsne_dgl.methods.ergm.likelihood import conclude, default_budget, maximize_likelihood
from wsne_dgl.methods.ergm.mcmc import Chain
from wsne_dgl.methods.ergm.pseudo_likelihood import (
    Design,
    Estimate,
    build_design,
    infinite_estimate,
    maximize_pseudo_likelihood,
)
from wsne_dgl.methods.ergm.terms import Model, build_model
from wsne_dgl.utils.checks import check_count
from wsne_dgl.utils.seeds import resolve_seed

MIN_SPACING, SPACING_PER_EDGE = 10_000, 50  # proposals between simulated graphs: each edge is offered many changes
BURN_IN_GRAPHS = 10  # drawn and dropped, to forget the observed graph


@dataclass(eq=False, repr=False)
class ERGM(BaseEstimator):
    """P(G) ∝ exp(θ·s(G)), for the statistics s that a statnet formula names. Edge weights are not modelled.

    Parameters
    ----------
    terms : str, default="edges"
        edges, mutual, triangle, kstar, gwesp, nodecov, nodefactor, nodematch and absdiff, joined by +.
    method : {"mle", "mple"}, default="mle"
        Maximum likelihood, by MCMC when a term makes edges depend on each other. Or pseudo-likelihood, which is quick
        on any graph, but whose standard errors ignore that dependence.
    directed : bool, default=None
        Whether edges have a direction. None follows a Graph or a NetworkX graph, and is otherwise False.
    effective_size : int, default=400
        The independent draws that MCMC must be worth. Its error is 1/√this of a standard error.
    max_proposals : int, default=None
        When MCMC gives up. None allows 500,000 for each edge, and fewer on a dense graph.
    max_pairs : int, default=4_000_000
        With more pairs of nodes than this, the pseudo-likelihood samples this many non-edges.
    random_state : int, default=None
        The seed. None draws a new one.

    Attributes
    ----------
    coef_, standard_errors_, statistics_ : Series of length p
        Under statnet's names.
    covariance_ : ndarray of shape (p, p)
        Includes the error from MCMC or from sampled non-edges.
    method_ : {"MLE", "MCMC MLE", "MPLE"}
    log_likelihood_, aic_, bic_ : float
        NaN after "MPLE", or if a degenerate model lies on the path that finds them.

    References
    ----------
    Hunter and Handcock, "Inference in Curved Exponential Family Models for Networks", JCGS 2006.

    Examples
    --------
    >>> import networkx as nx
    >>> ERGM("edges").fit(nx.florentine_families_graph()).coef_.round(3).to_dict()
    {'edges': -1.447}
    """

    terms: str = "edges"
    _: KW_ONLY
    method: str = "mle"
    directed: bool | None = None
    effective_size: int = 400
    max_proposals: int | None = None
    max_pairs: int = 4_000_000
    random_state: int | None = None

    def fit(self, graph: Any, y: None = None, *, features: Any = None) -> Self:
        """Estimate the coefficients.

        Parameters
        ----------
        graph : Graph, path, sparse matrix, DataFrame, or a NetworkX, DGL or PyG graph
            Anything that `WSNE.fit` takes.
        y : None
            Ignored.
        features : DataFrame, array of shape (n, d) or path, default=None
            The node columns that the terms name. None takes the graph's own.

        Returns
        -------
        self

        Raises
        ------
        TrainingError
            With a diagnosis, if the model is degenerate or an estimate is infinite.

        Examples
        --------
        >>> import networkx as nx
        >>> model = ERGM("edges + nodematch(club)").fit(nx.karate_club_graph())
        >>> model.coef_.round(1).to_dict()
        {'edges': -3.2, 'nodematch.club': 2.1}
        """
        self._check_settings()
        graph = self._as_graph(graph, features)
        if not 0 < graph.n_edges < count_pairs(graph):
            raise InputError("the graph has no edges or every possible edge, so the estimates would be infinite")
        names, model = build_model(self.terms, graph)
        observed = graph_statistics(model, edge_list(graph), graph.directed)
        absent = ~model.independent & (observed == 0)
        if absent.any():
            raise infinite_estimate(names, direction=np.where(absent, -1.0, 0.0))
        rng = self._generator(None)
        design = build_design(graph, model, self.max_pairs, rng)

        self._spacing = MIN_SPACING + SPACING_PER_EDGE * graph.n_edges
        if model.independent.all():
            estimate, self.method_ = maximize_pseudo_likelihood(design, names), "MLE"
        elif self.method == "mple":
            estimate, self.method_ = replace(maximize_pseudo_likelihood(design, names), log_likelihood=np.nan), "MPLE"
        else:
            estimate, self.method_ = self._fit_by_mcmc(graph, model, names, design, rng), "MCMC MLE"
        self.graph_ = graph
        self.statistics_ = pd.Series(observed, names)
        self.coef_ = pd.Series(estimate.coef, names)
        self.covariance_ = estimate.covariance
        self.standard_errors_ = pd.Series(np.sqrt(np.diag(estimate.covariance)), names)
        self.log_likelihood_ = float(estimate.log_likelihood)
        self.aic_ = 2 * len(names) - 2 * self.log_likelihood_
        self.bic_ = float(np.log(count_pairs(graph))) * len(names) - 2 * self.log_likelihood_
        return self

    def _check_settings(self) -> None:
        if self.method not in ("mle", "mple"):
            raise InputError(f"method must be 'mle' or 'mple', found {self.method!r}")
        check_count("effective_size", self.effective_size, least=100)
        if self.max_proposals is not None:
            check_count("max_proposals", self.max_proposals)
        check_count("max_pairs", self.max_pairs, least=1000)

    def _fit_by_mcmc(
        self, graph: Graph, model: Model, names: list[str], design: Design, rng: np.random.Generator
    ) -> Estimate:
        baseline = maximize_pseudo_likelihood(design, names, model.independent)
        starts, no_start = [baseline.coef], None
        try:
            starts.append(maximize_pseudo_likelihood(design, names).coef)
        except (InputError, TrainingError) as error:
            no_start = error  # the likelihood may still have a maximum
        budget = self.max_proposals or default_budget(graph)
        try:
            sample = maximize_likelihood(
                graph, model, names, starts, effective_size=self.effective_size, max_proposals=budget, rng=rng
            )
        except TrainingError as error:
            if no_start is None:
                raise
            raise type(no_start)(f"MCMC found no maximum, and by pseudo-likelihood {no_start}") from error
        steps_to_forget = sample.interval * len(sample.draws) / sample.effective_size
        self._spacing = max(self._spacing, int(2 * steps_to_forget))
        return conclude(graph, model, sample, baseline, rng)

    def summary(self) -> pd.DataFrame:
        """Each coefficient with its standard error, and a two-sided Wald test that it is 0.

        Returns
        -------
        DataFrame of shape (p, 4)
            The columns are estimate, std_error, z and p_value.

        Examples
        --------
        >>> import networkx as nx
        >>> model = ERGM("edges", random_state=0).fit(nx.florentine_families_graph())
        >>> model.summary().round(2).loc["edges"].tolist()
        [-1.45, 0.25, -5.82, 0.0]
        """
        check_is_fitted(self, "coef_")
        z = self.coef_ / self.standard_errors_
        columns = {"estimate": self.coef_, "std_error": self.standard_errors_, "z": z, "p_value": 2 * ndtr(-z.abs())}
        return pd.DataFrame(columns).rename_axis("term")

    def statistics(self, graph: Any, *, features: Any = None) -> pd.Series:
        """s(G) for any graph. Needs no fit.

        Parameters
        ----------
        graph : Graph, path, sparse matrix, DataFrame, or a NetworkX, DGL or PyG graph
            Anything that `WSNE.fit` takes.
        features : DataFrame, array of shape (n, d) or path, default=None
            The node columns that the terms name. None takes the graph's own.

        Returns
        -------
        Series of length p

        Examples
        --------
        >>> import networkx as nx
        >>> ERGM("edges + triangle").statistics(nx.complete_graph(4)).to_dict()
        {'edges': 6.0, 'triangle': 4.0}
        """
        graph = self._as_graph(graph, features)
        names, model = build_model(self.terms, graph)
        return pd.Series(graph_statistics(model, edge_list(graph), graph.directed), names)

    def simulate(
        self,
        count: int = 1,
        *,
        coef: ArrayLike | None = None,
        interval: int | None = None,
        random_state: int | None = None,
    ) -> list[Graph]:
        """Draw graphs from the model.

        Parameters
        ----------
        count : int, default=1
            How many graphs.
        coef : array-like of shape (p,), default=None
            The coefficients to draw at. None is `coef_`.
        interval : int, default=None
            MCMC proposals between two graphs. None is enough for one to forget the last.
        random_state : int, default=None
            The seed. None takes the model's.

        Returns
        -------
        list of Graph
            On the fitted nodes.

        Examples
        --------
        >>> import networkx as nx
        >>> model = ERGM("edges", random_state=0).fit(nx.florentine_families_graph())
        >>> [graph.n_edges for graph in model.simulate(2, coef=[-20])]
        [0, 0]
        """
        return list(self._draw_graphs(count, coef, interval, self._generator(random_state)))

    def goodness_of_fit(self, count: int = 100, *, random_state: int | None = None) -> pd.DataFrame:
        """Compare the model's statistics, degrees, shared partners and distances with those of simulated graphs.

        Parameters
        ----------
        count : int, default=100
            How many graphs to simulate.
        random_state : int, default=None
            The seed. None takes the model's.

        Returns
        -------
        DataFrame
            A row for each statistic and value. The columns are observed, mean, low and high (a 95% range), and a
            two-sided p_value.

        Examples
        --------
        >>> import networkx as nx
        >>> model = ERGM("edges", random_state=0).fit(nx.florentine_families_graph())
        >>> edges = model.goodness_of_fit(20).loc["model", "edges"]
        >>> bool(edges.low < edges.observed < edges.high)
        True
        """
        check_is_fitted(self, "coef_")
        rng = self._generator(random_state)
        names, model = build_model(self.terms, self.graph_)
        return compare(self.graph_, self._draw_graphs(count, None, None, rng), model, names, rng)

    def _draw_graphs(
        self, count: int, coef: ArrayLike | None, interval: int | None, rng: np.random.Generator
    ) -> Iterator[Graph]:
        check_is_fitted(self, "coef_")
        graph = self.graph_
        interval = self._spacing if interval is None else interval
        check_count("the number of graphs", count)
        check_count("interval", interval)
        if isinstance(coef, pd.Series):
            coef = coef.reindex(self.coef_.index)
        coef = np.array(self.coef_ if coef is None else coef, np.float64)
        if coef.shape != self.coef_.shape or not np.isfinite(coef).all():
            raise InputError(f"coef must hold one finite number for each of {', '.join(self.coef_.index)}")
        _, model = build_model(self.terms, graph)
        chain = Chain(graph, model, coef, rng, max_edges=20 * graph.n_edges + 5000)
        chain.run(BURN_IN_GRAPHS, interval)
        for _ in range(count):
            chain.run(1, interval)
            yield with_edges(graph, chain.network.edge_list())

    def _as_graph(self, graph: Any, features: Any) -> Graph:
        knows_direction = isinstance(graph, Graph) or hasattr(graph, "is_multigraph")
        return as_graph(graph, features, directed=knows_direction if self.directed is None else self.directed)

    def _generator(self, random_state: int | None) -> np.random.Generator:
        return np.random.default_rng(resolve_seed(self.random_state if random_state is None else random_state))
