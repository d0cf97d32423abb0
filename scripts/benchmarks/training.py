"""Training speed and learning per step, beside a baseline written from DGL's user guide, in one run.

    python scripts/benchmarks/training.py GRAPH.npz --baseline stock_dgl.py

The baseline script must print `edges_per_s` and `peak_mib` as JSON, and have a `load`, an `Encoder` and a `main`.
"""

import argparse
import json
import runpy
import sys
import tempfile
from pathlib import Path
from unittest.mock import patch

import numpy as np
import scipy.sparse as sp
import torch
from measuring import measure, measure_fit, report

from wsne_dgl import WSNE, Graph, read_graph
from wsne_dgl.evaluation.scores import auc
from wsne_dgl.evaluation.synthetic import draw_judgements

BATCH = 1024
TIMED_STEPS = 2000
LEARNING_STEPS = 200
BASELINE_RATE = 0.01


def compare_speed(path: Path, baseline: Path, labels: np.ndarray, folder: Path) -> None:
    printed = measure(sys.executable, baseline, path)["output"]
    stock = json.loads(next(line for line in printed.splitlines() if line.startswith("{")))
    report(tool="baseline", seconds_for_500_steps=round(500 * BATCH / stock["edges_per_s"], 1), **stock)

    draw_judgements(labels, 1500).to_csv(folder / "judgements.csv", index=False)
    options = ("--constraints", folder / "judgements.csv", "--clusters", labels.max() + 1)
    for sampler in ("dgl", "torch"):
        paper = ("--preset", "paper", "--steps", TIMED_STEPS, "--set", f"sampler={sampler}")
        stages = measure_fit(path, folder / "run", *options, *paper)["stages"]
        speed = TIMED_STEPS * BATCH / stages["training"]
        ratio = round(speed / stock["edges_per_s"], 1)
        report(
            tool=f"paper preset, {sampler}", edges_per_s=round(speed), ratio=ratio, propagation=stages["propagation"]
        )
    report(tool="whole default fit", **measure_fit(path, folder / "run", *options, labels=labels))


def compare_learning(graph: Graph, baseline: Path, labels: np.ndarray) -> None:
    """Link AUC on 5% of the edges, held out, after the same number of steps."""
    rng, edges = np.random.default_rng(0), np.array(sp.triu(graph.adjacency()).nonzero())
    held = rng.random(edges.shape[1]) < 0.05
    known = Graph.from_edges(*edges[:, ~held], graph.ids, features=graph.features)
    tests = edges[:, held][:, :50_000], rng.integers(graph.n_nodes, size=(2, 50_000))

    def link_auc(z: np.ndarray) -> float:
        return round(auc(*(np.einsum("ij,ij->i", *z[pairs]) for pairs in tests)), 3)

    report(tool="baseline", learning_rate=BASELINE_RATE, link_auc=link_auc(baseline_embedding(known, baseline, labels)))
    for changes in ({}, {"learning_rate": BASELINE_RATE}):
        model = WSNE(labels.max() + 1, preset="paper", steps=LEARNING_STEPS, settings=changes, random_state=0)
        model.fit(known, constraints=draw_judgements(labels, 1500))
        rate = model.summary_["settings"]["learning_rate"]
        report(tool="paper preset", learning_rate=rate, link_auc=link_auc(model.embedding_))


def baseline_embedding(graph: Graph, baseline: Path, labels: np.ndarray) -> np.ndarray:
    main = runpy.run_path(str(baseline))["main"]
    names = main.__globals__
    dgl_graph = names["dgl"].add_self_loop(names["dgl"].from_scipy(sp.csr_matrix(graph.adjacency())))
    features = torch.tensor(graph.features.toarray() if sp.issparse(graph.features) else graph.features)
    torch.manual_seed(0)
    encoder = names["Encoder"](features.shape[1], 32, 16)
    names.update(load=lambda _: (dgl_graph, features, labels), Encoder=lambda *_: encoder, print=lambda _: None)
    # It takes 5 steps to warm up, and then 3 times the number given.
    with patch.object(sys, "argv", ["", "", "--steps", str((LEARNING_STEPS - 5) // 3)]):
        main()
    with torch.no_grad():
        return encoder([dgl_graph] * 2, features)[0].numpy()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("graph", type=Path)
    parser.add_argument("--baseline", type=Path, required=True)
    parser.add_argument("--only", choices=["speed", "learning"])
    args = parser.parse_args()
    labels = np.load(args.graph)["labels"]
    if args.only != "learning":
        with tempfile.TemporaryDirectory() as folder:
            compare_speed(args.graph, args.baseline, labels, Path(folder))
    if args.only != "speed":
        compare_learning(read_graph(args.graph), args.baseline, labels)


if __name__ == "__main__":
    main()
