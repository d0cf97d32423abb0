"""Repeat the WSNE paper's experiments: the clustering table, the pair AUC table and the t-SNE figure.

Each run replaces its own file under OUT/runs. The tables and the figure are then made from all the files there, so
one method can be refreshed without the others.
"""

import argparse
import json
from collections.abc import Sequence
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from measuring import markdown
from sklearn.base import BaseEstimator
from sklearn.manifold import TSNE
from tqdm import tqdm
from trials import Trial

from wsne_dgl import ARVGA, GAE, VGAE, WSNE, COPKMeans, DeepWalk, Graph, SpectralClustering

GRAPHS = ["cora", "citeseer", "pubmed"]
FIGURE_GRAPH, FIGURE_SEED = "cora", 0
FIGURE_METHODS = ["DeepWalk", "GAE", "VGAE", "ARVGA", "WSNE-paper"]

METHODS = {
    "COP-k-means": COPKMeans(),
    "spectral": SpectralClustering(),
    "DeepWalk": DeepWalk(),
    "GAE": GAE(),
    "VGAE": VGAE(),
    "ARVGA": ARVGA(),
    "WSNE-paper": WSNE(preset="paper"),
    "WSNE-default": WSNE(),
}

# Each changes one thing in the paper preset. "full-batch" takes its sizes from the graph.
READINGS: dict[str, dict[str, Any]] = {
    "preset": {},
    "cel_scaling=none": {"cel_scaling": "none"},
    "cel_scaling=sigmoid": {"cel_scaling": "sigmoid"},
    "cel_scaling=binary": {"cel_scaling": "binary"},
    "cel_weight=0.2": {"cel_weight": 0.2},
    "cel_weight=20": {"cel_weight": 20.0},
    "eigenvectors=16": {"eigenvectors": 16},
    "kernel=signed": {"kernel": "signed"},
    "topology_optimisation=False": {"topology_optimisation": False},
    "learning_rate=0.01": {"learning_rate": 0.01},
    "full-batch": {},
}

# As published by Guo, Zhu, Wang and Chen (PAKDD 2021), for each of GRAPHS: accuracy, NMI, ARI and any pair AUC.
METRICS = {"accuracy": "accuracy", "nmi": "NMI", "ari": "ARI", "auc": "AUC"}
PUBLISHED = {
    "COP-k-means": [(0.397, 0.233, 0.210), (0.423, 0.212, 0.197), (0.563, 0.289, 0.276)],
    "spectral": [(0.425, 0.287, 0.197), (0.427, 0.239, 0.166), (0.526, 0.247, 0.251)],
    "DeepWalk": [(0.449, 0.324, 0.142, 0.679), (0.371, 0.175, 0.096, 0.624), (0.604, 0.274, 0.203, 0.703)],
    "GAE": [(0.557, 0.406, 0.290, 0.772), (0.451, 0.277, 0.213, 0.694), (0.627, 0.269, 0.175, 0.797)],
    "VGAE": [(0.570, 0.424, 0.332, 0.790), (0.471, 0.259, 0.124, 0.738), (0.615, 0.193, 0.095, 0.823)],
    "ARVGA": [(0.617, 0.459, 0.373, 0.793), (0.575, 0.330, 0.326, 0.754), (0.592, 0.307, 0.221, 0.836)],
    "WSNE-paper": [(0.652, 0.471, 0.373, 0.844), (0.636, 0.424, 0.380, 0.802), (0.655, 0.315, 0.311, 0.871)],
}


def estimator(method: str, graph: Graph) -> BaseEstimator:
    settings = READINGS.get(method)
    if method == "full-batch":
        settings = {"batch_size": len(graph.indices), "fanout": graph.n_nodes, "pairs_per_batch": graph.n_nodes}
    return METHODS.get(method, WSNE(preset="paper", settings=settings))


def run(method: str, graph_file: Path, seed: int, folder: Path) -> None:
    trial, graph = Trial.draw(graph_file, seed), graph_file.stem
    model = trial.fit(estimator(method, trial.graph))
    record = {"graph": graph, "method": method, "seed": seed} | trial.scores(model)
    (folder / f"{method}.{graph}.{seed}.json").write_text(json.dumps(record))
    if method in FIGURE_METHODS and (graph, seed) == (FIGURE_GRAPH, FIGURE_SEED):
        points = TSNE(random_state=seed).fit_transform(model.embedding_)
        np.savez(folder / f"{method}.tsne.npz", points=points, labels=trial.labels)


def table_cells(runs: pd.DataFrame) -> pd.DataFrame:
    """A row for each graph, method and metric that was measured, with the `published` figure and `ours` as text."""
    published = {
        (graph, method, metric): f"{value:.3f}"
        for method, rows in PUBLISHED.items()
        for graph, row in zip(GRAPHS, rows, strict=True)
        for metric, value in zip(METRICS.values(), row, strict=False)
    }
    scores = runs.rename(columns=METRICS).melt(["graph", "method"], list(METRICS.values()), "metric").dropna()
    cells = [
        (*key, len(values), published.get(key, ""), f"{values.mean():.3f} ± {values.std(ddof=0):.3f}")
        for key, values in scores.groupby(["graph", "method", "metric"], sort=False).value
    ]
    return pd.DataFrame(cells, columns=["graph", "method", "metric", "seeds", "published", "ours"])


def side_by_side(cells: pd.DataFrame, rows: list[str], across: str, shown: list[str]) -> str:
    """The `shown` cells side by side for each value of `across`, all in the order of `cells`."""
    blocks = {name: block.set_index(rows)[shown] for name, block in cells.groupby(across, sort=False)}
    table = pd.concat(blocks, axis=1, sort=False).fillna("")
    table.columns = [name if len(shown) == 1 else f"{name}, {source}" for name, source in table.columns]
    seeds = " or ".join(map(str, sorted(set(cells.seeds))))
    return f"Mean ± standard deviation over {seeds} seeds.\n\n{markdown(table.reset_index()).replace(' 0.', ' .')}"


def write_tables(folder: Path, out: Path) -> None:
    runs = pd.DataFrame(json.loads(file.read_text()) for file in sorted(folder.glob("*.json")))
    place = {name: index for index, name in enumerate([*GRAPHS, *METHODS, *READINGS])}
    cells = table_cells(runs.sort_values(["graph", "method"], key=lambda names: names.map(place)))
    is_method, is_auc = cells.method.isin(METHODS), cells.metric == "AUC"
    tables = {
        "clustering": (is_method & ~is_auc, ["graph", "method"], "metric", ["published", "ours"]),
        "pair_auc": (is_method & is_auc, ["method"], "graph", ["published", "ours"]),
        "readings": (~is_method, ["graph", "method"], "metric", ["ours"]),
    }
    for name, (chosen, *layout) in tables.items():
        if chosen.any():
            (out / f"{name}.md").write_text(side_by_side(cells[chosen], *layout), encoding="utf-8")


def write_figure(folder: Path, out: Path) -> None:
    panels = {method: file for method in FIGURE_METHODS if (file := folder / f"{method}.tsne.npz").exists()}
    if not panels:
        return
    figure = Figure(figsize=(3 * len(panels), 3.2), layout="constrained")
    for axes, (method, file) in zip(figure.subplots(1, len(panels), squeeze=False).flat, panels.items(), strict=True):
        with np.load(file) as panel:
            axes.scatter(*panel["points"].T, c=panel["labels"], cmap="tab10", vmin=0, vmax=10, s=4, linewidths=0)
        axes.set(title=method, xticks=[], yticks=[])
    figure.savefig(out / "tsne.png", dpi=100)


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder of labelled graphs, each a NAME.npz")
    parser.add_argument("--out", type=Path, default=Path("results/paper"), help="default: %(default)s")
    parser.add_argument("--graphs", nargs="+", default=GRAPHS, metavar="NAME", help=f"default: {' '.join(GRAPHS)}")
    parser.add_argument("--seeds", nargs="+", type=int, default=range(10), metavar="SEED", help="default: 0 to 9")
    rows = parser.add_mutually_exclusive_group()
    rows.add_argument("--methods", nargs="+", choices=METHODS, default=METHODS, help="default: all")
    rows.add_argument("--readings", nargs="*", choices=READINGS, help="run these readings instead, or all of them")
    args = parser.parse_args(arguments)

    methods = args.methods if args.readings is None else args.readings or READINGS
    folder = args.out / "runs"
    folder.mkdir(parents=True, exist_ok=True)
    for method, graph, seed in tqdm(list(product(methods, args.graphs, args.seeds)), unit="run", disable=None):
        run(method, args.data / f"{graph}.npz", seed, folder)
    write_tables(folder, args.out)
    write_figure(folder, args.out)
    print(f"Wrote {args.out}")


if __name__ == "__main__":
    main()
