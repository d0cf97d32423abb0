"""The interview: one question at a time, with clusters that follow each answer."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from wsne_dgl.clustering.soft import SoftClusters
from wsne_dgl.constraints.closure import Closure
from wsne_dgl.data.node_ids import locate
from wsne_dgl.errors import InputError
from wsne_dgl.interview.answers import VERDICTS, Answer, Evidence, Pair, ordered
from wsne_dgl.interview.classes import ClassGuide
from wsne_dgl.interview.numbering import keep_numbers
from wsne_dgl.runs.run import Run


class Recent(NamedTuple):
    """Whether the latest answers still help."""

    answers: int
    foreseen: int
    moved: list[int]


class Interview:
    """Ask about one pair at a time, and update the clusters after each answer without training."""

    def __init__(self, model: Any, *, grain: str = "fitted") -> None:
        self._run: Run = model if isinstance(model, Run) else model.run_
        self.node_ids_ = self._run.ids
        self.labels_ = self._run.labels
        self._first_unused = int(self.labels_.max()) + 1
        self._answers: list[Answer] = []
        self._evidence = [Evidence(self._run.constraints[self._run.satisfied])]
        self.set_grain(grain)

    def set_grain(self, grain: str) -> None:
        """Start from "coarser", "fitted" or "finer" clusters. The answers stay."""
        self.grain, self._guide = grain, ClassGuide(self._run, grain)
        self.grains_ = self._guide.counts
        self._update()

    def next_pair(self) -> tuple[Any, Any] | None:
        """The ids of the next two nodes to ask about, or None."""
        skipped = {node for node, _ in self._evidence[-1].skipped}
        pairs = set(map(ordered, self._evidence[-1].skipped))
        for pair in self._guide.questions(self._view):
            if (
                pair[0] not in skipped
                and ordered(pair) not in pairs
                and not np.any(self._view.closure.implied(np.array([pair])))
            ):
                source, target = self.node_ids_[list(pair)].tolist()
                return source, target
        return None

    def answer(self, source: Any, target: Any, verdict: str) -> None:
        """Record "same", "different" or "unsure" for any two nodes."""
        answer = self._checked(source, target, verdict)
        before = self.labels_
        expected = "same" if before[answer.pair[0]] == before[answer.pair[1]] else "different"
        self._evidence.append(self._evidence[-1].after(answer))
        self._update()
        foreseen = None if verdict == "unsure" else verdict == expected
        self._answers.append(replace(answer, foreseen=foreseen, moved=int((before != self.labels_).sum())))

    def move(self, node: Any, cluster: int) -> tuple[Any, Any]:
        """Answer "same" for the node and the cluster's best-attested member, and return that pair."""
        members = np.setdiff1d(np.flatnonzero(self.labels_ == cluster), locate(self.node_ids_, [node], "move"))
        if len(members) == 0:
            raise InputError(f"cluster {cluster} has no other node")
        (anchor,) = self.node_ids_[members[[self.confidence_[members].argmax()]]].tolist()
        self.answer(node, anchor, "same")
        return node, anchor

    def undo(self) -> tuple[Any, Any] | None:
        """Take back the latest answer, and return its pair."""
        if not self._answers:
            return None
        self._evidence.pop()
        self._update()
        source, target = self.node_ids_[list(self._answers.pop().pair)].tolist()
        return source, target

    def replay(self, answers: Iterable[tuple[Any, Any, str]]) -> Self:
        """Take many earlier answers, with one update at the end."""
        for answer in [self._checked(*row) for row in answers]:
            self._answers.append(answer)
            self._evidence.append(self._evidence[-1].after(answer))
        self._update()
        return self

    def ask(self, judge: Callable[[Any, Any], str], n_questions: int) -> Self:
        """Put up to `n_questions` to `judge(source, target)`."""
        for _ in range(n_questions):
            if (pair := self.next_pair()) is None:
                break
            self.answer(*pair, judge(*pair))
        return self

    def recent(self, count: int = 20) -> Recent:
        """How many of the latest answers were foreseen, and how many nodes each moved."""
        answers = [answer for answer in self._answers if answer.foreseen is not None][-count:]
        return Recent(
            len(answers), sum(bool(answer.foreseen) for answer in answers), [answer.moved or 0 for answer in answers]
        )

    @property
    def answers_(self) -> pd.DataFrame:
        """source, target, link, foreseen and moved, oldest first."""
        pairs = np.array([answer.pair for answer in self._answers], np.int64).reshape(-1, 2)
        return self._run.pair_table(
            pairs,
            link=[answer.verdict for answer in self._answers],
            foreseen=pd.array([answer.foreseen for answer in self._answers], "boolean"),
            moved=pd.array([answer.moved for answer in self._answers], "Int64"),
        )

    @property
    def is_repeat_(self) -> bool:
        """Whether the next question is a doubted answer, asked again."""
        return False

    def to_run(self) -> Run:
        """The run with the current clusters and judgements."""
        judgements, labels = self._evidence[-1].judgements, self.labels_
        return replace(
            self._run,
            labels=labels,
            confidence=self.confidence_,
            soft=SoftClusters(labels[:, None].astype(np.int32), self.confidence_[:, None].astype(np.float16)),
            pinned=Closure.of(judgements).nodes,
            constraints=judgements,
            suspicion=np.zeros(len(judgements)),
            telling_features=[[] for _ in range(labels.max() + 1)],
            summary=self._run.summary | {"clusters": len(np.unique(labels))},
        )

    def _checked(self, source: Any, target: Any, verdict: str) -> Answer:
        if verdict not in VERDICTS:
            raise InputError(f'an answer must be "same", "different" or "unsure", found {verdict!r}')
        first, second = locate(self.node_ids_, [source, target], "answer").tolist()
        if first == second:
            raise InputError(f"an answer is about two nodes, found {source!r} twice")
        pair: Pair = (first, second)
        return Answer(pair, verdict)

    def _update(self) -> None:
        self._view = self._guide.view(self._evidence[-1])
        self.labels_ = keep_numbers(self.labels_, self._view.labels, self._first_unused)[self._view.labels]
        self.confidence_ = self._view.confidence.astype(np.float32)
        self._first_unused = max(self._first_unused, int(self.labels_.max()) + 1)
