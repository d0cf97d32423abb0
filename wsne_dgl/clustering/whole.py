"""The cluster head for an embedding of any size, found on the judged nodes and a fair sample of the rest."""

from dataclasses import replace

import numpy as np
import pandas as pd

from wsne_dgl.clustering.strategy import Solution, find_clusters
from wsne_dgl.config import Settings
from wsne_dgl.constraints.closure import Closure
from wsne_dgl.constraints.judgements import Constraints

WHOLE_GRAPH_NODES = 10_000  # a sample would save next to nothing
UNIFORM_NODES = 3000
NODES_PER_CLUSTER = 30
# A linear head has nothing left to learn from more. The assignment that follows still keeps every judgement.
PAIRS_OF_EACH_KIND = 50_000
LINKS_PER_GROUP = 1500


def find_head(
    z: np.ndarray,
    constraints: Constraints,
    in_doubt: np.ndarray,
    n_clusters: int | None,
    settings: Settings,
    seed: int,
) -> Solution:
    """`find_clusters`, on as many rows of the (n, d) embedding as it needs."""
    rng = np.random.default_rng(seed)
    rows = draw_rows(constraints, PAIRS_OF_EACH_KIND, rng)
    chosen = constraints[rows]
    nodes = np.union1d(draw_uniform(len(z), n_clusters or 0, rng), chosen.pairs)
    chosen = replace(chosen, pairs=np.searchsorted(nodes, chosen.pairs))
    return find_clusters(z[nodes], chosen, in_doubt[rows], n_clusters, settings, seed)


def draw_rows(constraints: Constraints, each: int, rng: np.random.Generator) -> np.ndarray:
    """The sorted rows of up to `each` random must-links, and as many cannot-links.

    Must-link groups take turns, and only so many each: a huge one would crowd out all that is known of other classes.
    """
    must, cannot = (rng.permutation(np.flatnonzero(constraints.must == kind)) for kind in (True, False))
    groups = pd.Series(Closure.of(constraints[must]).group_of(constraints.pairs[must, 0]))
    turn = groups.groupby(groups).cumcount().to_numpy()
    must = must[np.argsort(turn, kind="stable")[: np.count_nonzero(turn < LINKS_PER_GROUP)]]
    return np.sort(np.r_[must[:each], cannot[:each]])


def draw_uniform(n_nodes: int, n_clusters: int, rng: np.random.Generator) -> np.ndarray:
    """A fair sample of the nodes in random order, with some of each cluster. A small graph gives all of its own."""
    count = max(UNIFORM_NODES, NODES_PER_CLUSTER * n_clusters)
    return rng.choice(n_nodes, n_nodes if n_nodes <= max(WHOLE_GRAPH_NODES, count) else count, replace=False)
