"""Train a GraphSAGE of your own in WSNE's trainer. It runs unchanged under torchrun.

python examples/graphsage.py GRAPH JUDGEMENTS CLUSTERS RUN
"""

import sys

import torch

import wsne_dgl as wsne

dgl = wsne.import_dgl()
HIDDEN = 128


class GraphSage(torch.nn.Module):
    """WSNE gives the width of the input rows and that of the embedding."""

    def __init__(self, width: int, dim: int) -> None:
        super().__init__()
        self.n_layers = 2  # how many blocks to sample
        self.first = dgl.nn.SAGEConv(width, HIDDEN, aggregator_type="mean")
        self.second = dgl.nn.SAGEConv(HIDDEN, dim, aggregator_type="mean")

    def forward(self, blocks: list, x: torch.Tensor) -> torch.Tensor:
        hidden = self.first(blocks[0], x).relu()
        return self.second(blocks[1], hidden)


def log(step: int, losses: dict[str, float]) -> None:
    """A callback that returned True would stop the training."""
    if step % 50 == 0:
        print(f"step {step}:", ", ".join(f"{name} {value:.3f}" for name, value in losses.items()))


def main(graph_file: str, judgements: str, n_clusters: str, run: str) -> None:
    graph = wsne.read_graph(graph_file)
    model = wsne.WSNE(int(n_clusters), encoder=GraphSage, callbacks=[log], random_state=0)
    model.fit(graph, constraints=judgements)
    model.save(run)

    # The run predicts and reports without the class. Only embedding another graph needs it again.
    loaded = wsne.load(run)
    print("chance that the first two nodes belong together:", loaded.predict_pairs([graph.ids[:2]])[0])
    print("embedded again:", loaded.apply(graph, encoder=GraphSage).embedding_.shape)


if __name__ == "__main__":
    main(*sys.argv[1:])
