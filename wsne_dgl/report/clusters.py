"""Each cluster as a person sees it, in the report and on the page that asks questions."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from wsne_dgl.report.nodes import captions
from wsne_dgl.runs.run import Run
from wsne_dgl.utils.linear import unit_rows

TYPICAL_NODES = 3
# For each cluster, so that the rows read from a memory-mapped embedding do not grow with the graph.
TYPICAL_CANDIDATES = 1000
PALETTE = ("#3b6fd4", "#d9730d", "#22936c", "#d9486b", "#8a5fd1", "#1593b3", "#a8880a", "#cf5cb0", "#8c6445", "#6c9a1f")
N_COLOURS = 120  # more than the eye tells apart
GOLDEN_ANGLE = 137.508  # successive hues never come close to repeating


@dataclass(frozen=True)
class Cluster:
    """What describes one cluster."""

    number: int
    name: str
    members: np.ndarray  # node positions
    confidence: float  # the mean over its members
    typical: list[str]  # captions of the members nearest its centre
    telling: list[str]

    @property
    def size(self) -> int:
        return len(self.members)


def largest_first(labels: np.ndarray) -> np.ndarray:
    """The numbers of the clusters that occur in `labels`."""
    return ranked_by_size(np.bincount(labels))


def ranked_by_size(sizes: np.ndarray) -> np.ndarray:
    """The numbers of the clusters that have nodes, largest first."""
    return np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]


def describe_clusters(run: Run, numbers: Iterable[int]) -> list[Cluster]:
    """Each costs a pass over the labels, so ask only for those that are shown."""
    names, telling = run.names_by_number, dict(enumerate(run.telling_features))
    clusters = []
    for number in map(int, numbers):
        members = np.flatnonzero(run.labels == number)
        confidence = float(run.confidence[members].mean(dtype=np.float64))
        central = captions(run, _by_centrality(run, members)[: 3 * TYPICAL_NODES])  # duplicates often read the same
        typical = list(dict.fromkeys(central))[:TYPICAL_NODES]
        clusters.append(Cluster(number, names.get(number, ""), members, confidence, typical, telling.get(number, [])))
    return clusters


def spread_over(nodes: np.ndarray, most: int) -> np.ndarray:
    """At most so many of the nodes, evenly spaced."""
    return nodes[np.linspace(0, len(nodes) - 1, min(most, len(nodes))).astype(int)]


def colour(number: int) -> str:
    """By number, so that a cluster keeps its colour for as long as it keeps that."""
    number %= N_COLOURS
    if number < len(PALETTE):
        return PALETTE[number]
    return f"oklch({52 + 5 * (number % 3)}% 0.14 {number * GOLDEN_ANGLE % 360:.0f})"


def _by_centrality(run: Run, members: np.ndarray) -> np.ndarray:
    nodes = spread_over(members, TYPICAL_CANDIDATES)
    rows = unit_rows(run.embedding[nodes])
    return nodes[np.argsort(-rows @ rows.mean(axis=0), kind="stable")]
