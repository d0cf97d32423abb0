"""Time and peak memory of every command and estimator, through the CLI and Python, on usual and awkward inputs.

    python scripts/benchmarks/features.py [--graphs A.npz B.npz] [--inputs hubs wide] [--tasks fit predict]

Each runs in a process of its own, so its time includes imports and reading. Writes features.md.
"""

import argparse
import shlex
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from feature_inputs import INPUTS, MORE_FILES, PAIRS_TO_PREDICT, write_input
from measuring import WSNE, markdown, measure, report

from wsne_dgl import Graph, read_graph
from wsne_dgl.cli.embed import ESTIMATORS

ROOT = Path(__file__).resolve().parents[2]
ANSWERS = 20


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
    "ask": (
        f"ask run --answers {ANSWERS} --labels labels.npy",
        "import numpy; labels = numpy.load('labels.npy'); "
        f"wsne.Interview(wsne.load('run')).ask(lambda a, b: bool(labels[a] == labels[b]), {ANSWERS}).labels_",
    ),
    "cluster": (None, "wsne.cluster(wsne.load('run').embedding_, constraints='judged.csv', n_clusters=K)"),
    "fit-unjudged": ("fit graph.npz --out other", "wsne.WSNE(random_state=0).fit('graph.npz')"),
    "fit-auto-k": (
        "fit graph.npz --constraints judged.csv --out other",
        "wsne.WSNE(random_state=0).fit('graph.npz', constraints='judged.csv')",
    ),
    "fit-paper": (
        "fit graph.npz --constraints judged.csv --clusters K --preset paper --out other",
        "wsne.WSNE(K, preset='paper', random_state=0).fit('graph.npz', constraints='judged.csv')",
    ),
    "own-encoder": (
        None,
        f"import runpy; sage = runpy.run_path({str(ROOT / 'examples/graphsage.py')!r})['GraphSage']; "
        "wsne.WSNE(K, encoder=sage, random_state=0).fit('graph.npz', constraints='judged.csv')",
    ),
    "bipartite": (
        "fit two-kinds.parquet --bipartite --constraints judged.csv --clusters K --out other",
        "graph = wsne.read_graph('two-kinds.parquet', bipartite=True); "
        "wsne.WSNE(K, random_state=0).fit(graph, constraints='judged.csv')",
    ),
    "records": (
        "fit --features records.csv --constraints lookalikes.csv --out people",
        "wsne.WSNE(random_state=0).fit(None, features='records.csv', constraints='lookalikes.csv')",
    ),
    "texts": (
        "fit --features texts.csv --constraints texts-judged.csv --clusters K --out texts",
        "wsne.WSNE(K, random_state=0).fit(None, features='texts.csv', constraints='texts-judged.csv')",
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


def commands_of(task: str, n_classes: int) -> dict[str, list[object]]:
    """What runs the task through each interface that has it."""
    arguments, code = TASKS[task]
    commands: dict[str, list[object]] = {}
    if arguments:
        words = [n_classes if word == "K" else word for word in shlex.split(arguments)]
        # `wsne ask` needs someone to answer it, and asking.py starts it and does.
        asking = [sys.executable, Path(__file__).resolve().with_name("asking.py"), *words[1:]]
        commands["cli"] = asking if task == "ask" else [*WSNE, *words]
    if code:
        commands["python"] = [sys.executable, "-c", f"import wsne_dgl as wsne; K = {n_classes}; {code}"]
    return commands


def benchmark(name: str, graph: Graph, labels: np.ndarray, args: argparse.Namespace) -> dict[str, str]:
    """Each task's cell: seconds through each interface, and the larger peak."""
    cells = {}
    with tempfile.TemporaryDirectory(dir=args.out) as folder:
        write_input(name, graph, labels, Path(folder))
        for task in args.tasks if name not in PAIRS_TO_PREDICT else ["fit", "predict"]:
            if task in MORE_FILES:
                MORE_FILES[task](graph, labels, Path(folder))
            commands = commands_of(task, int(labels.max()) + 1)
            rows = [
                report(input=name, task=task, through=way, **measure(*command, folder=folder, limit=args.limit))
                for way, command in commands.items()
                if way in args.through or len(commands) == 1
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
