"""Small inputs, hypothesis strategies and checks that several test files share."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import strategies as st

from wsne_dgl.constraints.judgements import Constraints
from wsne_dgl.data.graph import Graph
from wsne_dgl.evaluation.scores import cluster_scores

NODES = 8  # of every drawn case: few enough for brute force

needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA GPU")


def judged(must=(), cannot=(), weights=None):
    pairs = np.array([*must, *cannot], np.int64).reshape(-1, 2)
    weights = np.ones(len(pairs)) if weights is None else np.array(weights, float)
    return Constraints(pairs, np.arange(len(pairs)) < len(must), weights)


def graph_of(edges, n_nodes, weights=None, features=None):
    sources, targets = np.array(edges, np.int64).reshape(-1, 2).T
    return Graph.from_edges(sources, targets, pd.RangeIndex(n_nodes), weights, features=features)


def ragged_graph(n_nodes=40, weighted=True, seed=0):
    """It has features, a hub, and isolated nodes at the start, in the middle and at the end."""
    rng = np.random.default_rng(seed)
    linked = np.delete(np.arange(n_nodes), [0, n_nodes // 2, n_nodes - 1])
    edges = [*rng.choice(linked, (2 * n_nodes, 2)), *((1, node) for node in linked[::2])]
    weights = rng.uniform(0.2, 3, len(edges)) if weighted else None
    return graph_of(edges, n_nodes, weights, rng.standard_normal((n_nodes, 6), np.float32))


def blobs(n_points, n_classes, spread=0.15, dim=8):
    """Points around orthogonal unit centres, and their classes."""
    classes = np.arange(n_points) % n_classes
    noise = np.random.default_rng(0).standard_normal((n_points, dim))
    return (np.eye(dim)[classes] + spread * noise).astype(np.float32), classes


def seeded(seed=0):
    return torch.Generator().manual_seed(seed)


def accuracy(classes, clusters):
    return cluster_scores(classes, clusters)["accuracy"]


def assert_unbiased(samples, exact):
    """The mean of the samples is within five standard errors of `exact`."""
    samples = np.array(samples, np.float64)
    allowed = 5 * samples.std(axis=0) / np.sqrt(len(samples)) + 1e-5
    np.testing.assert_array_less(np.abs(samples.mean(axis=0) - exact), allowed)


def contents(folder):
    """The bytes of every file below the folder."""
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def assert_same_results(first, second):
    """Two run folders, apart from the timings that they record."""
    for name in ("clusters.csv", "constraints.csv", "embeddings.npy"):
        assert (first / name).read_bytes() == (second / name).read_bytes(), name


def pair_lists(max_size=12):
    return st.lists(st.sampled_from(list(combinations(range(NODES), 2))), max_size=max_size)


@st.composite
def graphs(draw):
    edges = draw(pair_lists(20))
    weights = st.lists(st.sampled_from([0.25, 1.0, 3.0]), min_size=len(edges), max_size=len(edges)).map(np.array)
    return graph_of(edges, NODES, draw(st.none() | weights))


@st.composite
def any_judgements(draw):
    """They may repeat and contradict one another."""
    must, cannot = draw(pair_lists(6)), [pair[::-1] for pair in draw(pair_lists(8))]
    count = len(must) + len(cannot)
    return judged(must, cannot, draw(st.lists(st.sampled_from([1, 2, 5]), min_size=count, max_size=count)))


@st.composite
def true_judgements(draw, n_classes=3):
    """They all hold for some hidden classes."""
    classes = draw(st.lists(st.integers(0, n_classes - 1), min_size=NODES, max_size=NODES))
    pairs = draw(pair_lists())
    return judged(*([(i, j) for i, j in pairs if (classes[i] == classes[j]) == kind] for kind in (True, False)))
