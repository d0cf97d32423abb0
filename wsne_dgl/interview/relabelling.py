"""Judgements that came from an interview, and the classes that they give in a later fit.

They hang on a few nodes and favour doubtful ones. Held-out pairs then mislead the search, an encoder that is trained on
them memorises the doubtful nodes, and the likelihood of random pairs misjudges k. So the classes are found as the
interview found them: in an embedding that has seen no judgement.
"""

import math

import numpy as np

from wsne_dgl.constraints.contradictions import contradicted
from wsne_dgl.constraints.judgements import Constraints
from wsne_dgl.interview.answers import Evidence
from wsne_dgl.interview.classes import ClassGuide, ClassView
from wsne_dgl.interview.placement import MOST_EXAMPLES
from wsne_dgl.runs.run import Run

MIN_ANSWERS = 15  # fewer hardly change a fit
# Random pairs seldom share a node unless they take in most of the graph, and an interview's nearly all have an anchor.
MOST_JUDGED_SHARE = 0.4
ANCHOR_JUDGEMENTS, ANCHORED_SHARE = 3, 0.8
MOST_PER_NODE = 8  # more are all the pairs of some labelled nodes


def is_from_interview(judgements: Constraints, n_nodes: int) -> bool:
    """Whether consistent judgements have the shape that an interview or `suggest` gives them."""
    nodes, counts = np.unique(judgements.pairs, return_counts=True)
    most_nodes = min(MOST_EXAMPLES, MOST_JUDGED_SHARE * n_nodes)
    if len(nodes) > most_nodes or not MIN_ANSWERS <= len(judgements) <= MOST_PER_NODE * len(nodes):
        return False
    anchored = np.isin(judgements.pairs, nodes[counts >= ANCHOR_JUDGEMENTS]).any(axis=1)
    # A `node,group` table has anchors too, all parted from one another, and it may leave classes out.
    parted = np.unique(judgements.pairs[~judgements.must])
    is_table = np.count_nonzero(~judgements.must) == math.comb(len(parted), 2)
    return bool(anchored.mean() >= ANCHORED_SHARE and not is_table and not contradicted(judgements).any())


def classes_after(unguided: Run, judgements: Constraints) -> ClassView:
    """The classes that an interview of `unguided`, a fit with no judgements, has after these."""
    evidence = Evidence(judgements)
    return ClassGuide(unguided, "fitted", seeds_from=evidence).view(evidence)
