"""The protocol of the accuracy benchmarks: judgements drawn from a graph's classes, and scores against them."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from sklearn.base import BaseEstimator

from wsne_dgl import WSNE, Constraints, COPKMeans, Graph, SpectralClustering
from wsne_dgl.constraints.closure import Closure
from wsne_dgl.evaluation.scores import auc, cluster_scores
from wsne_dgl.evaluation.synthetic import draw_judgements
from wsne_dgl.io.constraints import as_constraints
from wsne_dgl.io.labels import read_labelled_graph
from wsne_dgl.pairs.classifier import PairClassifier
from wsne_dgl.utils.seeds import derive_seed

LARGE_GRAPH = 10_000


@dataclass(frozen=True)
class Trial:
    """One graph and one seed's pairs, which every method shares."""

    graph: Graph
    labels: np.ndarray
    given: Constraints
    test: Constraints
    seed: int

    @classmethod
    def draw(cls, path: Path, seed: int, each: int | None = None, wrong: float = 0.0) -> Self:
        """`each` pairs of each kind, by default as many as in the paper, of which a share are `wrong`."""
        graph, labels = read_labelled_graph(path, labels="labels")
        usual, tested = (1500, 2500) if graph.n_nodes > LARGE_GRAPH else (200, 500)
        given = draw_judgements(labels, usual if each is None else each, derive_seed(seed, 0), wrong)
        test = draw_judgements(labels, tested, derive_seed(seed, 1))
        given, test = (as_constraints(graph.ids, constraints=table) for table in (given, test))
        together, apart = Closure.of(given).implied(test.pairs)
        return cls(graph, labels, given, test[~(together | apart)], seed)

    def fit(self, model: BaseEstimator, tell_count: bool = True) -> BaseEstimator:
        model.set_params(n_clusters=int(self.labels.max()) + 1 if tell_count else None, random_state=self.seed)
        return model.fit(self.graph, constraints=self.given)

    def scores(self, model: BaseEstimator) -> dict[str, float | None]:
        every = cluster_scores(self.labels, model.labels_)
        scores: dict[str, float | None] = {name: every[name] for name in ("accuracy", "nmi", "ari")}
        if isinstance(model, COPKMeans | SpectralClustering):
            return scores | {"auc": None}
        if isinstance(model, WSNE):
            ranking = model.predict_pairs(self.test.pairs)
        else:
            classifier = PairClassifier.from_products(model.embedding_, self.given)
            ranking = np.multiply(*model.embedding_[self.test.pairs.T]) @ classifier.hadamard_weights
        return scores | {"auc": auc(ranking[self.test.must], ranking[~self.test.must])}
