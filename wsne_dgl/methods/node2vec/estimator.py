"""node2vec and DeepWalk: skip-gram over random walks that are streamed and never stored."""

from dataclasses import dataclass, field
from numbers import Real

import numpy as np

from wsne_dgl.data.graph import Graph
from wsne_dgl.errors import InputError
from wsne_dgl.methods.base import GraphEmbedder
from wsne_dgl.methods.node2vec.skip_gram import train_skip_gram
from wsne_dgl.samplers.walks import WalkSampler
from wsne_dgl.utils.checks import check_count
from wsne_dgl.utils.seeds import derive_seed


@dataclass(eq=False, repr=False, kw_only=True)
class Node2Vec(GraphEmbedder):
    """Embed nodes so that those which share random walks lie close together.

    The walks follow edge weights, and node features are not used. A seed gives the same embedding on any number of
    threads. A node with no edges gets a row of zeros.

    Args:
        dim: columns of the embedding.
        p: a walk returns to the node it came from 1/p times as readily as it visits a neighbour of that node.
        q: it moves further away 1/q times as readily.
        walks_per_node: walks that start from each node.
        walk_length: nodes in a walk, unless it meets a dead end.
        window: how far apart in a walk two nodes may be to form a pair.
        negatives: the weight of random pairs, relative to that of the walks' pairs.
        learning_rate: the length of a vector's first Adagrad step.
        weight_decay: L2 penalty on the vectors, for each pair.
        directed: whether walks follow the direction of edges.

    Attributes:
        embedding_: (n, dim) float32, one row for each of `node_ids_`.

    Example:
        >>> import networkx as nx
        >>> Node2Vec(dim=16, q=0.5, random_state=0).fit_transform(nx.karate_club_graph()).shape
        (34, 16)

    Reference:
        Grover and Leskovec, "node2vec: Scalable Feature Learning for Networks", KDD 2016.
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
        sampler = WalkSampler(graph, self.walk_length, self.p, self.q)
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
            if not isinstance(value := getattr(self, name), Real) or not 0 < float(value) < 1000:
                raise InputError(f"{name} must be above 0 and below 1000, found {value!r}")
        if not isinstance(self.weight_decay, Real) or not 0 <= float(self.weight_decay) < 1:
            raise InputError(f"weight_decay must be at least 0 and below 1, found {self.weight_decay!r}")


@dataclass(eq=False, repr=False, kw_only=True)
class DeepWalk(Node2Vec):
    """`Node2Vec` on unbiased walks. It takes the same arguments, except for `p` and `q`.

    Reference:
        Perozzi, Al-Rfou and Skiena, "DeepWalk: Online Learning of Social Representations", KDD 2014.
    """

    p: float = field(default=1.0, init=False)
    q: float = field(default=1.0, init=False)
