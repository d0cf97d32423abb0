"""An interview that lives in a run folder: every change is on disk before it is shown."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from wsne_dgl.errors import InputError
from wsne_dgl.interview.answers import ordered
from wsne_dgl.interview.classes import EAGER_NODES
from wsne_dgl.interview.page.glance import Glance
from wsne_dgl.interview.page.naming import Naming
from wsne_dgl.interview.page.words import Vocabulary
from wsne_dgl.interview.session import Interview
from wsne_dgl.report.clusters import largest_first
from wsne_dgl.runs.answer_file import ANSWERS, AnswerFile
from wsne_dgl.runs.folder import MODEL, read_run, write_run
from wsne_dgl.runs.locking import locked
from wsne_dgl.runs.names import NAMES
from wsne_dgl.runs.run import Run
from wsne_dgl.runs.summary import constraint_facts

# These describe the clusters of the fit, and would be untrue of those that the answers have made.
OUTDATED_FACTS = ("scores", "changes", "verdict")
DESCRIBED_CLUSTERS = 200  # more than a report lists


class Sitting:
    """The interview, its answers and its names. Nodes are positions. One thread at a time may use it.

    The folder is the truth. If another process or the user changes it, the sitting starts again from what is there.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._open()

    def _open(self) -> None:
        stamp, run, self._file = self._stamp(), read_run(self.folder), AnswerFile.read(self.folder)
        answers = self._file.about(run.ids)
        self._saved_answers = _as_set(run.answered)
        self._given = _as_set(run.constraints.pairs) - self._saved_answers
        judged = self._judged_pairs(run)
        withdrawn = self._saved_answers - _as_set(judged)
        self._run = _without_judgements(run, withdrawn)
        self.interview = Interview(self._run)
        if len(answers):
            sources, targets = run.ids[answers["first"]], run.ids[answers["second"]]
            self.interview.replay(zip(sources, targets, answers["verdict"], strict=True))
        self.vocabulary = Vocabulary(run)
        self._one_of_each = pd.Series(run.confidence).groupby(run.labels).idxmax().to_numpy()  # the surest
        self._naming = Naming(self.folder, run)
        self.n_answers = len(answers)
        self.opening = secrets.token_hex(4)  # positions and numbers mean something only within one opening
        self.undone: np.ndarray | None = None  # the pair to ask again
        self._moves: dict[int, int] = {}  # how many answers each move made, by the count of answers after it
        used = run.summary.get("answers", {}).get("used", 0)
        self._reclustered = bool(withdrawn) or len(judged) != used or _reverses_any(answers, run)
        self._renamed = replace(run, names=self._naming.names(run.labels)).names_by_number != run.names_by_number
        self._seen = stamp

    @property
    def current(self) -> Run:
        """The run with the clusters and names of this moment, to be looked at. `save` makes the rest agree."""
        return replace(self.labelled(self.interview.labels_), confidence=self.interview.confidence_)

    def labelled(self, labels: np.ndarray) -> Run:
        """The run with these labels, and with the names that they place."""
        return replace(self._run, labels=labels, names=self._naming.names(labels))

    def glance(self) -> Glance:
        """The clusters of this moment, as soon as a person expects the next question."""
        run = self._run
        if len(run.ids) <= EAGER_NODES or run.model.entities is not None or self.n_answers == 0:
            return Glance.exact(self.interview.labels_)
        others = np.r_[self._one_of_each, self._naming.nodes, self._judged_pairs(run).ravel()]
        return Glance.sampled(self.interview, self.vocabulary.nodes, others.astype(np.int64))

    @property
    def is_saved(self) -> bool:
        """Whether the run's own files say all that the answers and names do."""
        return not (self._reclustered or self._renamed)

    def refresh(self) -> None:
        """Catch up with changes that others made to the folder."""
        if self._stamp() != self._seen:
            self._open()

    def answer(self, first: int, second: int, verdict: str) -> None:
        """Record "same", "different" or "unsure"."""
        source, target = self._run.ids[[first, second]].tolist()
        with self._writing():
            self.interview.answer(source, target, verdict)
            self._record([(source, target, verdict)])

    def move(self, node: int, cluster: int) -> None:
        """Put a node in a cluster, by judging it different from a member of its own and the same as one there."""
        (source,) = self._run.ids[[node]].tolist()
        with self._writing():
            answers = self.interview.move_to(source, cluster)
            self._record(answers)
        if answers:
            self._moves[self.n_answers] = len(answers)

    def expel(self, node: int) -> None:
        """Take a node out of its cluster, by judging it different from the surest other member."""
        labels = self.interview.labels_
        others = np.setdiff1d(np.flatnonzero(labels == labels[node]), [node])
        if len(others) == 0:
            raise InputError("it is already in a cluster of its own")
        self.answer(node, int(others[self.interview.confidence_[others].argmax()]), "different")

    def undo(self) -> None:
        """Take back the latest answer and ask its question again, or take back all that the latest move answered."""
        if self.n_answers == 0:
            raise InputError("there is no answer to undo")
        moved = self._moves.pop(self.n_answers, None)
        pairs = self._file.about(self._run.ids)[["first", "second"]].to_numpy()[-(moved or 1) :]
        with self._writing():
            for _ in pairs:
                self._file = self._file.without_latest(self._run.ids)
                self.interview.undo()
            self._file.write(self.folder)
        self.n_answers -= len(pairs)
        if _as_set(pairs) & self._saved_answers:  # the run itself holds it
            self._open()
        self._reclustered = True
        self.undone = None if moved else pairs[0]

    def rename(self, cluster: int, name: str) -> None:
        """Name a cluster. An empty name takes the old one away."""
        if not (self.interview.labels_ == cluster).any():
            raise InputError(f"there is no cluster {cluster} any more")
        with self._writing():
            self._naming.rename(cluster, name, self.current)
        self._renamed = True

    def set_grain(self, grain: str) -> None:
        """Start from coarser or finer clusters."""
        self.interview.set_grain(grain)
        self._reclustered, self.undone = True, None

    def save(self) -> list[str]:
        """Write the clusters and names into the run. Returns the copies made of tables that the user had edited."""
        self.refresh()
        if self.is_saved:
            return []
        run = self._answered_run() if self._reclustered else read_run(self.folder)
        run, copies = write_run(replace(run, names=self._naming.names(run.labels)), self.folder)
        self._naming = Naming(self.folder, run)
        self._reclustered = self._renamed = False
        self._seen = self._stamp()
        return copies

    def _answered_run(self) -> Run:
        run, judged = self.interview.to_run(), self._judged_pairs(self._run)
        summary = {name: fact for name, fact in run.summary.items() if name not in OUTDATED_FACTS}
        summary["constraints"] = constraint_facts(run.constraints, run.satisfied, run.suspicion, run.ids)
        summary["answers"] = {"used": len(judged), "overruled": 0, "unknown": len(self._file.rows) - self.n_answers}
        summary["interviewed"] = True
        telling = run.telling_features
        if not self.vocabulary.is_empty:
            telling = [[] for _ in range(run.labels.max() + 1)]
            for number in largest_first(run.labels)[:DESCRIBED_CLUSTERS]:
                telling[number] = self.vocabulary.telling(run.labels, number)
        answered = np.array(sorted(_as_set(judged) - self._given), np.int64).reshape(-1, 2)
        return replace(run, summary=summary, telling_features=telling, answered=answered)

    def _judged_pairs(self, run: Run) -> np.ndarray:
        answers = self._file.about(run.ids)
        return answers.loc[answers["verdict"] != "unsure", ["first", "second"]].to_numpy()

    def _record(self, answers: list[tuple[Any, Any, str]]) -> None:
        for source, target, verdict in answers:
            self._file = self._file.with_answer(source, target, verdict)
            self._reclustered |= verdict != "unsure"
        self._file.write(self.folder)
        self.n_answers += len(answers)
        self.undone = None

    @contextmanager
    def _writing(self) -> Iterator[None]:
        with locked(self.folder):
            if self._stamp() != self._seen:
                raise InputError("the run folder changed just now, so that was not recorded: try again")
            try:
                yield
            except OSError:
                self._seen = []  # memory is now ahead of the disk, so the next refresh starts again from the disk
                raise
            self._seen = self._stamp()

    def _stamp(self) -> list[tuple[int, int, int] | None]:
        """What changes whenever one of the files does."""
        paths = [self.folder / name for name in (MODEL, ANSWERS, NAMES)]
        found = [path.stat() if path.exists() else None for path in paths]
        return [stat and (stat.st_ino, stat.st_mtime_ns, stat.st_size) for stat in found]


def _as_set(pairs: np.ndarray | None) -> set[tuple[int, int]]:
    """Each pair with its lower node first."""
    return set() if pairs is None else set(map(tuple, np.sort(pairs).tolist()))


def _reverses_any(answers: pd.DataFrame, run: Run) -> bool:
    """Whether the last word on some pair is the opposite of the run's, as after an edit to the file."""
    given = run.constraints
    must, cannot = _as_set(given.pairs[given.must]), _as_set(given.pairs[~given.must])
    judged = answers[answers["verdict"] != "unsure"]
    latest = {ordered((first, second)): verdict for first, second, verdict in judged.itertuples(index=False)}
    return any(pair in (cannot if verdict == "same" else must) for pair, verdict in latest.items())


def _without_judgements(run: Run, pairs: set[tuple[int, int]]) -> Run:
    if not pairs:
        return run
    kept = np.array([(low, high) not in pairs for low, high in np.sort(run.constraints.pairs).tolist()], bool)
    return replace(run, constraints=run.constraints[kept], suspicion=run.suspicion[kept])
