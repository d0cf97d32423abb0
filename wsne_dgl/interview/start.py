"""The clusters that an interview about classes starts from, and how alike it takes two nodes to be."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from wsne_dgl.clustering.assignment import assign, soft_clusters
from wsne_dgl.clustering.soft import SoftClusters
from wsne_dgl.clustering.spectral import SpectralMap
from wsne_dgl.clustering.unguided import cluster_sums, emphasised_view, start_clusters
from wsne_dgl.constraints.judgements import Constraints
from wsne_dgl.interview.answers import Evidence
from wsne_dgl.runs.run import Run
from wsne_dgl.utils.linear import unit_rows

# Questions are chosen on a sample, so that the wait does not grow with the graph.
SAMPLE_NODES = 2000
DIRECTIONS = 128
# The kernel's two constants were chosen together on five labelled graphs.
LOCALITY = 1.5  # how fast likeness falls with the cosine
CLUSTER_LIKENESS = 0.1  # what sharing a starting cluster adds
SEED_TRIALS = 50  # of a cluster's members, any of which can stand in for a seed that the judge cannot read
SEED_POOL = 50_000  # nodes among which those are sought
# A judged group seeds a cluster with one member among its most typical fifth, two middling ones, or four odd ones.
ANY_VOTE, LEAST_SUPPORT = 0.25, 0.9


class Points(NamedTuple):
    """Some nodes, as the kernel sees them."""

    directions: np.ndarray  # (m, d) at unit length
    shares: np.ndarray  # (m, k) of each starting cluster

    def kernel(self, other: "Points") -> np.ndarray:
        """(m, other's m): how much the class of one node says about that of another."""
        likeness = self.directions @ (LOCALITY * other.directions.T) - LOCALITY
        np.exp(likeness, out=likeness)
        likeness += self.shares @ (CLUSTER_LIKENESS * other.shares.T)
        return likeness

    def take(self, rows: np.ndarray | slice) -> "Points":
        """Some of the nodes."""
        return Points(self.directions[rows], self.shares[rows])


@dataclass(frozen=True, eq=False)
class Start:
    """A clustering with numbers from 0 and no gaps, which keeps the run's judgements as far as it can."""

    embedding: np.ndarray
    view: SpectralMap
    labels: np.ndarray
    confidence: np.ndarray
    soft: SoftClusters  # in the numbers of `cluster_of_number`
    cluster_of_number: np.ndarray  # -1 for a number with no nodes
    sample: np.ndarray  # positions, in random order

    @classmethod
    def of(cls, run: Run, n_clusters: int | None) -> Self:
        """The run's own clusters for None, and otherwise about so many new ones."""
        z, judgements = run.embedding, run.constraints[run.satisfied]
        labels, confidence, soft = run.labels, run.confidence, run.soft
        if n_clusters is not None:
            labels, confidence, soft = _recut(z, judgements, n_clusters)
        sizes = np.bincount(labels, minlength=soft.clusters.max() + 1)
        cluster_of_number = np.where(sizes > 0, np.cumsum(sizes > 0) - 1, -1)
        rng = np.random.default_rng(0)
        sample = rng.choice(len(z), min(len(z), SAMPLE_NODES), replace=False)
        if run.context is not None:
            # Questions are about the first of the sample. Well-linked nodes are more typical, and easier to judge.
            degrees = np.diff(run.context.adjacency.indptr)[sample]
            sample = sample[np.argsort(rng.exponential(size=len(sample)) / (1 + degrees))]
        view = emphasised_view(z[sample], DIRECTIONS)
        return cls(z, view, cluster_of_number[labels], confidence, soft, cluster_of_number, sample)

    @property
    def n_clusters(self) -> int:
        """How many clusters there are."""
        return int(self.cluster_of_number.max()) + 1

    def points(self, nodes: np.ndarray | slice) -> Points:
        """The kernel's inputs for these nodes."""
        return Points(self.view(self.embedding[nodes]), self.shares(nodes))

    def shares(self, nodes: np.ndarray | slice) -> np.ndarray:
        """(nodes, clusters): the chance of each cluster."""
        numbers = self.soft.clusters[nodes]
        clusters = np.where(numbers >= 0, self.cluster_of_number[numbers], -1)
        # The last column takes the shares of empty clusters, and is dropped.
        shares = np.zeros((len(clusters), self.n_clusters + 1), np.float32)
        np.put_along_axis(shares, clusters, self.soft.probabilities[nodes], axis=1)
        return shares[:, :-1]

    def typical_members(self, typicality: np.ndarray, fitted: Evidence) -> list[np.ndarray]:
        """For each cluster, the nodes that could stand for it, best first. Typical judged nodes lead."""
        stride = 1 + len(self.labels) // SEED_POOL
        one_of_each = np.unique(self.labels, return_index=True)[1]
        nodes = np.unique(np.r_[np.arange(0, len(self.labels), stride), one_of_each, fitted.closure.nodes])
        labels, directions = self.labels[nodes], self.view(self.embedding[nodes])
        centres = unit_rows(cluster_sums(directions, labels, self.n_clusters))
        merit = typicality[nodes] * np.einsum("ij,ij->i", directions, centres[labels])
        support = _group_support(labels, merit, fitted.closure.group_of(nodes))
        order = np.lexsort((-merit, -support, labels))
        by_cluster = np.split(nodes[order], np.cumsum(np.bincount(labels))[:-1])
        return [members[:SEED_TRIALS] for members in by_cluster]


def _group_support(labels: np.ndarray, merit: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """For each node, how well its must-link group stands for its cluster: 0 if unjudged, or if it may be a stray."""
    percentile = pd.Series(merit).groupby(labels).rank(pct=True).to_numpy()
    votes = np.where(groups >= 0, ANY_VOTE + np.square(percentile), 0)
    support = pd.Series(votes).groupby([labels, groups]).transform("sum").to_numpy()
    return np.where(support >= LEAST_SUPPORT, support, 0)


def _recut(z: np.ndarray, judgements: Constraints, n_clusters: int) -> tuple[np.ndarray, np.ndarray, SoftClusters]:
    head = start_clusters(z, Evidence(judgements).closure, seed=0, n_clusters=n_clusters)
    in_doubt = np.zeros(len(judgements), bool)
    found = assign(z, head, soft_clusters(z, head), judgements, in_doubt, noisy=False, n_clusters=head.n_clusters)
    return found.labels, found.confidence, found.soft
