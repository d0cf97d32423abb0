"""The baseline on a GPU: the model and batches of stock_dgl.py in plain torch, with the graph and sampling there.

    python scripts/benchmarks/plain_torch.py GRAPH.npz

Prints one JSON line with the best of three timings. PyPI's DGL cannot run on a GPU, so it is no baseline there.
"""

import argparse
import json
import time
from pathlib import Path

import numpy as np
import scipy.sparse as sp
import torch
from stock_dgl import (
    BATCH_EDGES,
    BATCH_PAIRS,
    CONSTRAINT_WEIGHT,
    DIM,
    FANOUT,
    HIDDEN,
    LEARNING_RATE,
    TIMINGS,
    WARM_UP_STEPS,
    constraint_loss,
    judged_pairs,
    variational_loss,
)
from torch import Tensor, nn

from wsne_dgl import Graph, read_graph


class PlainTrainer:
    """Each step samples two hops, with replacement, around all its nodes at once, and never waits for the GPU."""

    def __init__(self, graph: Graph, labels: np.ndarray, device: torch.device) -> None:
        torch.manual_seed(0)
        self.device = device
        self.edges = torch.tensor(np.array(graph.adjacency().nonzero()), dtype=torch.int64, device=device)
        looped = sp.csr_array(graph.adjacency() + sp.eye_array(graph.n_nodes))
        self.indptr, self.indices = (
            torch.tensor(part, device=device).long() for part in (looped.indptr, looped.indices)
        )
        features = graph.features.toarray() if sp.issparse(graph.features) else graph.features
        self.features = torch.tensor(features, device=device)
        self.must, self.cannot = (pairs.to(device) for pairs in judged_pairs(labels, seed=0))
        self.layers = nn.ModuleList([nn.Linear(features.shape[1], HIDDEN), nn.Linear(HIDDEN, 2 * DIM)]).to(device)
        self.optimizer = torch.optim.Adam(self.layers.parameters(), lr=LEARNING_RATE)

    def train(self, steps: int) -> float:
        """Take the steps, and return the seconds that they took."""
        start = time.perf_counter()
        for _ in range(steps):
            loss = self._loss()
            self.optimizer.zero_grad()
            loss.backward()
            self.optimizer.step()
        loss.item()  # waits for the last step
        return time.perf_counter() - start

    def _loss(self) -> Tensor:
        n_nodes = len(self.features)
        sources, targets = self.edges[:, self._draw(self.edges.shape[1], BATCH_EDGES)]
        must, cannot = (pairs[self._draw(len(pairs), BATCH_PAIRS)] for pairs in (self.must, self.cannot))
        pairs = torch.cat([must, cannot, self._draw(n_nodes, BATCH_PAIRS, 2)])
        nodes = torch.cat([sources, targets, self._draw(n_nodes, BATCH_EDGES), pairs.flatten()])
        for_edges, for_pairs = self._encode(nodes).split([3 * BATCH_EDGES, pairs.numel()])

        def products(z: Tensor) -> tuple[Tensor, Tensor]:
            source, target, stranger = z.split(BATCH_EDGES)
            return (source * target).sum(dim=1), (source * stranger).sum(dim=1)

        first, second = for_pairs[:, :DIM].view(-1, 2, DIM).unbind(dim=1)
        reconstruction = variational_loss(for_edges[:, :DIM], for_edges[:, DIM:], products, n_nodes)
        return reconstruction + CONSTRAINT_WEIGHT * constraint_loss(first, second)

    def _encode(self, nodes: Tensor) -> Tensor:
        lower, upper = self.layers
        hidden = lower(self.features[self._neighbors(self._neighbors(nodes))].mean(dim=2)).relu()
        return upper(hidden.mean(dim=1))

    def _neighbors(self, nodes: Tensor) -> Tensor:
        starts = self.indptr[nodes][..., None]
        degrees = self.indptr[nodes + 1][..., None] - starts
        return self.indices[starts + self._draw(2**62, *nodes.shape, FANOUT) % degrees]

    def _draw(self, below: int, *shape: int) -> Tensor:
        return torch.randint(below, shape, device=self.device)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("graph", type=Path, help="with features and a `labels` array")
    parser.add_argument("--steps", type=int, default=300, help="in each timing")
    parser.add_argument("--device", type=torch.device, default="cuda")
    args = parser.parse_args()
    trainer = PlainTrainer(read_graph(args.graph), np.load(args.graph)["labels"], args.device)
    trainer.train(WARM_UP_STEPS)
    seconds = min(trainer.train(args.steps) for _ in range(TIMINGS))
    print(json.dumps({"edges_per_s": round(args.steps * BATCH_EDGES / seconds)}))


if __name__ == "__main__":
    main()
