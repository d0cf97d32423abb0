"""Judgements that came from an interview, and the classes that they give in a later fit.

They hang on a few nodes and favour doubtful ones. Held-out pairs then mislead the search, an encoder that is trained on
them memorises the doubtful nodes, and the likelihood of random pairs misjudges k. So the classes are found as the
interview found them: in an embedding that has seen no judgement.
"""

import math

import numpy as np
import pandas as pd

from wsne_dgl.constraints.closure import Closure
from wsne_dgl.constraints.contradictions import contradicted
from wsne_dgl.constraints.judgements import Constraints
from wsne_dgl.entities.candidates import pair_keys
from wsne_dgl.interview.answers import Answer, Evidence
from wsne_dgl.interview.classes import ClassGuide, ClassView
from wsne_dgl.interview.placement import MOST_EXAMPLES
from wsne_dgl.runs.run import Run

MIN_ANSWERS = 15  # fewer hardly change a fit
MOST_PER_NODE = 8  # more are all the pairs of some labelled nodes
# An interview's pairs nearly all have an anchor: a node with a few judgements, where random pairs seldom share a node.
ANCHOR_JUDGEMENTS, ANCHORED_SHARE = 3, 0.8
# They often do once they take in this share of the graph, and an anchor then needs so many times the mean.
DENSE_SHARE, DENSE_ANCHOR = 0.4, 4
LEAST_REFUSED_SHARE = 0.1  # of a long interview's answers, those that part a node from an anchor
MOST_START_FACTOR = 4  # starting clusters for each class that is asked for


def is_from_interview(given: Constraints, n_nodes: int) -> bool:
    """Whether judgements have the shape that an interview or `suggest` gives them."""
    judgements = _standing(given)
    nodes, counts = np.unique(judgements.pairs, return_counts=True)
    if not MIN_ANSWERS <= len(judgements) <= MOST_PER_NODE * len(nodes):
        return False
    is_dense = len(nodes) > DENSE_SHARE * n_nodes
    anchors = nodes[counts >= (DENSE_ANCHOR * counts.mean() if is_dense else ANCHOR_JUDGEMENTS)]
    anchored_ends = np.isin(judgements.pairs, anchors).sum(axis=1)
    if np.mean(anchored_ends > 0) < ANCHORED_SHARE:
        return False

    # A `node,group` table has anchors too, all parted from one another, and it may leave classes out.
    parted = np.unique(judgements.pairs[~judgements.must])
    if np.count_nonzero(~judgements.must) == math.comb(len(parted), 2):
        return False
    # A large one with some other pairs is no longer as plain to see, and deserves the full fit.
    is_long = is_dense or len(nodes) > MOST_EXAMPLES
    if is_long and np.mean((anchored_ends == 1) & ~judgements.must) < LEAST_REFUSED_SHARE:
        return False
    return not contradicted(judgements).any() and len(Closure.of(judgements).sizes) <= MOST_EXAMPLES


def classes_after(unguided: Run, given: Constraints, n_clusters: int | None = None) -> ClassView:
    """The classes that an interview of `unguided`, a fit with no judgements, has after these.

    There are `n_clusters` of them, unless the judgements leave no way to that many.
    """
    evidence = Evidence(_standing(given))
    guide = ClassGuide(unguided, seeds_from=evidence)
    classes = guide.view(evidence)
    if n_clusters is None:
        return classes
    count = guide.start.n_clusters
    while classes.n_clusters < n_clusters and count < min(MOST_START_FACTOR * n_clusters, len(unguided.ids)):
        count += n_clusters - classes.n_clusters
        guide = ClassGuide(unguided, count, seeds_from=evidence)
        classes = guide.view(evidence)
    for _ in range(classes.n_clusters):
        if classes.n_clusters <= n_clusters or (pair := classes.likeliest_merge()) is None:
            break
        evidence = evidence.after(Answer(pair, "same"))
        classes = guide.view(evidence)
    return classes


def _standing(given: Constraints) -> Constraints:
    """One judgement for each pair: the heaviest, or of equals the latest, since a doubted answer is asked again."""
    order = np.argsort(given.weights, kind="stable")
    is_overruled = pd.Index(pair_keys(given.pairs[order])).duplicated(keep="last")
    return given[np.sort(order[~is_overruled])]
