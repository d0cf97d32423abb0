"""An interview about a few large classes."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from itertools import combinations

import numpy as np
import scipy.sparse as sp

from wsne_dgl.clustering.assignment import KEPT_CANDIDATES, soft_clusters
from wsne_dgl.clustering.head import ClusterHead
from wsne_dgl.clustering.soft import SoftClusters
from wsne_dgl.clustering.unguided import emphasised_view
from wsne_dgl.interview.answers import Evidence, Pair, Question
from wsne_dgl.interview.class_questions import ClassQuestions
from wsne_dgl.interview.placement import VOTE_SHARPNESS, Placement, chances_of, groups_to_place
from wsne_dgl.interview.self_training import SelfTrained
from wsne_dgl.interview.start import Start
from wsne_dgl.pairs.suspicion import suspicion
from wsne_dgl.runs.run import Run
from wsne_dgl.utils.chunks import row_chunks
from wsne_dgl.utils.linear import softmax

COARSER, FINER = 0.6, 1.6  # times the fitted number of clusters: far enough apart to look different
# The starting clusters count for this many answers, and for one more with every few judgements of the fit.
START_WEIGHT = 2.0
FITTED_PER_ANSWER = 5.0
EAGER_NODES = 30_000  # up to here, labelling every node after every answer adds little to the wait
# Votes spread along the edges, as in personalised PageRank, where the edges mostly stay within the clusters.
SPREAD_STEPS = 6
SPREAD_REACH = 0.85
SPREAD_SHARE = 0.35
EDGE_AGREEMENT = (0.45, 0.7)  # the shares of edges within clusters at which votes start to spread, and spread fully
SPREAD_WORK = 3e7  # entries times clusters: past this, spreading adds a second to the wait
HEAD_NODES = 10_000
HEAD_NODE_WEIGHT = 3.0  # against the penalty: the labels are smooth, so they need little shrinkage


def class_grains(run: Run) -> dict[str, int]:
    """How many clusters each grain starts with."""
    n_fitted = int(np.count_nonzero(np.bincount(run.labels)))
    return {
        "coarser": max(1, min(n_fitted - 1, round(COARSER * n_fitted))),
        "fitted": n_fitted,
        "finer": min(len(run.ids), max(n_fitted + 1, round(FINER * n_fitted))),
    }


class ClassGuide:
    """The start, its seeds and the edges.

    It starts from the run's clusters, or from `n_clusters` new ones. Seeds are judged nodes where they can be: the
    fit's, or those of `seeds_from`.
    """

    def __init__(self, run: Run, n_clusters: int | None = None, *, seeds_from: Evidence | None = None) -> None:
        self.run, self.fitted, self.is_fitted = run, Evidence.of(run), n_clusters is None
        self.grains = class_grains(run)
        self.start = Start.of(run, n_clusters)
        self.sample_points = self.start.points(self.start.sample)
        self.operator, self.edge_trust = _spreading_operator(run, self.start.labels)
        typicality = self.start.confidence
        if self.operator is not None:
            votes = self.spread(self.start.shares(slice(None)), self.edge_trust)
            typicality = votes[np.arange(len(votes)), self.start.labels] / (votes.sum(axis=1) + 1e-9)
        self.typical = self.start.typical_members(typicality, seeds_from or self.fitted)
        self.watched = np.arange(len(run.ids))
        if len(run.ids) > EAGER_NODES:
            self.watched = np.union1d(self.start.sample, [members[0] for members in self.typical])

    def view(self, evidence: Evidence) -> "ClassView":
        """The classes under this evidence."""
        return ClassView(self, evidence)

    def spread(self, votes: np.ndarray, share: float) -> np.ndarray:
        """Mix (n, k) votes with those of the nodes around."""
        if self.operator is None:
            return votes
        spread = votes
        for _ in range(SPREAD_STEPS):
            spread = SPREAD_REACH * (self.operator @ spread) + (1 - SPREAD_REACH) * votes
        return (1 - share) * votes + share * spread


class ClassView:
    """The classes under some evidence. Until there is an answer that the fit lacked, they are the start's."""

    def __init__(self, guide: ClassGuide, evidence: Evidence) -> None:
        self._guide, self._evidence, start = guide, evidence, guide.start
        self._is_new = evidence.new_since(guide.fitted)
        weight = START_WEIGHT + len(guide.fitted.judgements) / FITTED_PER_ANSWER
        self._trust = weight / (weight + np.count_nonzero(self._is_new))
        self._trust_in_fit = self._trust * (1 - START_WEIGHT / weight)
        seeds = np.fromiter(_seeds(guide.typical, evidence, self._is_new), np.int64)
        groups = groups_to_place(start, seeds, evidence, self._is_new)
        self._placement = Placement.of(start, seeds, evidence, groups, self._trust)
        self._labeller = SelfTrained.of(self._placement, guide.sample_points, self._trust)
        self.landmarks = np.array([nodes[0] for nodes in self._placement.anchors])
        self.n_clusters = len(self.landmarks)

    @property
    def labels(self) -> np.ndarray:
        """(n,) each node's class."""
        return self._everything[0]

    @property
    def confidence(self) -> np.ndarray:
        """(n,) the chance that it is right."""
        return self._everything[1]

    def labels_of(self, nodes: np.ndarray) -> np.ndarray:
        """The classes of a few nodes. On a large graph, it leaves out the votes of their neighbours."""
        if len(self._guide.watched) == len(self._guide.start.labels) or not self._is_new.any():
            return self.labels[nodes]
        labels = self._labeller.scores(self._guide.start.points(nodes)).argmax(axis=1)
        pinned, classes = self._pinned
        rows = np.isin(nodes, pinned)
        labels[rows] = classes[np.searchsorted(pinned, nodes[rows])]
        return labels

    def representative(self, members: np.ndarray) -> int:
        """The class's anchor; or if that is not among the members, a typical one, or else the surest."""
        preferred = np.concatenate([self.landmarks, *self._guide.typical])
        preferred = preferred[np.isin(preferred, members)]
        return int(preferred[0] if len(preferred) else members[self.confidence[members].argmax()])

    def questions(self) -> Iterator[Question]:
        """Best first."""
        yield from self._questions()
        for node in np.argsort(self.confidence, kind="stable").tolist():
            yield Question((node, int(self.landmarks[self.labels[node]])))
        # Only a batch, or a graph that is nearly all judged, comes this far.
        closure = self._evidence.closure
        units = np.r_[self.landmarks, closure.members[closure.starts], closure.free_nodes(len(self.labels))]
        yield from (Question((node, anchor)) for anchor, node in combinations(units.tolist(), 2))

    def likeliest_merge(self) -> Pair | None:
        """The anchors of the two classes that are likeliest to be one, of those that no judgement parts."""
        return self._questions().likeliest_merge()

    def as_run(self, numbers: np.ndarray) -> Run:
        """The run with these classes, and with a head that gives them to new nodes."""
        run = self._guide.run
        if not self._is_new.any() and self._guide.is_fitted and np.array_equal(numbers[self.labels], run.labels):
            return run
        return self.in_place_of(replace(run, constraints=self._evidence.judgements), numbers)

    def in_place_of(self, run: Run, numbers: np.ndarray) -> Run:
        """The same for any run of these nodes, whatever its embedding. It keeps its own judgements."""
        shape = len(self.labels), min(KEPT_CANDIDATES, self.n_clusters)
        soft = SoftClusters(np.empty(shape, np.int32), np.empty(shape, np.float16))
        for rows, votes in self._votes():
            best = np.argsort(-votes, axis=1, kind="stable")[:, :KEPT_CANDIDATES]
            soft.clusters[rows], soft.probabilities[rows] = numbers[best], np.take_along_axis(votes, best, axis=1)
        head = _head_for(run.embedding, self.labels, self.landmarks)
        alone = soft_clusters(run.embedding, head)
        unexplained = np.flatnonzero(alone.clusters[:, 0] != self.labels)
        judgements, labels = run.constraints, numbers[self.labels]
        # Judged by the head alone, since in the votes each judgement vouches for itself.
        log_odds = run.model.classifier.log_odds(run.embedding, alone, judgements.pairs)
        return replace(
            run,
            model=replace(run.model, head=head, numbers=numbers),
            labels=labels,
            confidence=self.confidence,
            soft=soft,
            pinned=np.union1d(self._evidence.closure.nodes, unexplained),
            suspicion=suspicion(log_odds, judgements.at_mean_weight_one(), labels),
        )

    def _questions(self) -> ClassQuestions:
        points, (pinned, classes) = self._guide.sample_points, self._pinned
        chances = chances_of(self._labeller.scores(points))
        judged_classes = classes[np.searchsorted(pinned, self._evidence.judgements.pairs)]
        sample = self._guide.start.sample
        return ClassQuestions(self._placement, self._evidence, self._is_new, sample, points, chances, judged_classes)

    @cached_property
    def _pinned(self) -> tuple[np.ndarray, np.ndarray]:
        """The sorted nodes whose class follows from the judgements or from being a seed, and their classes."""
        placement, closure = self._placement, self._evidence.closure
        placed = placement.targets.argmax(axis=1)
        # A group that is too old for the regression stays where the fit put it.
        of_group = placement.class_of_cluster[self._guide.start.labels[closure.members[closure.starts]]]
        groups = closure.group_of(placement.examples)
        of_group[groups[groups >= 0]] = placed[groups >= 0]
        nodes, first = np.unique(np.r_[closure.nodes, placement.examples], return_index=True)
        return nodes, np.r_[of_group[closure.group], placed][first]

    @cached_property
    def _everything(self) -> tuple[np.ndarray, np.ndarray]:
        start = self._guide.start
        if not self._is_new.any():
            return self._placement.class_of_cluster[start.labels], start.confidence
        labels, confidence = np.empty(len(start.labels), np.int64), np.empty(len(start.labels), np.float32)
        for rows, votes in self._votes():
            labels[rows], confidence[rows] = votes.argmax(axis=1), votes.max(axis=1)
        # The fit's own confidence rests on held-out judgements, so it counts for as long as those do.
        is_unmoved = labels == self._placement.class_of_cluster[start.labels]
        is_unmoved[self._pinned[0]] = False
        confidence += self._trust_in_fit * is_unmoved * (start.confidence - confidence)
        return labels, confidence

    def _votes(self) -> Iterator[tuple[slice, np.ndarray]]:
        """The chance of each class, for some nodes at a time."""
        guide, start = self._guide, self._guide.start
        chunks = row_chunks(len(start.labels), len(self._placement.examples) + start.embedding.shape[1])
        if not self._is_new.any():
            merging = np.eye(self.n_clusters, dtype=np.float32)[self._placement.class_of_cluster]
            yield from ((rows, start.shares(rows) @ merging) for rows in chunks)
        elif guide.operator is None:
            yield from ((rows, self._own_votes(rows)) for rows in chunks)
        else:
            votes = np.concatenate([self._own_votes(rows) for rows in chunks])
            votes = guide.spread(votes, SPREAD_SHARE * guide.edge_trust * (1 - self._trust))
            yield slice(None), self._with_pins(votes / votes.sum(axis=1, keepdims=True), first=0)

    def _own_votes(self, rows: slice) -> np.ndarray:
        scores = self._labeller.scores(self._guide.start.points(rows))
        votes = (1 - self._lapse) * softmax(VOTE_SHARPNESS * scores) + self._lapse / self.n_clusters
        return self._with_pins(votes, first=rows.start)

    @cached_property
    def _lapse(self) -> float:
        return self._placement.lapse(self._evidence.judgements.pairs[self._is_new])

    def _with_pins(self, votes: np.ndarray, first: int) -> np.ndarray:
        """Make the pinned nodes certain, in the votes of the nodes from `first` on."""
        pinned, classes = self._pinned
        inside = (first <= pinned) & (pinned < first + len(votes))
        votes[pinned[inside] - first] = 0
        votes[pinned[inside] - first, classes[inside]] = 1
        return votes


def _seeds(typical: list[np.ndarray], evidence: Evidence, is_new: np.ndarray) -> Iterator[int]:
    """Each cluster's most typical member that the judge can read, and has not taken away from the others."""
    parted = evidence.judgements.pairs[is_new & ~evidence.judgements.must]
    for members in typical:
        strays = evidence.unclear.union(parted[np.isin(parted[:, 1], members), 0].tolist())
        yield next((node for node in members.tolist() if node not in strays), int(members[0]))


def _head_for(z: np.ndarray, labels: np.ndarray, landmarks: np.ndarray) -> ClusterHead:
    """A linear rule for these labels. `landmarks` has a node of every class."""
    from sklearn.linear_model import LogisticRegression  # only finishing needs it

    if len(landmarks) == 1:
        return ClusterHead(np.zeros((1, z.shape[1]), np.float32), np.zeros(1, np.float32))
    nodes = np.r_[np.arange(0, len(labels), 1 + len(labels) // HEAD_NODES), landmarks]
    view = emphasised_view(z[nodes], z.shape[1])
    weights = np.full(len(nodes), HEAD_NODE_WEIGHT)
    fitted = LogisticRegression(max_iter=500).fit(view(z[nodes]), labels[nodes], sample_weight=weights)
    rule = np.c_[fitted.coef_, fitted.intercept_].astype(np.float32)
    if len(landmarks) == 2:  # scikit-learn then gives the second class against the first
        rule = np.r_[np.zeros_like(rule), rule]
    return ClusterHead(rule[:, :-1], rule[:, -1], view)


def _spreading_operator(run: Run, labels: np.ndarray) -> tuple[sp.csr_array | None, float]:
    """The normalised adjacency with self loops, and how far from 0 to 1 the edges agree with the clusters."""
    if run.context is None:
        return None, 0.0
    adjacency = run.context.adjacency
    if adjacency.nnz == 0 or (adjacency.nnz + len(labels)) * (labels.max() + 1) > SPREAD_WORK:
        return None, 0.0
    agreement = np.mean(labels.repeat(np.diff(adjacency.indptr)) == labels[adjacency.indices])
    trust = float(np.interp(agreement, EDGE_AGREEMENT, (0, 1)))
    if trust == 0:
        return None, 0.0
    looped = adjacency / adjacency.data.mean() + sp.eye_array(len(labels), dtype=np.float32)
    scale = looped.sum(axis=1) ** -0.5
    looped.data *= scale.repeat(np.diff(looped.indptr)) * scale[looped.indices]
    return looped, trust
