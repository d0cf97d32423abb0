"""Accuracy against the number of answers, from no judgements and no k, and the wait for each question.

    python scripts/benchmarks/questions.py DATA... [--marks 0 50 100] [--seeds 0 1 2 3 4] [--wrong 0.05] [--refit]
    python scripts/benchmarks/questions.py 1000000 --seeds 0

DATA is a labelled .npz graph; a table with an `id`, the fields and the true `entity`, which is scored by B-cubed F1,
with perhaps NAME.edges.csv.gz beside it; or a number of nodes for a generated graph. The labels answer.
"""

import argparse
import time
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from measuring import report

from wsne_dgl import WSNE, Interview
from wsne_dgl.evaluation.scores import cluster_scores
from wsne_dgl.evaluation.synthetic import planted_graph
from wsne_dgl.io.labels import read_labelled_graph


def read_case(data: str) -> tuple[dict[str, Any], pd.Series, str]:
    """The arguments of a fit, the truth by node id, and the score to use."""
    path = Path(data)
    if data.isdigit() or path.suffix == ".npz":
        generated = data.isdigit()
        graph, labels = (
            planted_graph(int(data), n_classes=10) if generated else read_labelled_graph(path, labels="labels")
        )
        return {"graph": graph}, pd.Series(labels, graph.ids), "accuracy"
    table = pd.read_parquet(path) if path.suffix == ".parquet" else pd.read_csv(path, dtype=str, keep_default_na=False)
    truth = pd.Series(table.pop("entity").to_numpy(int), table["id"])
    edges = path.with_name(f"{path.name.split('.')[0]}.edges.csv.gz")
    return {"graph": edges if edges.exists() else None, "features": table}, truth, "b3"


def interview_once(inputs: dict[str, Any], truth: pd.Series, metric: str, seed: int, args: argparse.Namespace) -> dict:
    """The score at each mark, and the seconds from an answer to the next question at the 95th percentile."""
    model, rng = WSNE(random_state=seed).fit(**inputs), np.random.default_rng(seed)
    truth = truth.loc[model.node_ids_]

    def score(labels: np.ndarray) -> float:
        return cluster_scores(truth.to_numpy(), labels)[metric]

    def judge(source: Any, target: Any) -> bool | None:
        is_wrong = rng.random() < args.wrong
        return None if min(truth[source], truth[target]) < 0 else (truth[source] == truth[target]) != is_wrong

    start = time.perf_counter()
    interview, waits = Interview(model), [0.0]
    interview.next_pair()
    row = {"first_wait": time.perf_counter() - start}
    for asked in range(max(args.marks) + 1):
        if asked in args.marks:
            start = time.perf_counter()
            labels = interview.labels_
            row["labels_wait"], row[f"at {asked}"] = time.perf_counter() - start, score(labels)
            if args.refit and asked:
                refitted = WSNE(random_state=seed).fit(**inputs, constraints=interview.answers_)
                row[f"refit at {asked}"] = score(refitted.labels_)
        if asked < max(args.marks):
            start = time.perf_counter()
            interview.ask(judge, n_questions=1).next_pair()
            waits.append(time.perf_counter() - start)
    return row | {"wait": np.quantile(waits, 0.95)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", nargs="+")
    parser.add_argument("--marks", type=int, nargs="+", default=[0, 50, 100])
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2, 3, 4])
    parser.add_argument("--wrong", type=float, default=0.0, help="the share of answers that are made wrong")
    parser.add_argument("--refit", action="store_true", help="also score a full fit on the answers")
    args = parser.parse_args()
    for data in args.data:
        case = read_case(data)
        rows = [interview_once(*case, seed, args) for seed in args.seeds]
        report(data=Path(data).name, **pd.DataFrame(rows).mean().round(3).to_dict())


if __name__ == "__main__":
    main()
