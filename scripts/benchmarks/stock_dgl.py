"""The baseline of the speed benchmarks: the paper's model, trained with nothing but DGL's own loader and layers.

    python scripts/benchmarks/stock_dgl.py GRAPH.npz

Prints one JSON line with the best of three timings. This package only reads the graph, draws the judgements and
imports DGL: none of it runs in a timed step.
"""

import argparse
import json
import resource
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor, nn

from wsne_dgl import Graph, import_dgl, read_graph
from wsne_dgl.evaluation.synthetic import draw_judgements

dgl = import_dgl()

# The paper preset's sizes, at the learning rate of DGL's examples.
HIDDEN, DIM, FANOUT = 32, 16, 10
BATCH_EDGES, BATCH_PAIRS, JUDGEMENTS = 1024, 128, 1500
CONSTRAINT_WEIGHT = 0.1
LEARNING_RATE = 0.01
WARM_UP_STEPS, TIMINGS = 5, 3


def judged_pairs(labels: np.ndarray, seed: int) -> tuple[Tensor, Tensor]:
    """The (count, 2) must-links, and the cannot-links."""
    judged = draw_judgements(labels, JUDGEMENTS, seed)
    pairs = torch.tensor(judged[["source", "target"]].to_numpy())
    must = torch.tensor((judged.link == "must").to_numpy())
    return pairs[must], pairs[~must]


def variational_loss(
    mean: Tensor, log_deviation: Tensor, products: Callable[[Tensor], tuple[Tensor, Tensor]], n_nodes: int
) -> Tensor:
    """`products` gives those of the edges' ends, and of the non-edges' ends."""
    deviation = log_deviation.exp()
    linked, unlinked = products(mean + deviation * torch.randn_like(deviation))
    likelihood = nn.functional.logsigmoid(linked).mean() + nn.functional.logsigmoid(-unlinked).mean()
    divergence = ((mean.square() + deviation.square() - 1) / 2 - log_deviation).sum(dim=1).mean()
    return divergence / n_nodes - likelihood


def constraint_loss(first: Tensor, second: Tensor) -> Tensor:
    """From the two ends of the must-links, the cannot-links and the random pairs, in that order."""
    distances = (first.sigmoid() - second.sigmoid()).square().sum(dim=1) / 2
    together, apart, unjudged = (part.mean() for part in distances.split(BATCH_PAIRS))
    return together - apart - unjudged


class VariationalGCN(nn.Module):
    """Two graph convolutions. The second gives the mean and the log of the deviation side by side."""

    def __init__(self, n_features: int) -> None:
        super().__init__()
        self.lower = dgl.nn.GraphConv(n_features, HIDDEN, activation=torch.relu, allow_zero_in_degree=True)
        self.upper = dgl.nn.GraphConv(HIDDEN, 2 * DIM, allow_zero_in_degree=True)

    def forward(self, blocks: list, rows: Tensor) -> tuple[Tensor, Tensor]:
        both = self.upper(blocks[1], self.lower(blocks[0], rows))
        return both[:, :DIM], both[:, DIM:]


class StockTrainer:
    """Each step takes a batch of edges from the link prediction loader, and samples again around the judged pairs."""

    def __init__(self, graph: Graph, labels: np.ndarray, seed: int = 0) -> None:
        torch.manual_seed(seed)
        plain = dgl.from_scipy(sp.csr_matrix(graph.adjacency()))
        self.graph = dgl.add_self_loop(plain)
        self.n_edges = plain.num_edges()  # the loops get the ids after these, and are not trained on
        self.features = torch.tensor(graph.features.toarray() if sp.issparse(graph.features) else graph.features)
        self.must, self.cannot = judged_pairs(labels, seed)
        self.sampler = dgl.dataloading.NeighborSampler([FANOUT, FANOUT])
        self.batches = self._endless_batches()
        self.model = VariationalGCN(self.features.shape[1])
        self.optimizer = torch.optim.Adam(self.model.parameters(), lr=LEARNING_RATE)

    def train(self, steps: int) -> float:
        """Take the steps, and return the seconds that they took."""
        start = time.perf_counter()
        for _ in range(steps):
            loss = self._reconstruction_loss() + CONSTRAINT_WEIGHT * self._constraint_loss()
            self.optimizer.zero_grad()
            loss.backward()
            self.optimizer.step()
        return time.perf_counter() - start

    @torch.no_grad()
    def embedding(self) -> np.ndarray:
        return self.model([self.graph, self.graph], self.features)[0].numpy()

    def _endless_batches(self) -> Iterator[tuple]:
        one_negative = dgl.dataloading.negative_sampler.Uniform(1)
        sampler = dgl.dataloading.as_edge_prediction_sampler(self.sampler, negative_sampler=one_negative)
        loader = dgl.dataloading.DataLoader(
            self.graph, torch.arange(self.n_edges), sampler, batch_size=BATCH_EDGES, shuffle=True, drop_last=True
        )
        while True:
            yield from loader

    def _reconstruction_loss(self) -> Tensor:
        input_nodes, edges, non_edges, blocks = next(self.batches)
        mean, log_deviation = self.model(blocks, self.features[input_nodes])

        def products(z: Tensor) -> tuple[Tensor, Tensor]:
            return dgl.ops.u_dot_v(edges, z, z), dgl.ops.u_dot_v(non_edges, z, z)

        return variational_loss(mean, log_deviation, products, self.graph.num_nodes())

    def _constraint_loss(self) -> Tensor:
        must = self.must[torch.randint(len(self.must), (BATCH_PAIRS,))]
        cannot = self.cannot[torch.randint(len(self.cannot), (BATCH_PAIRS,))]
        random = torch.randint(self.graph.num_nodes(), (BATCH_PAIRS, 2))
        nodes, places = torch.cat([must, cannot, random]).unique(return_inverse=True)
        input_nodes, _, blocks = self.sampler.sample_blocks(self.graph, nodes)
        z = self.model(blocks, self.features[input_nodes])[0]
        return constraint_loss(z[places[:, 0]], z[places[:, 1]])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("graph", type=Path, help="with features and a `labels` array")
    parser.add_argument("--steps", type=int, default=50, help="in each timing")
    args = parser.parse_args()
    trainer = StockTrainer(read_graph(args.graph), np.load(args.graph)["labels"])
    trainer.train(WARM_UP_STEPS)
    seconds = min(trainer.train(args.steps) for _ in range(TIMINGS))
    result = {
        "edges_per_s": round(args.steps * BATCH_EDGES / seconds),
        "peak_mib": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10,
        "threads": torch.get_num_threads(),
    }
    print(json.dumps(result))


if __name__ == "__main__":
    main()
