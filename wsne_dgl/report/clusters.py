"""Each cluster as the report shows it."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from wsne_dgl.runs.run import Run
from wsne_dgl.utils.linear import unit_rows

TYPICAL_NODES = 4
# Over all clusters, so that the rows read from a memory-mapped embedding do not grow with the graph.
TYPICAL_CANDIDATES = 100_000
PALETTE = ("#3b6fd4", "#ee8a2b", "#2fa37a", "#d9486b", "#8a5fd1", "#21a9c9", "#c9a512", "#de74c1", "#8c6445", "#7fae2e")
GOLDEN_ANGLE = 137.508


@dataclass(frozen=True)
class Cluster:
    number: int
    members: np.ndarray  # node positions
    colour: str
    confidence: float  # the mean over its members
    typical: list[str]
    telling: list[str]

    @property
    def size(self) -> int:
        return len(self.members)


def describe_clusters(run: Run, rng: np.random.Generator) -> list[Cluster]:
    """The clusters that have members, largest first."""
    groups = sorted(pd.Series(run.labels).groupby(run.labels).indices.items(), key=lambda group: -len(group[1]))
    return [
        Cluster(
            int(number),
            members,
            _colour(rank),
            float(run.confidence[members].mean(dtype=np.float64)),
            _most_central(run, sample(members, TYPICAL_NODES + TYPICAL_CANDIDATES // len(groups), rng)),
            run.telling_features[number],
        )
        for rank, (number, members) in enumerate(groups)
    ]


def sample(nodes: np.ndarray, most: int, rng: np.random.Generator) -> np.ndarray:
    return np.sort(rng.choice(nodes, min(most, len(nodes)), replace=False))


def _most_central(run: Run, nodes: np.ndarray) -> list[str]:
    rows = unit_rows(run.embedding[nodes])
    closest = np.argsort(-rows @ rows.mean(axis=0), kind="stable")[:TYPICAL_NODES]
    return [str(name) for name in run.ids[nodes[closest]]]


def _colour(rank: int) -> str:
    if rank < len(PALETTE):
        return PALETTE[rank]
    return f"hsl({rank * GOLDEN_ANGLE % 360:.0f} 58% {38 + 12 * (rank % 3)}%)"
