"""Accuracy of the default on labelled graphs. Each study writes a table, and "curve" a plot too.

    python scripts/benchmarks/accuracy.py DATA [--studies graphs ablation] [--seeds 5]

DATA is a folder with a NAME.npz for each graph named below, each with a `labels` array.
"""

import argparse
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from measuring import markdown, report
from sklearn.neighbors import NearestCentroid
from trials import Trial

from wsne_dgl import WSNE, SpectralClustering
from wsne_dgl.evaluation.scores import auc, cluster_scores
from wsne_dgl.evaluation.synthetic import draw_judgements, planted_graph

CITATIONS = ["cora", "citeseer", "pubmed"]
ATTRIBUTED = [*CITATIONS, "amazon_photo", "coauthor_cs", "facebook_pages", "wiki", "blogcatalog_attr"]
FEATURELESS = ["lastfm_asia_nofeat", "email_eu_core", "polblogs"]
ABLATIONS: dict[str, dict[str, Any]] = {
    "default": {},
    "linear only": {"capacity": "linear"},
    "no training": {"steps": 0},
    "no self-tuning": {"tune": False},
    "no refinement": {"refine": False},
    "with topology optimisation": {"topology_optimisation": True},
}
ABLATED = ["cora", "citeseer", "facebook_pages"]
CURVE_GRAPHS = ["cora", "citeseer", "amazon_photo"]
CURVE_PAIRS = [10, 25, 50, 100, 200, 500, 1000]
MANY_CLASSES = [
    ("wordnet", 1500),
    ("wordnet", 15_000),
    ("ogbn_arxiv_nofeat", 1500),
    ("ogbn_arxiv_nofeat", 15_000),
    ("cora_full_nofeat", 1500),
    ("internet_as_nofeat", 1500),
    ("facebook_pages", 1500),
]

Rows = Iterator[dict[str, Any]]


def calibration_error(probabilities: np.ndarray, truth: np.ndarray) -> float:
    """Over ten equal bins."""
    bins = np.minimum(probabilities * 10, 9).astype(int)
    return float(np.abs(np.bincount(bins, probabilities - truth)).sum() / len(truth))


def graphs(data: Path, seed: int) -> Rows:
    for name in ATTRIBUTED:
        trial = Trial.draw(data / f"{name}.npz", seed)
        model = trial.fit(WSNE())
        yield {"graph": name} | trial.scores(model) | {
            "estimated auc": model.summary_["pair_auc_estimate"],
            "calibration error": calibration_error(model.predict_pairs(trial.test.pairs), trial.test.must),
            "mean confidence": float(model.confidence_.mean()),
        }  # fmt: skip


def ablation(data: Path, seed: int) -> Rows:
    trials = {name: Trial.draw(data / f"{name}.npz", seed) for name in ABLATED}
    for variant, settings in ABLATIONS.items():
        yield {"variant": variant} | {name: accuracy(trial, WSNE(settings=settings)) for name, trial in trials.items()}


def curve(data: Path, seed: int) -> Rows:
    for each in CURVE_PAIRS:
        trials = {name: Trial.draw(data / f"{name}.npz", seed, each) for name in CURVE_GRAPHS}
        yield {"pairs": str(2 * each)} | {name: accuracy(trial, WSNE()) for name, trial in trials.items()}


def many_classes(data: Path, seed: int) -> Rows:
    for name, each in MANY_CLASSES:
        trial = Trial.draw(data / f"{name}.npz", seed, each)
        model = trial.fit(WSNE())
        yield {
            "case": f"{name}, {each:,} of each kind",
            "accuracy": trial.scores(model)["accuracy"],
            "mean confidence": float(model.confidence_.mean()),
            "unknown k": trial.scores(trial.fit(WSNE(), tell_count=False))["accuracy"],
            "no training": accuracy(trial, WSNE(steps=0)),
        }


def planted(data: Path, seed: int) -> Rows:
    """Well-separated classes with 15 must-links each, against a classifier that is told the judged nodes' classes."""
    for n_classes in (65, 100, 1000):
        graph, labels = planted_graph(50 * n_classes, n_classes, n_features=64, signal=5, seed=seed)
        given = draw_judgements(labels, 15 * n_classes, seed)
        model = WSNE(n_classes, random_state=seed).fit(graph, constraints=given)
        judged = np.unique(given[["source", "target"]])
        told = NearestCentroid().fit(model.embedding_[judged], labels[judged]).predict(model.embedding_)
        scores = {
            "accuracy": cluster_scores(labels, model.labels_)["accuracy"],
            "told the classes": np.mean(told == labels),
        }
        yield {"classes": f"{n_classes:,}"} | scores


def confidence(data: Path, seed: int) -> Rows:
    for name, each in product(("cora", "citeseer", "actor"), (10, 50, 200)):
        trial = Trial.draw(data / f"{name}.npz", seed, each)
        model = trial.fit(WSNE())
        scores = {"accuracy": trial.scores(model)["accuracy"], "mean confidence": float(model.confidence_.mean())}
        yield {"case": f"{name}, {2 * each} pairs"} | scores


def wrong(data: Path, seed: int) -> Rows:
    for name, each, share, noisy in (
        ("cora", 200, 0.1, True),
        ("pubmed", 1500, 0.1, True),
        ("cora", 1000, 0.05, False),
    ):
        trial = Trial.draw(data / f"{name}.npz", seed, each, share)
        model, right = trial.fit(WSNE(noisy=noisy)), trial.given.satisfied_by(trial.labels)
        suspicion = model.constraints_.suspicion.to_numpy()
        yield {
            "case": f"{name}, {share:.0%} of {2 * each:,} pairs wrong{', `--noisy`' * noisy}",
            "accuracy": trial.scores(model)["accuracy"],
            "auc of suspicion": auc(suspicion[~right], suspicion[right]),
        }


def unknown_k(data: Path, seed: int) -> Rows:
    for name in (*CITATIONS, "amazon_photo"):
        trial = Trial.draw(data / f"{name}.npz", seed)
        model = trial.fit(WSNE(), tell_count=False)
        case = f"{name}, {trial.labels.max() + 1} classes"
        yield {"graph": case, "accuracy": trial.scores(model)["accuracy"], "clusters": model.n_clusters_}


def featureless(data: Path, seed: int) -> Rows:
    for name in FEATURELESS:
        trial = Trial.draw(data / f"{name}.npz", seed)
        methods = {"WSNE": WSNE(), "spectral with COP-k-means": SpectralClustering()}
        yield {"graph": name} | {method: accuracy(trial, model) for method, model in methods.items()}


def accuracy(trial: Trial, model: Any) -> float:
    return trial.scores(trial.fit(model))["accuracy"]


STUDIES = {
    study.__name__: study
    for study in (graphs, featureless, many_classes, planted, curve, confidence, wrong, unknown_k, ablation)
}


def plot_curve(means: pd.DataFrame, path: Path) -> None:
    figure = Figure(figsize=(6, 3.4), layout="constrained")
    axes = figure.subplots()
    axes.plot(means, marker="o", label=means.columns)
    axes.set(xlabel="judged pairs, half of them must-links", ylabel="accuracy")
    axes.grid(alpha=0.3)
    axes.legend()
    figure.savefig(path, dpi=110)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--studies", nargs="+", choices=STUDIES, default=list(STUDIES))
    parser.add_argument("--seeds", type=int, default=5, help="how many")
    parser.add_argument("--out", type=Path, default=Path("results/accuracy"))
    args = parser.parse_args()
    args.out.mkdir(parents=True, exist_ok=True)
    for study in args.studies:
        rows = pd.DataFrame(report(**row) for seed in range(args.seeds) for row in STUDIES[study](args.data, seed))
        cases = rows.groupby(rows.columns[0], sort=False)
        cells = cases.agg(lambda values: f"{values.mean():.3f} ± {values.std(ddof=0):.3f}")
        (args.out / f"{study}.md").write_text(markdown(cells.reset_index()).replace(" 0.", " ."), encoding="utf-8")
        if study == "curve":
            plot_curve(cases.mean(), args.out / "curve.png")


if __name__ == "__main__":
    main()
