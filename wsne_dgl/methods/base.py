"""What the embedding methods share: their inputs, and COP-k-means after the embedding."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator

from wsne_dgl.constraints.closure import Closure, check_cluster_count
from wsne_dgl.data.graph import Graph
from wsne_dgl.errors import InputError
from wsne_dgl.io.constraints import as_constraints
from wsne_dgl.io.graphs.convert import as_graph
from wsne_dgl.utils.seeds import resolve_seed


class GraphEmbedder(BaseEstimator):
    """Subclasses take `n_clusters` and `random_state` among their parameters, and implement `_embed`.

    Attributes:
        embedding_: (n, dim) float32, one row for each of `node_ids_`.
        labels_: (n,) clusters, when `n_clusters` is set.
    """

    n_clusters: int | None
    random_state: int | None
    directed = False

    def _embed(self, graph: Graph, seed: int) -> np.ndarray:
        raise NotImplementedError

    def _as_graph(self, graph: Any, features: Any) -> Graph:
        return as_graph(graph, features, directed=self.directed)

    def fit(
        self,
        graph: Any,
        y: None = None,
        *,
        features: Any = None,
        must_link: Any = None,
        cannot_link: Any = None,
        constraints: Any = None,
    ) -> Self:
        """Takes what `WSNE.fit` does. The constraints shape the clusters only, not the embedding."""
        graph, seed = self._as_graph(graph, features), resolve_seed(self.random_state)
        given = as_constraints(graph.ids, must_link, cannot_link, constraints)
        if self.n_clusters is not None:
            check_cluster_count(self.n_clusters, graph.n_nodes, Closure.of(given))
        elif len(given):
            raise InputError("this method uses constraints only to cluster: give the number of clusters too")
        self.node_ids_ = graph.ids
        self.embedding_ = self._embed(graph, seed)
        if self.n_clusters is not None:
            from wsne_dgl.clustering.cop_kmeans import cop_kmeans  # FAISS is slow to import

            self.labels_ = cop_kmeans(self.embedding_, self.n_clusters, Closure.of(given), seed).labels
        return self

    def fit_transform(self, graph: Any, y: None = None, **inputs: Any) -> np.ndarray:
        return self.fit(graph, **inputs).embedding_

    def fit_predict(self, graph: Any, y: None = None, **inputs: Any) -> np.ndarray:
        if self.n_clusters is None:
            raise InputError("fit_predict needs n_clusters")
        return self.fit(graph, **inputs).labels_
