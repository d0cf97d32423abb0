"""From a graph and its features to embeddings: the passes over the whole graph, in the place where they fit."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from wsne_dgl.config import Settings
from wsne_dgl.constraints.closure import Closure
from wsne_dgl.constraints.topology import optimise_topology
from wsne_dgl.data.feature_map import FeatureMap
from wsne_dgl.data.graph import Graph
from wsne_dgl.data.input_columns import InputColumns
from wsne_dgl.errors import TrainingError
from wsne_dgl.nn.adjacency import Adjacency
from wsne_dgl.nn.operator import GCNOperator
from wsne_dgl.training.devices import has_fast_bfloat16
from wsne_dgl.training.fitting import Problem, train_encoder
from wsne_dgl.training.inference import infer
from wsne_dgl.training.planning import plan_workspace
from wsne_dgl.training.propagation import propagate
from wsne_dgl.training.ranks import ALONE, Ranks
from wsne_dgl.training.structure_features import STRUCTURE_WIDTH, STRUCTURE_WIDTH_BESIDE_FEATURES, structure_features
from wsne_dgl.utils.chunks import row_chunks
from wsne_dgl.utils.dgl_import import import_dgl
from wsne_dgl.utils.mapping import release_pages


class Embedder:
    """The graph stays on the model's GPU when it fits there, and else on the host."""

    def __init__(
        self, graph: Graph, settings: Settings, device: torch.device, ranks: Ranks = ALONE, scratch: Path | None = None
    ) -> None:
        """Scratch files go in `scratch`, or in its nearest parent that exists."""
        if settings.normalise_inputs and graph.weights is not None:
            # Self loops and must-links weigh 1, so weights in small units would switch the graph off.
            graph = replace(graph, weights=graph.weights / np.float32(graph.weights.mean(dtype=np.float64)))
        self.graph, self.settings, self.device = graph, settings, device
        self.workspace = plan_workspace(graph, settings, device, ranks, scratch)
        self.adjacency = Adjacency.of(graph, self.workspace.device)
        if settings.sampler == "dgl" or settings.user_encoder:
            import_dgl()  # now, so that a thread limit set after this reaches it too

    def fit_columns(self, settings: Settings, with_structure: bool, seed: int) -> InputColumns:
        """Structure features are added `with_structure`, and whenever the graph has no features of its own."""
        features, feature_map = self.graph.features, None
        if features is not None:
            feature_map = self.workspace.ranks.on_first(
                lambda: FeatureMap.fit(features, settings.normalise_inputs, seed)
            )
        if feature_map is not None and not with_structure:
            return InputColumns(feature_map)
        width = STRUCTURE_WIDTH if feature_map is None else STRUCTURE_WIDTH_BESIDE_FEATURES
        structure = structure_features(self.adjacency, width, self.workspace, seed)
        return InputColumns(feature_map, structure, structure.mean(axis=0, dtype=np.float64).astype(np.float32))

    def table(self, columns: InputColumns, settings: Settings, weigh_structure: bool = True) -> Tensor:
        scales = columns.column_scales(settings.structure_weight) if weigh_structure and all(columns.widths) else None

        def compute(rows: slice) -> Tensor:
            chunk = columns.rows(self.graph.features, rows)
            release_pages(self.graph.features)
            return torch.from_numpy(chunk if scales is None else chunk * scales)

        dtype = None if settings.normalise_inputs else torch.float32
        return self.workspace.fill((self.graph.n_nodes, sum(columns.widths)), compute, dtype)

    def problem(self, columns: InputColumns, settings: Settings, closure: Closure) -> Problem:
        """Propagate the inputs, once for the whole of training."""
        adjacency = self.adjacency
        if settings.topology_optimisation:
            adjacency = Adjacency.of(optimise_topology(self.graph, closure), self.workspace.device)
        graph = GCNOperator.of(adjacency)
        inputs = propagate(graph, self.table(columns, settings), settings.hop_weights, self.workspace)
        return Problem(self.adjacency, replace(graph, self_share=settings.self_share), inputs)

    def train(
        self, problem: Problem, closure: Closure, settings: Settings, seed: int, **loop_options: Any
    ) -> tuple[nn.Module, dict[str, np.ndarray]]:
        inputs = problem.inputs
        if settings.mixed_precision and has_fast_bfloat16(self.device) and inputs.dtype != torch.bfloat16:
            # Gathering a batch's rows is much of a step, and half the bytes take half the time.
            halved = self.workspace.fill((len(inputs), inputs.shape[1]), inputs.__getitem__, torch.bfloat16)
            problem = replace(problem, inputs=halved)
        return train_encoder(problem, closure, settings, seed, self.device, ranks=self.workspace.ranks, **loop_options)

    def embed(self, problem: Problem, encoder: nn.Module) -> np.ndarray:
        """The (n, dim) embedding, on the host."""
        unit = self.settings.spherical and bool(self.settings.user_encoder)  # the built-in one scales its own rows
        table = infer(encoder.to(self.device), problem.graph, problem.inputs, self.workspace, unit=unit)
        z = self.workspace.to_host(table)
        if not all(np.isfinite(z[rows].sum(dtype=np.float64)) for rows in row_chunks(*z.shape)):
            raise TrainingError("the embedding is not finite: lower the learning rate, or scale the features")
        return z


def refuse_collapsed(z: np.ndarray) -> None:
    if all(np.abs(z[rows] - z[0]).max() <= 1e-6 * np.abs(z[0]).max() for rows in row_chunks(*z.shape)):
        raise TrainingError("the model collapsed: every node has the same embedding")
