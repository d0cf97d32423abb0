"""A t-SNE map of a sample of the nodes, in which every cluster appears."""

from dataclasses import dataclass

import numpy as np
from sklearn.manifold import TSNE

from wsne_dgl.report.clusters import Cluster, sample
from wsne_dgl.runs.run import Run
from wsne_dgl.utils.linear import unit_rows

# t-SNE is most of the report's time: these keep it to a couple of seconds on one core.
DOTS = 2000
ITERATIONS = 450
PERPLEXITY = 20


@dataclass(frozen=True)
class Patch:
    """One cluster's dots, with coordinates between 0 and 1."""

    cluster: Cluster
    names: list[str]
    confidence: np.ndarray
    points: np.ndarray  # (len(names), 2)

    @property
    def centre(self) -> np.ndarray:
        """A dot, since the mean of a cluster in two pieces may lie inside another."""
        return self.points[np.square(self.points - np.median(self.points, axis=0)).sum(axis=1).argmin()]


def draw_map(run: Run, clusters: list[Cluster], rng: np.random.Generator) -> list[Patch]:
    """Each cluster gets its share of the dots, rounded up."""
    drawn = [sample(cluster.members, -(-DOTS * cluster.size // len(run.ids)), rng) for cluster in clusters]
    points = _project(unit_rows(run.embedding[np.concatenate(drawn)]))
    parts = np.split(points, np.cumsum([len(nodes) for nodes in drawn[:-1]], dtype=int))
    return [
        Patch(cluster, [str(name) for name in run.ids[nodes]], run.confidence[nodes], part)
        for cluster, nodes, part in zip(clusters, drawn, parts, strict=True)
    ]


def _project(rows: np.ndarray) -> np.ndarray:
    if len(rows) == 1:
        return np.full((1, 2), 0.5)
    points = TSNE(
        perplexity=min(PERPLEXITY, len(rows) / 3),
        learning_rate=len(rows) / 48,  # "auto" without its floor of 50, which scatters a small graph at random
        init="random",  # principal components fail on one column, and on rows that are all the same
        max_iter=ITERATIONS,
        angle=0.8,
        random_state=0,
    ).fit_transform(rows)
    return (points - points.min(axis=0)) / np.maximum(np.ptp(points, axis=0), 1e-12)
