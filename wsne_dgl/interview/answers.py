"""What has been answered, and what follows from it."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from wsne_dgl.constraints.closure import Closure
from wsne_dgl.constraints.judgements import Constraints
from wsne_dgl.entities.candidates import pair_keys
from wsne_dgl.runs.run import Run

VERDICTS = ("same", "different", "unsure")
# A judge is taken to be wrong this often, with the weight of this many repeated questions.
USUAL_ERROR = 0.03
USUAL_ERROR_WEIGHT = 20
DOUBT = 0.4  # the chance of being wrong from which an answer is asked again

Pair = tuple[int, int]


class Question(NamedTuple):
    """Two node positions, the one in question first. A repeat has been answered once, and the answer is in doubt."""

    pair: Pair
    repeat: bool = False


@dataclass(frozen=True)
class Answer:
    """One verdict about two node positions. The last two fields are unknown for an answer that was replayed."""

    pair: Pair
    verdict: str
    foreseen: bool | None = None
    moved: int | None = None


@dataclass(frozen=True, eq=False)
class Evidence:
    """The judgements that stand, oldest first, and what else the answers have shown. Pairs in sets are `ordered`."""

    judgements: Constraints
    skipped: frozenset[Pair] = frozenset()
    confirmed: frozenset[Pair] = frozenset()  # answered twice in the same way
    reversed: frozenset[Pair] = frozenset()  # answered in both ways

    @classmethod
    def of(cls, run: Run) -> Self:
        """The judgements that a fit kept, and the pairs that it was given with no answer."""
        return cls(run.constraints[run.satisfied], skipped=frozenset(map(ordered, run.constraints.unsure)))

    def after(self, answer: Answer) -> Self:
        """The evidence with one more answer, which overrules the earlier ones that it contradicts."""
        pair, old = ordered(answer.pair), self.judgements
        if answer.verdict == "unsure":
            return replace(self, skipped=self.skipped | {pair})
        must = answer.verdict == "same"
        earlier = (old.pairs.min(axis=1) == pair[0]) & (old.pairs.max(axis=1) == pair[1])
        if earlier.any() and (old.must[earlier] == must).all():
            return replace(self, confirmed=self.confirmed | {pair})
        kept = _without_contradictions(old[~earlier], pair, must)
        weight = old.weights.mean() if len(old) else 1.0
        judgements = replace(
            kept,
            pairs=np.r_[kept.pairs, [answer.pair]],
            must=np.r_[kept.must, must],
            weights=np.r_[kept.weights, weight],
        )
        if pair in self.reversed:  # for the second time, so two of its three answers agree
            return replace(self, judgements=judgements, confirmed=self.confirmed | {pair})
        return replace(self, judgements=judgements, reversed=self.reversed | {pair} if earlier.any() else self.reversed)

    def new_since(self, earlier: "Evidence") -> np.ndarray:
        """Marks the judgements that `earlier` lacks."""
        return ~np.isin(_keys(self.judgements), _keys(earlier.judgements))

    @cached_property
    def closure(self) -> Closure:
        """The must-link groups, and the cannot-links between them."""
        return Closure.of(self.judgements)

    @property
    def error_rate(self) -> float:
        """The share of answers that are wrong, as far as the repeated questions show."""
        repeats = len(self.confirmed) + len(self.reversed)
        return (USUAL_ERROR * USUAL_ERROR_WEIGHT + len(self.reversed)) / (USUAL_ERROR_WEIGHT + 2 * repeats)

    @cached_property
    def tied(self) -> frozenset[Pair]:
        """The pairs with one answer each way."""
        return self.reversed - self.confirmed

    @cached_property
    def unclear(self) -> frozenset[int]:
        """The nodes that the judge may be unable to read: those of a skipped pair that no answer is about."""
        return frozenset(node for pair in self.skipped for node in pair if node not in self._group)

    def unit(self, node: int) -> int:
        """A number that two nodes share only if they are known to be the same."""
        return self._group.get(node, -1 - node)

    def is_open(self, pair: Pair) -> bool:
        """Whether a question is neither implied nor skipped, in these words or through the must-links."""
        units = self.units(pair)
        return units[0] != units[1] and units not in self._closed

    def may_repeat(self, pair: Pair) -> bool:
        """Whether an answered pair lacks a second answer that agrees."""
        pair = ordered(pair)
        return pair not in self.skipped and pair not in self.confirmed

    def units(self, pair: Pair) -> Pair:
        """What a question is about: two questions with equal units have the same answer."""
        return ordered((self.unit(pair[0]), self.unit(pair[1])))

    @cached_property
    def _group(self) -> dict[int, int]:
        return dict(zip(self.closure.nodes.tolist(), self.closure.group.tolist(), strict=True))

    @cached_property
    def _closed(self) -> set[Pair]:
        apart = {(low, high) for low, high in self.closure.links.pairs.tolist()}
        return apart | {self.units(pair) for pair in self.skipped}


def ordered(pair: Pair) -> Pair:
    """The same pair, lower node first."""
    return int(min(pair)), int(max(pair))


def _keys(judgements: Constraints) -> np.ndarray:
    """One integer for each judgement, equal only for the same verdict on the same two nodes."""
    return pair_keys(judgements.pairs) << 1 | judgements.must


def _without_contradictions(judgements: Constraints, pair: Pair, must: bool) -> Constraints:
    """Make room for a new judgement by freeing the less attested of its nodes, so that no two groups collapse."""
    if not all((judgements.pairs == node).any() for node in pair):
        return judgements
    closure = Closure.of(judgements)
    together, apart = closure.implied(np.array([pair]))
    if not (apart if must else together)[0]:
        return judgements
    freed, other = sorted(pair, key=lambda node: np.count_nonzero(judgements.pairs[judgements.must] == node))
    touches_freed = (judgements.pairs == freed).any(axis=1)
    touches_other_group = (closure.group_of(judgements.pairs) == closure.group_of(np.array([other]))).any(axis=1)
    return judgements[~(touches_freed & (judgements.must | (must & touches_other_group)))]
