"""Where an interview stands, in node positions."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from wsne_dgl.interview.answers import Evidence, Question
from wsne_dgl.interview.guide import Guide, View, askable, guide_for
from wsne_dgl.interview.numbering import Numbering
from wsne_dgl.runs.run import Run


@dataclass(frozen=True, eq=False)
class State:
    """The evidence, the clusters that follow from it, and their numbers."""

    guide: Guide
    evidence: Evidence
    view: View
    numbering: Numbering

    @classmethod
    def at_start(cls, run: Run, grain: str) -> Self:
        """Before any answer, with the run's own numbers."""
        guide = guide_for(run, grain)
        numbering = Numbering(np.empty(0, np.int64), run.labels[guide.watched], int(run.labels.max()) + 1)
        return cls.following(numbering, guide, guide.fitted)

    @classmethod
    def following(cls, numbering: Numbering, guide: Guide, evidence: Evidence) -> Self:
        """The state for this evidence, in which clusters keep their earlier numbers."""
        view = guide.view(evidence)
        return cls(guide, evidence, view, numbering.following(view.labels_of(guide.watched), view.n_clusters))

    def under(self, evidence: Evidence, numbering: Numbering | None = None) -> Self:
        """With other evidence, and numbers that follow `numbering` or else this state's."""
        return self.following(numbering or self.numbering, self.guide, evidence)

    def guided_by(self, guide: Guide) -> Self:
        """With the same evidence, from another start."""
        return self.following(replace(self.numbering, watched=self.labels[guide.watched]), guide, self.evidence)

    @cached_property
    def labels(self) -> np.ndarray:
        """Each node's cluster, in the user's numbers."""
        return self.numbering.numbers[self.view.labels]

    @cached_property
    def question(self) -> Question | None:
        """The next one, if there is any."""
        return next(askable(self.view, self.evidence, repeats=True), None)

    def share_moved_since(self, earlier: "State") -> float:
        """Of the watched nodes, those whose number has changed."""
        return float(np.mean(earlier.numbering.watched != self.numbering.watched))

    def as_run(self) -> Run:
        """The run with these clusters, judgements and skipped pairs."""
        run = self.view.as_run(self.numbering.numbers)
        unsure = np.array(sorted(self.evidence.skipped), np.int64).reshape(-1, 2)
        unnamed = range(len(run.telling_features), run.labels.max() + 1)
        return replace(
            run,
            constraints=replace(run.constraints, unsure=unsure),
            telling_features=run.telling_features + [[] for _ in unnamed],
            summary=run.summary | {"clusters": self.view.n_clusters},
        )
