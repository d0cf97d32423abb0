import numpy as np
import pytest
import scipy.sparse as sp

from wsne_dgl.evaluation.synthetic import planted_graph
from wsne_dgl.nn.adjacency import Adjacency
from wsne_dgl.training.structure_features import structure_features
from wsne_dgl.training.workspace import Workspace
from wsne_dgl.utils.eigenspace import MANY_VECTORS, leading_eigenvectors, orthonormalizer, regularized_degrees
from wsne_dgl.utils.linear import unit_rows


@pytest.mark.parametrize("regularization", [0, 1])
@pytest.mark.parametrize(("n_nodes", "count"), [(400, 10), (400, MANY_VECTORS), (178, MANY_VECTORS)])
def test_each_solver_finds_the_largest_eigenvalues_in_order_with_their_repeats(n_nodes, count, regularization):
    triangle = 1 - np.eye(3)
    connected = planted_graph(n_nodes, n_classes=8)[0].adjacency()
    adjacency = sp.csr_array(sp.block_diag([connected, triangle, triangle, triangle, np.zeros((2, 2))]))
    degrees = adjacency.sum(axis=1)
    scale = np.maximum(degrees + regularization * degrees.mean(), 1e-9) ** -0.5
    operator = scale[:, None] * adjacency.toarray() * scale

    vectors = leading_eigenvectors(adjacency, count, regularization=regularization, seed=0)
    np.testing.assert_allclose(vectors.T @ vectors, np.eye(count), atol=1e-3)
    expected = np.linalg.eigvalsh(operator)[::-1][:count]
    np.testing.assert_allclose(vectors.T @ operator @ vectors, np.diag(expected), atol=1e-3)


def test_the_orthonormalizer_gives_the_singular_values():
    rows = np.random.default_rng(0).normal(size=(50, 4)) * [1, 2, 5, 30]
    basis, singular_values = orthonormalizer(rows.T @ rows)
    np.testing.assert_allclose((rows @ basis).T @ (rows @ basis), np.eye(4), atol=1e-9)
    np.testing.assert_allclose(singular_values[::-1], np.linalg.svd(rows, compute_uv=False))


def test_the_structure_features_span_the_same_eigenspace():
    graph, _ = planted_graph(600, n_classes=4, homophily=0.9)
    exact = unit_rows(leading_eigenvectors(graph.adjacency(), 4, regularization=1, seed=0))
    rough = structure_features(Adjacency.of(graph), 4, Workspace(), 0).astype(np.float32)
    fitted = rough @ np.linalg.lstsq(rough, exact, rcond=None)[0]
    assert np.mean((fitted - exact) ** 2) < 0.05 * np.mean(exact**2)


def test_a_block_of_several_chunks_gives_eigenvectors():
    adjacency = planted_graph(12_000, n_classes=MANY_VECTORS, homophily=0.9)[0].adjacency()
    vectors = leading_eigenvectors(adjacency, MANY_VECTORS, regularization=1, seed=0)
    scale = regularized_degrees(adjacency.sum(axis=1))[:, None] ** -0.5
    products = scale * (adjacency @ (scale * vectors))
    np.testing.assert_allclose(vectors.T @ vectors, np.eye(MANY_VECTORS), atol=1e-3)
    np.testing.assert_allclose(products, vectors * (vectors * products).sum(axis=0), atol=1e-4)
