"""What an interview needs from a way of clustering: there is one for classes, and one for many small entities."""

from collections.abc import Iterator
from typing import Protocol

import numpy as np

from wsne_dgl.errors import InputError
from wsne_dgl.interview.answers import Evidence, Question
from wsne_dgl.interview.classes import ClassGuide, class_grains
from wsne_dgl.runs.run import Run

GRAINS = ("coarser", "fitted", "finer")


class View(Protocol):
    """The clusters under some evidence, numbered from 0 with no gaps."""

    n_clusters: int

    @property
    def labels(self) -> np.ndarray:
        """(n,) each node's cluster. On a large graph, this is worked out only on request."""

    @property
    def confidence(self) -> np.ndarray:
        """(n,) the chance that it is right."""

    def labels_of(self, nodes: np.ndarray) -> np.ndarray:
        """The clusters of some nodes, quickly. On a large graph, a few may differ from `labels`."""

    def representative(self, members: np.ndarray) -> int:
        """Of some members of one cluster, the one that best stands for it."""

    def questions(self) -> Iterator[Question]:
        """Best first. They need not be open."""

    def as_run(self, numbers: np.ndarray) -> Run:
        """The run with these judgements and these clusters, each under its entry of `numbers`."""


class Guide(Protocol):
    """What does not change with the answers."""

    fitted: Evidence  # before any answer
    watched: np.ndarray  # all the nodes, or on a large graph a fair sample
    grains: dict[str, int]  # about how many clusters each of `GRAINS` starts with

    def view(self, evidence: Evidence) -> View:
        """A function of the evidence alone, so that undo and replay need nothing else."""


def guide_for(run: Run, grain: str) -> Guide:
    """The guide that suits the run, starting from one of `GRAINS`."""
    if grain not in GRAINS:
        raise InputError(f"the grain must be one of {', '.join(GRAINS)}, found {grain!r}")
    if run.model.entities is None:
        return ClassGuide(run, None if grain == "fitted" else class_grains(run)[grain])
    from wsne_dgl.interview.entities import EntityGuide  # classes need no compiled code

    return EntityGuide(run, run.model.entities, grain)


def askable(view: View, evidence: Evidence, *, repeats: bool) -> Iterator[Question]:
    """The view's questions, without those that are implied, were skipped, or come to the same as an earlier one."""
    asked = set()
    for question in view.questions():
        units = evidence.units(question.pair)
        if question.repeat:
            allowed = repeats and evidence.may_repeat(question.pair)
        else:
            allowed = evidence.is_open(question.pair) and evidence.unclear.isdisjoint(question.pair)
        if allowed and units not in asked:
            asked.add(units)
            yield question
