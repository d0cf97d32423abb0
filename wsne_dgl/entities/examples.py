"""What the pair model learns from, and how that differs from a fair sample of the candidates.

People pick about as many matches as non-matches, however rare matches are, and an interview picks borderline pairs
whatever their answer. Neither changes the weights of a logistic regression, but the first moves its intercept.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import expit, logit

from wsne_dgl.constraints.judgements import Constraints
from wsne_dgl.entities.candidates import Candidates

# Where a kind of judgement has fewer lookalike pairs than this, guesses from the starting odds make up the rest.
ENOUGH_OF_A_KIND = 8
LEAST_NEAR_SHARE = 0.3  # of the cannot-links, if people picked them
COUNTERWEIGHT = 0.4  # more guesses for each judgement of the other kind, while there are none of this one
GUESSES = 200  # of each kind, which share the weight that is lacking
POPULATION = 10_000  # lookalikes that stand for all: enough to measure a share of 1%
# A fair sample's easiest quarter spans a third as many candidates as its easiest three quarters. Borderline pairs
# leave the easy ones out, which takes that ratio towards 1.
FAIR_RATIO, BORDERLINE_RATIO = 0.5, 0.8


@dataclass(frozen=True)
class Examples:
    """Rows of the candidates to learn from: judged ones first, then guesses."""

    rows: np.ndarray
    must: np.ndarray
    weights: np.ndarray
    offsets: np.ndarray  # what the way in which each was picked adds to log odds at an even prior
    lookalike: np.ndarray  # which are among the pairs that `population` samples
    population: np.ndarray  # rows
    start_share: float  # of matches in the population, before any judgement
    fairness: float  # 1 if the judgements of each kind are a fair sample of that kind, and 0 if they are borderline

    @classmethod
    def of(cls, candidates: Candidates, rows: np.ndarray, judged: Constraints) -> Self:
        """From judgements, and their `rows` among the candidates."""
        rng = np.random.default_rng(0)
        population = np.flatnonzero(candidates.lookalike | ~candidates.lookalike.any())
        if len(population) > POPULATION:
            population = np.sort(rng.choice(population, POPULATION, replace=False))
        start, is_near = candidates.start[population].astype(np.float64), candidates.lookalike[rows]
        start_share = float(np.clip(expit(start).mean(), 1e-4, 0.99))

        # Cannot-links drawn at random are so far apart that they would teach only that anything nearer is a match.
        are_random = np.count_nonzero(is_near & ~judged.must) < LEAST_NEAR_SHARE * np.count_nonzero(~judged.must)
        parts = [(rows, judged.must, judged.weights * (is_near | (not are_random)), is_near)]
        for must in (True, False):
            own, other = (np.count_nonzero(is_near & (judged.must == kind)) for kind in (must, not must))
            lacking = ENOUGH_OF_A_KIND + COUNTERWEIGHT * other / (1 + own) - own
            if lacking > 0:
                chances = expit(start if must else -start)
                drawn = rng.choice(population, GUESSES, p=chances / chances.sum())
                weights = np.full(GUESSES, lacking / GUESSES)
                parts.append((drawn, np.full(GUESSES, must), weights, np.ones(GUESSES, bool)))
        all_rows, kinds, weights, lookalike = map(np.concatenate, zip(*parts, strict=True))

        # Pairs that are far apart were picked in some other way, so they get an offset of their own.
        near, far = (_log_odds_of(kinds[part], weights[part]) for part in (lookalike, ~lookalike))
        offsets = np.where(lookalike, near, far)
        fairness = _fairness(start, candidates.start[rows[is_near]], judged.must[is_near])
        offsets[np.flatnonzero(is_near)] = fairness * near + (1 - fairness) * logit(start_share)
        return cls(all_rows, kinds, weights, offsets, lookalike, population, start_share, fairness)


def _log_odds_of(must: np.ndarray, weights: np.ndarray) -> float:
    return float(np.log((weights[must].sum() + 1) / (weights[~must].sum() + 1)))


def _fairness(population: np.ndarray, scores: np.ndarray, must: np.ndarray) -> float:
    """From the starting odds of the population and of the judged pairs."""
    ratios, counts = [FAIR_RATIO], [1]
    for kind, sign in ((must, 1), (~must, -1)):
        if kind.any():
            quartiles = np.quantile(sign * scores[kind].astype(np.float64), [0.75, 0.25])
            easiest, most = (np.count_nonzero(sign * population >= quartile) + 1 for quartile in quartiles)
            ratios.append(easiest / most)
            counts.append(kind.sum())
    ratio = np.average(ratios, weights=counts)
    return float(np.clip((BORDERLINE_RATIO - ratio) / (BORDERLINE_RATIO - FAIR_RATIO), 0, 1))
