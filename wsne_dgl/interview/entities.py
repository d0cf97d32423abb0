"""An interview about many small entities."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import expit

from wsne_dgl.constraints.judgements import Constraints
from wsne_dgl.entities.calibration import calibrated
from wsne_dgl.entities.candidates import Candidates
from wsne_dgl.entities.influence import WEAKEST_MERGE, with_surroundings
from wsne_dgl.entities.linkage import Dendrogram
from wsne_dgl.entities.model import Entities
from wsne_dgl.entities.pair_model import learn
from wsne_dgl.entities.resolution import Resolution, soft_entities, with_copies, with_fitted_cut
from wsne_dgl.interview.answers import DOUBT, Evidence, Question
from wsne_dgl.interview.entity_questions import chance_wrong_of_latest, merges_and_splits
from wsne_dgl.pairs.suspicion import suspicion
from wsne_dgl.runs.run import Run

CUT_FACTORS = {"coarser": 1 / 3, "fitted": 1.0, "finer": 2.0}  # times the strength down to which clusters merge
# The pair model is refitted after this many answers, and then each time they grow by a half. More often, it jitters.
FIRST_LESSON, LESSON_GROWTH = 5, 1.5
# With more candidates than this, a round takes too long. The interview then keeps the pair model, and works on the
# records of the most doubtful clusters.
LIVE_PAIRS = 500_000
FOCUS_RECORDS = 5000
STRANGER_SHARE = 0.01  # of a link out of its cluster that counts towards how typical a record is


@dataclass(frozen=True, eq=False)
class Lesson:
    """Some records, with what is believed about their candidates before the latest answers."""

    records: np.ndarray  # sorted positions; everything below is in places among these
    candidates: Candidates
    log_odds: np.ndarray
    cut: float

    def among(self, judgements: Constraints) -> Constraints:
        """The judgements about two of these records."""
        inside = judgements[np.flatnonzero(np.isin(judgements.pairs, self.records).all(axis=1))]
        return replace(inside, pairs=np.searchsorted(self.records, inside.pairs))

    def tree(self, judgements: Constraints) -> tuple[np.ndarray, Dendrogram]:
        """Each candidate's chance, and the merges that follow from them."""
        kept, unsettled = self.among(judgements), np.zeros(len(self.records), bool)
        chances = expit(with_surroundings(self.candidates, self.log_odds, kept))
        kept = with_copies(self.candidates, chances, kept)
        return chances, Dendrogram.grow(self.candidates.pairs, chances, kept, unsettled, floor=WEAKEST_MERGE)


class EntityGuide:
    """The run's candidates, and the pair model as it was last refitted."""

    def __init__(self, run: Run, entities: Entities, grain: str) -> None:
        self.run, self.entities, self.is_fitted = run, entities, grain == "fitted"
        self.fitted, self.watched = Evidence.of(run), np.arange(len(run.ids))
        self._is_live = len(entities.candidates.pairs) <= LIVE_PAIRS
        self._focus = np.ones(run.labels.max() + 1, bool) if self._is_live else _doubtful_clusters(run)
        self._first = self._about(self._focus, entities.pair_model.cut)

        tree = self._first.tree(self.fitted.judgements)[1]
        n_fitted, n_in_focus = len(np.unique(run.labels)), len(np.unique(run.labels[self._first.records]))
        unmerged = n_fitted - n_in_focus + int(tree.groups.max()) + 1
        cut, has_count = self._first.cut, run.summary.get("parameters", {}).get("n_clusters") is not None
        self._keeps_cut = has_count or not self.is_fitted  # the user has said how many clusters to have
        if has_count:
            cut = float(np.r_[tree.strengths, WEAKEST_MERGE].take(unmerged - n_fitted, mode="clip"))
        self.grains = {name: unmerged - int((tree.strengths > cut * by).sum()) for name, by in CUT_FACTORS.items()}
        self.grains["fitted"] = n_fitted
        self._first = replace(self._first, cut=min(cut * CUT_FACTORS[grain], 0.99))
        self._latest = b"", self._first

    def view(self, evidence: Evidence) -> "EntityView":
        """The entities under this evidence."""
        return EntityView(self, evidence)

    def lesson(self, judgements: Constraints, is_new: np.ndarray) -> Lesson:
        """What to cluster these judgements with. It changes only now and then, so the latest is kept."""
        if self._is_live:
            taught = ~is_new | (np.cumsum(is_new) <= _answers_learnt_from(int(is_new.sum())))
            if not is_new[taught].any():
                return self._first
            key = judgements.pairs[taught].tobytes() + judgements.must[taught].tobytes()
            if key != self._latest[0]:
                self._latest = key, self._taught_by(judgements[taught])
        else:
            focus = self._focus.copy()
            focus[self.run.labels[judgements.pairs[is_new]]] = True
            if focus.tobytes() != self._latest[0]:
                self._latest = focus.tobytes(), self._about(focus, self._first.cut)
        return self._latest[1]

    def _about(self, focus: np.ndarray, cut: float) -> Lesson:
        """The run's own pair model, for the records of the clusters that `focus` marks."""
        everything, inside = self.entities.candidates, focus[self.run.labels]
        if inside.all():
            return Lesson(self.watched, everything, self.entities.log_odds, cut)
        rows = inside[everything.pairs[:, 0]] & inside[everything.pairs[:, 1]]
        records = np.flatnonzero(inside)
        return Lesson(records, everything.among(records), self.entities.log_odds[rows], cut)

    def _taught_by(self, judgements: Constraints) -> Lesson:
        candidates = self.entities.candidates
        learnt = learn(candidates, judgements, noisy=False)
        cut = self._first.cut
        if not self._keeps_cut:
            cut = with_fitted_cut(learnt, candidates, judgements, borderline=True).model.cut
        return Lesson(self.watched, candidates, learnt.log_odds, cut)


class EntityView:
    """The entities under some evidence. Until there is an answer that the fit lacked, they are the run's."""

    def __init__(self, guide: EntityGuide, evidence: Evidence) -> None:
        self._guide, self._evidence = guide, evidence
        self._is_new = evidence.new_since(guide.fitted)
        self._lesson = lesson = guide.lesson(evidence.judgements, self._is_new)
        self._chances, self._tree = lesson.tree(evidence.judgements)
        n_merges = np.count_nonzero(self._tree.strengths > lesson.cut)
        self._local = self._tree.labels(self._tree.groups.max() + 1 - n_merges)
        self._is_as_fitted = guide.is_fitted and not self._is_new.any()

        labels = guide.run.labels.astype(np.int64)
        if not self._is_as_fitted:
            labels[lesson.records] = labels.max() + 1 + self._local
        self.labels = (np.cumsum(np.bincount(labels) > 0) - 1)[labels]
        self.n_clusters = int(self.labels.max()) + 1

    @cached_property
    def confidence(self) -> np.ndarray:
        """(n,) the chance that each record's entity is right."""
        confidence = self._guide.run.confidence.copy()
        if not self._is_as_fitted:
            kept = self._lesson.among(self._evidence.judgements)
            soft = soft_entities(self._lesson.candidates, self._chances, self._local, kept)
            confidence[self._lesson.records] = soft.best()[1]
        return confidence

    def labels_of(self, nodes: np.ndarray) -> np.ndarray:
        """The entities of some records."""
        return self.labels[nodes]

    def representative(self, members: np.ndarray) -> int:
        """The surest of the members."""
        return int(members[self.confidence[members].argmax()])

    def questions(self) -> Iterator[Question]:
        """Best first."""
        lesson, pairs = self._lesson, self._lesson.candidates.pairs
        judgements = lesson.among(self._evidence.judgements)
        if self._is_new[-1:].any():
            wrong = chance_wrong_of_latest(lesson.candidates, lesson.log_odds, judgements, self._evidence.error_rate)
            if wrong > DOUBT:
                yield Question(tuple(self._evidence.judgements.pairs[-1].tolist()), repeat=True)

        within = self._local[pairs[:, 0]] == self._local[pairs[:, 1]]
        support = self._chances * (within + STRANGER_SHARE)
        typicality = np.bincount(pairs.ravel(), support.repeat(2), len(lesson.records))
        typicality[np.isin(lesson.records, list(self._evidence.unclear))] = -1
        for pair in merges_and_splits(self._tree, lesson.cut, self._local, typicality, judgements):
            yield Question(tuple(lesson.records[pair].tolist()))
        for row in np.argsort(np.abs(self._chances - lesson.cut), kind="stable"):
            yield Question(tuple(lesson.records[pairs[row]].tolist()))

    def as_run(self, numbers: np.ndarray) -> Run:
        """The run with these entities, and with a pair model that has learnt from every answer."""
        run, entities, judgements = self._guide.run, self._guide.entities, self._evidence.judgements
        labels = numbers[self.labels]
        if self._is_as_fitted and np.array_equal(labels, run.labels):
            return run
        learnt = learn(entities.candidates, judgements, noisy=False)
        learnt = with_fitted_cut(learnt, entities.candidates, judgements, borderline=True)
        refitted = calibrated(entities.records, entities.candidates, judgements, Resolution(labels, learnt, judgements))
        soft = soft_entities(entities.candidates, expit(learnt.log_odds), labels, judgements)
        return replace(
            run,
            model=replace(run.model, entities=replace(refitted, next_number=entities.next_number), numbers=None),
            labels=labels,
            confidence=self.confidence,
            soft=soft,
            pinned=np.unique(judgements.pairs),
            constraints=judgements,
            suspicion=suspicion(learnt.held_out, judgements.at_mean_weight_one(), labels),
        )


def _answers_learnt_from(n_answers: int) -> int:
    learnt, upcoming = 0, FIRST_LESSON
    while upcoming <= n_answers:
        learnt, upcoming = upcoming, round(upcoming * LESSON_GROWTH)
    return learnt


def _doubtful_clusters(run: Run) -> np.ndarray:
    """Marks the clusters of the least certain records, and those that they might be in instead."""
    doubtful = np.argsort(run.confidence, kind="stable")[:FOCUS_RECORDS]
    clusters = np.c_[run.labels[doubtful], run.soft.clusters[doubtful]].ravel()
    clusters = clusters[np.sort(np.unique(clusters, return_index=True)[1])]
    focus = np.zeros(run.labels.max() + 1, bool)
    clusters = clusters[clusters < len(focus)]
    sizes = np.bincount(run.labels)[clusters]
    focus[clusters[np.cumsum(sizes) - sizes < FOCUS_RECORDS]] = True
    return focus
