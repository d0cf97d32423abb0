"""The penalised likelihood of the latent space model, maximised over all pairs or over samples of them."""

from functools import partial

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import softplus

from wsne_dgl.data.graph import Graph
from wsne_dgl.errors import TrainingError
from wsne_dgl.methods.dyads import count_pairs
from wsne_dgl.methods.latent_space.covariates import NodeCovariates, PairCovariates
from wsne_dgl.nn.adjacency import Adjacency
from wsne_dgl.nn.weighted_pairs import WeightedPairs
from wsne_dgl.samplers.edges import sample_edges, sample_non_edges
from wsne_dgl.training.loop import train


class LatentLikelihood(nn.Module):
    """The model's parameters, with coefficients for standardised covariates. Losses are per node."""

    def __init__(self, graph: Graph, start: np.ndarray, pairs: PairCovariates, penalty: float) -> None:
        super().__init__()
        self.nodes, self.pairs, self.penalty = NodeCovariates(graph), pairs, penalty
        self.n_edges = graph.n_edges
        self.n_non_edges = count_pairs(graph) - graph.n_edges
        self.positions = nn.Parameter(torch.tensor(start, dtype=torch.float32))
        self.intercept = nn.Parameter(torch.zeros(()))
        self.pair_coef = nn.Parameter(torch.zeros(len(pairs.means)))
        # Sender and receiver are one column when edges have no direction.
        self.node_coef = nn.Parameter(torch.zeros(len(self.nodes.means), 1 + graph.directed))

    def factors(self) -> tuple[Tensor, Tensor]:
        """Two (n, dim + 2) matrices whose rows i and j multiply to the logit of i→j, but for pair covariates."""
        effects = self.nodes.effects(self.node_coef) - self.positions.square().sum(dim=1, keepdim=True)
        ones = torch.ones_like(effects[:, :1])
        senders = torch.cat([2 * self.positions, effects[:, :1] + self.intercept, ones], dim=1)
        return senders, torch.cat([self.positions, ones, effects[:, -1:]], dim=1)

    def logits(self, ends: Tensor) -> Tensor:
        """(m,) for (2, m) node positions."""
        senders, receivers = self.factors()
        products = (senders.index_select(0, ends[0]) * receivers.index_select(0, ends[1])).sum(dim=1)
        return products + self.pairs.standardized(*ends).to(products.dtype) @ self.pair_coef

    def prior_loss(self) -> Tensor:
        squares = self.positions.square().sum() + self.pair_coef.square().sum() + self.node_coef.square().sum()
        return self.penalty / 2 * squares / len(self.positions)

    def forward(self, batch: tuple[WeightedPairs, WeightedPairs]) -> dict[str, Tensor]:
        edges, non_edges = batch
        logits = self.logits(torch.cat([edges.ends, non_edges.ends], dim=1))
        linked, unlinked = logits.split([len(edges.weights), len(non_edges.weights)])
        return {
            "edges": softplus(-linked) @ edges.weights * (self.n_edges / len(self.positions)),
            "non_edges": softplus(unlinked) @ non_edges.weights * (self.n_non_edges / len(self.positions)),
            "prior": self.prior_loss(),
        }


def maximize_exactly(model: LatentLikelihood, graph: Graph, steps: int) -> None:
    """L-BFGS on every pair. Holds n × n arrays, so it is for small graphs."""
    model.double()
    nodes = torch.arange(graph.n_nodes)
    signs = torch.from_numpy(np.where(graph.adjacency().toarray() > 0, -1.0, 1.0))
    weights = (nodes[:, None] != nodes).double() / (graph.n_nodes * (1 if graph.directed else 2))
    covariates = model.pairs.standardized(nodes[:, None], nodes)
    optimizer = torch.optim.LBFGS(model.parameters(), max_iter=steps, history_size=20, line_search_fn="strong_wolfe")

    def evaluate() -> Tensor:
        optimizer.zero_grad()
        senders, receivers = model.factors()
        logits = senders @ receivers.T + covariates @ model.pair_coef
        loss = softplus(signs * logits).flatten() @ weights.flatten() + model.prior_loss()
        loss.backward()
        return loss

    optimizer.step(evaluate)
    if not evaluate().isfinite():
        raise TrainingError("the likelihood is not finite")


def draw_pairs(adjacency: Adjacency, count: int, seed: int) -> tuple[WeightedPairs, WeightedPairs]:
    """`count` non-edges and a quarter as many edges, as node positions: most non-edges are too far apart to matter."""
    generator = torch.Generator().manual_seed(seed)
    pool = torch.randint(adjacency.n_nodes, (count,), generator=generator)
    non_edges = sample_non_edges(adjacency, pool, count, generator)
    return sample_edges(adjacency, count // 4, generator), WeightedPairs(pool[non_edges.ends], non_edges.weights)


def maximize_by_sampling(
    model: LatentLikelihood, graph: Graph, *, steps: int, batch_size: int, learning_rate: float, seed: int
) -> None:
    draw_batch = partial(draw_pairs, Adjacency.of(graph), batch_size)
    train(model, draw_batch, steps=steps, learning_rate=learning_rate, seed=seed, decay=True, prefetch=True)
