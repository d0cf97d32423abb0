"""Time and peak memory of every command and estimator, through the CLI and Python, on usual and awkward inputs.

    python scripts/benchmarks/features.py [--graphs A.npz B.npz] [--inputs hubs wide] [--tasks fit predict]

Each runs in a process of its own, so its time includes imports and reading. Writes features.md.
"""

import argparse
import shlex
import sys
import tempfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.sparse as sp
from make_graph import save_graph
from measuring import WSNE, markdown, measure, report

from wsne_dgl import Graph, read_graph
from wsne_dgl.cli.embed import ESTIMATORS
from wsne_dgl.evaluation.synthetic import draw_judgements, planted_graph
from wsne_dgl.io.tables.writing import write_table

USUAL_NODES = 100_000
PAIRS_TO_PREDICT = {"many-pairs": 10_000_000}

Labelled = tuple[Graph, np.ndarray]


def with_hubs() -> Labelled:
    """Five nodes with 100,000 neighbours each."""
    graph, labels = planted_graph(2 * USUAL_NODES, 10)
    rng, edges = np.random.default_rng(0), graph.adjacency().nonzero()
    spokes = np.repeat(range(5), 100_000), np.ravel([rng.permutation(graph.n_nodes)[:100_000] for _ in range(5)])
    return Graph.from_edges(*np.c_[edges, spokes], graph.ids, features=graph.features), labels


def in_pieces() -> Labelled:
    """A million components: half of them edges, and half single nodes."""
    graph, labels = planted_graph(1_500_000, 10, degree=0, signal=3)
    ends = np.argsort(labels[:1_000_000]).reshape(-1, 2).T
    return Graph.from_edges(*ends, graph.ids, features=graph.features), labels


def with_words() -> Labelled:
    """100,000 sparse columns: 40 words for each node, of which about 8 come from its class's own 10,000."""
    graph, labels = planted_graph(USUAL_NODES, 10, n_features=0)
    rng, nodes = np.random.default_rng(0), np.arange(graph.n_nodes).repeat(40)
    topics = np.where(rng.random(len(nodes)) < 0.2, labels[nodes], rng.integers(10, size=len(nodes)))
    words = topics * 10_000 + (10_000 * rng.random(len(nodes)) ** 3).astype(int)
    return replace(graph, features=sp.csr_array((np.ones(len(nodes), np.float32), (nodes, words)))), labels


INPUTS: dict[str, Callable[[], Labelled]] = {
    "usual": lambda: planted_graph(USUAL_NODES, 10),
    "ten-times": lambda: planted_graph(10 * USUAL_NODES, 10),
    "hubs": with_hubs,
    "components": in_pieces,
    "wide": with_words,
    "k=1000": lambda: planted_graph(USUAL_NODES, 1000, signal=4),
    "many-pairs": lambda: planted_graph(USUAL_NODES, 10),
}


def embedding_task(method: str) -> tuple[str, str]:
    # The time of a walk method is proportional to its steps, so a fortieth of the default shows how it grows.
    short = {"walks_per_node": 1, "walk_length": 20} if method in ("deepwalk", "node2vec") else {}
    options = short | ({"q": 0.5} if method == "node2vec" else {})
    flags = " ".join(f"--set {name}={value}" for name, value in options.items())
    return (
        f"embed graph.npz --method {method} {flags} --out z.npy",
        f"wsne.{ESTIMATORS[method]}(random_state=0, **{options}).fit('graph.npz')",
    )


# The arguments of `wsne`, and the same job in Python. K is the number of classes. Those after "fit" use its run.
TASKS: dict[str, tuple[str | None, str | None]] = {
    "fit": (
        "fit graph.npz --constraints judged.csv --clusters K --out run",
        "wsne.WSNE(K, random_state=0).fit('graph.npz', constraints='judged.csv').save('run')",
    ),
    "predict": ("predict run pairs.csv --out p.csv", "wsne.load('run').predict_pairs('pairs.csv')"),
    "suggest": ("suggest run -n 100 --out asked.csv", "wsne.load('run').suggest_pairs(100)"),
    "apply": ("apply run graph.npz --out applied", "wsne.load('run').predict('graph.npz')"),
    "report": ("report run", None),
    "most_similar": (None, "wsne.load('run').most_similar(0)"),
    "fit-auto-k": (
        "fit graph.npz --constraints judged.csv --out other",
        "wsne.WSNE(random_state=0).fit('graph.npz', constraints='judged.csv')",
    ),
    "fit-paper": (
        "fit graph.npz --constraints judged.csv --clusters K --preset paper --out other",
        "wsne.WSNE(K, preset='paper', random_state=0).fit('graph.npz', constraints='judged.csv')",
    ),
    "prepare": ("prepare graph.npz --out store", "wsne.read_graph('graph.npz')"),
    **{method: embedding_task(method) for method in ESTIMATORS},
    "ergm": (
        "ergm graph.npz --terms 'edges + gwesp(0.25)' --method mple",
        "wsne.ERGM('edges + gwesp(0.25)', method='mple', random_state=0).fit('graph.npz')",
    ),
    "COPKMeans": (None, "wsne.COPKMeans(K, random_state=0).fit('graph.npz', constraints='judged.csv')"),
    "SpectralClustering": (
        None,
        "wsne.SpectralClustering(K, random_state=0).fit('graph.npz', constraints='judged.csv')",
    ),
}


def write_input(name: str, graph: Graph, labels: np.ndarray, folder: Path) -> None:
    save_graph(folder / "graph.npz", graph)
    write_table(draw_judgements(labels, 1500 if graph.n_nodes > 10_000 else 200), folder / "judged.csv")
    pairs = np.random.default_rng(0).integers(graph.n_nodes, size=(PAIRS_TO_PREDICT.get(name, 100_000), 2))
    write_table(pd.DataFrame(pairs, columns=["source", "target"]), folder / "pairs.csv")


def benchmark(name: str, graph: Graph, labels: np.ndarray, args: argparse.Namespace) -> dict[str, str]:
    """Each task's cell: seconds through each interface, and the larger peak."""
    cells, k = {}, str(labels.max() + 1)
    with tempfile.TemporaryDirectory(dir=args.out) as folder:
        write_input(name, graph, labels, Path(folder))
        for task in args.tasks if name not in PAIRS_TO_PREDICT else ["fit", "predict"]:
            arguments, code = TASKS[task]
            commands = {
                "cli": arguments and [*WSNE, *(k if word == "K" else word for word in shlex.split(arguments))],
                "python": code and [sys.executable, "-c", f"import wsne_dgl as wsne; K = {k}; {code}"],
            }
            rows = [
                report(input=name, task=task, through=way, **measure(*command, folder=folder, limit=args.limit))
                for way, command in commands.items()
                if command and (way in args.through or not all(commands.values()))
            ]
            times = " / ".join(row.get("failure") or str(row["seconds"]) for row in rows)
            cells[task] = f"{times} ({max(row['peak_mib'] for row in rows) / 1024:.1f})"
    return cells


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--graphs", type=Path, nargs="+", default=[], help="real graphs, each with a `labels` array")
    parser.add_argument("--inputs", nargs="*", choices=INPUTS, default=list(INPUTS), help="generated graphs")
    parser.add_argument("--tasks", nargs="+", choices=TASKS, default=list(TASKS))
    parser.add_argument("--through", nargs="+", choices=["cli", "python"], default=["cli", "python"])
    parser.add_argument("--limit", type=float, default=120, help="seconds after which a task is stopped")
    parser.add_argument("--out", type=Path, default=Path("results"))
    args = parser.parse_args()
    args.out.mkdir(parents=True, exist_ok=True)
    columns = {path.stem: benchmark(path.stem, read_graph(path), np.load(path)["labels"], args) for path in args.graphs}
    columns |= {name: benchmark(name, *INPUTS[name](), args) for name in args.inputs}
    table = markdown(pd.DataFrame(columns).fillna("").rename_axis("task").reset_index())
    (args.out / "features.md").write_text(f"Seconds through {' / '.join(args.through)} (peak GiB).\n\n{table}")


if __name__ == "__main__":
    main()
