"""What has been answered, and what follows from it."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from wsne_dgl.constraints.closure import Closure
from wsne_dgl.constraints.judgements import Constraints

VERDICTS = ("same", "different", "unsure")

Pair = tuple[int, int]


@dataclass(frozen=True)
class Answer:
    """One verdict about two node positions. The last two fields are unknown for an answer that was replayed."""

    pair: Pair
    verdict: str
    foreseen: bool | None = None
    moved: int | None = None


@dataclass(frozen=True)
class Evidence:
    """The judgements that stand, which never contradict one another, and the pairs that were skipped."""

    judgements: Constraints
    skipped: tuple[Pair, ...] = ()
    repeated: frozenset[Pair] = frozenset()  # answered more than once, lower node first

    def after(self, answer: Answer) -> Self:
        """The evidence with one more answer, which overrules the earlier ones that it contradicts."""
        pair = ordered(answer.pair)
        old = self.judgements
        earlier = (np.sort(old.pairs) == pair).all(axis=1)
        repeated = self.repeated | {pair} if earlier.any() else self.repeated
        if answer.verdict == "unsure":
            return replace(self, skipped=(*self.skipped, answer.pair), repeated=repeated)
        must = answer.verdict == "same"
        kept = _without_contradictions(old[~earlier], pair, must)
        weight = old.weights.mean() if len(old) else 1.0
        judgements = Constraints(np.r_[kept.pairs, [answer.pair]], np.r_[kept.must, must], np.r_[kept.weights, weight])
        return replace(self, judgements=judgements, repeated=repeated)


def ordered(pair: Pair) -> Pair:
    """The same pair, lower node first."""
    return int(min(pair)), int(max(pair))


def _without_contradictions(judgements: Constraints, pair: Pair, must: bool) -> Constraints:
    """Make room for a new judgement by freeing the less attested of its nodes, so that no two groups collapse."""
    closure = Closure.of(judgements)
    together, apart = closure.implied(np.array([pair]))
    if not (apart if must else together)[0]:
        return judgements
    freed, other = sorted(pair, key=lambda node: np.count_nonzero(judgements.pairs[judgements.must] == node))
    touches_freed = (judgements.pairs == freed).any(axis=1)
    touches_other_group = (closure.group_of(judgements.pairs) == closure.group_of(np.array([other]))).any(axis=1)
    return judgements[~(touches_freed & (judgements.must | (must & touches_other_group)))]
