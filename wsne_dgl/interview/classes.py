"""Clusters and questions for a run of a few large classes."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from wsne_dgl.clustering.nearest import kmeans, top_products
from wsne_dgl.constraints.closure import Closure
from wsne_dgl.interview.answers import Evidence, Pair
from wsne_dgl.runs.run import Run
from wsne_dgl.utils.linear import softmax, unit_rows

GRAINS = {"coarser": 0.6, "fitted": 1.0, "finer": 1.6}


@dataclass(frozen=True)
class View:
    """The clusters under some evidence."""

    labels: np.ndarray
    confidence: np.ndarray
    closure: Closure


class ClassGuide:
    """Corrects the run's clusters by a kernel regression on the judged nodes."""

    def __init__(self, run: Run, grain: str) -> None:
        self.z = unit_rows(run.embedding - run.embedding.mean(axis=0))
        fitted = len(np.unique(run.labels))
        self.counts = {name: min(len(self.z), max(1, round(fitted * share))) for name, share in GRAINS.items()}
        self.start = run.labels
        if grain != "fitted":
            self.start = top_products(self.z, unit_rows(kmeans(self.z, self.counts[grain], seed=0)), 1)[1][:, 0]
        self.medoids = top_products(kmeans(self.z, min(160, len(self.z)), seed=0), self.z, 1)[1][:, 0]

    def view(self, evidence: Evidence) -> View:
        closure = Closure.of(evidence.judgements)
        prior = 0.3 * np.eye(self.start.max() + 1)[self.start]
        wishes = closure.sum_by_group(prior[closure.nodes])
        placed = np.full(len(wishes), -1)
        for group in np.argsort(-closure.sizes, kind="stable"):
            links = closure.links.pairs
            barred = placed[links[(links == group).any(axis=1)]]
            ranked = np.r_[np.argsort(-wishes[group]), prior.shape[1] + np.arange(len(wishes))]
            placed[group] = ranked[~np.isin(ranked, barred)][0]
        scores = np.pad(prior, ((0, 0), (0, max(0, placed.max(initial=0) + 1 - prior.shape[1]))))
        judged = self.z[closure.nodes]
        residual = np.eye(scores.shape[1])[placed[closure.group]] - scores[closure.nodes]
        scores += self.z @ np.linalg.solve(judged.T @ judged + np.eye(judged.shape[1]), judged.T @ residual)
        scores[closure.nodes, placed[closure.group]] = 5
        return View(scores.argmax(axis=1), softmax(8 * scores).max(axis=1), closure)

    def questions(self, view: View) -> Iterator[Pair]:
        support = view.confidence.copy()
        support[view.closure.nodes] += view.closure.sizes[view.closure.group]
        order = np.argsort(-support, kind="stable")
        anchors = order[np.unique(view.labels[order], return_index=True)[1]]
        for node in np.r_[anchors, self.medoids[np.argsort(view.confidence[self.medoids])], order[::-1]]:
            yield from ((node, anchor) for anchor in anchors[np.argsort(-self.z[anchors] @ self.z[node])])
