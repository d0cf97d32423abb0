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

    Args:
        n_clusters: None chooses it from the constraints and the embedding.
        preset: "default", which tunes itself on held-out constraints, or "paper".
        steps: train one model for exactly this many steps, with no search.
        batch_size: edges in a step. fanout: neighbours sampled for a node. dim: columns of the embedding.
        settings: any other fields of `wsne_dgl.config.Settings`. The search leaves these as given.
        encoder: a torch module's class, or any `encoder(width, dim)` that makes one. It has `n_layers`, and its
            `forward(blocks, x)` takes that many DGL blocks and their input rows. There is then no search.
        callbacks: each is called as `callback(steps_done, losses)` after every step, and returns True to stop.
        text_model: the name or folder of a sentence-transformers model that embeds long text. Needs the text extra.
        noisy: let strong evidence overrule a judgement. strict: refuse judgements that cannot all hold.
        device: "auto", "cpu", "cuda" or "cuda:N". n_threads: None keeps the process's count.

    Attributes:
        node_ids_: (n,) the user's ids, in the order of the rows below.
        labels_, confidence_: (n,) each node's cluster, and the probability that it is right.
        embedding_: (n, dim) float32.
        constraints_: each given pair, with `satisfied` and `suspicion`.
        loss_curves_: for each term of the loss, its (steps,) values.
        summary_: what summary.json holds.

    Example:
        >>> model = WSNE(n_clusters=2, random_state=0).fit(graph, must_link=[(0, 1)], cannot_link=[(0, 33)])
        >>> model.predict_pairs([(1, 33)])

    Reference: Guo, Zhu, Wang and Chen, "Weak Supervision Network Embedding for Constrained Graph Learning", 2021.
    """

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
        """Under torchrun, every rank makes this same call.

        Args:
            graph: a `Graph`, a path, a DGLGraph, a SciPy sparse matrix, a NetworkX graph or a PyG Data.
            y: ignored. Labels never reach the model.
            must_link, cannot_link: (m, 2) node ids, or (m, 3) with a weight.
            constraints: a file or DataFrame with `source,target,link`, or with `node,group`.
            show: the columns of the node table that the run keeps, to show a node by. None chooses them.
            checkpoint: the run folder in which to keep checkpoints and scratch files until `save`. The fit uses its
                answers.csv, and keeps the numbers and names of its clusters where they match.
            resume: go on from that folder's checkpoint, if it has one.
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
        """The probability that each of (m, 2) node ids belongs together.

        `prior` is the share of such pairs that do. By default it is the share of must-links among the constraints.
        """
        return self._run.pair_probabilities(locate_pairs(self.node_ids_, pairs), prior)

    def suggest_pairs(self, n: int = 20) -> np.ndarray:
        """(n, 2) node ids: the pairs most worth asking about next. Fewer, if fewer are still open."""
        from wsne_dgl.interview.suggestions import suggest_pairs

        return self.node_ids_.to_numpy()[suggest_pairs(self._run, n)]

    def most_similar(self, node: Any, n: int = 10) -> pd.DataFrame:
        """The `n` other nodes nearest to `node`, with their cosine `similarity`."""
        from wsne_dgl.clustering.nearest import most_similar

        check_count("n", n)
        similarity, found = most_similar(self.embedding_, int(locate(self.node_ids_, [node], "most_similar")[0]), n)
        return pd.DataFrame({"node": self.node_ids_[found], "similarity": similarity})

    def apply(self, graph: Any, features: Any = None, *, encoder: Callable[..., Any] | None = None) -> Self:
        """This model with its answers for a grown or changed graph, without training. Nodes are matched by id.

        A run holds no code, so a loaded model that was fitted with `encoder` needs it again.
        """
        from wsne_dgl.runs.transfer import transfer
        from wsne_dgl.training.ranks import is_first_rank

        model, applied = self._run.model, type(self)(**self.get_params())
        graph = as_graph(graph, features, encoding=model.encoding)
        # Not shared among the ranks: a script may well apply on one rank alone.
        applied._writes = is_first_rank()
        if encoder is not None:
            applied.encoder = encoder
        with thread_limit(self.n_threads):
            applied.run_ = transfer(self._run, graph, self.device, Progress(self.verbose), applied.encoder)
        return applied

    def transform(self, graph: Any, features: Any = None) -> np.ndarray:
        """The embedding of each node of `graph`, in its own order."""
        return self.apply(graph, features).embedding_

    def predict(self, graph: Any, features: Any = None) -> np.ndarray:
        """The cluster of each node of `graph`, in its own order."""
        return self.apply(graph, features).labels_

    def fit_transform(self, graph: Any, y: None = None, **inputs: Any) -> np.ndarray:
        return self.fit(graph, **inputs).embedding_

    def save(self, folder: PathLike) -> None:
        """Write a run folder. After a fit on several ranks, only rank 0 writes."""
        if self._writes:
            write_run(self._run, Path(folder))

    _writes = True
    node_ids_ = property(lambda self: self._run.ids)
    labels_ = property(lambda self: self._run.labels)
    confidence_ = property(lambda self: self._run.confidence)
    embedding_ = property(lambda self: self._run.embedding)
    constraints_ = property(lambda self: self._run.constraint_table())
    loss_curves_ = property(lambda self: self._run.curves)
    summary_ = property(lambda self: self._run.summary)
    n_clusters_ = property(lambda self: self._run.summary["clusters"])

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
        no_search = {} if self.steps is None else {"tune": False}
        return PRESETS[self.preset].updated(no_search | self._encoder_settings() | given), list(given)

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
        return changes | {"user_encoder": name, "tune": False, "mixed_precision": False}

    def _plain_parameters(self, seed: int) -> dict[str, Any]:
        """What `load` restores: no code, and not the device or the threads, which belong to the machine."""
        left_out = ("encoder", "callbacks", "device", "n_threads")
        kept = {name: value for name, value in self.get_params(deep=False).items() if name not in left_out}
        return json.loads(
            json.dumps(kept | {"random_state": seed, "verbose": False}, default=lambda item: item.tolist())
        )


def load(folder: PathLike) -> WSNE:
    """The model in a run folder. Nothing in it is unpickled."""
    run = read_run(Path(folder))
    model = WSNE(**run.summary["parameters"])
    model.run_ = run
    return model
