"""The WSNE estimator: the library's front door. Heavy imports wait until a method needs them."""

import json
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils.validation import check_is_fitted

from wsne_dgl.config import PRESETS, USER_ENCODER_SETTINGS, Settings
from wsne_dgl.data.node_ids import locate
from wsne_dgl.errors import InputError
from wsne_dgl.io.constraints import as_constraints, locate_pairs
from wsne_dgl.io.graphs.convert import as_graph
from wsne_dgl.runs.context import check_shown
from wsne_dgl.runs.folder import read_run, write_run
from wsne_dgl.runs.run import Run
from wsne_dgl.runs.summary import showing
from wsne_dgl.utils.checks import check_count
from wsne_dgl.utils.files import PathLike
from wsne_dgl.utils.progress import Progress
from wsne_dgl.utils.seeds import resolve_seed
from wsne_dgl.utils.threads import thread_limit


class WSNE(ClusterMixin, BaseEstimator):
    """Clusters, pair probabilities and embeddings from a graph and a few must-links and cannot-links.

    Parameters
    ----------
    n_clusters : int or None, default=None
        None chooses it from the judgements and the embedding.
    preset : {"default", "paper"}, default="default"
        The default tunes itself on held-out judgements.
    steps : int or None, default=None
        Steps of the final training. None leaves them to the preset and the search.
    batch_size : int or None, default=None
        Edges in a step, on each rank. None is the preset's.
    fanout : int or None, default=None
        Neighbours sampled for a node. None is the preset's.
    dim : int or None, default=None
        Columns of the embedding. None is the preset's.
    settings : dict or None, default=None
        Any other fields of `wsne_dgl.config.Settings`. The search leaves these as given.
    encoder : callable or None, default=None
        A torch module's class, or any `encoder(width, dim)` that makes one. It has `n_layers`, and its
        `forward(blocks, x)` takes that many DGL blocks and their input rows. There is then no search.
    callbacks : list of callable or None, default=None
        Each is called as `callback(steps_done, losses)` after every step of the final training, and returns True to
        stop it.
    text_model : str or None, default=None
        The name or folder of a sentence-transformers model that embeds long text. It needs the `text` extra.
    noisy : bool, default=False
        Let strong evidence overrule a judgement.
    strict : bool, default=False
        Refuse judgements that cannot all hold.
    device : str, default="auto"
        "cpu", "cuda" or "cuda:N". "auto" is CUDA when there is a GPU that torch can use.
    n_threads : int or None, default=None
        CPU threads. None keeps the process's count.
    random_state : int or None, default=None
        None draws a fresh seed, which `summary_` records.
    verbose : bool, default=False
        Show progress on a terminal.

    References
    ----------
    Guo, Zhu, Wang and Chen, "Weak Supervision Network Embedding for Constrained Graph Learning", PAKDD 2021.

    Examples
    --------
    >>> import networkx as nx
    >>> model = WSNE(n_clusters=2, random_state=0)
    >>> model = model.fit(nx.karate_club_graph(), must_link=[(0, 1)], cannot_link=[(0, 33)])
    >>> model.predict_pairs([(1, 33)]).tolist()
    [0.0]
    """

    _writes = True  # False on every rank but the first

    def __init__(
        self,
        n_clusters: int | None = None,
        *,
        preset: str = "default",
        steps: int | None = None,
        batch_size: int | None = None,
        fanout: int | None = None,
        dim: int | None = None,
        settings: dict[str, Any] | None = None,
        encoder: Callable[..., Any] | None = None,
        callbacks: Sequence[Callable[[int, dict[str, float]], object]] | None = None,
        text_model: str | None = None,
        noisy: bool = False,
        strict: bool = False,
        device: str = "auto",
        n_threads: int | None = None,
        random_state: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.n_clusters = n_clusters
        self.preset = preset
        self.steps = steps
        self.batch_size = batch_size
        self.fanout = fanout
        self.dim = dim
        self.settings = settings
        self.encoder = encoder
        self.callbacks = callbacks
        self.text_model = text_model
        self.noisy = noisy
        self.strict = strict
        self.device = device
        self.n_threads = n_threads
        self.random_state = random_state
        self.verbose = verbose

    def fit(
        self,
        graph: Any,
        y: None = None,
        *,
        features: Any = None,
        must_link: Any = None,
        cannot_link: Any = None,
        constraints: Any = None,
        show: list[str] | None = None,
        checkpoint: PathLike | None = None,
        resume: bool = False,
    ) -> Self:
        """Learn the embedding and the clusters. Under torchrun, every rank makes this same call.

        Parameters
        ----------
        graph : graph-like or None
            A `Graph`, a path, a list of pairs, an adjacency matrix, or a graph of DGL, PyG, NetworkX or igraph.
            None clusters `features` alone.
        y : None, default=None
            Ignored. Labels never reach the model.
        features : array-like of shape (n, d), DataFrame or path, default=None
            They replace any that the graph has. A table is joined by id.
        must_link, cannot_link : array-like of shape (m, 2) or (m, 3), default=None
            Pairs of node ids, with a weight in any third column.
        constraints : path, DataFrame or list of them, default=None
            Judgements as `source,target,link` or `node,group`.
        show : list of str or None, default=None
            The columns of the node table that the run keeps, to show a node by. None chooses them.
        checkpoint : path or None, default=None
            The run folder in which to keep checkpoints and scratch files until `save`. The fit uses its answers.csv,
            and keeps the numbers and names of its clusters where they match.
        resume : bool, default=False
            Go on from that folder's checkpoint, if it has one.

        Returns
        -------
        WSNE
            This model.

        Examples
        --------
        >>> import networkx as nx
        >>> model = WSNE(n_clusters=2, random_state=0).fit(nx.karate_club_graph(), cannot_link=[(0, 33)])
        >>> model.n_clusters_
        2
        """
        from wsne_dgl.pipeline.fit import fit
        from wsne_dgl.pipeline.job import Job
        from wsne_dgl.pipeline.refitting import Inheritance
        from wsne_dgl.training.ranks import join_ranks

        settings, fixed = self._resolve_settings()
        if resume and checkpoint is None:
            raise InputError("resume needs the checkpoint folder")
        graph = as_graph(graph, features)
        given = as_constraints(graph.ids, must_link, cannot_link, constraints)
        check_shown(graph, show or [])
        folder = None if checkpoint is None else Path(checkpoint)
        inherited = Inheritance.of(folder, given, graph.ids)
        ranks = join_ranks(self.device)
        seed = ranks.on_first(lambda: resolve_seed(self.random_state))
        n_clusters = None if self.n_clusters is None else int(self.n_clusters)
        job = Job(graph, inherited.constraints, n_clusters, settings, fixed, bool(self.noisy), bool(self.strict), seed)
        job = replace(job, encoder=self.encoder, callbacks=self.callbacks or (), text_model=self.text_model)
        self._writes = ranks.rank == 0
        run = fit(
            job,
            device=self.device,
            ranks=ranks,
            n_threads=self.n_threads,
            folder=folder,
            resume=resume,
            progress=Progress(self.verbose and self._writes),
        )
        run = showing(inherited.applied_to(run), graph, show)
        self.run_ = replace(run, summary=run.summary | {"parameters": self._plain_parameters(seed)})
        return self

    def predict_pairs(self, pairs: Any, prior: float | None = None) -> np.ndarray:
        """The probability that each pair belongs together.

        Parameters
        ----------
        pairs : array-like of shape (m, 2), DataFrame or path
            Node ids.
        prior : float or None, default=None
            The share of such pairs that do. None is the share of must-links among the judgements.

        Returns
        -------
        ndarray of shape (m,)
            Exactly 1 or 0 where the kept judgements imply the answer.

        Examples
        --------
        >>> import networkx as nx
        >>> model = WSNE(n_clusters=2, random_state=0).fit(nx.karate_club_graph(), cannot_link=[(0, 33)])
        >>> (model.predict_pairs([(0, 3), (3, 32)]) > 0.5).tolist()
        [True, False]
        """
        return self._run.pair_probabilities(locate_pairs(self.node_ids_, pairs), prior)

    def suggest_pairs(self, n: int = 20) -> np.ndarray:
        """The pairs most worth asking about next.

        Parameters
        ----------
        n : int, default=20
            How many. There are fewer, if fewer are still open.

        Returns
        -------
        ndarray of shape (n, 2)
            Node ids.

        Examples
        --------
        >>> import networkx as nx
        >>> model = WSNE(n_clusters=2, random_state=0).fit(nx.karate_club_graph(), cannot_link=[(0, 33)])
        >>> model.suggest_pairs(3).shape
        (3, 2)
        """
        from wsne_dgl.interview.session import Interview

        return Interview(self._run).next_pairs(n)

    def most_similar(self, node: Any, n: int = 10) -> pd.DataFrame:
        """The nodes nearest to one, by the cosine of their embeddings.

        Parameters
        ----------
        node : hashable
            Its id.
        n : int, default=10
            How many other nodes.

        Returns
        -------
        DataFrame of shape (n, 2)
            `node` and `similarity`, nearest first.

        Examples
        --------
        >>> import networkx as nx
        >>> model = WSNE(n_clusters=2, random_state=0).fit(nx.karate_club_graph(), cannot_link=[(0, 33)])
        >>> model.most_similar(0, n=3).columns.tolist()
        ['node', 'similarity']
        """
        from wsne_dgl.clustering.nearest import most_similar

        check_count("n", n)
        similarity, found = most_similar(self.embedding_, int(locate(self.node_ids_, [node], "most_similar")[0]), n)
        return pd.DataFrame({"node": self.node_ids_[found], "similarity": similarity})

    def apply(self, graph: Any, features: Any = None, *, encoder: Callable[..., Any] | None = None) -> Self:
        """Answer for a grown or changed graph, without training.

        Parameters
        ----------
        graph : graph-like or None
            As in `fit`. Nodes are matched to the fitted ones by id.
        features : array-like, DataFrame or path, default=None
            As in `fit`, with the same columns as there.
        encoder : callable or None, default=None
            A run holds no code, so a loaded model that was fitted with `encoder` needs it again.

        Returns
        -------
        WSNE
            A copy of this model, with the answers for that graph.

        Examples
        --------
        >>> import networkx as nx
        >>> model = WSNE(n_clusters=2, random_state=0).fit(nx.karate_club_graph(), cannot_link=[(0, 33)])
        >>> grown = nx.karate_club_graph()
        >>> grown.add_edge(34, 0)
        >>> model.apply(grown).summary_["new_nodes"]
        1
        """
        from wsne_dgl.runs.transfer import transfer
        from wsne_dgl.training.ranks import is_first_rank

        model, applied = self._run.model, type(self)(**self.get_params())
        graph = as_graph(graph, features, recipe=model.encoding)
        # Not shared among the ranks: a script may well apply on one rank alone.
        applied._writes = is_first_rank()
        if encoder is not None:
            applied.encoder = encoder
        with thread_limit(self.n_threads):
            applied.run_ = transfer(self._run, graph, self.device, Progress(self.verbose), applied.encoder)
        return applied

    def transform(self, graph: Any, features: Any = None) -> np.ndarray:
        """The embedding of each node of a graph, as `apply` gives it.

        Parameters
        ----------
        graph : graph-like or None
            As in `fit`. Nodes are matched to the fitted ones by id.
        features : array-like, DataFrame or path, default=None
            As in `fit`, with the same columns as there.

        Returns
        -------
        ndarray of shape (n, dim)
            In the order of that graph's nodes.

        Examples
        --------
        >>> import networkx as nx
        >>> model = WSNE(n_clusters=2, random_state=0).fit(nx.karate_club_graph(), cannot_link=[(0, 33)])
        >>> model.transform(nx.karate_club_graph()).shape
        (34, 128)
        """
        return self.apply(graph, features).embedding_

    def predict(self, graph: Any, features: Any = None) -> np.ndarray:
        """The cluster of each node of a graph, as `apply` gives it.

        Parameters
        ----------
        graph : graph-like or None
            As in `fit`. Nodes are matched to the fitted ones by id.
        features : array-like, DataFrame or path, default=None
            As in `fit`, with the same columns as there.

        Returns
        -------
        ndarray of shape (n,)
            In the order of that graph's nodes.

        Examples
        --------
        >>> import networkx as nx
        >>> model = WSNE(n_clusters=2, random_state=0).fit(nx.karate_club_graph(), cannot_link=[(0, 33)])
        >>> model.predict(nx.karate_club_graph()).shape
        (34,)
        """
        return self.apply(graph, features).labels_

    def fit_transform(self, graph: Any, y: None = None, **inputs: Any) -> np.ndarray:
        """Fit, and return the embedding.

        Parameters
        ----------
        graph : graph-like or None
            As in `fit`.
        y : None, default=None
            Ignored.
        **inputs : dict
            The other arguments of `fit`.

        Returns
        -------
        ndarray of shape (n, dim)
            In the order of `node_ids_`.

        Examples
        --------
        >>> import networkx as nx
        >>> WSNE(n_clusters=2, dim=8, random_state=0).fit_transform(nx.karate_club_graph()).shape
        (34, 8)
        """
        return self.fit(graph, **inputs).embedding_

    def save(self, folder: PathLike) -> None:
        """Write a run folder. After a fit on several ranks, only rank 0 writes.

        Parameters
        ----------
        folder : path
            New, empty, or an earlier run, which is replaced whole or not at all.

        Examples
        --------
        >>> import networkx as nx
        >>> model = WSNE(n_clusters=2, random_state=0).fit(nx.karate_club_graph(), cannot_link=[(0, 33)])
        >>> model.save("run")
        >>> Path("run/clusters.csv").is_file()
        True
        """
        if self._writes:
            write_run(self._run, Path(folder))

    @property
    def node_ids_(self) -> pd.Index:
        """(n,) the user's ids, in the order of the rows of every result."""
        return self._run.ids

    @property
    def labels_(self) -> np.ndarray:
        """(n,) each node's cluster."""
        return self._run.labels

    @property
    def confidence_(self) -> np.ndarray:
        """(n,) the estimated chance that each node's cluster is right."""
        return self._run.confidence

    @property
    def embedding_(self) -> np.ndarray:
        """(n, dim) float32."""
        return self._run.embedding

    @property
    def constraints_(self) -> pd.DataFrame:
        """Each given pair, with `satisfied` and `suspicion`, as in constraints.csv."""
        return self._run.constraint_table()

    @property
    def loss_curves_(self) -> dict[str, np.ndarray]:
        """For each term of the loss, its (steps,) values in the final training."""
        return self._run.curves

    @property
    def summary_(self) -> dict[str, Any]:
        """What summary.json holds."""
        return self._run.summary

    @property
    def n_clusters_(self) -> int:
        """How many clusters there are."""
        return self._run.summary["clusters"]

    @property
    def _run(self) -> Run:
        check_is_fitted(self, "run_")
        return self.run_

    def _resolve_settings(self) -> tuple[Settings, list[str]]:
        """The settings, and the names of those that the user gave."""
        if self.preset not in PRESETS:
            raise InputError(f"the preset must be {' or '.join(PRESETS)}, found {self.preset!r}")
        if self.noisy and self.strict:
            raise InputError("noisy lets judgements be overruled and strict forbids it: choose one")
        for name in ("n_clusters", "n_threads"):
            check_count(name, 1 if getattr(self, name) is None else getattr(self, name))
        named = {name: getattr(self, name) for name in ("steps", "batch_size", "fanout", "dim")}
        given = {name: value for name, value in named.items() if value is not None} | (self.settings or {})
        return PRESETS[self.preset].updated(self._encoder_settings() | given), list(given)

    def _encoder_settings(self) -> dict[str, Any]:
        """What `encoder` changes in the preset. The search fits linear models, which say little about another."""
        callbacks = [] if self.callbacks is None else self.callbacks
        if not isinstance(callbacks, Sequence) or not all(map(callable, callbacks)):
            raise InputError(f"callbacks must be a list of functions of (step, losses), found {callbacks!r}")
        if self.encoder is None:
            return {}
        if not callable(self.encoder):
            raise InputError(f"encoder must be the class of a torch module, found {self.encoder!r}")
        made = getattr(self.encoder, "func", self.encoder)  # of a functools.partial
        name = getattr(made, "__name__", type(made).__name__)
        changes = USER_ENCODER_SETTINGS if self.preset == "default" else {"hop_weights": (1.0,)}
        return changes | {"user_encoder": name, "tune": False}

    def _plain_parameters(self, seed: int) -> dict[str, Any]:
        """What `load` restores: no code, and not the device or the threads, which belong to the machine."""
        left_out = ("encoder", "callbacks", "device", "n_threads")
        kept = {name: value for name, value in self.get_params(deep=False).items() if name not in left_out}
        return json.loads(
            json.dumps(kept | {"random_state": seed, "verbose": False}, default=lambda item: item.tolist())
        )


def load(folder: PathLike) -> WSNE:
    """Open a run folder. Nothing in it is unpickled, and torch is not imported.

    Parameters
    ----------
    folder : path
        What `WSNE.save` or `wsne fit` wrote, in this release or an earlier one.

    Returns
    -------
    WSNE
        The fitted model.

    Examples
    --------
    >>> import networkx as nx
    >>> WSNE(n_clusters=2, random_state=0).fit(nx.karate_club_graph()).save("run")
    >>> load("run").n_clusters_
    2
    """
    run = read_run(Path(folder))
    model = WSNE(**run.summary["parameters"])
    model.run_ = run
    return model
