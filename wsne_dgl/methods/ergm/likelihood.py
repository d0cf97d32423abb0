"""Monte Carlo maximum likelihood: move the coefficients until simulated graphs have the observed statistics."""

import numpy as np
from scipy.integrate import simpson
from scipy.optimize import linprog
from scipy.special import softmax
from tqdm import tqdm

from wsne_dgl.data.graph import Graph
from wsne_dgl.errors import TrainingError
from wsne_dgl.methods.dyads import edge_list
from wsne_dgl.methods.ergm.kernels import Network, shared_partners
from wsne_dgl.methods.ergm.mcmc import BURN_IN, CHAINS, DRAWS, Runaway, Sample, draw_sample
from wsne_dgl.methods.ergm.pseudo_likelihood import Estimate
from wsne_dgl.methods.ergm.terms import Model

MAX_ROUNDS = 100  # the budget of proposals nearly always ends a fit first
MAX_SETBACKS = 6  # each cuts the trust region to a third, so by then no step is left to try
START_RADIUS = 2.0  # in standard deviations of the statistics: about as far as one sample can see
MAX_LENGTHENING = 6  # of the chains in one round, since a short chain misjudges its own autocorrelation
PATH_STOPS = 8  # an even number, for Simpson's rule
MIN_EFFECTIVE_SIZE = 150  # accepted once the budget is spent: the standard errors own up to the rest
ADVICE = "gwesp with a small decay is more stable than triangle or kstar"


def maximize_likelihood(
    graph: Graph,
    model: Model,
    names: list[str],
    starts: list[np.ndarray],
    *,
    effective_size: int,
    max_proposals: int,
    rng: np.random.Generator,
) -> Sample:
    """Newton's method in a trust region, from the best of `starts`. Returns a sample drawn next to the maximum.

    The gradient is the observed statistics less their simulated mean, and the Hessian is their covariance.
    Chains are short while the maximum is far away, and then lengthen until they are worth `effective_size` draws.
    They stop at about `max_proposals` in all, so that a model that never mixes ends too.
    """
    interval = max(128, graph.n_edges // 16)

    def attempt(coef: np.ndarray) -> Sample | None:
        try:
            sample = draw_sample(graph, model, coef, interval, rng)
        except Runaway:
            return None
        return None if sample.whitening is None else sample

    usable = [sample for sample in map(attempt, starts) if sample is not None]
    if not usable:
        raise TrainingError(f"the model is degenerate: from every start, its graphs fill up or freeze; {ADVICE}")

    current = min(usable, key=lambda sample: sample.distance)
    radius, setbacks = START_RADIUS, 0
    budget = max_proposals // (CHAINS * (BURN_IN + DRAWS))  # in units of the interval between draws
    for _ in tqdm(range(MAX_ROUNDS), bar_format="MCMC round {n}, {elapsed}", leave=False, disable=None, delay=3):
        if _has_converged(current, effective_size) or budget <= 0 or setbacks > MAX_SETBACKS:
            break
        if current.distance < 1 + 2 * _noise(current) and current.effective_size < effective_size:
            wanted = current.interval * min(MAX_LENGTHENING, 1.5 * effective_size / current.effective_size)
            interval = max(interval, min(int(wanted), budget))
        budget -= interval
        step = _newton_step(current) * min(1, radius / current.distance)
        proposed = attempt(current.coef + step)
        # The mean of the slopes at its two ends estimates what the step gained.
        if proposed and step @ (current.gradient + proposed.gradient) / 2 > -0.5:
            if current.distance > radius:
                radius *= 2
            current = proposed
        else:
            radius = min(radius, current.distance) / 3
            setbacks += 1

    if _has_converged(current, min(effective_size, MIN_EFFECTIVE_SIZE)):
        _check_spread(current, names)
        return current
    gaps = -current.gradient / current.draws.std(axis=0)
    worst = np.abs(gaps).argmax()
    gap = f"simulated {names[worst]} is {gaps[worst]:+.1f} standard deviations from the observed value"
    if setbacks > MAX_SETBACKS:
        raise TrainingError(
            f"the model is degenerate: steps toward a fit fill or empty its graphs, and {gap}; {ADVICE}"
        )
    raise TrainingError(
        f"the fit did not converge, and the model may be degenerate: {gap}, on {current.effective_size:.0f} "
        f"effective draws; allow more than {max_proposals:,} proposals, or change the terms"
    )


def default_budget(graph: Graph) -> int:
    """Proposals in proportion to the edges, but fewer where many shared partners make each one slow."""
    edges = edge_list(graph)
    network = Network.of(edges, graph.n_nodes, graph.directed)
    neighbors_read = np.mean(shared_partners(network, edges) * network.degrees[edges].sum(axis=1))
    return int(500_000 * max(500, graph.n_edges) / (1 + neighbors_read / 100))


def _noise(sample: Sample) -> float:
    """The distance that Monte Carlo error alone would give."""
    return float(np.sqrt(len(sample.coef) / sample.effective_size))


def _has_converged(sample: Sample, effective_size: int) -> bool:
    return sample.effective_size >= effective_size and sample.distance < 0.2 + 1.5 * _noise(sample)


def _newton_step(sample: Sample) -> np.ndarray:
    assert sample.whitening is not None
    return sample.whitening @ (sample.gradient @ sample.whitening)


def _check_spread(sample: Sample, names: list[str]) -> None:
    """The right mean is not enough: the draws must lie on all sides of the observed graph, and some near it."""
    points = np.unique((sample.draws @ sample.whitening).round(9), axis=0)
    edge = linprog(points.mean(axis=0), A_ub=points, b_ub=np.zeros(len(points)), bounds=(-1, 1))
    if edge.fun < -1e-6:
        raise TrainingError("the estimate may be infinite: no simulated graph is more extreme than the observed one")
    for name, draws in zip(names, sample.draws.T, strict=True):
        if np.mean(np.abs(draws) < draws.std() / 2) < 0.05:
            raise TrainingError(
                f"the model is degenerate: its graphs have {name} far above or far below the observed value; {ADVICE}"
            )


def conclude(graph: Graph, model: Model, sample: Sample, baseline: Estimate, rng: np.random.Generator) -> Estimate:
    """Take a last Newton step, and find the covariance and the log-likelihood there.

    `baseline` has independent pairs, so its likelihood is known. Path sampling integrates the gradient from it.
    """
    step = _newton_step(sample)
    coef = sample.coef + step
    inverse = np.linalg.inv(np.atleast_2d(np.cov(sample.draws.T, aweights=softmax(sample.draws @ step))))
    path = coef - baseline.coef
    interval = max(32, sample.interval // 8)
    try:
        stops = np.linspace(baseline.coef, coef, PATH_STOPS, endpoint=False)
        slopes = [draw_sample(graph, model, stop, interval, rng).gradient @ path for stop in stops]
        gain = simpson([*slopes, 0], dx=1 / len(stops))  # the slope at the maximum is 0
    except Runaway:
        gain = np.nan
    return Estimate(coef, inverse + inverse @ sample.mean_covariance @ inverse, baseline.log_likelihood + gain)
