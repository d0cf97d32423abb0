"""Which question about classes is worth most. Worth is the share of all nodes that an answer should put right."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from wsne_dgl.interview.answers import DOUBT, Evidence, Pair, Question, ordered
from wsne_dgl.interview.placement import NOISE, Placement, chances_of
from wsne_dgl.interview.start import Points

CANDIDATES = 1000  # of the sample, the nodes that may be asked about
# After n answers, one about a single node is worth about NODE_WORTH / (n + HEAD_START). Others must beat that.
NODE_WORTH = 0.19
HEAD_START = 20
SMALLEST_STAKE = 0.02  # a class this small is still worth placing, since it shows as a cluster of its own
# The odds that two of k starting clusters are one class are SAME_ODDS · overlap^OVERLAP_POWER / k²: a logistic
# regression on 900 pairs of clusters from fourteen labelled graphs.
SAME_ODDS = 160.0  # twice the fitted figure, since the first partings soon halve it
OVERLAP_POWER = 0.8
MERGE_HINT = 1.0  # each merge so far adds this share to the odds, as a sign that the start was too fine
PARTING_HINT = 0.15  # and each pair of seeds that was parted takes from them
MOST_COMPARED = 10  # the largest k in that regression: a start with more is likelier too fine than right
# Below this share of the mean size, a starting cluster is the likelier to be a fragment the smaller it is.
FRAGMENT, MOST_FRAGMENT_ODDS = 0.8, 8.0
FIT_REFUSALS = 2.0  # answers, for two classes with the usual number of the fit's cannot-links between them
FOUNDED_ODDS = 5.0  # times the overlap, for a class that an answer founded: truly new classes are rare


@dataclass(frozen=True, eq=False)
class ClassQuestions:
    """`points` are those of `sample`. `is_new` marks the judgements that were given after the fit."""

    placement: Placement
    evidence: Evidence
    is_new: np.ndarray
    sample: np.ndarray
    points: Points
    chances: np.ndarray  # (sample, classes)
    judged_classes: np.ndarray  # (judgements, 2)

    def __iter__(self) -> Iterator[Question]:
        """Best first. Each is chosen as though those before it had been asked, so the first few make a good batch."""
        yield from self._doubted_joins()
        for nodes, chosen in self.placement.loose:
            yield Question((nodes[0], self.placement.anchors[chosen][0]))
        merges, asked = self._merges(), len(self.evidence.judgements)
        for question in self._regions():
            while merges and merges[-1][0] > NODE_WORTH / (asked + HEAD_START):
                yield merges.pop()[1]
                asked += 1
            yield question
            asked += 1
        yield from (question for _, question in reversed(merges) if not question.repeat)

    def likeliest_merge(self) -> Pair | None:
        """The best open question about two classes."""
        return next((question.pair for _, question in reversed(self._merges()) if not question.repeat), None)

    @cached_property
    def _labels(self) -> np.ndarray:
        return self.chances.argmax(axis=1)

    def _doubted_joins(self) -> Iterator[Question]:
        """The latest answer, if it is a "same" that merges two classes or that all the other answers speak against."""
        judgements, placement = self.evidence.judgements, self.placement
        if len(judgements) == 0 or not (self.is_new[-1] and judgements.must[-1]):
            return
        node, anchor = judgements.pairs[-1].tolist()
        if not self.evidence.may_repeat((node, anchor)):
            return
        chances = chances_of(placement.left_out_scores()[placement.examples == node])[0]
        error = self.evidence.error_rate
        refusals = (judgements.pairs[:, 0] == node) & ~judgements.must
        chances[self.judged_classes[refusals, 1]] *= error
        right = chances[self.judged_classes[-1, 0]] / chances.sum()
        wrong = error * (1 - right)
        others_rest_on_it = node in placement.seeds or np.count_nonzero(judgements.pairs[judgements.must] == node) > 1
        if others_rest_on_it or wrong / (wrong + right) > DOUBT:
            yield Question((node, anchor), repeat=True)

    def _merges(self) -> list[tuple[float, Question]]:
        """Whether two classes are one, with the worth of asking, the best last."""
        anchors, judgements = self.placement.anchors, self.evidence.judgements
        is_refusal = ~judgements.must & self.is_new
        is_tied = np.array([ordered(pair) in self.evidence.tied for pair in judgements.pairs[is_refusal]], bool)
        rows = np.flatnonzero(is_refusal)
        refusals, refusal = self._between_classes(rows), np.zeros((len(anchors), len(anchors)), np.int64)
        first, second = self.judged_classes[rows].T
        refusal[first, second] = refusal[second, first] = rows

        sizes = np.bincount(self._labels, minlength=len(anchors)) / len(self._labels)
        # The two answers of a tie cancel out.
        against = self._between_classes(rows[~is_tied]) + self._parted_by_fit(sizes)
        odds = self._odds_of_being_one(sizes) * self.evidence.error_rate**against
        worth = odds / (1 + odds) * np.maximum(sizes, SMALLEST_STAKE)[:, None]
        rank = np.argsort(np.argsort(sizes, kind="stable"))
        smaller, larger = np.nonzero(rank[:, None] < rank)
        best = np.argsort(worth[smaller, larger], kind="stable")[-CANDIDATES:]

        merges = []
        for small, large in zip(smaller[best], larger[best], strict=True):
            pair, parting = (int(anchors[small][0]), int(anchors[large][0])), refusal[small, large]
            if self.evidence.is_open(pair):
                merges.append((worth[small, large], Question(pair)))
            elif refusals[small, large] == 1:
                merges.append((worth[small, large], Question(tuple(judgements.pairs[parting].tolist()), repeat=True)))
        return merges

    def _between_classes(self, rows: np.ndarray) -> np.ndarray:
        """(classes, classes): how many of these judgements lie between each two."""
        counts = np.zeros((len(self.placement.anchors),) * 2, np.int64)
        np.add.at(counts, tuple(self.judged_classes[rows].T), 1)
        return counts + counts.T

    def _parted_by_fit(self, sizes: np.ndarray) -> np.ndarray:
        """(classes, classes): how many answers the fit's cannot-links are worth.

        Its strays put a few even across a cut through one class, so they count by their share of the usual number.
        """
        rows = np.flatnonzero(~self.evidence.judgements.must & ~self.is_new)
        usual = 2 * len(rows) * np.outer(sizes, sizes)
        return FIT_REFUSALS * self._between_classes(rows) / (usual + FIT_REFUSALS)

    def _odds_of_being_one(self, sizes: np.ndarray) -> np.ndarray:
        """(classes, classes): from the share of one's nodes that might be in the other, before any cannot-link."""
        sharp = np.square(self.chances) / np.square(self.chances).sum(axis=1, keepdims=True)
        overlap = sharp.T @ sharp
        overlap /= overlap.sum(axis=1, keepdims=True) + 1e-12

        seeds, judgements = self.placement.seeds, self.evidence.judgements
        n_seeded = self.placement.class_of_cluster.max() + 1
        merged = len(seeds) - n_seeded
        parted = np.count_nonzero(np.isin(judgements.pairs[~judgements.must], seeds).all(axis=1))
        hint = (1 + MERGE_HINT * merged) / (1 + PARTING_HINT * parted)
        odds = SAME_ODDS * hint * overlap**OVERLAP_POWER / min(len(overlap) + merged, MOST_COMPARED) ** 2
        odds *= np.clip(FRAGMENT / (len(sizes) * sizes + 1e-9), 1, MOST_FRAGMENT_ODDS)[:, None]
        odds[n_seeded:] = FOUNDED_ODDS * overlap[n_seeded:]
        return odds

    def _regions(self) -> Iterator[Question]:
        """The nodes whose class says most about the doubtful ones, each against the class that it is likeliest in."""
        placement, points = self.placement, self.points
        candidates = slice(CANDIDATES)
        to_examples = points.kernel(placement.points)
        covariance = points.kernel(points.take(candidates))
        covariance -= to_examples @ (placement.precision @ to_examples[candidates].T)

        ranked = np.sort(np.c_[np.zeros(len(self.chances), np.float32), self.chances], axis=1)
        closeness = np.square(1 - ranked[:, -1] + ranked[:, -2]) + 1e-6  # of each node's best two classes
        nodes = self.sample[candidates]
        unasked = ~np.isin(nodes, np.r_[placement.examples, self.evidence.closure.nodes, list(self.evidence.unclear)])
        while unasked.any():
            variance = covariance.diagonal() + NOISE
            worth = closeness @ np.square(covariance) / np.square(variance)
            best = np.where(unasked, worth, -1).argmax()
            unasked[best] = False
            yield Question((int(nodes[best]), int(placement.anchors[self._labels[best]][0])))
            covariance -= np.outer(covariance[:, best], covariance[best] / variance[best])
