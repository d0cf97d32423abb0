"""The probability that a candidate pair is one entity: logistic regression in two rounds.

The second round also sees what the first made of each record's other pairs. Each round's odds are then rescaled to
suit the candidates as a whole, among which matches are far rarer than among the judgements.
"""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp
from scipy.optimize import minimize
from scipy.special import expit, logit

from wsne_dgl.constraints.judgements import Constraints
from wsne_dgl.entities.candidates import Candidates
from wsne_dgl.entities.examples import Examples
from wsne_dgl.entities.model import PairModel
from wsne_dgl.entities.neighbors import overlap

# Of a weight, for columns that span about 1. From a variance of 1 to 10 the clusters hardly differ.
PRIOR_MEAN, PRIOR_VARIANCE = 0.3, 4.0
WRONG_SHARE, NOISY_WRONG_SHARE = 0.02, 0.08  # of the judgements, so that a slip does not flatten the odds
WRONG_PRIOR_COUNT, MOST_WRONG = 50, 0.2  # those shares count as this many judgements, and none is taken to be higher
# The prior keeps the weights small, so the odds usually need stretching: the mean and spread of the log of that slope.
TYPICAL_STRETCH, STRETCH_SPREAD = 0.2, 0.4
SHARE_SPREAD = 1.0  # of the log odds of the share of matches, about what the starting odds make of it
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
class Learnt:
    """A pair model, and what it says of the pairs that it was fitted on."""

    model: PairModel
    log_odds: np.ndarray  # for each candidate
    held_out: np.ndarray  # for each judgement, at even prior odds, from a fit without it; 0 if it is no candidate
    fairness: float = 1.0  # of `Examples`


def learn(candidates: Candidates, constraints: Constraints, noisy: bool) -> Learnt:
    """Fit the pair model to the judgements, of which there may be none."""
    held_out = np.zeros(len(constraints))
    if len(candidates.pairs) == 0:
        return Learnt(PairModel([], np.zeros(1), np.zeros(len(SECOND_ROUND) + 1), 0.5), np.zeros(0), held_out)
    rows = candidates.find(constraints.pairs)
    known = np.flatnonzero(rows >= 0)
    examples = Examples.of(candidates, rows[known], constraints[known].at_mean_weight_one())
    usual = NOISY_WRONG_SHARE if noisy else WRONG_SHARE

    blocks, names = [candidates.columns], candidates.names
    wrong = _wrong_share(_gather(blocks, examples.rows), names, examples, len(known), usual)
    first, _, _ = _fit_round(blocks, names, examples, wrong)
    blocks.append(_from_matches(candidates, _log_odds(blocks, first)))
    second, share, left_out = _fit_round(blocks, names + SECOND_ROUND, examples, wrong)
    held_out[known] = left_out[: len(known)] - logit(share)
    return Learnt(PairModel(names, first, second, share), _log_odds(blocks, second), held_out, examples.fairness)


def score(model: PairModel, candidates: Candidates) -> np.ndarray:
    """The log odds of other candidates under a fitted model. Columns are matched by name."""
    places = [model.names.index(name) if name in model.names else -1 for name in candidates.names]
    first, second = (np.where(np.less(places, 0), 0, weights[places]) for weights in (model.first, model.second))
    blocks = [candidates.columns]
    blocks.append(_from_matches(candidates, _log_odds(blocks, np.r_[first, model.first[-1]])))
    return _log_odds(blocks, np.r_[second, model.second[len(model.names) :]])


def _wrong_share(inputs: np.ndarray, names: list[str], examples: Examples, n_judged: int, usual: float) -> float:
    """The share of wrong judgements, by how many of them the others plainly contradict."""
    left_out = _regress(inputs, names, examples, NOISY_WRONG_SHARE)[1] + examples.offsets
    agreement = expit(np.where(examples.must, left_out, -left_out)[:n_judged])
    wrong = usual
    for _ in range(20):
        as_wrong = wrong * (1 - agreement)
        expected = (as_wrong / (as_wrong + (1 - wrong) * agreement)).sum()
        wrong = (expected + usual * WRONG_PRIOR_COUNT) / (n_judged + WRONG_PRIOR_COUNT)
    return min(float(wrong), MOST_WRONG)


def _fit_round(
    blocks: list[np.ndarray], names: list[str], examples: Examples, wrong: float
) -> tuple[np.ndarray, float, np.ndarray]:
    """The weights and then the intercept, the share of matches, and each example's log odds without it."""
    weights, left_out = _regress(_gather(blocks, examples.rows), names, examples, wrong)
    population = _gather(blocks, examples.population) @ weights
    slope, shift = _fit_scale(left_out, population, examples, wrong)
    slope = 1 + examples.fairness * (slope - 1)
    shift = examples.fairness * shift + (1 - examples.fairness) * logit(examples.start_share)
    weights *= slope
    weights[-1] += shift
    share = np.clip(expit(slope * population + shift).mean(), 1e-4, 0.99)
    return weights, float(share), slope * left_out + shift


def _regress(inputs: np.ndarray, names: list[str], examples: Examples, wrong: float) -> tuple[np.ndarray, np.ndarray]:
    """The weights, ending in the intercept at even prior odds, and each example's log odds had it been left out."""
    signs = np.where(examples.must, 1.0, -1.0)
    signed, offsets = inputs * signs[:, None], examples.offsets * signs
    precisions = np.r_[np.full(len(names), 1 / PRIOR_VARIANCE), 1e-3]
    is_free = np.array([name.endswith(EITHER_SIGN) for name in names] + [True])
    means = np.where(is_free, 0, PRIOR_MEAN)

    def cost(weights: np.ndarray) -> tuple[float, np.ndarray]:
        log_likelihood, slopes = _judged_right(signed @ weights + offsets, examples.weights, wrong)
        drift = weights - means
        return precisions @ drift**2 / 2 - log_likelihood, precisions * drift - slopes @ signed

    bounds = [(None if free else 0, None) for free in is_free]
    weights = minimize(cost, np.zeros(len(bounds)), jac=True, method="L-BFGS-B", bounds=bounds, tol=1e-6).x

    # One Newton step from the full fit comes very close to a fit without the example.
    margins, used = signed @ weights + offsets, weights != 0
    slopes, design = _judged_right(margins, examples.weights, wrong)[1], signed[:, used]
    curvatures = slopes * expit(margins)
    hessian = design.T * curvatures @ design + np.diag(precisions[used])
    reach = np.einsum("ij,ji->i", design, np.linalg.solve(hessian, design.T))
    return weights, inputs @ weights - signs * slopes * reach / (1 - curvatures * reach)


def _judged_right(margins: np.ndarray, weights: np.ndarray, wrong: float) -> tuple[float, np.ndarray]:
    """The log likelihood of judgements of which a share are `wrong`, and its slope in each one's log odds."""
    right = expit(margins)
    seen = wrong + (1 - 2 * wrong) * right
    return weights @ np.log(seen), weights * (1 - 2 * wrong) * right * (1 - right) / seen


def _fit_scale(left_out: np.ndarray, population: np.ndarray, examples: Examples, wrong: float) -> tuple[float, float]:
    """The slope and shift under which each kind of example is likeliest as a draw from that kind in the population."""
    near = examples.lookalike
    scores, weights = left_out[near], examples.weights[near]
    is_match = np.where(examples.must[near], 1 - wrong, wrong)
    start_odds = logit(examples.start_share)

    def cost(unknowns: np.ndarray) -> float:
        stretch, shift = unknowns
        share = np.clip(expit(np.exp(stretch) * population + shift).mean(), 1e-6, 1 - 1e-6)
        chances = expit(np.exp(stretch) * scores + shift)
        as_match, as_other = chances / share, (1 - chances) / (1 - share)
        log_likelihood = weights @ np.log(is_match * as_match + (1 - is_match) * as_other)
        drifts = (stretch - TYPICAL_STRETCH) / STRETCH_SPREAD, (logit(share) - start_odds) / SHARE_SPREAD
        return np.square(drifts).sum() / 2 - log_likelihood

    stretch, shift = minimize(cost, [TYPICAL_STRETCH, start_odds], bounds=[(-2, 2), (-30, 30)], tol=1e-5).x
    return float(np.exp(stretch)), float(shift)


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
