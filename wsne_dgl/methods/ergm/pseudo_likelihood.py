"""Maximum pseudo-likelihood: a logistic regression of each pair of nodes on its change statistics."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import expit, log_expit

from wsne_dgl.data.graph import Graph
from wsne_dgl.errors import InputError, TrainingError
from wsne_dgl.methods.dyads import count_pairs, edge_list, with_edges
from wsne_dgl.methods.ergm.kernels import Network, change_statistics, shared_partners
from wsne_dgl.methods.ergm.terms import Model
from wsne_dgl.utils.chunks import row_chunks
from wsne_dgl.utils.threads import parallel_map

MAX_NEWTON_STEPS = 200  # a finite estimate takes about ten


@dataclass(frozen=True)
class Estimate:
    """Fitted coefficients, and how sure they are."""

    coef: np.ndarray  # (p,)
    covariance: np.ndarray  # (p, p), with the error that sampling adds
    log_likelihood: float


@dataclass(frozen=True)
class Design:
    """The rows of the regression. Pairs with the same change statistics and state share a row."""

    signed: np.ndarray  # (rows, p) change statistics, negated for non-edges
    weights: np.ndarray  # (rows,) how many pairs a row stands for
    weight_variances: np.ndarray  # (rows,) 0 unless the pairs were sampled


def infinite_estimate(names: list[str], direction: np.ndarray) -> TrainingError:
    """For a likelihood that rises for ever along `direction`, in units that make the statistics comparable."""
    large = np.abs(direction) > 1e-3 * np.abs(direction).max()
    limits = [f"{names[i]} → {'+' if direction[i] > 0 else '-'}inf" for i in np.flatnonzero(large)]
    return TrainingError(
        f"the estimate is infinite ({', '.join(limits)}): no edge can make the observed statistics more extreme; "
        "drop the term, or leave the level out with levels="
    )


def build_design(graph: Graph, model: Model, max_pairs: int, rng: np.random.Generator) -> Design:
    """From every pair if there are at most `max_pairs`, or else from all edges and a weighted sample of the rest."""
    network = Network.of(edge_list(graph), graph.n_nodes, graph.directed)
    width = len(model.kinds)
    sampled = count_pairs(graph) > max_pairs

    def tabulate(chunk: tuple[np.ndarray, np.ndarray]) -> np.ndarray:
        pairs, weights = chunk
        present, changes = change_statistics(network, model, pairs)
        changes[~present] *= -1
        table = pd.DataFrame(changes).assign(weight=weights, variance=weights * np.maximum(weights - 1, 0))
        return table.groupby(list(range(width)), sort=False, as_index=False).sum().to_numpy()

    chunks = _sampled_pairs(graph, max_pairs // 2, width, rng) if sampled else _all_pairs(graph, width)
    rows = np.concatenate(parallel_map(tabulate, chunks))
    return Design(rows[:, :width], rows[:, width], rows[:, width + 1])


def _all_pairs(graph: Graph, width: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    nodes = np.arange(graph.n_nodes)
    for rows in row_chunks(graph.n_nodes, graph.n_nodes * width):
        pairs = np.argwhere(nodes[rows, None] != nodes if graph.directed else nodes[rows, None] < nodes)
        pairs[:, 0] += rows.start
        yield pairs, np.ones(len(pairs))


def _sampled_pairs(
    graph: Graph, count: int, width: int, rng: np.random.Generator
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Every pair that is linked either way, then `count` uniform pairs and `count` ends of two-step paths.

    Few uniform pairs share a neighbour, yet those decide the triangle terms. A draw weighs the inverse of the
    number of times that the two samples together are expected to hold its pair.
    """
    n = graph.n_nodes
    linked = with_edges(replace(graph, directed=False), edge_list(graph))
    edges = edge_list(linked)
    census = np.concatenate([edges, edges[:, ::-1]]) if graph.directed else edges
    for rows in row_chunks(len(census), width):
        yield census[rows], np.ones(len(census[rows]))

    network, adjacency = Network.of(edges, n, directed=False), linked.adjacency()
    degrees = np.diff(linked.indptr).astype(np.int64)
    paths = (degrees**2).sum()
    for rows in row_chunks(count, 2 * width):
        size = rows.stop - rows.start
        middles = np.repeat(np.arange(n), rng.multinomial(size, degrees**2 / paths))[:, None]
        ends = linked.indices[linked.indptr[middles] + rng.integers(degrees[middles], size=(size, 2))]
        pairs = np.concatenate([rng.integers(n, size=(size, 2)), ends])
        pairs = pairs[(pairs[:, 0] != pairs[:, 1]) & (adjacency[pairs[:, 0], pairs[:, 1]] == 0)]
        expected = count * (1 / n**2 + shared_partners(network, pairs) / paths) * (1 if graph.directed else 2)
        yield pairs, 1 / expected


def _check_identified(rows: np.ndarray, names: list[str]) -> None:
    """Refuse statistics that are constant or repeat one another, since nothing tells their coefficients apart."""
    values, vectors = np.linalg.eigh(rows.T @ rows)
    if len(values) and values[0] <= 1e-13 * values[-1]:
        involved = [names[i] for i in np.flatnonzero(np.abs(vectors[:, 0]) > 1e-4)]
        cause = "no single edge changes it" if len(involved) == 1 else "they are linearly dependent"
        raise InputError(f"{', '.join(involved)} cannot be estimated on this graph: {cause}")


def maximize_pseudo_likelihood(design: Design, names: list[str], free: np.ndarray | None = None) -> Estimate:
    """Newton's method on the coefficients marked `free`, with the others at 0.

    Library solvers stop quietly at a large number when the estimate is infinite. Here that case has a proof: a
    step that makes no pair less likely can be repeated for ever.
    """
    columns = np.arange(len(names)) if free is None else np.flatnonzero(free)
    names = [names[i] for i in columns]
    largest = np.abs(design.signed).max(axis=0)
    basis = np.diag(1 / np.where(largest > 0, largest, 1))[:, columns]
    rows, weights = design.signed @ basis, design.weights
    _check_identified(rows, names)
    coef, margins = np.zeros(basis.shape[1]), np.zeros(len(rows))
    for _ in range(MAX_NEWTON_STEPS):
        misses = expit(-margins)
        inverse = np.linalg.pinv((rows.T * (weights * misses * (1 - misses))) @ rows, rcond=0, hermitian=True)
        step = inverse @ ((weights * misses) @ rows)
        shift, value = rows @ step, weights @ log_expit(margins)
        if np.abs(shift).max() < 1e-7:
            sampling = (rows.T * (design.weight_variances * misses**2)) @ rows
            return Estimate(basis @ (coef + step), basis @ (inverse + inverse @ sampling @ inverse) @ basis.T, value)
        if shift.min() > -1e-7 * shift.max():
            raise infinite_estimate(names, step)
        while weights @ log_expit(margins + shift) < value - 1e-10 * abs(value):
            step, shift = step / 2, shift / 2
        coef, margins = coef + step, margins + shift
    raise TrainingError("the pseudo-likelihood did not converge: some terms are close to linearly dependent")
