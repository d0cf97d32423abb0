"""The penalised likelihood of the latent space model, and its gradient.

With logits l, minus the log-likelihood is Σ softplus(l) over all pairs, less Σ l over the edges. The second sum is
always exact and cheap. The first is exact on a small graph, and sampled without bias on a large one. Either way the
gradient is what the model expects of a few sums, less what the graph has.
"""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
from scipy.spatial.distance import cdist
from scipy.special import expit

from wsne_dgl.data.graph import Graph
from wsne_dgl.methods.latent_space.covariates import NodeCovariates, PairCovariates
from wsne_dgl.utils.chunks import row_chunks

FEW_AXES = 4  # up to here, SciPy multiplies one vector at a time faster than all at once
CACHE_SHARE = 16  # a run of pairs is this part of a chunk, so that its temporary arrays stay in cache


class Parameters(NamedTuple):
    """Views of one flat vector, which is what an optimiser moves. Coefficients are of standardised covariates."""

    intercept: np.ndarray  # (1,)
    positions: np.ndarray  # (dim, n), so that arithmetic runs along the nodes
    pair_coef: np.ndarray  # (pair covariates,)
    node_coef: np.ndarray  # (node covariates, 2) for senders and receivers, or one column for both if undirected


class EdgeSums(NamedTuple):
    """Sums over the edges i→j of a graph, observed or expected. An undirected edge counts in both directions."""

    sent: np.ndarray  # (n,) each node's edges out
    received: np.ndarray  # (n,) and in
    stretch: np.ndarray  # (dim, n) the sum of xᵢ − xⱼ over all the edges at i
    pair: np.ndarray  # (pair covariates,) the sum of each


class LatentLikelihood:
    """The model on one graph: its logits, and the gradient of its loss, in any float type."""

    def __init__(self, graph: Graph, dim: int, pairs: PairCovariates, penalty: float) -> None:
        self.nodes, self.pairs, self.penalty = NodeCovariates(graph), pairs, penalty
        self.n_nodes = graph.n_nodes
        self.pair_weight = 1.0 if graph.directed else 0.5  # of an ordered pair
        n_effects = 2 if graph.directed else 1
        self.shapes = [(1,), (dim, graph.n_nodes), (len(pairs.means),), (len(self.nodes.means), n_effects)]
        self.size = sum(int(np.prod(shape)) for shape in self.shapes)

    def unpack(self, vector: np.ndarray) -> Parameters:
        ends = np.cumsum([np.prod(shape) for shape in self.shapes])
        parts = np.split(vector, ends[:-1])
        return Parameters(*(part.reshape(shape) for part, shape in zip(parts, self.shapes, strict=True)))

    def node_terms(self, at: Parameters) -> tuple[np.ndarray, np.ndarray]:
        """(n,) each: what a node adds to a logit as the sender, with the intercept, and as the receiver."""
        effects = self.nodes.effects(at.node_coef)
        return effects[:, 0] + at.intercept, effects[:, -1]

    def pair_logits(self, at: Parameters, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """(m,) logits of the given ordered pairs."""
        sending, receiving = self.node_terms(at)
        distances = np.square(at.positions[:, sources] - at.positions[:, targets]).sum(axis=0)
        covariates = self.pairs.standardized(sources, targets)
        return sending[sources] + receiving[targets] - distances + covariates @ at.pair_coef

    def row_covariates(self, rows: slice) -> np.ndarray:
        """(rows, n, pair covariates) from some nodes to all."""
        nodes = np.arange(self.n_nodes)
        return self.pairs.standardized(nodes[rows, None], nodes)

    def row_logits(
        self, at: Parameters, rows: slice, terms: tuple[np.ndarray, np.ndarray], covariates: np.ndarray
    ) -> np.ndarray:
        """(rows, n) logits, given `node_terms` and `row_covariates`, with −∞ for a node and itself."""
        sending, receiving = terms
        points = at.positions.T
        logits = sending[rows, None] + receiving - cdist(points[rows], points, "sqeuclidean")
        logits += np.tensordot(covariates, at.pair_coef, axes=1)
        np.fill_diagonal(logits[:, rows], -np.inf)
        return logits

    def prior_loss(self, vector: np.ndarray) -> float:
        return self.penalty / 2 * float(vector[1:] @ vector[1:])  # the intercept is free

    def gradient(self, vector: np.ndarray, expected: EdgeSums, observed: EdgeSums) -> np.ndarray:
        """Of the loss at `vector`, laid out as it is."""
        excess = EdgeSums(*(ours - theirs for ours, theirs in zip(expected, observed, strict=True)))
        gradient = self.penalty * vector
        of = self.unpack(gradient)
        of.intercept[:] = self.pair_weight * excess.sent.sum(dtype=np.float64)
        of.positions[:] -= 2 * self.pair_weight * excess.stretch
        of.pair_coef[:] += self.pair_weight * excess.pair
        if of.node_coef.size:
            directed = of.node_coef.shape[1] == 2
            by_node = [excess.sent, excess.received] if directed else [excess.sent + excess.received]
            of.node_coef[:] += self.pair_weight * self.nodes.weighted_sums(np.column_stack(by_node))
        return gradient


class ObservedEdges:
    """The `EdgeSums` of the graph itself, of which only the stretch depends on the parameters."""

    def __init__(self, graph: Graph, pairs: PairCovariates) -> None:
        ones = np.ones(len(graph.indices), np.float32)
        links = sp.csr_array((ones, graph.indices, graph.indptr), shape=(graph.n_nodes, graph.n_nodes))
        self.sent, self.received = links.sum(axis=1), links.sum(axis=0)
        self.laplacian = sp.csr_array(sp.diags_array(self.sent + self.received) - links - links.T)
        self.pair = np.zeros(len(pairs.means))
        if len(self.pair):
            sources, targets = links.nonzero()
            for rows in row_chunks(len(sources), len(self.pair)):
                self.pair += pairs.standardized(sources[rows], targets[rows]).sum(axis=0)

    def sums(self, at: Parameters) -> EdgeSums:
        if len(at.positions) <= FEW_AXES:
            stretch = np.stack([self.laplacian @ axis for axis in at.positions])
        else:
            stretch = (self.laplacian @ at.positions.T).T
        return EdgeSums(self.sent, self.received, stretch, self.pair)


def expected_exactly(at: Parameters, logits: np.ndarray, covariates: np.ndarray) -> EdgeSums:
    """From the (n, n) logits of all pairs."""
    probabilities = expit(logits)
    sent, received = probabilities.sum(axis=1), probabilities.sum(axis=0)
    stretch = at.positions * (sent + received) - at.positions @ (probabilities + probabilities.T)
    return EdgeSums(sent, received, stretch, np.tensordot(probabilities, covariates, axes=2))


def expected_by_sampling(model: LatentLikelihood, at: Parameters, ring: np.ndarray, shifts: np.ndarray) -> EdgeSums:
    """An unbiased estimate, if the `shifts` are uniform from 1 to n − 1.

    `ring` puts the nodes in a circle, and each shift pairs every node with the one that many places on. So all nodes
    get equally many pairs, and memory is read in order, which is several times faster than drawing pairs one by one.
    """
    positions = at.positions.take(ring, axis=1)
    sending, receiving = (term.take(ring) for term in model.node_terms(at))
    sent, received, stretch = np.zeros_like(sending), np.zeros_like(sending), np.zeros_like(positions)
    pair = np.zeros(len(at.pair_coef))
    for shift in shifts:
        for here, there in _shifted_runs(model.n_nodes, int(shift), width=len(positions)):
            offsets = positions[:, here] - positions[:, there]
            logits = sending[here] + receiving[there] - np.einsum("ij,ij->j", offsets, offsets)
            if len(pair):
                covariates = model.pairs.standardized(ring[here], ring[there])
                logits += covariates @ at.pair_coef
            probabilities = _sigmoid(logits)
            if len(pair):
                pair += probabilities @ covariates
            sent[here] += probabilities
            received[there] += probabilities
            offsets *= probabilities
            stretch[:, here] += offsets
            stretch[:, there] -= offsets
    scale = (model.n_nodes - 1) / len(shifts)
    by_node = EdgeSums(np.empty_like(sent), np.empty_like(sent), np.empty_like(stretch), scale * pair)
    by_node.sent[ring] = scale * sent
    by_node.received[ring] = scale * received
    by_node.stretch[:, ring] = scale * stretch
    return by_node


def _shifted_runs(n_nodes: int, shift: int, width: int) -> list[tuple[slice, slice]]:
    """Runs of places on the ring, each with the run `shift` places on. None wraps round, and each fits in cache."""
    runs = []
    for start, stop, offset in ((0, n_nodes - shift, shift), (n_nodes - shift, n_nodes, shift - n_nodes)):
        for rows in row_chunks(stop - start, CACHE_SHARE * width):
            here = slice(start + rows.start, start + rows.stop)
            runs.append((here, slice(here.start + offset, here.stop + offset)))
    return runs


def _sigmoid(logits: np.ndarray) -> np.ndarray:
    """Several times faster than SciPy's. The floor keeps float32 clear of subnormal numbers, which are slow."""
    return 1 / (1 + np.exp(-np.maximum(logits, -40)))
