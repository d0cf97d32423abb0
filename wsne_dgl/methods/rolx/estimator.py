"""RolX: what part a node plays in its graph, such as hub, bridge or clique member, wherever in the graph it is."""

from dataclasses import dataclass
from typing import Any, get_args

import numpy as np
import pandas as pd
from sklearn.preprocessing import StandardScaler
from sklearn.utils.validation import check_is_fitted

from wsne_dgl.data.graph import Graph
from wsne_dgl.errors import InputError
from wsne_dgl.io.graphs.convert import as_graph
from wsne_dgl.methods.base import GraphEmbedder
from wsne_dgl.methods.rolx.role_features import RoleFeatures, feature_name
from wsne_dgl.methods.rolx.roles import RoleMethod, RoleModel, explain_roles
from wsne_dgl.utils.checks import check_count, check_number
from wsne_dgl.utils.linear import principal_components
from wsne_dgl.utils.seeds import derive_seed

SAMPLE_SIZE = 20_000  # nodes on which features are pruned and roles are fitted: a few roles need no more


@dataclass(eq=False, repr=False, kw_only=True)
class RolX(GraphEmbedder):
    """Describe each node by recursive structural features, and summarise those as a few roles.

    Node features are not used. `transform` and `predict_roles` apply a fit to any other graph.

    Parameters
    ----------
    dim : int, default=None
        Columns of the embedding, which then holds the features' principal components, and zeros past the last of
        them. None keeps the features themselves.
    n_roles : int, default=None
        None adds roles for as long as each explains another 2% of the features' variance.
    method : {"nmf", "kmeans"}, default="nmf"
        "nmf" lets a node mix roles, and "kmeans" gives it one.
    depth : int, default=3
        How many times a measure may be summed or averaged over neighbours.
    tolerance : float, default=0.01
        A feature is pruned unless this share of its variance is new.
    directed : bool, default=False
        Whether to tell in-neighbours from out-neighbours.
    n_clusters : int, default=None
        If given, also cluster the embedding by COP-k-means.
    random_state : int, default=None
        The seed. None draws a new one.

    Attributes
    ----------
    embedding_ : ndarray of shape (n, dim), float32
        One row for each of `node_ids_`.
    labels_ : ndarray of shape (n,)
        The clusters, if `n_clusters` is given.
    feature_names_ : list of str
        The features kept, such as "mean(degree)".
    memberships_ : ndarray of shape (n, n_roles_)
        Rows that sum to 1.
    roles_ : ndarray of shape (n,)
        Each node's main role.
    role_table_ : DataFrame
        A row that explains each role.

    References
    ----------
    Henderson et al., "RolX: Structural Role Extraction & Mining in Large Graphs", KDD 2012.

    Examples
    --------
    >>> import networkx as nx
    >>> sorted(RolX(random_state=0).fit(nx.star_graph(5)).role_table_["nodes"])
    [1, 5]
    """

    dim: int | None = None
    n_roles: int | None = None
    method: RoleMethod = "nmf"
    depth: int = 3
    tolerance: float = 0.01
    directed: bool = False
    n_clusters: int | None = None
    random_state: int | None = None

    def transform(self, graph: Any) -> np.ndarray:
        """Place the nodes of another graph in the space of `embedding_`.

        Parameters
        ----------
        graph : Graph, path, sparse matrix, DataFrame, or a NetworkX, DGL or PyG graph
            Any graph. It need share no node with the fitted one.

        Returns
        -------
        ndarray of shape (nodes of `graph`, dim), float32

        Examples
        --------
        >>> import networkx as nx
        >>> RolX(dim=3, random_state=0).fit(nx.karate_club_graph()).transform(nx.star_graph(5)).shape
        (6, 3)
        """
        return self._project(self._features_of(graph))

    def predict_roles(self, graph: Any) -> np.ndarray:
        """Give the nodes of another graph their memberships of the fitted roles.

        Parameters
        ----------
        graph : Graph, path, sparse matrix, DataFrame, or a NetworkX, DGL or PyG graph
            Any graph. It need share no node with the fitted one.

        Returns
        -------
        ndarray of shape (nodes of `graph`, n_roles_), float32
            Rows that sum to 1.

        Examples
        --------
        >>> import networkx as nx
        >>> model = RolX(random_state=0).fit(nx.star_graph(5))
        >>> roles = model.predict_roles(nx.star_graph(4)).argmax(axis=1)
        >>> (roles == model.roles_[0]).tolist()
        [True, False, False, False, False]
        """
        features = self._features_of(graph)
        return self.role_model_.memberships(features)

    def _embed(self, graph: Graph, seed: int) -> np.ndarray:
        self._check_settings()
        structure = RoleFeatures(graph)
        sample = _sample_nodes(structure.measures, seed)
        self.directed_ = graph.directed
        self.recipes_ = structure.discover(self.depth, self.tolerance, sample)
        self.feature_names_ = [feature_name(recipe) for recipe in self.recipes_]
        self.scaler_ = StandardScaler(copy=False)
        features = self.scaler_.fit_transform(structure.log_matrix(self.recipes_))

        self.role_model_ = RoleModel.fit(features[sample], self.method, self.n_roles, derive_seed(seed))
        self.memberships_ = self.role_model_.memberships(features)
        self.roles_ = self.memberships_.argmax(axis=1)
        self.n_roles_ = self.memberships_.shape[1]
        kept_measures = [recipe[0] for recipe in self.recipes_ if len(recipe) == 1]
        self.role_table_ = explain_roles(self.memberships_, structure.measures, kept_measures)

        self.axes_ = None if self.dim is None else _principal_axes(features, self.dim)
        return self._project(features)

    def _features_of(self, graph: Any) -> np.ndarray:
        check_is_fitted(self, "recipes_")
        graph = as_graph(graph, directed=self.directed_)
        if self.directed_ and not graph.directed:
            raise InputError("the roles were fitted on a directed graph, and this one is undirected")
        return self.scaler_.transform(RoleFeatures(graph).log_matrix(self.recipes_))

    def _project(self, features: np.ndarray) -> np.ndarray:
        return features if self.axes_ is None else features @ self.axes_

    def _check_settings(self) -> None:
        for name in ("dim", "n_roles"):
            if getattr(self, name) is not None:
                check_count(name, getattr(self, name))
        check_count("depth", self.depth, least=0)
        check_number("tolerance", self.tolerance, at_least=0, below=1)
        if self.method not in get_args(RoleMethod):
            raise InputError(f"method must be 'nmf' or 'kmeans', found {self.method!r}")


def _sample_nodes(measures: pd.DataFrame, seed: int) -> np.ndarray:
    """Random nodes, and the extremes of each measure: a rare hub can be all that makes a feature vary."""
    drawn = np.random.default_rng(seed).choice(len(measures), min(len(measures), SAMPLE_SIZE), replace=False)
    values = measures.to_numpy()
    return np.unique(np.concatenate([drawn, values.argmin(axis=0), values.argmax(axis=0)]))


def _principal_axes(centred: np.ndarray, dim: int) -> np.ndarray:
    """(features, dim), with zero columns past the number of features."""
    axes = principal_components(centred, dim)[0].T
    return np.pad(axes, ((0, 0), (0, dim - axes.shape[1])))
