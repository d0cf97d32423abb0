"""The probability that a candidate pair is one entity: logistic regression in two rounds.

The second round also sees what the first made of each record's other pairs. People judge about as many matches as
non-matches, however rare matches are, so the intercept is then moved to the share of matches among the candidates.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import scipy.sparse as sp
from scipy.optimize import minimize
from scipy.special import expit, logit

from wsne_dgl.constraints.judgements import Constraints
from wsne_dgl.entities.candidates import Candidates
from wsne_dgl.entities.comparison import overlap
from wsne_dgl.entities.model import PairModel

PRIOR_VARIANCE = 3.0  # of a weight, for columns that span about 1; from 1 to 10 the clusters hardly differ
# Where a kind of judgement has fewer lookalike pairs than this, guesses from the starting odds make up the rest.
ENOUGH_OF_A_KIND = 30
GUESSES, POPULATION = 300, 50_000  # candidates drawn for guesses of each kind, and for the share of matches
WRONG_SHARE, NOISY_WRONG_SHARE = 0.002, 0.08  # of the judgements, so that a slip does not flatten the odds
FOLDS = 5
LINK_FLOOR = 0.05  # weaker pairs are left out of the second round's graph, which keeps it sparse
SECOND_ROUND = [
    "matches: shared",
    "matches: fewer",
    "matches: more",
    "matches: beside the best",
    "matches: beside both",
]
# More alike never means less likely. These few measures are not of likeness, so their weights may have either sign.
EITHER_SIGN = (": empty", ": fewer", ": more")


@dataclass(frozen=True)
class Examples:
    """Rows of the candidates to learn from: judged ones first, then guesses."""

    rows: np.ndarray
    must: np.ndarray
    weights: np.ndarray
    population: np.ndarray  # a sample of the lookalike rows

    @classmethod
    def of(cls, candidates: Candidates, rows: np.ndarray, judged: Constraints) -> Self:
        """From judgements, and their `rows` among the candidates."""
        rng = np.random.default_rng(0)
        population = np.flatnonzero(candidates.lookalike | ~candidates.lookalike.any())
        if len(population) > POPULATION:
            population = np.sort(rng.choice(population, POPULATION, replace=False))
        parts = [(rows, judged.must, judged.weights)]
        for must in (True, False):
            lacking = ENOUGH_OF_A_KIND - (candidates.lookalike[rows] & (judged.must == must)).sum()
            chances = expit(candidates.start[population].astype(np.float64) * (1 if must else -1))
            if lacking > 0:
                drawn = rng.choice(population, GUESSES, p=chances / chances.sum())
                parts.append((drawn, np.full(GUESSES, must), np.full(GUESSES, lacking / GUESSES)))
        all_rows, kinds, weights = map(np.concatenate, zip(*parts, strict=True))
        return cls(all_rows, kinds, weights, population)


@dataclass(frozen=True)
class Learnt:
    """A pair model, and what it says of the pairs that it was fitted on."""

    model: PairModel
    log_odds: np.ndarray  # for each candidate
    held_out: np.ndarray  # for each judgement, at even prior odds, from a fit without it; 0 if it is no candidate


def learn(candidates: Candidates, constraints: Constraints, noisy: bool) -> Learnt:
    """Fit the pair model to the judgements, of which there may be none."""
    held_out = np.zeros(len(constraints))
    if len(candidates.pairs) == 0:
        return Learnt(PairModel([], np.zeros(1), np.zeros(len(SECOND_ROUND) + 1), 0.5), np.zeros(0), held_out)
    rows = candidates.find(constraints.pairs)
    known = np.flatnonzero(rows >= 0)
    examples = Examples.of(candidates, rows[known], constraints[known].at_mean_weight_one())
    wrong = NOISY_WRONG_SHARE if noisy else WRONG_SHARE

    blocks, names = [candidates.columns], candidates.names
    first, _ = _fit_round(blocks, names, examples, wrong, candidates)
    blocks.append(_from_matches(candidates, _log_odds(blocks, first)))
    second, share = _fit_round(blocks, names + SECOND_ROUND, examples, wrong, candidates)

    inputs, folds = _gather(blocks, examples.rows), np.arange(len(known)) % FOLDS
    for fold in range(min(FOLDS, len(known))):
        left_out, weights = np.flatnonzero(folds == fold), examples.weights.copy()
        weights[left_out] = 0
        fitted = _regress(inputs, names + SECOND_ROUND, replace(examples, weights=weights), wrong, second)
        held_out[known[left_out]] = inputs[left_out] @ fitted
    return Learnt(PairModel(names, first, second, share), _log_odds(blocks, second), held_out)


def score(model: PairModel, candidates: Candidates) -> np.ndarray:
    """The log odds of other candidates under a fitted model. Columns are matched by name."""
    places = [model.names.index(name) if name in model.names else -1 for name in candidates.names]
    first, second = (np.where(np.less(places, 0), 0, weights[places]) for weights in (model.first, model.second))
    blocks = [candidates.columns]
    blocks.append(_from_matches(candidates, _log_odds(blocks, np.r_[first, model.first[-1]])))
    return _log_odds(blocks, np.r_[second, model.second[len(model.names) :]])


def _fit_round(
    blocks: list[np.ndarray], names: list[str], examples: Examples, wrong: float, candidates: Candidates
) -> tuple[np.ndarray, float]:
    """The weights and then the intercept, and the share of lookalikes that are matches."""
    inputs = _gather(blocks, examples.rows)
    weights = _regress(inputs, names, examples, wrong, np.zeros(len(names) + 1))
    odds = _gather(blocks, examples.population) @ weights
    share = _share_of_matches(odds)
    weights[-1] += logit(share)
    return weights, share


def _regress(inputs: np.ndarray, names: list[str], examples: Examples, wrong: float, start: np.ndarray) -> np.ndarray:
    """The weights, and then the intercept at even prior odds."""
    signed = inputs * np.where(examples.must, 1.0, -1.0)[:, None]
    share = (examples.weights @ examples.must + 1) / (examples.weights.sum() + 2)
    offsets = signed[:, -1] * logit(share)
    precisions = np.r_[np.full(len(names), 1 / PRIOR_VARIANCE), 1e-3]

    def cost(weights: np.ndarray) -> tuple[float, np.ndarray]:
        right = expit(signed @ weights + offsets)
        seen = wrong + (1 - 2 * wrong) * right
        slopes = examples.weights * (1 - 2 * wrong) * right * (1 - right) / seen
        return precisions @ weights**2 / 2 - examples.weights @ np.log(seen), precisions * weights - slopes @ signed

    bounds = [(None if name.endswith(EITHER_SIGN) else 0, None) for name in names] + [(None, None)]
    # The cost is flat where every example is far off, so the search starts with the mean example on the boundary.
    start = np.r_[start[:-1], -inputs[:, :-1].mean(axis=0) @ start[:-1]]
    return minimize(cost, start, jac=True, method="L-BFGS-B", bounds=bounds, options={"ftol": 1e-6}).x


def _share_of_matches(log_odds: np.ndarray) -> float:
    """The share that equals the mean probability that it implies, from log odds at an even prior."""
    ratios, share = np.exp(log_odds.clip(-30, 30)), 0.3
    for _ in range(40):
        matches = (ratios / (ratios + (1 - share) / share)).sum()
        share = (matches + 1) / (len(ratios) + 2)
    return float(share)


def _from_matches(candidates: Candidates, log_odds: np.ndarray) -> np.ndarray:
    """The columns of `SECOND_ROUND`: a pair's shared matches, how many each record has, and their best rivals."""
    chances, pairs, n_records = expit(log_odds), candidates.pairs, candidates.n_records
    likely = chances > LINK_FLOOR
    links = sp.csr_array((chances[likely], tuple(pairs[likely].T)), shape=(n_records, n_records))
    links = links + links.T
    sizes = (np.log1p(links.sum(axis=1)) / 3)[pairs.T]
    best = links.max(axis=1).toarray().ravel()[pairs.T]
    columns = [overlap(links, pairs), sizes.min(axis=0), sizes.max(axis=0)]
    return np.array([*columns, chances - best.max(axis=0), chances - best.min(axis=0)], np.float32)


def _gather(blocks: list[np.ndarray], rows: np.ndarray) -> np.ndarray:
    """(len(rows), columns + 1), ending in the intercept's ones."""
    return np.vstack([*(block[:, rows] for block in blocks), np.ones(len(rows))]).T


def _log_odds(blocks: list[np.ndarray], weights: np.ndarray) -> np.ndarray:
    found = np.full(blocks[0].shape[1], weights[-1], np.float32)
    columns = [column for block in blocks for column in block]
    for column, weight in zip(columns, weights[:-1].astype(np.float32), strict=True):
        if weight:
            found += weight * column.astype(np.float32, copy=False)
    return found
