"""Graphs with planted classes, and judgements drawn from classes: for the demo, the tests and the benchmarks."""

from dataclasses import replace

import numpy as np
import pandas as pd

from wsne_dgl.data.graph import Graph


def planted_graph(
    n_nodes: int,
    n_classes: int = 5,
    *,
    degree: float = 10,
    homophily: float = 0.7,
    n_features: int = 32,
    signal: float = 1.5,
    seed: int = 0,
) -> tuple[Graph, np.ndarray]:
    """A graph and its classes. `homophily` of the edges stay in a class, and class means have length `signal`."""
    rng = np.random.default_rng(seed)
    labels = rng.integers(n_classes, size=n_nodes)
    sources = rng.integers(n_nodes, size=int(n_nodes * degree / 2))
    inside = rng.random(len(sources)) < homophily
    targets = np.where(inside, _classmates(labels, sources, rng), rng.integers(n_nodes, size=len(sources)))
    features = None
    if n_features:
        means = rng.standard_normal((n_classes, n_features), np.float32) * np.float32(signal / np.sqrt(n_features))
        features = rng.standard_normal((n_nodes, n_features), np.float32)
        features += means[labels]
    return replace(Graph.from_edges(sources, targets, pd.RangeIndex(n_nodes), features=features), notes={}), labels


def draw_judgements(labels: np.ndarray, each: int, seed: int = 0, wrong: float = 0.0) -> pd.DataFrame:
    """`source,target,link`: up to `each` distinct uniform pairs of each kind, with a share of them made `wrong`."""
    rng = np.random.default_rng(seed)
    nodes = np.flatnonzero(labels >= 0)
    classes = labels[nodes]
    class_size = np.bincount(classes)[classes]
    sources = rng.choice(len(nodes), 2 * each, p=class_size / class_size.sum())
    others = rng.integers(len(nodes), size=(8 * each, 2))
    kinds = np.c_[sources, _classmates(classes, sources, rng)], others[np.not_equal(*classes[others.T])]
    tables = [pd.DataFrame(np.sort(nodes[pairs]), columns=["source", "target"]) for pairs in kinds]
    table = pd.concat([part[part.source != part.target].drop_duplicates()[:each] for part in tables], ignore_index=True)
    must = (labels[table.source] == labels[table.target]) ^ (rng.random(len(table)) < wrong)
    return table.assign(link=np.where(must, "must", "cannot"))


def _classmates(labels: np.ndarray, nodes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    sizes = np.bincount(labels)
    starts = np.cumsum(sizes) - sizes
    return np.argsort(labels, kind="stable")[starts[labels[nodes]] + rng.integers(sizes[labels[nodes]])]
