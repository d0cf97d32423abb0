"""How a fit scales with nodes, constraints and ranks. Writes scaling.json and scaling.png.

    python scripts/benchmarks/scaling.py --nodes 100000 1000000     # from make_graph.py
    python scripts/benchmarks/scaling.py --graphs A.npz B.npz       # graphs with a `labels` array

Every graph is fitted from a store. Constraints and ranks are varied on the first.
"""

import argparse
import json
import tempfile
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from make_graph import decoy_graph
from matplotlib.figure import Figure
from measuring import measure_fit, report

from wsne_dgl import read_graph
from wsne_dgl.config import Settings
from wsne_dgl.evaluation.synthetic import draw_judgements
from wsne_dgl.io.graphs.store import write_store

USUAL_PAIRS = 3000


def benchmark(source: Path | int, args: argparse.Namespace, vary: bool) -> list[dict[str, Any]]:
    with tempfile.TemporaryDirectory(dir=args.out) as folder:
        store, run, judgements = Path(folder, "store"), Path(folder, "run"), Path(folder, "judgements.csv")
        if isinstance(source, int):
            graph, labels = decoy_graph(source)
        else:
            graph, labels = read_graph(source), np.load(source)["labels"]
        write_store(graph, store)
        size = {"nodes": graph.n_nodes, "edges": graph.n_edges}
        del graph

        def fit(pairs: int, *options: object, **launch: Any) -> dict[str, Any]:
            draw_judgements(labels, pairs // 2).to_csv(judgements, index=False)
            options = ("--constraints", judgements, "--clusters", labels.max() + 1, "--device", args.device, *options)
            return size | {"constraints": pairs} | measure_fit(store, run, *options, labels=labels, **launch)

        rows = [report(over="nodes", **fit(USUAL_PAIRS))]
        if not vary:
            return rows
        rows += [report(over="constraints", **fit(pairs)) for pairs in args.constraints]
        for size_of_batch, ranks in product(args.batch_sizes, args.ranks):
            options = ("--set", f"steps={args.steps}", "--batch-size", size_of_batch)
            row = fit(USUAL_PAIRS, *options, ranks=ranks, threads=1)
            speed = round(ranks * args.steps * size_of_batch / row["stages"]["training"])
            rows.append(report(over="ranks", ranks=ranks, batch_size=size_of_batch, edges_per_s=speed, **row))
        return rows


def plot(rows: list[dict[str, Any]], path: Path) -> None:
    figure = Figure(figsize=(11, 3.2), layout="constrained")
    panels = [("nodes", "seconds"), ("constraints", "seconds"), ("ranks", "edges_per_s")]
    for axes, (over, measure) in zip(figure.subplots(1, 3), panels, strict=True):
        shown = pd.DataFrame(row for row in rows if row["over"] == over).reindex(columns=[over, measure, "batch_size"])
        for size_of_batch, line in shown.fillna(Settings.batch_size).sort_values(over).groupby("batch_size"):
            axes.plot(line[over], line[measure], marker="o", label=f"batches of {size_of_batch:.0f} edges")
        axes.set(xlabel=over, ylabel=measure.replace("_", " "), xscale="linear" if over == "ranks" else "log")
        axes.set_ylim(bottom=0)
    axes.legend()
    figure.savefig(path, dpi=110)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--graphs", type=Path, nargs="+")
    parser.add_argument("--nodes", type=int, nargs="+", default=[1_000_000, 100_000])
    parser.add_argument("--constraints", type=int, nargs="*", default=[USUAL_PAIRS, 100_000, 1_000_000])
    parser.add_argument("--ranks", type=int, nargs="*", default=[1, 2])
    parser.add_argument("--steps", type=int, default=500, help="of each run that varies the ranks")
    parser.add_argument("--batch-sizes", type=int, nargs="+", default=[Settings.batch_size, 4096], help="of those runs")
    parser.add_argument("--device", default="auto")
    parser.add_argument("--out", type=Path, default=Path("results"))
    args = parser.parse_args()
    args.out.mkdir(parents=True, exist_ok=True)
    sources = args.graphs or args.nodes
    rows = [row for source in sources for row in benchmark(source, args, vary=source == sources[0])]
    (args.out / "scaling.json").write_text(json.dumps(rows, indent=2))
    plot(rows, args.out / "scaling.png")


if __name__ == "__main__":
    main()
