"""Time reading a large edge list against pandas, and the other steps that touch every row.

    python scripts/benchmarks/reading.py [--edges 10000000] [--nodes 1000000] [--features 128]

Prints one JSON line of wall and CPU seconds for each step.
"""

import argparse
import json
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import numpy as np
import pandas as pd

from wsne_dgl.io.constraints import locate_pairs
from wsne_dgl.io.graphs.convert import as_graph
from wsne_dgl.io.graphs.files import read_graph
from wsne_dgl.io.graphs.store import open_store, write_store
from wsne_dgl.io.tables.writing import write_table

Result = TypeVar("Result")


def timed(step: str, function: Callable[[], Result]) -> Result:
    wall, cpu = time.perf_counter(), time.process_time()
    result = function()
    seconds = {"wall": round(time.perf_counter() - wall, 2), "cpu": round(time.process_time() - cpu, 2)}
    print(json.dumps({"step": step} | seconds), flush=True)
    return result


def read_with_pandas(path: Path) -> np.ndarray:
    edges = pd.read_csv(path)
    return pd.factorize(pd.concat([edges.source, edges.target]))[0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name, default in {"edges": 10_000_000, "nodes": 1_000_000, "features": 128}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    args = parser.parse_args()
    rng = np.random.default_rng(0)
    names = "user_" + pd.Index(rng.permutation(args.nodes)).astype(str)
    edges = pd.DataFrame({end: names[rng.integers(args.nodes, size=args.edges)] for end in ("source", "target")})

    with tempfile.TemporaryDirectory() as folder:
        path, store = Path(folder, "edges.csv"), Path(folder, "store")
        timed("write_table", lambda: write_table(edges, path))
        timed("pandas: read_csv and factorize", lambda: read_with_pandas(path))
        graph = timed("read_graph", lambda: read_graph(path))
        timed("locate_pairs", lambda: locate_pairs(graph.ids, path))
        graph = as_graph(graph, rng.random((graph.n_nodes, args.features), np.float32))
        timed("write_store", lambda: write_store(graph, store))
        timed("open_store", lambda: open_store(store))


if __name__ == "__main__":
    main()
