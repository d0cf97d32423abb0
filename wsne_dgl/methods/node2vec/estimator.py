"""node2vec and DeepWalk: skip-gram over random walks that are streamed and never stored."""

from dataclasses import dataclass, field

import numpy as np

from wsne_dgl.data.graph import Graph
from wsne_dgl.methods.base import GraphEmbedder
from wsne_dgl.methods.node2vec.skip_gram import train_skip_gram
from wsne_dgl.samplers.walks import WalkSampler
from wsne_dgl.utils.checks import check_count, check_number
from wsne_dgl.utils.seeds import derive_seed

MAX_FACTOR = 1000  # keeps the squares of float32 gradients in range


@dataclass(eq=False, repr=False, kw_only=True)
class Node2Vec(GraphEmbedder):
    """Embed nodes so that those which share random walks lie close together.

    The walks follow edge weights, and node features are not used. A seed gives the same embedding on any number of
    threads. A node with no edges gets a row of zeros.

    Parameters
    ----------
    dim : int, default=128
        Columns of the embedding.
    p : float, default=1.0
        A walk returns to the node it came from 1/p times as readily as it visits a neighbour of that node.
    q : float, default=1.0
        It moves further away 1/q times as readily.
    walks_per_node : int, default=10
        Walks that start from each node.
    walk_length : int, default=80
        Nodes in a walk, unless it meets a dead end.
    window : int, default=10
        How far apart in a walk two nodes may be to form a pair.
    negatives : float, default=1.0
        The weight of random pairs, relative to that of the walks' pairs.
    learning_rate : float, default=0.4
        The length of a vector's first Adagrad step.
    weight_decay : float, default=0.005
        The L2 penalty on the vectors, for each pair.
    directed : bool, default=False
        Whether walks follow the direction of edges.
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

    References
    ----------
    Grover and Leskovec, "node2vec: Scalable Feature Learning for Networks", KDD 2016.

    Examples
    --------
    >>> import networkx as nx
    >>> Node2Vec(dim=16, q=0.5, random_state=0).fit_transform(nx.karate_club_graph()).shape
    (34, 16)
    """

    dim: int = 128
    p: float = 1.0
    q: float = 1.0
    walks_per_node: int = 10
    walk_length: int = 80
    window: int = 10
    negatives: float = 1.0
    learning_rate: float = 0.4
    weight_decay: float = 0.005
    directed: bool = False
    n_clusters: int | None = None
    random_state: int | None = None

    def _embed(self, graph: Graph, seed: int) -> np.ndarray:
        self._check_settings()
        sampler = WalkSampler(graph, self.walk_length, p=self.p, q=self.q)
        return train_skip_gram(
            sampler.stream(self.walks_per_node, derive_seed(seed, 0)),
            graph.n_nodes,
            len(sampler.starts) * self.walks_per_node,
            dim=self.dim,
            window=min(self.window, self.walk_length - 1),
            negatives=self.negatives,
            learning_rate=self.learning_rate,
            weight_decay=self.weight_decay,
            seed=derive_seed(seed, 1),
        )

    def _check_settings(self) -> None:
        for name in ("dim", "walks_per_node", "window"):
            check_count(name, getattr(self, name))
        for name in ("negatives", "learning_rate"):
            check_number(name, getattr(self, name), above=0, below=MAX_FACTOR)
        check_number("weight_decay", self.weight_decay, at_least=0, below=1)


@dataclass(eq=False, repr=False, kw_only=True)
class DeepWalk(Node2Vec):
    """`Node2Vec` on unbiased walks. It takes the same arguments, except for `p` and `q`.

    References
    ----------
    Perozzi, Al-Rfou and Skiena, "DeepWalk: Online Learning of Social Representations", KDD 2014.

    Examples
    --------
    >>> import networkx as nx
    >>> DeepWalk(dim=16, random_state=0).fit_transform(nx.karate_club_graph()).shape
    (34, 16)
    """

    p: float = field(default=1.0, init=False)
    q: float = field(default=1.0, init=False)
