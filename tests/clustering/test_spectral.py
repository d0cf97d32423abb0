import numpy as np
import reference
from cases import accuracy, blobs, judged
from scipy.sparse.linalg import eigsh
from sklearn.metrics import adjusted_rand_score

from wsne_dgl import WSNE
from wsne_dgl.clustering.cop_kmeans import cop_kmeans
from wsne_dgl.clustering.spectral import SpectralMap
from wsne_dgl.clustering.strategy import find_clusters
from wsne_dgl.config import PRESETS
from wsne_dgl.constraints.closure import Closure
from wsne_dgl.evaluation.synthetic import draw_judgements, planted_graph


def agreement_with_the_exact_step(graph, classes):
    """The ARI between clusterings of the approximate and the exact eigenvectors, for an embedding by the paper."""
    k = int(classes.max()) + 1
    model = WSNE(k, preset="paper", steps=60, settings={"learning_rate": 0.01}, random_state=0)
    z = model.fit_transform(graph, constraints=draw_judgements(classes, 200))
    exact = eigsh(np.abs(z.astype(np.float64) @ z.T), k, which="LA", v0=np.ones(len(z)))[1].astype(np.float32)
    both = exact, SpectralMap.absolute(z, k, seed=0)(z)
    return adjusted_rand_score(*(cop_kmeans(points, k, Closure.of(judged()), 0, 20).labels for points in both))


def test_the_approximate_step_agrees_with_the_exact_one_on_a_well_separated_graph():
    assert agreement_with_the_exact_step(*planted_graph(1200, 4, homophily=0.9, signal=3)) >= 0.95


def test_the_approximate_step_is_near_the_exact_one_on_cora(cora):
    assert agreement_with_the_exact_step(*cora) >= 0.7


def test_the_signed_step_gives_the_eigenvectors_of_the_centred_kernel():
    z, _ = blobs(200, 4)
    centred = z - z.mean(axis=0, dtype=np.float64)
    vectors = reference.leading_eigenvectors(centred @ centred.T, 3)
    expected = vectors * np.linalg.norm(centred.T @ vectors, axis=0)
    expected /= np.linalg.norm(expected, axis=1, keepdims=True)
    found = SpectralMap.signed(z, 3)(z)
    np.testing.assert_allclose(found @ found.T, expected @ expected.T, atol=1e-3)


def test_the_default_separates_two_opposed_classes_that_the_absolute_kernel_merges():
    z, classes = blobs(400, 1)[0], np.arange(400) % 2
    z[classes == 1] *= -1
    heads = {name: find_clusters(z, judged(), np.zeros(0, bool), 2, PRESETS[name], 0).head for name in PRESETS}
    assert accuracy(classes, heads["default"].logits(z).argmax(axis=1)) == 1
    assert accuracy(classes, heads["paper"].logits(z).argmax(axis=1)) < 0.7
