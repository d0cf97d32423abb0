"""What a fit is asked to do."""

import json
import zlib
from collections.abc import Callable, Collection, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import pandas as pd
import scipy.sparse as sp

from wsne_dgl.config import Settings
from wsne_dgl.constraints.closure import Closure, check_cluster_count
from wsne_dgl.constraints.contradictions import find_doubts, refuse_contradictions
from wsne_dgl.constraints.judgements import Constraints
from wsne_dgl.data.graph import Graph
from wsne_dgl.errors import InputError
from wsne_dgl.utils.checksums import array_checksums


@dataclass(frozen=True)
class Job:
    """Everything that decides the result of a fit."""

    graph: Graph
    constraints: Constraints
    n_clusters: int | None
    settings: Settings
    fixed: Collection[str]  # the settings that the user gave, which the search leaves alone
    noisy: bool
    strict: bool
    seed: int
    encoder: Callable[..., Any] | None = None  # makes the user's own network; `settings` holds its name
    callbacks: Sequence[Callable[[int, dict[str, float]], object]] = ()
    text_model: str | None = None  # a sentence-transformers model for long text

    def check(self) -> None:
        """Refuse what cannot work, before anything is written."""
        graph, closure = self.graph, Closure.of(self.constraints, find_doubts(self.constraints, self.noisy))
        if graph.n_edges == 0 and graph.features is None and (graph.node_table is None or graph.node_table.empty):
            raise InputError("the graph is empty: it has no edges, and its nodes have no features")
        if self.strict:
            refuse_contradictions(self.constraints, graph.ids)
        check_cluster_count(self.n_clusters or 1, graph.n_nodes, closure)

    def identity(self, n_ranks: int) -> dict[str, int]:
        """A checksum for each thing that a resumed fit must share with the one that it continues."""
        graph, given = self.graph, self.constraints
        features = graph.features
        columns = [features.data, features.indices, features.indptr] if isinstance(features, sp.sparray) else [features]
        if graph.node_table is not None:  # entities are told apart by names and codes, which features leave out
            texts = [cells for _, cells in graph.node_table.items() if pd.api.types.infer_dtype(cells) == "string"]
            columns += [pd.util.hash_pandas_object(cells).to_numpy() for cells in texts]
        options: list[object] = [
            asdict(self.settings),
            sorted(self.fixed),
            self.n_clusters,
            self.noisy,
            self.strict,
            self.seed,
        ]
        options += [self.text_model] if self.text_model else []
        parts: dict[str, list] = {
            "node ids": [pd.util.hash_pandas_object(graph.ids).to_numpy()],
            "edges": [graph.indptr, graph.indices, graph.weights],
            "features": columns,
            "constraints": [given.pairs, given.must, given.weights],
        }
        sums: dict[str, object] = {"settings": options, "numbers of ranks": n_ranks}
        for name, arrays in parts.items():
            sums[name] = [array_checksums(array) for array in arrays if array is not None]
        return {name: zlib.crc32(json.dumps(value).encode()) for name, value in sums.items()}
