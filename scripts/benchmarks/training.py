"""Training speed and learning per step, beside the stock DGL loop of stock_dgl.py, in one run.

python scripts/benchmarks/make_graph.py GRAPH.npz 1000000
python scripts/benchmarks/training.py GRAPH.npz
python scripts/benchmarks/training.py GRAPH.npz --only speed --device cuda    # beside plain_torch.py
"""

import argparse
import json
import sys
import tempfile
from pathlib import Path

import numpy as np
import plain_torch
import scipy.sparse as sp
import stock_dgl
from measuring import measure, measure_fit, report
from stock_dgl import BATCH_EDGES, JUDGEMENTS, StockTrainer

from wsne_dgl import WSNE, Graph, read_graph
from wsne_dgl.evaluation.scores import auc
from wsne_dgl.evaluation.synthetic import draw_judgements

TIMED_STEPS = {"cpu": 2000, "cuda": 10_000}  # several seconds, since the time includes loading the kernels
LEARNING_STEPS = 200


def compare_speed(path: Path, labels: np.ndarray, folder: Path, device: str) -> None:
    baseline, samplers = (stock_dgl, ["auto", "dgl", "torch"]) if device == "cpu" else (plain_torch, ["auto"])
    printed = measure(sys.executable, baseline.__file__, path)["output"]
    stock = json.loads(next(line for line in printed.splitlines() if line.startswith("{")))
    stock_seconds = 500 * BATCH_EDGES / stock["edges_per_s"]
    report(tool=baseline.__name__, seconds_for_500_steps=round(stock_seconds, 1), **stock)

    draw_judgements(labels, JUDGEMENTS).to_csv(folder / "judgements.csv", index=False)
    options = ("--constraints", folder / "judgements.csv", "--clusters", labels.max() + 1, "--device", device)
    for sampler in samplers:
        paper = ("--preset", "paper", "--steps", TIMED_STEPS[device], "--set", f"sampler={sampler}")
        stages = measure_fit(path, folder / "run", *options, *paper)["stages"]
        speed = TIMED_STEPS[device] * BATCH_EDGES / stages["training"]
        ratio = round(speed / stock["edges_per_s"], 1)
        report(
            tool=f"paper preset, {sampler}", edges_per_s=round(speed), ratio=ratio, propagation=stages["propagation"]
        )
    whole = measure_fit(path, folder / "run", *options, labels=labels)
    report(tool="whole default fit", share_of_500_stock_steps=round(whole["seconds"] / stock_seconds, 3), **whole)


def compare_learning(graph: Graph, labels: np.ndarray) -> None:
    """Link AUC on 5% of the edges, held out, after the same number of steps."""
    rng, edges = np.random.default_rng(0), np.array(sp.triu(graph.adjacency()).nonzero())
    held = rng.random(edges.shape[1]) < 0.05
    known = Graph.from_edges(*edges[:, ~held], graph.ids, features=graph.features)
    tests = edges[:, held][:, :50_000], rng.integers(graph.n_nodes, size=(2, 50_000))

    def link_auc(z: np.ndarray) -> float:
        return round(auc(*(np.einsum("ij,ij->i", *z[pairs]) for pairs in tests)), 3)

    stock = StockTrainer(known, labels)
    stock.train(LEARNING_STEPS)
    report(tool="stock DGL", learning_rate=stock_dgl.LEARNING_RATE, link_auc=link_auc(stock.embedding()))
    for changes in ({}, {"learning_rate": stock_dgl.LEARNING_RATE}):
        model = WSNE(
            labels.max() + 1, preset="paper", steps=LEARNING_STEPS, settings=changes, device="cpu", random_state=0
        )
        model.fit(known, constraints=draw_judgements(labels, JUDGEMENTS))
        rate = model.summary_["settings"]["learning_rate"]
        report(tool="paper preset", learning_rate=rate, link_auc=link_auc(model.embedding_))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("graph", type=Path)
    parser.add_argument("--only", choices=["speed", "learning"])
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu", help="of the speed comparison")
    args = parser.parse_args()
    labels = np.load(args.graph)["labels"]
    if args.only != "learning":
        with tempfile.TemporaryDirectory() as folder:
            compare_speed(args.graph, labels, Path(folder), args.device)
    if args.only != "speed":
        compare_learning(read_graph(args.graph), labels)


if __name__ == "__main__":
    main()
