"""What the benchmarks share: running a command in a process of its own, and measuring it from outside."""

import json
import os
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import psutil

from wsne_dgl.evaluation.scores import cluster_scores
from wsne_dgl.io.tables.writing import read_table

WSNE = [sys.executable, "-m", "wsne_dgl"]


def measure(
    *command: object, threads: int | None = None, folder: str | None = None, limit: float | None = None
) -> dict[str, Any]:
    """Wall seconds, the peak resident and private MiB over the process and its children, and what it printed.

    A failure ends the benchmark, unless there is a `limit` in seconds: then it is the result's `failure`.
    """
    environment = os.environ | ({"OMP_NUM_THREADS": str(threads)} if threads else {})
    start, resident, private = time.perf_counter(), 0, 0
    with tempfile.TemporaryFile("w+") as output:
        process = psutil.Popen(list(map(str, command)), stdout=output, stderr=output, env=environment, cwd=folder)
        while process.poll() is None:
            with suppress(psutil.Error):
                usage = [member.memory_info() for member in (process, *process.children(recursive=True))]
                resident = max(resident, sum(member.rss for member in usage))
                private = max(private, sum(member.rss - member.shared for member in usage))
            if limit and time.perf_counter() - start > limit:
                with suppress(psutil.Error):
                    for member in (*process.children(recursive=True), process):
                        member.kill()
            time.sleep(0.05)
        seconds = time.perf_counter() - start
        output.seek(0)
        text = output.read()
    result = {"seconds": round(seconds, 1), "peak_mib": resident >> 20, "private_mib": private >> 20, "output": text}
    if process.returncode == 0:
        return result
    print(f"{text[-600:]}\n{' '.join(map(str, command))} exited with {process.returncode}", file=sys.stderr)
    if limit is None:
        sys.exit(1)
    return result | {"failure": f"over {limit:g}" if seconds > limit else "error"}


def measure_fit(
    graph: Path,
    run: Path,
    *options: object,
    labels: np.ndarray | None = None,
    ranks: int = 1,
    threads: int | None = None,
) -> dict[str, Any]:
    """`measure` for `wsne fit`, with the seconds of each stage and, given labels, the accuracy."""
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", ranks, "-m", "wsne_dgl"]
    result = measure(*(torchrun if ranks > 1 else WSNE), "fit", graph, *options, "--out", run, threads=threads)
    result["stages"] = json.loads((run / "summary.json").read_text())["seconds"]
    if labels is not None:
        clusters = read_table(run / "clusters.csv").cluster.to_numpy()
        result["accuracy"] = round(cluster_scores(labels, clusters)["accuracy"], 3)
    return result


def report(**row: Any) -> dict[str, Any]:
    """Print one JSON line."""
    row.pop("output", None)
    print(json.dumps(row), flush=True)
    return row


def markdown(table: pd.DataFrame) -> str:
    lines = [table.columns, ["---"] * table.shape[1], *table.astype(str).to_numpy()]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)
