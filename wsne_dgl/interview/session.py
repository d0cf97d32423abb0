"""The interview: one question at a time, with clusters that follow each answer."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import reduce
from itertools import islice
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from wsne_dgl.data.node_ids import locate
from wsne_dgl.errors import InputError
from wsne_dgl.interview.answers import VERDICTS, Answer, Evidence
from wsne_dgl.interview.guide import askable, guide_for
from wsne_dgl.interview.numbering import Numbering
from wsne_dgl.interview.state import State
from wsne_dgl.runs.run import Run
from wsne_dgl.utils.checks import check_count

EXACT_UNDOS = 50  # further back, an undo restores the clusters, but one that had vanished takes a new number


class Recent(NamedTuple):
    """Whether the latest answers still help."""

    answers: int
    foreseen: int  # of those, how many the clusters already agreed with
    moved: list[int]  # for each, how many nodes changed cluster


class Interview:
    """Ask about one pair of nodes at a time, and update the clusters after each answer, without training.

    Parameters
    ----------
    model : WSNE
        Any fitted or loaded model, which is left as it is. The interview starts from its clusters and judgements.
    grain : {"fitted", "coarser", "finer"}, default="fitted"
        Start from the model's clusters, or from fewer or more.

    Attributes
    ----------
    node_ids_ : pandas.Index of shape (n,)
        The user's ids, in the order of the rows below.
    labels_ : ndarray of shape (n,)
        Each node's cluster. Numbers start as the model's and stay put, so a merge leaves a gap.
    confidence_ : ndarray of shape (n,)
        The probability that the cluster is right.
    answers_ : DataFrame
        `source`, `target`, `link`, `foreseen` and `moved`, oldest first. `WSNE.fit` takes it as `constraints`.
    grains_ : dict
        The number of starting clusters for each grain.

    Examples
    --------
    >>> import networkx as nx
    >>> import wsne_dgl as wsne
    >>> graph = nx.karate_club_graph()
    >>> club = nx.get_node_attributes(graph, "club")
    >>> interview = wsne.Interview(wsne.WSNE(random_state=0).fit(graph))
    >>> source, target = interview.next_pair()
    >>> interview.answer(source, target, "same" if club[source] == club[target] else "different")
    >>> _ = interview.ask(lambda source, target: club[source] == club[target], n_questions=40)
    >>> len(set(interview.labels_))
    2
    """

    def __init__(self, model: Any, *, grain: str = "fitted") -> None:
        run = model if isinstance(model, Run) else getattr(model, "run_", None)
        if not isinstance(run, Run):
            raise InputError(f"an interview needs a fitted WSNE model, found {type(model).__name__} with no fit")
        self._run, self.node_ids_ = run, run.ids
        self._state = State.at_start(run, grain)
        self.grain, self.grains_ = grain, self._state.guide.grains
        self._answers: list[Answer] = []
        self._earlier: list[Numbering] = []  # before each of the latest answers

    def next_pair(self) -> tuple[Any, Any] | None:
        """The question that is most worth asking. It stays the same until there is an answer.

        Returns
        -------
        tuple of two node ids, or None
            None when nothing is left to ask. A pair whose answer follows from the others, or that was skipped, is
            never asked. One whose answer is in doubt is asked once more, and `is_repeat_` is then true.

        Examples
        --------
        >>> import networkx as nx, wsne_dgl as wsne
        >>> interview = wsne.Interview(wsne.WSNE(steps=0, random_state=0).fit(nx.karate_club_graph()))
        >>> len(interview.next_pair())
        2
        """
        question = self._state.question
        return None if question is None else self._ids_of(question.pair)

    def next_pairs(self, n: int) -> np.ndarray:
        """A batch of questions that differ from one another, to be answered together.

        Parameters
        ----------
        n : int
            How many.

        Returns
        -------
        ndarray of shape (n, 2)
            Node ids, best first. There are fewer if fewer are open, and none is a repeat.

        Examples
        --------
        >>> import networkx as nx, wsne_dgl as wsne
        >>> interview = wsne.Interview(wsne.WSNE(steps=0, random_state=0).fit(nx.karate_club_graph()))
        >>> interview.next_pairs(5).shape
        (5, 2)
        """
        check_count("the number of pairs", n)
        questions = askable(self._state.view, self._state.evidence, repeats=False)
        pairs = [question.pair for question in islice(questions, n)]
        return self.node_ids_.to_numpy()[np.array(pairs, np.int64).reshape(-1, 2)]

    def answer(self, source: Any, target: Any, verdict: str | bool | None) -> None:
        """Record a judgement about any two nodes, and update the clusters.

        Parameters
        ----------
        source, target : node ids
            They need not be the pair that was asked.
        verdict : {"same", "different", "unsure"}
            True, False and None mean the same. It overrules earlier judgements that it contradicts.

        Examples
        --------
        >>> import networkx as nx, wsne_dgl as wsne
        >>> interview = wsne.Interview(wsne.WSNE(steps=0, random_state=0).fit(nx.karate_club_graph()))
        >>> interview.answer(0, 1, "different")
        >>> bool(interview.labels_[0] == interview.labels_[1])
        False
        """
        answer, before = self._checked(source, target, verdict), self._state
        together = np.equal(*before.view.labels_of(np.array(answer.pair)))
        self._state = before.under(before.evidence.after(answer))
        moved = round(self._state.share_moved_since(before) * len(self.node_ids_))
        foreseen = None if answer.verdict == "unsure" else bool(together) == (answer.verdict == "same")
        self._answers.append(replace(answer, foreseen=foreseen, moved=moved))
        self._earlier = [*self._earlier, before.numbering][-EXACT_UNDOS:]

    def move_to(self, node: Any, cluster: int) -> list[tuple[Any, Any, str]]:
        """Take a node out of its cluster and put it in another. That is two answers, and nodes like it may follow.

        Parameters
        ----------
        node : node id
        cluster : int
            One of `labels_`.

        Returns
        -------
        list of (source, target, verdict)
            "different" from a typical member of its old cluster, if there is one, and "same" as one of the new.

        Examples
        --------
        >>> import networkx as nx, wsne_dgl as wsne
        >>> interview = wsne.Interview(wsne.WSNE(steps=0, random_state=0).fit(nx.karate_club_graph()))
        >>> [verdict for _, _, verdict in interview.move_to(33, interview.labels_[5])]
        ['different', 'same']
        """
        position, labels = self._position(node), self.labels_
        others = np.arange(len(labels)) != position
        joined = np.flatnonzero(others & (labels == cluster))
        left = np.flatnonzero(others & (labels == labels[position]))
        if len(joined) == 0:
            raise InputError(f"cannot move {node!r} to cluster {cluster!r}, which has no other node")
        answers = [(*self._ids_of((position, self._state.view.representative(joined))), "same")]
        if len(left) and labels[position] != cluster:
            answers.insert(0, (*self._ids_of((position, self._state.view.representative(left))), "different"))
        for answer in answers:
            self.answer(*answer)
        return answers

    def undo(self) -> tuple[Any, Any] | None:
        """Take back the latest answer.

        Returns
        -------
        tuple of two node ids, or None
            The pair that it was about, or None if there is no answer.

        Examples
        --------
        >>> import networkx as nx, wsne_dgl as wsne
        >>> interview = wsne.Interview(wsne.WSNE(steps=0, random_state=0).fit(nx.karate_club_graph()))
        >>> interview.answer(0, 33, "same")
        >>> interview.undo()
        (0, 33)
        """
        if not self._answers:
            return None
        undone = self._answers.pop()
        evidence = reduce(Evidence.after, self._answers, self._state.guide.fitted)
        self._state = self._state.under(evidence, self._earlier.pop() if self._earlier else None)
        return self._ids_of(undone.pair)

    def replay(self, answers: pd.DataFrame | Iterable[tuple[Any, Any, Any]]) -> Self:
        """Take many earlier answers at once, with one update at the end.

        Parameters
        ----------
        answers : DataFrame or iterable
            Rows of source, target and verdict, oldest first, such as another interview's `answers_`.

        Returns
        -------
        Interview
            This interview.

        Examples
        --------
        >>> import networkx as nx, wsne_dgl as wsne
        >>> interview = wsne.Interview(wsne.WSNE(steps=0, random_state=0).fit(nx.karate_club_graph()))
        >>> len(interview.replay([(0, 1, "same"), (0, 33, "different")]).answers_)
        2
        """
        if isinstance(answers, pd.DataFrame):
            answers = answers.iloc[:, :3].itertuples(index=False)
        checked = [self._checked(*row) for row in answers]
        self._state = self._state.under(reduce(Evidence.after, checked, self._state.evidence))
        self._answers, self._earlier = self._answers + checked, []
        return self

    def ask(self, judge: Callable[[Any, Any], str | bool | None], n_questions: int) -> Self:
        """Let a function answer, such as a script or a call to a language model.

        Parameters
        ----------
        judge : callable
            Takes two node ids, and returns a verdict as for `answer`. If it raises, the answers so far are kept.
        n_questions : int
            The most to ask.

        Returns
        -------
        Interview
            This interview.

        Examples
        --------
        >>> import networkx as nx, wsne_dgl as wsne
        >>> interview = wsne.Interview(wsne.WSNE(steps=0, random_state=0).fit(nx.karate_club_graph()))
        >>> len(interview.ask(lambda source, target: source % 2 == target % 2, n_questions=3).answers_)
        3
        """
        check_count("the number of questions", n_questions, least=0)
        for _ in range(n_questions):
            if (pair := self.next_pair()) is None:
                break
            self.answer(*pair, judge(*pair))
        return self

    def set_grain(self, grain: str) -> None:
        """Start from other clusters, and keep the answers.

        Parameters
        ----------
        grain : {"fitted", "coarser", "finer"}
            A key of `grains_`.

        Examples
        --------
        >>> import networkx as nx, wsne_dgl as wsne
        >>> interview = wsne.Interview(wsne.WSNE(steps=0, random_state=0).fit(nx.karate_club_graph()))
        >>> interview.set_grain("finer")
        >>> len(set(interview.labels_)) > interview.grains_["fitted"]
        True
        """
        self._state = self._state.guided_by(guide_for(self._run, grain))
        self.grain, self._earlier = grain, []

    def recent(self, count: int = 20) -> Recent:
        """Whether answers still help: it is time to stop when most are foreseen and the rest move few nodes.

        Parameters
        ----------
        count : int, default=20
            How many of the latest answers to look at. Unsure and replayed ones do not count.

        Returns
        -------
        Recent
            `answers`, how many were `foreseen`, and the nodes that each `moved`, an estimate on a large graph.

        Examples
        --------
        >>> import networkx as nx, wsne_dgl as wsne
        >>> interview = wsne.Interview(wsne.WSNE(steps=0, random_state=0).fit(nx.karate_club_graph()))
        >>> interview.answer(5, 6, "same")
        >>> interview.recent().foreseen
        1
        """
        check_count("count", count)
        latest = [answer for answer in self._answers if answer.foreseen is not None][-count:]
        foreseen = sum(answer.foreseen is True for answer in latest)
        return Recent(len(latest), foreseen, [answer.moved or 0 for answer in latest])

    def labels_of(self, nodes: Iterable[Any]) -> np.ndarray:
        """The clusters of some nodes, without labelling all of a large graph. There, a few may differ from `labels_`.

        Parameters
        ----------
        nodes : iterable of m node ids
            The nodes to look up.

        Returns
        -------
        ndarray of shape (m,)

        Examples
        --------
        >>> import networkx as nx, wsne_dgl as wsne
        >>> interview = wsne.Interview(wsne.WSNE(steps=0, random_state=0).fit(nx.karate_club_graph()))
        >>> len(set(interview.replay([(0, 33, "same")]).labels_of([0, 33])))
        1
        """
        positions = np.fromiter(map(self._position, nodes), np.int64)
        return self._state.numbering.numbers[self._state.view.labels_of(positions)]

    def to_run(self) -> Run:
        """The model's run with the current clusters and judgements, ready to be saved.

        Returns
        -------
        Run

        Examples
        --------
        >>> import networkx as nx, wsne_dgl as wsne
        >>> interview = wsne.Interview(wsne.WSNE(steps=0, random_state=0).fit(nx.karate_club_graph()))
        >>> len(interview.replay([(0, 1, "same")]).to_run().constraints)
        1
        """
        return self._state.as_run()

    @property
    def labels_(self) -> np.ndarray:
        """Each node's cluster."""
        return self._state.labels

    @property
    def confidence_(self) -> np.ndarray:
        """The probability that each node's cluster is right."""
        return self._state.view.confidence

    @property
    def is_repeat_(self) -> bool:
        """Whether the next question is a doubted answer, asked again."""
        return self._state.question is not None and self._state.question.repeat

    @property
    def answers_(self) -> pd.DataFrame:
        """The answers so far."""
        return self._run.pair_table(
            np.array([answer.pair for answer in self._answers], np.int64).reshape(-1, 2),
            link=[answer.verdict for answer in self._answers],
            foreseen=pd.array([answer.foreseen for answer in self._answers], "boolean"),
            moved=pd.array([answer.moved for answer in self._answers], "Int64"),
        )

    def _ids_of(self, pair: tuple[int, int]) -> tuple[Any, Any]:
        source, target = self.node_ids_[list(pair)].tolist()
        return source, target

    def _position(self, node: Any) -> int:
        # The index keeps its hash table, where `locate`, which also reads "7" as 7, builds one for each call.
        if isinstance(node, str | int | np.integer) and node in self.node_ids_:
            return int(self.node_ids_.get_loc(node))
        return int(locate(self.node_ids_, [node], "the interview")[0])

    def _checked(self, source: Any, target: Any, verdict: Any) -> Answer:
        if verdict is None:
            verdict = "unsure"
        elif isinstance(verdict, bool | np.bool_):
            verdict = "same" if verdict else "different"
        if not isinstance(verdict, str) or verdict not in VERDICTS:
            raise InputError(f'an answer must be "same", "different" or "unsure", found {verdict!r}')
        first, second = self._position(source), self._position(target)
        if first == second:
            raise InputError(f"an answer is about two nodes, found {source!r} twice")
        return Answer((first, second), verdict)
