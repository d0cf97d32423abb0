"""How far to trust the clusters, from how often they foresee held-out judgements."""

from dataclasses import astuple, dataclass
from typing import Self

import numpy as np

from wsne_dgl.constraints.judgements import Constraints

# The share of judgements taken to be wrong: normally, and when the user expects errors.
WRONG, NOISY_WRONG = 0.005, 0.07
# Clusters mostly either have nothing to do with the judgements, or much: the rest of the prior grows as skill³.
CHANCE_PRIOR, PRIOR_POWER = 0.15, 3
# A pair is placed by skill if both its nodes are. That would be skill², but related nodes often go wrong together.
PAIR_POWER = 1.6
FEWEST_PAIRS = 15  # held out and not implied: fewer show nothing either way
SURELY_BETTER = 0.98  # than chance, for the verdict to say so
TELLING_PAIRS = 80  # held out, for the verdict to say that it is not
WEAK_SKILL = 0.3  # even where it is real, a skill below this is of little use


@dataclass(frozen=True)
class Tally:
    """Held-out judgements, and how many of them lay within one cluster. Tallies of several folds add up."""

    must_links: int = 0
    must_within: int = 0
    cannot_links: int = 0
    cannot_within: int = 0
    chance_within: float = 0.0  # how many of all those pairs would, if they were random

    @classmethod
    def of(cls, labels: np.ndarray, unseen: Constraints, uniform: np.ndarray) -> Self:
        """`uniform` are the places of a fair sample of the nodes."""
        within = np.equal(*labels[unseen.pairs.T])
        chance = np.square(np.bincount(labels[uniform]) / len(uniform)).sum()
        must, cannot = within[unseen.must], within[~unseen.must]
        return cls(len(must), int(must.sum()), len(cannot), int(cannot.sum()), float(chance * len(unseen)))

    def __add__(self, other: Self) -> Self:
        return type(self)(*(ours + theirs for ours, theirs in zip(astuple(self), astuple(other), strict=True)))

    @property
    def pairs(self) -> int:
        return self.must_links + self.cannot_links

    @property
    def misses(self) -> int:
        return self.must_links - self.must_within + self.cannot_within


@dataclass(frozen=True)
class Reliability:
    """What a tally says, if a share of the nodes, the *skill*, is placed rightly and the rest at random."""

    skill: float
    accuracy: float  # the share of nodes in the right cluster, lucky ones included
    better_than_chance: float  # the probability that there is any skill

    @classmethod
    def of(cls, tally: Tally, n_clusters: int, noisy: bool) -> Self | None:
        """The posterior means. None if the tally is too small."""
        if tally.pairs < FEWEST_PAIRS:
            return None
        skills = np.linspace(0, 1, 201)
        chance, wrong = min(tally.chance_within / tally.pairs, 0.999), NOISY_WRONG if noisy else WRONG
        by_skill = skills**PAIR_POWER
        by_luck = (1 - by_skill) * chance
        must_within, cannot_within = by_luck + (1 - wrong) * by_skill, by_luck + wrong * by_skill
        log_likelihood = _binomial(tally.must_within, tally.must_links, must_within)
        log_likelihood += _binomial(tally.cannot_within, tally.cannot_links, cannot_within)
        prior = skills**PRIOR_POWER
        prior *= (1 - CHANCE_PRIOR) / prior.sum()
        prior[0] = CHANCE_PRIOR
        posterior = prior * np.exp(log_likelihood - log_likelihood.max())
        posterior /= posterior.sum()
        skill = float(posterior @ skills)
        # A guess is right more often in large clusters, but only if skill shows that they are large classes.
        luck = np.interp(skill, [0, 0.5], [min(chance, 1 / n_clusters), min(chance, 0.5)])
        return cls(skill, float(skill + (1 - skill) * luck), float(1 - posterior[0]))


def verdict(tally: Tally | None, reliability: Reliability | None) -> str:
    """One sentence on whether the graph and the features predict the judgements."""
    if tally is None or reliability is None:
        return "There are too few judgements to tell whether these are the clusters that you mean."
    foreseen = f"{tally.pairs - tally.misses:,} of {tally.pairs:,} held-out judgements were foreseen"
    is_weak = reliability.skill < WEAK_SKILL
    if reliability.better_than_chance >= SURELY_BETTER and not is_weak:
        return f"The judgements can be predicted from the graph and its features: {foreseen}."
    if is_weak and tally.pairs >= TELLING_PAIRS:
        return (
            f"The judgements cannot be predicted from the graph and its features: {foreseen}, "
            "which is little better than chance. Do not rely on these clusters."
        )
    return f"There are too few judgements to tell whether the graph and its features predict them: {foreseen}."


def _binomial(hits: int, trials: int, chances: np.ndarray) -> np.ndarray:
    return hits * np.log(chances) + (trials - hits) * np.log1p(-chances)
