"""What the embedding methods share: their inputs, and COP-k-means after the embedding."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from wsne_dgl.constraints.closure import Closure, check_cluster_count
from wsne_dgl.constraints.judgements import Constraints
from wsne_dgl.data.graph import Graph
from wsne_dgl.errors import InputError
from wsne_dgl.io.constraints import as_constraints
from wsne_dgl.io.graphs.convert import as_graph
from wsne_dgl.runs.summary import constraint_facts
from wsne_dgl.utils.seeds import resolve_seed


class GraphEmbedder(BaseEstimator):
    """The base of the embedding methods. They take `n_clusters` and `random_state`, and implement `_embed`."""

    n_clusters: int | None
    random_state: int | None
    directed = False

    def _embed(self, graph: Graph, seed: int) -> np.ndarray:
        raise NotImplementedError

    def _seed(self) -> int:
        return resolve_seed(self.random_state)

    def _embed_for_clustering(self, graph: Graph, seed: int, n_clusters: int) -> tuple[np.ndarray, np.ndarray]:
        """The embedding and the points to cluster, which for most methods are the same."""
        embedding = self._embed(graph, seed)
        return embedding, embedding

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
        """Embed the graph and, if `n_clusters` is set, cluster the embedding by COP-k-means.

        The judgements shape the clusters only, not the embedding.

        Parameters
        ----------
        graph : Graph, path, sparse matrix, DataFrame, or a NetworkX, DGL or PyG graph
            Anything that `WSNE.fit` takes.
        y : None
            Ignored, as in scikit-learn's clusterers.
        features : array of shape (n, d), DataFrame or path, default=None
            Node features, for the methods that use them. None takes the graph's own.
        must_link, cannot_link : array-like of shape (m, 2), default=None
            Pairs of node ids that belong together, and that belong apart.
        constraints : Constraints, DataFrame, path or a list of these, default=None
            Judgements of both kinds, as a table.

        Returns
        -------
        self
            With `embedding_` and `node_ids_`. Clustering adds `labels_`, `satisfied_`, which says of each judgement
            whether it holds, and `summary_["constraints"]`, which explains those that do not.

        Examples
        --------
        >>> import networkx as nx
        >>> from wsne_dgl import SpectralEmbedding
        >>> model = SpectralEmbedding(n_clusters=2, random_state=0)
        >>> model = model.fit(nx.karate_club_graph(), must_link=[(0, 1), (1, 2)], cannot_link=[(0, 2)])
        >>> model.summary_["constraints"]["broken"]
        [{'source': '0', 'target': '2', 'link': 'cannot', 'chain': '0 = 1 = 2'}]
        """
        graph = self._as_graph(graph, features)
        if graph.n_edges == 0:
            raise InputError(
                f"{type(self).__name__} needs a graph with at least one edge, and this one has no edges: "
                "for a table alone, or for two kinds of node, use WSNE or `wsne fit`"
            )
        seed = self._seed()
        given = as_constraints(graph.ids, must_link, cannot_link, constraints)
        self.node_ids_ = graph.ids
        if self.n_clusters is None:
            if len(given):
                raise InputError("this method uses constraints only to cluster: give the number of clusters too")
            self.embedding_ = self._embed(graph, seed)
            return self

        from wsne_dgl.clustering.cop_kmeans import cop_kmeans, useful_starts  # FAISS is slow to import

        closure = Closure.of(given)
        check_cluster_count(self.n_clusters, graph.n_nodes, closure)
        self.embedding_, points = self._embed_for_clustering(graph, seed, self.n_clusters)
        restarts = useful_starts(self.n_clusters, most=3)
        self.labels_ = cop_kmeans(points, self.n_clusters, closure, seed, restarts=restarts, relocate=True).labels
        self.satisfied_ = given.satisfied_by(self.labels_)
        self.summary_ = summarize(given, self.satisfied_, graph.ids)
        return self

    def fit_transform(self, graph: Any, y: None = None, **inputs: Any) -> np.ndarray:
        """Fit, and return the embedding.

        Parameters
        ----------
        graph : Graph, path, sparse matrix, DataFrame, or a NetworkX, DGL or PyG graph
            As in `fit`.
        y : None
            Ignored.
        **inputs
            The keyword arguments of `fit`.

        Returns
        -------
        ndarray of shape (n, dim), float32
            One row for each of `node_ids_`.

        Examples
        --------
        >>> import networkx as nx
        >>> from wsne_dgl import SpectralEmbedding
        >>> SpectralEmbedding(dim=3, random_state=0).fit_transform(nx.karate_club_graph()).shape
        (34, 3)
        """
        return self.fit(graph, **inputs).embedding_

    def fit_predict(self, graph: Any, y: None = None, **inputs: Any) -> np.ndarray:
        """Fit, and return the clusters. Needs `n_clusters`.

        Parameters
        ----------
        graph : Graph, path, sparse matrix, DataFrame, or a NetworkX, DGL or PyG graph
            As in `fit`.
        y : None
            Ignored.
        **inputs
            The keyword arguments of `fit`.

        Returns
        -------
        ndarray of shape (n,), int
            The cluster of each of `node_ids_`, from 0.

        Examples
        --------
        >>> import networkx as nx
        >>> from wsne_dgl import SpectralEmbedding
        >>> labels = SpectralEmbedding(n_clusters=2, random_state=0).fit_predict(nx.barbell_graph(4, 0))
        >>> (labels == labels[0]).tolist()
        [True, True, True, True, False, False, False, False]
        """
        if self.n_clusters is None:
            raise InputError("fit_predict needs n_clusters")
        return self.fit(graph, **inputs).labels_


def summarize(given: Constraints, satisfied: np.ndarray, ids: pd.Index) -> dict[str, Any]:
    """The part of a run's summary that tells which judgements hold. The heaviest broken ones come first."""
    return {"constraints": constraint_facts(given, satisfied, given.weights, ids)}
