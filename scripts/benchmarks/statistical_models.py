"""Check the ERGM and the latent space model against known answers, and report the CPU time of each fit."""

import argparse
import time
from dataclasses import replace
from itertools import combinations, product
from pathlib import Path
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd
from scipy.optimize import minimize
from scipy.spatial import ConvexHull, procrustes
from scipy.spatial.distance import cdist
from scipy.special import expit, logsumexp
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score, roc_auc_score

from wsne_dgl import ERGM, Graph, InputError, LatentSpace, TrainingError, read_graph
from wsne_dgl.methods.dyads import edge_list, with_edges

MESA_TERMS = "edges + nodefactor(Sex) + nodematch(Grade) + nodematch(Race) + gwesp(0.5, fixed=TRUE)"
ERGM_FITS = [
    ("flomarriage", "edges", "mle"),
    ("flomarriage", "edges + nodecov(wealth)", "mle"),
    ("flomarriage", "edges + triangle", "mle"),
    ("samplk3", "edges + mutual", "mle"),
    ("samplk3", "edges + mutual + gwesp(0.5, fixed=TRUE)", "mle"),
    ("faux_mesa_high", "edges + nodematch(Grade) + gwesp(0.25, fixed=TRUE)", "mle"),
    ("faux_mesa_high", MESA_TERMS, "mle"),
    ("faux_mesa_high", "edges + triangle", "mle"),
    ("faux_mesa_high", "edges + nodematch(Race, diff=TRUE)", "mle"),
    ("airports_brazil", "edges + gwesp(0.25, fixed=TRUE)", "mle"),
    ("cora", "edges + gwesp(0.25, fixed=TRUE)", "mle"),
    ("pubmed", "edges + gwesp(0.25, fixed=TRUE)", "mple"),
    ("com_dblp", "edges + gwesp(0.25, fixed=TRUE)", "mple"),
]


def load(data: Path, name: str) -> Graph:
    if (data / f"{name}.npz").exists():
        return read_graph(data / f"{name}.npz")
    stem = data / "ergm" / name
    return read_graph(f"{stem}_edges.csv", features=f"{stem}_nodes.csv", directed=name == "samplk3")


def timed_fit(label: str, model: Any, graph: Graph, **inputs: Any) -> Any:
    start = time.process_time()
    try:
        return model.fit(graph, **inputs)
    finally:
        print(f"{label}: {time.process_time() - start:.2f} s", flush=True)


def enumeration(data: Path) -> None:
    """Every graph on 5 nodes, up to isomorphism. The estimate is finite just inside the hull of the statistics."""
    model, pairs = ERGM("edges + triangle", random_state=0), np.array(list(combinations(range(5), 2)))
    nodes = Graph.from_edges(*pairs.T, pd.RangeIndex(5))
    every = np.array(
        [model.statistics(with_edges(nodes, pairs[list(mask)])) for mask in product([False, True], repeat=10)]
    )
    hull, rows = ConvexHull(every).equations, []
    for graph in (graph for graph in nx.graph_atlas_g() if len(graph) == 5):
        observed = model.statistics(graph).to_numpy()
        row = {"finite": (hull @ [*observed, 1]).max() < -1e-9}
        try:
            model.fit(graph)
        except (InputError, TrainingError):
            rows.append(row | {"fitted": False})
            continue
        exact = minimize(lambda coef, gaps: logsumexp(gaps @ coef), np.zeros(2), args=(every - observed,))
        error = (abs(model.coef_ - exact.x) / model.standard_errors_).max()
        rows.append(
            row | {"fitted": True, "in_standard_errors": error, "likelihood": abs(model.log_likelihood_ + exact.fun)}
        )
    groups = pd.DataFrame(rows).groupby(["finite", "fitted"])
    print("largest errors:", groups.max().assign(graphs=groups.size()).round(3), sep="\n")


def ergm(data: Path) -> None:
    ERGM("edges + triangle + gwesp(1)", random_state=0).fit(load(data, "flomarriage"))  # compiles the kernels
    for name, terms, method in ERGM_FITS:
        graph = load(data, name)
        try:
            model = timed_fit(f"{name} ~ {terms}", ERGM(terms, method=method, random_state=0), graph)
        except TrainingError as error:
            print(f"  {error}")
            continue
        estimates = ", ".join(f"{row.estimate:.6f} ({row.std_error:.6f})" for row in model.summary().itertuples())
        print(f"  {model.method_}: {estimates}; AIC {model.aic_:.1f}")


def planted(data: Path) -> None:
    """Directed, with α = 1, β = 0.8, γ₁ = 0.5 and γ₂ = −0.4."""
    for n, spread in ((300, 1), (3000, 3)):
        rng = np.random.default_rng(0)
        x, z, pair = rng.normal(0, spread, (n, 2)), rng.normal(size=(n, 1)), rng.normal(size=(n, n))
        links = rng.random((n, n)) < expit(1 - cdist(x, x, "sqeuclidean") + 0.8 * pair + 0.5 * z - 0.4 * z.T)
        graph = Graph.from_edges(*links.nonzero(), pd.RangeIndex(n), directed=True, features=z.astype(np.float32))
        model = timed_fit(f"planted {graph}", LatentSpace(directed=True, random_state=0), graph, pair_features=pair)
        found = np.concatenate([[model.intercept_], model.pair_coef_, model.sender_coef_, model.receiver_coef_])
        linked = np.unique(edge_list(graph))
        disparity = procrustes(x[linked], model.embedding_[linked])[2]
        print(f"  α, β, γ₁, γ₂ = {found.round(3)}; Procrustes disparity {disparity:.4f}")


def latent(data: Path) -> None:
    sampson, groups = load(data, "sampson"), np.load(data / "sampson.npz")["labels"]
    layouts = [LatentSpace(random_state=seed).fit_transform(sampson) for seed in range(10)]
    scores = [adjusted_rand_score(groups, KMeans(3, n_init=10, random_state=0).fit_predict(x)) for x in layouts]
    print(f"sampson: adjusted Rand index {min(scores):.2f} to {max(scores):.2f} over 10 seeds")

    pubmed, rng = load(data, "pubmed"), np.random.default_rng(0)
    held_out, kept = np.split(rng.permutation(edge_list(pubmed)), [pubmed.n_edges // 10])
    pairs = np.concatenate([held_out, rng.integers(pubmed.n_nodes, size=held_out.shape)])
    graph = with_edges(pubmed, kept)
    for dim, inputs in product((2, 16), (replace(graph, features=None), graph)):
        model = timed_fit(f"pubmed {inputs}, dim {dim}", LatentSpace(dim, random_state=0), inputs)
        auc = roc_auc_score(np.arange(len(pairs)) < len(held_out), model.predict_pairs(pairs))
        print(f"  held-out link AUC {auc:.3f}")


if __name__ == "__main__":
    checks = {check.__name__: check for check in (enumeration, ergm, planted, latent)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of public graphs, with statnet's networks in ergm/")
    parser.add_argument("--only", nargs="+", choices=checks, default=checks)
    args = parser.parse_args()
    for name in args.only:
        checks[name](args.data)
