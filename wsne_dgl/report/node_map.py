"""A t-SNE map of a sample of the nodes, in which each of the given clusters appears."""

import math
from dataclasses import dataclass

import numpy as np
from sklearn.manifold import TSNE

from wsne_dgl.report.clusters import Cluster, spread_over
from wsne_dgl.report.nodes import captions
from wsne_dgl.runs.run import Run
from wsne_dgl.utils.linear import unit_rows

# t-SNE is most of the report's time: these keep it to a couple of seconds on one core.
DOTS = 2000
ITERATIONS = 450
PERPLEXITY = 20
TOOLTIP_LENGTH = 80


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
        offsets = self.points - np.median(self.points, axis=0)
        return self.points[np.square(offsets).sum(axis=1).argmin()]


def draw_map(run: Run, clusters: list[Cluster]) -> list[Patch]:
    """Each cluster gets its share of the dots, rounded up."""
    total = sum(cluster.size for cluster in clusters)
    drawn = [spread_over(cluster.members, math.ceil(DOTS * cluster.size / total)) for cluster in clusters]
    points = _project(unit_rows(run.embedding[np.concatenate(drawn)]))
    parts = np.split(points, np.cumsum([len(nodes) for nodes in drawn[:-1]], dtype=int))
    return [
        Patch(cluster, captions(run, nodes, TOOLTIP_LENGTH), run.confidence[nodes], part)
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
