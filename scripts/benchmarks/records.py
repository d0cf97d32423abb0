"""Tables of records: B-cubed F1 and time beside dedupe's, and growth from 100,000 generated records to a million.

    python scripts/benchmarks/records.py accuracy FOLDER [--dedupe PYTHON] [--tables childcare] [--seeds 0 1 2]
    python scripts/benchmarks/records.py scale [--sizes 100000 1000000]
    python scripts/benchmarks/records.py text PAPERS [--model NAME_OR_FOLDER]

FOLDER holds NAME.csv.gz or NAME.parquet, with an `id`, the fields and the true `entity`, and perhaps NAME.edges.csv.gz.
PAPERS holds nodes.csv.gz, with `id`, `abstract` and `topic`, and edges.csv.gz.
PYTHON is the interpreter of an environment of its own, made with `pip install dedupe==3.0.3 BTrees==6.1`.
"""

import argparse
import json
import resource
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from measuring import WSNE, measure, report
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.neighbors import NearestNeighbors

import wsne_dgl
from wsne_dgl.data.graph import Graph
from wsne_dgl.evaluation.people import judge_lookalikes, people_table
from wsne_dgl.evaluation.scores import cluster_scores
from wsne_dgl.evaluation.synthetic import draw_judgements
from wsne_dgl.io.graphs.convert import as_graph
from wsne_dgl.io.text_model import with_text_vectors
from wsne_dgl.utils.progress import Progress

PAIRS, TOPIC_PAIRS = 150, 200  # of each kind
NEAREST, QUERIES = 20, 5000  # judged pairs come from the nearest others of this many records
DEDUPE_SECONDS = 1800


def lookalikes(table: pd.DataFrame) -> np.ndarray:
    """(m, 2) distinct pairs of rows that are near in their vectors or their trigrams."""
    if "vector" in table:
        points = np.stack(table["vector"])
    else:
        rows_as_text = table.drop(columns="id").agg(" ".join, axis=1)
        points = TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 3), dtype=np.float32).fit_transform(rows_as_text)
    queries = np.random.default_rng(0).permutation(len(table))[:QUERIES]
    search = NearestNeighbors(n_neighbors=NEAREST + 1, metric="cosine").fit(points)
    found = search.kneighbors(points[queries], return_distance=False)
    pairs = np.unique(np.sort(np.c_[queries.repeat(NEAREST + 1), found.ravel()]), axis=0)
    return pairs[pairs[:, 0] != pairs[:, 1]]


def timed(command: list[object], clusters: Path, ids: pd.Series, entities: np.ndarray, **options: Any) -> dict:
    """Run a command that writes `clusters`, and score them."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    result = measure(*command, **options)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    result["cpu_seconds"] = round(after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, 1)
    if "failure" not in result:
        found = pd.read_csv(clusters).set_index("node")["cluster"][ids].to_numpy()
        result["b3"] = round(cluster_scores(entities, found)["b3"], 3)
    return result


def accuracy(folder: Path, tables: list[str] | None, seeds: list[int], dedupe: str | None, work: Path) -> None:
    """One line for each table, seed and tool. dedupe takes text alone, and only the first seed."""
    for path in sorted([*folder.glob("*.csv.gz"), *folder.glob("*.parquet")]):
        name = path.name.split(".")[0]
        if ".edges." in path.name or (tables and name not in tables):
            continue
        is_text = path.suffix != ".parquet"
        table = pd.read_csv(path, dtype=str, keep_default_na=False) if is_text else pd.read_parquet(path)
        entities = table.pop("entity").to_numpy(int)
        records, judged = work / ("records.csv" if is_text else "records.parquet"), work / "judged.csv"
        (table.to_csv if is_text else table.to_parquet)(records, index=False)
        pairs, edges = lookalikes(table), list(folder.glob(f"{name}.edges.csv.gz"))
        same = entities[pairs[:, 0]] == entities[pairs[:, 1]]
        for seed in seeds:
            rng = np.random.default_rng(seed)
            drawn = np.concatenate([rng.permutation(np.flatnonzero(kind))[:PAIRS] for kind in (same, ~same)])
            given = pd.DataFrame(table["id"].to_numpy()[pairs[drawn]], columns=["source", "target"])
            given.assign(link=np.where(same[drawn], "must", "cannot")).to_csv(judged, index=False)
            run = work / f"{name}{seed}"
            command = [*WSNE, "fit", *edges, "--features", records, "--constraints", judged, "--out", run]
            report(table=name, seed=seed, tool="wsne", **timed(command, run / "clusters.csv", table["id"], entities))
            if dedupe and is_text and seed == seeds[0]:
                command = [dedupe, Path(__file__).with_name("records_dedupe.py"), records, judged, work / "peer.csv"]
                result = timed(command, work / "peer.csv", table["id"], entities, limit=DEDUPE_SECONDS)
                report(table=name, seed=seed, tool="dedupe", **result)


def scale(sizes: list[int], work: Path) -> None:
    """One line for each size. A tenth of the people live in one city."""
    for size in sizes:
        table, people = people_table(size)
        table.to_csv(work / "people.csv", index=False)
        judge_lookalikes(table, people, PAIRS).to_csv(work / "judged.csv", index=False)
        run = work / f"people{size}"
        command = [*WSNE, "fit", "--features", work / "people.csv", "--constraints", work / "judged.csv", "--out", run]
        result = timed(command, run / "clusters.csv", table["id"], people)
        report(records=size, **result, stages=json.loads((run / "summary.json").read_text())["seconds"])


def text(folder: Path, model: str, seeds: list[int]) -> None:
    """The accuracy of topics from the words of abstracts and from a text model, with the citations and without."""
    table = pd.read_csv(folder / "nodes.csv.gz")
    topics = table.pop("topic").set_axis(table["id"])
    words = as_graph(folder / "edges.csv.gz", table)
    labels, progress = topics[words.ids].to_numpy(), Progress()
    for features, graph in {"words": words, model: with_text_vectors(words, model, progress=progress)}.items():
        bare = Graph.without_edges(graph.ids)
        for variant in (graph, replace(graph, indptr=bare.indptr, indices=bare.indices, weights=None)):
            scores = []
            for seed in seeds:
                judged = draw_judgements(labels, each=TOPIC_PAIRS, seed=seed)
                judged = judged.assign(source=graph.ids[judged["source"]], target=graph.ids[judged["target"]])
                fitted = wsne_dgl.WSNE(int(labels.max()) + 1, random_state=seed).fit(variant, constraints=judged)
                scores.append(cluster_scores(labels, fitted.labels_)["accuracy"])
            report(features=features, edges=variant.n_edges, accuracy=round(float(np.mean(scores)), 3))
    report(embedding_seconds=progress.seconds["text model"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("benchmark", choices=["accuracy", "scale", "text"])
    parser.add_argument("folder", type=Path, nargs="?")
    parser.add_argument("--tables", nargs="+")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--dedupe", metavar="PYTHON")
    parser.add_argument("--sizes", type=int, nargs="+", default=[100_000, 1_000_000])
    parser.add_argument("--model", default="sentence-transformers/all-MiniLM-L6-v2")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as work:
        if args.benchmark == "scale":
            scale(args.sizes, Path(work))
        elif args.folder is None:
            parser.error(f"{args.benchmark} needs a folder")
        elif args.benchmark == "text":
            text(args.folder, args.model, args.seeds)
        else:
            accuracy(args.folder, args.tables, args.seeds, args.dedupe, Path(work))


if __name__ == "__main__":
    main()
