"""The user's judgements about pairs of nodes."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np


@dataclass(frozen=True, eq=False)
class Constraints:
    """Judged pairs in the order given.

    Parameters
    ----------
    pairs : ndarray of shape (m, 2)
        Node ids, as from `read_constraints`. Inside the library they are node positions.
    must : ndarray of bool, shape (m,)
        True for a must-link, and False for a cannot-link.
    weights : ndarray of float, shape (m,)
        Positive. Only their ratios matter.
    skipped : int, default 0
        How many rows had no answer.
    where : callable, default None
        From the number of a pair to its file and line, for errors.
    group_names : dict, default {}
        For judgements from a `node,group` table, the name of each node's group. Nodes are given as in `pairs`.
    repeats : int, default 0
        How many judgements were left out because they said the same as an earlier one.
    unsure : ndarray of shape (s, 2), default empty
        The pairs that had no answer, given as in `pairs`. They are not suggested again.

    Examples
    --------
    >>> judged = Constraints(np.array([[0, 1], [1, 2]]), must=np.array([True, False]), weights=np.ones(2))
    >>> len(judged), judged[judged.must].pairs.tolist()
    (2, [[0, 1]])
    """

    pairs: np.ndarray
    must: np.ndarray
    weights: np.ndarray
    skipped: int = 0
    where: Callable[[int], str] | None = None
    group_names: dict[Any, str] = field(default_factory=dict)
    repeats: int = 0
    unsure: np.ndarray = field(default_factory=lambda: np.empty((0, 2), np.int64))

    def __len__(self) -> int:
        return len(self.must)

    def __getitem__(self, rows: np.ndarray | slice) -> Self:
        return type(self)(self.pairs[rows], self.must[rows], self.weights[rows], group_names=self.group_names)

    def satisfied_by(self, labels: np.ndarray) -> np.ndarray:
        """Whether each judgement holds.

        Parameters
        ----------
        labels : ndarray of shape (n,)
            The cluster of each node position.

        Returns
        -------
        ndarray of bool, shape (m,)

        Examples
        --------
        >>> judged = Constraints(np.array([[0, 1], [1, 2]]), must=np.array([True, False]), weights=np.ones(2))
        >>> judged.satisfied_by(np.array([0, 0, 0])).tolist()
        [True, False]
        """
        first, second = labels[self.pairs.T]
        return (first == second) == self.must

    def at_mean_weight_one(self) -> Self:
        """The same judgements on the one scale on which the model sees weights.

        Returns
        -------
        Constraints

        Examples
        --------
        >>> judged = Constraints(np.array([[0, 1], [1, 2]]), must=np.array([True, False]), weights=np.array([2.0, 6.0]))
        >>> judged.at_mean_weight_one().weights.tolist()
        [0.5, 1.5]
        """
        return replace(self, weights=self.weights / self.weights.mean()) if len(self) else self

    def without_repeats(self) -> Self:
        """Each judgement about two node positions once: in the place of its first copy, with its highest weight.

        Returns
        -------
        Constraints

        Examples
        --------
        >>> judged = Constraints(np.array([[0, 1], [1, 0]]), must=np.array([True, True]), weights=np.array([1.0, 2.0]))
        >>> once = judged.without_repeats()
        >>> once.pairs.tolist(), once.weights.tolist(), once.repeats
        ([[0, 1]], [2.0], 1)
        """
        low, high = np.sort(self.pairs.astype(np.int64), axis=1).T
        _, firsts, copy_of = np.unique((low << 32 | high) << 1 | self.must, return_index=True, return_inverse=True)
        if len(firsts) == len(self):
            return self
        weights = np.zeros(len(firsts))
        np.maximum.at(weights, copy_of, self.weights)
        order = np.argsort(firsts)
        repeats = self.repeats + len(self) - len(firsts)
        once = self[firsts[order]]
        return replace(once, weights=weights[order], skipped=self.skipped, repeats=repeats, unsure=self.unsure)
