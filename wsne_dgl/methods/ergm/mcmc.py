"""Markov chains over graphs, and samples of their statistics."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from wsne_dgl.data.graph import Graph
from wsne_dgl.errors import TrainingError
from wsne_dgl.methods.dyads import edge_list
from wsne_dgl.methods.ergm.kernels import Network, metropolis
from wsne_dgl.methods.ergm.terms import Model
from wsne_dgl.utils.threads import parallel_map

CHAINS = 4  # fixed, so that the result does not depend on the thread count
DRAWS = 2048  # kept from each chain
BURN_IN = 256  # draws dropped before those
BATCH = 128  # draws in each of the batch means that measure autocorrelation


class Runaway(TrainingError):
    """A chain filled up with edges."""


class Chain:
    """A Metropolis-Hastings chain that starts at `graph`, and raises `Runaway` once it passes `max_edges`."""

    def __init__(self, graph: Graph, model: Model, coef: np.ndarray, rng: np.random.Generator, max_edges: int) -> None:
        self.graph, self.model, self.coef, self.rng, self.max_edges = graph, model, coef, rng, max_edges
        self.network = Network.of(edge_list(graph), graph.n_nodes, graph.directed)
        self.state = np.zeros((2, len(coef)))

    def run(self, count: int, interval: int) -> np.ndarray:
        """(count, p) statistics, less those of the starting graph, `interval` proposals apart."""
        draws = np.empty((count, len(self.coef)))
        step, stop = 0, count * interval
        while step < stop:
            if (self.network.degrees == np.diff(self.network.starts)).any():
                self.network = Network.of(self.network.edge_list(), self.graph.n_nodes, self.graph.directed)
            steps = (step, stop, interval)
            step = metropolis(self.network, self.model, self.coef, self.rng, steps, self.max_edges, self.state, draws)
            if self.network.n_edges[0] > self.max_edges:
                raise Runaway(
                    f"simulated graphs grow past {self.max_edges:,} edges, where the observed one has "
                    f"{self.graph.n_edges:,}: the model is degenerate, or describes a much denser graph"
                )
        return draws


@dataclass(frozen=True)
class Sample:
    """The statistics of graphs drawn at `coef`, less the observed statistics."""

    coef: np.ndarray  # (p,)
    draws: np.ndarray  # (count, p), one chain after another
    interval: int

    @cached_property
    def gradient(self) -> np.ndarray:
        """Of the log-likelihood."""
        return -self.draws.mean(axis=0)

    @cached_property
    def whitening(self) -> np.ndarray | None:
        """(p, p) W that gives `draws @ W` unit covariance, or None if some blend of the statistics never varied."""
        spread = self.draws.std(axis=0)
        if (spread < 1e-6).any():
            return None
        values, vectors = np.linalg.eigh(np.atleast_2d(np.corrcoef(self.draws.T)))
        return None if values[0] < 1e-10 else vectors / np.sqrt(values) / spread[:, None]

    @cached_property
    def distance(self) -> float:
        """From the mean of the draws to the observed statistics, in standard deviations."""
        return np.inf if self.whitening is None else float(np.linalg.norm(self.gradient @ self.whitening))

    @cached_property
    def mean_covariance(self) -> np.ndarray:
        """(p, p) Monte Carlo covariance of the mean of the draws."""
        means = self.draws.reshape(-1, BATCH, len(self.coef)).mean(axis=1)
        return np.atleast_2d(np.cov(means.T)) / len(means)

    @cached_property
    def effective_size(self) -> float:
        """How many independent draws these are worth, for the statistic that mixes worst."""
        return float((self.draws.var(axis=0) / np.diag(self.mean_covariance)).min())


def draw_sample(graph: Graph, model: Model, coef: np.ndarray, interval: int, rng: np.random.Generator) -> Sample:
    """Run all the chains from the observed graph."""
    # A model that fits stays near the observed edge count, and steps get slow as a graph fills up.
    max_edges = 3 * graph.n_edges + 300

    def run(stream: np.random.Generator) -> np.ndarray:
        return Chain(graph, model, coef, stream, max_edges).run(BURN_IN + DRAWS, interval)[BURN_IN:]

    return Sample(coef, np.concatenate(parallel_map(run, rng.spawn(CHAINS))), interval)
