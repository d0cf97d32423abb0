"""Maximising the latent space model's likelihood: over all pairs, or over samples of them."""

import numpy as np
from scipy.optimize import minimize

from wsne_dgl.data.graph import Graph
from wsne_dgl.errors import TrainingError
from wsne_dgl.methods.latent_space.likelihood import (
    LatentLikelihood,
    ObservedEdges,
    expected_by_sampling,
    expected_exactly,
)

HISTORY = 20  # of L-BFGS
MOMENTUM = 0.8
# Adam remembers the gradient's size for this share of the steps so far. That size falls steeply as the layout unfolds,
# which needs a short memory, but a short one at the end would mute the rare large gradients and so bias the fit.
MEMORY_SHARE = 0.15


def maximize_exactly(model: LatentLikelihood, graph: Graph, start: np.ndarray, *, steps: int) -> np.ndarray:
    """The parameter vector, by L-BFGS on every pair. Holds n × n arrays, so it is for small graphs."""
    everyone = slice(0, graph.n_nodes)
    covariates = model.row_covariates(everyone)
    observed = ObservedEdges(graph, model.pairs)
    edges = graph.adjacency().nonzero()

    def loss_and_gradient(vector: np.ndarray) -> tuple[float, np.ndarray]:
        at = model.unpack(vector)
        logits = model.row_logits(at, everyone, model.node_terms(at), covariates)
        loss = model.pair_weight * (softplus(logits).sum() - logits[edges].sum()) + model.prior_loss(vector)
        return loss, model.gradient(vector, expected_exactly(at, logits, covariates), observed.sums(at))

    options = {"maxiter": steps, "maxcor": HISTORY}
    return _finite(minimize(loss_and_gradient, start, jac=True, method="L-BFGS-B", options=options).x)


def maximize_by_sampling(
    model: LatentLikelihood,
    graph: Graph,
    start: np.ndarray,
    *,
    steps: int,
    pairs_per_node: int,
    learning_rate: float,
    rng: np.random.Generator,
) -> np.ndarray:
    """The parameter vector, by Adam at a rate that falls to 0."""
    vector = start.astype(np.float32)
    at = model.unpack(vector)
    observed = ObservedEdges(graph, model.pairs)
    ring = rng.permutation(graph.n_nodes)
    mean, mean_square = np.zeros_like(vector), np.zeros_like(vector)
    for step in range(1, steps + 1):
        shifts = rng.integers(1, graph.n_nodes, size=pairs_per_node)
        gradient = model.gradient(vector, expected_by_sampling(model, at, ring, shifts), observed.sums(at))
        mean += (1 - MOMENTUM) * (gradient - mean)
        mean_square += (gradient * gradient - mean_square) / (1 + MEMORY_SHARE * step)
        rate = learning_rate * (1 - (step - 1) / steps)
        vector -= rate * mean / (np.sqrt(mean_square) + 1e-8)
    return _finite(vector.astype(np.float64))


def softplus(logits: np.ndarray) -> np.ndarray:
    """log(1 + exp(logits)), several times faster than `np.logaddexp`."""
    return np.maximum(logits, 0) + np.log1p(np.exp(-np.abs(logits)))


def _finite(vector: np.ndarray) -> np.ndarray:
    if not np.isfinite(vector).all():
        raise TrainingError("the likelihood is not finite")
    return vector
