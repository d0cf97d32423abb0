import networkx as nx
import numpy as np
import pytest
import scipy.sparse as sp
from scipy.stats import binom

from wsne_dgl import InputError
from wsne_dgl.io.graphs.convert import as_graph
from wsne_dgl.samplers.walks import PAD, WalkSampler
from wsne_dgl.utils import chunks, threads


def random_graph(weighted, directed, n=9):
    rng = np.random.default_rng(1)
    weights = rng.lognormal(sigma=2, size=(n, n)) if weighted else 1.0
    return as_graph((rng.random((n, n)) < (0.55 if directed else 0.35)) * weights, directed=directed)


def assert_frequencies(counts, chances):
    """Each count along the last axis is plausible under its binomial distribution."""
    trials = counts.sum(axis=-1, keepdims=True)
    assert binom.cdf(counts, trials, chances).min() > 1e-7
    assert binom.sf(counts - 1, trials, chances).min() > 1e-7


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(("p", "q"), [(1, 1), (0.25, 0.25), (0.2, 3), (4, 0.5), (30, 30), (1e9, 1e9), (1e9, 1e-9)])
def test_frequencies_match_the_formula(p, q, weighted, directed):
    graph = random_graph(weighted, directed)
    n, weights = graph.n_nodes, graph.adjacency().toarray().astype(float)
    walks = WalkSampler(graph, 8, p, q).sample(np.tile(np.arange(n), 3000), seed=0)
    assert (walks != PAD).all()

    first_steps = np.bincount(walks[:, 0] * n + walks[:, 1], minlength=n**2).reshape(n, n)
    assert_frequencies(first_steps, weights / weights.sum(axis=1, keepdims=True))

    triples = np.ravel_multi_index((walks[:, :-2], walks[:, 1:-1], walks[:, 2:]), (n, n, n))
    bias = np.where(np.eye(n), 1 / p, np.where(weights > 0, 1, 1 / q))
    shares = bias[:, None, :] * weights
    counts = np.bincount(triples.ravel(), minlength=n**3).reshape(n, n, n)
    assert_frequencies(counts, shares / shares.sum(axis=2, keepdims=True))


def test_a_hub_with_extreme_biases_is_exact():
    """Rejection would take 50,000 trials a step here, and a scan of the hub's row twice as many reads."""
    leaves = 100_000
    star = sp.coo_array((np.ones(leaves), (np.zeros(leaves, int), 1 + np.arange(leaves))), shape=(leaves + 1,) * 2)
    walks = WalkSampler(as_graph(star), 3, p=1, q=leaves - 1).sample(1 + np.arange(leaves), seed=0)
    assert (walks[:, 2] == walks[:, 0]).mean() == pytest.approx(0.5, abs=0.01)
    assert np.median(walks[walks[:, 2] != walks[:, 0], 2]) == pytest.approx(leaves / 2, rel=0.02)


def test_light_rows_keep_their_proportions_after_heavy_ones():
    weights = np.array([[0, 1e30, 0], [1e-20, 0, 3e-20], [1, 0, 0]])
    walks = WalkSampler(as_graph(weights, directed=True), 2).sample(np.ones(4000, int), seed=0)
    assert (walks[:, 1] == 2).mean() == pytest.approx(0.75, abs=0.03)


def test_walks_stop_at_dead_ends_and_isolated_nodes():
    graph = as_graph(np.diag([1.0, 1, 0], k=1), directed=True)
    walks = WalkSampler(graph, 4, p=2, q=0.5).sample(np.array([0, 2, 3]), seed=0)
    assert walks.tolist() == [[0, 1, 2, PAD], [2, PAD, PAD, PAD], [3, PAD, PAD, PAD]]


def test_the_stream_is_in_bounded_blocks_and_starts_evenly(monkeypatch):
    monkeypatch.setattr(chunks, "CHUNK_VALUES", 50)
    graph = nx.karate_club_graph()
    graph.add_node(34)
    blocks = list(WalkSampler(as_graph(graph), 5).stream(walks_per_node=3, seed=0))
    assert max(block.size for block in blocks) <= 50
    assert np.bincount(np.concatenate(blocks)[:, 0], minlength=35).tolist() == [3] * 34 + [0]


def test_walks_depend_on_the_seed_and_not_on_the_threads(monkeypatch):
    sampler, starts = WalkSampler(random_graph(True, False), 30, 2, 0.5), np.zeros(2000, int)

    def sample(seed, count):
        monkeypatch.setattr(threads, "thread_count", lambda: count)
        return sampler.sample(starts, seed)

    np.testing.assert_array_equal(sample(0, 1), sample(0, 3))
    assert len(np.unique(np.concatenate([sample(0, 1), sample(1, 1)]), axis=0)) > 3900


def test_starts_outside_the_graph_are_refused():
    with pytest.raises(InputError, match="from 0 to 8"):
        WalkSampler(random_graph(False, False), 3).sample(np.array([9]), seed=0)
