"""From a graph and its features to embeddings: the passes over the whole graph, in the place where they fit."""

import shutil
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from wsne_dgl.config import Settings
from wsne_dgl.constraints.closure import Closure
from wsne_dgl.constraints.topology import optimise_topology
from wsne_dgl.data.communities import find_communities
from wsne_dgl.data.extremes import with_scaled_weights
from wsne_dgl.data.feature_map import FeatureMap
from wsne_dgl.data.graph import Graph
from wsne_dgl.data.input_columns import InputColumns
from wsne_dgl.errors import TrainingError
from wsne_dgl.nn.adjacency import Adjacency
from wsne_dgl.nn.network import Network
from wsne_dgl.nn.operator import GCNOperator
from wsne_dgl.samplers.network_batches import Views
from wsne_dgl.training.devices import free_memory, has_fast_bfloat16
from wsne_dgl.training.fitting import Problem, load_encoder, train_encoder
from wsne_dgl.training.inference import infer
from wsne_dgl.training.network_fitting import infer_network
from wsne_dgl.training.network_views import network_views, view_bytes
from wsne_dgl.training.planning import plan_workspace
from wsne_dgl.training.propagation import input_table, propagate
from wsne_dgl.training.ranks import ALONE, Ranks
from wsne_dgl.training.structure_features import STRUCTURE_WIDTH, STRUCTURE_WIDTH_BESIDE_FEATURES, structure_features
from wsne_dgl.training.user_encoder import MakeEncoder, load_weights
from wsne_dgl.training.workspace import CPU
from wsne_dgl.utils.chunks import row_chunks
from wsne_dgl.utils.dgl_import import import_dgl
from wsne_dgl.utils.threads import parallel_map

# Finding communities copies the graph several times, on one thread: about 1 GiB and 15 s at this size.
NETWORK_STRUCTURE_ENTRIES = 50_000_000


class Embedder:
    """The graph stays on the model's GPU when it fits there, and else on the host."""

    def __init__(
        self, graph: Graph, settings: Settings, device: torch.device, ranks: Ranks = ALONE, scratch: Path | None = None
    ) -> None:
        """Scratch files go in `scratch`, or in its nearest parent that exists."""
        if settings.normalise_inputs:
            graph = with_scaled_weights(graph, capped=settings.cap_weights)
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
        columns = InputColumns(feature_map)
        return self._with_structure(columns, seed) if with_structure or feature_map is None else columns

    def network_columns(self, columns: InputColumns, seed: int) -> InputColumns:
        """With the structure features and the communities, where the graph is small enough for them."""
        if len(self.graph.indices) > NETWORK_STRUCTURE_ENTRIES:
            return columns
        if columns.structure is None:
            columns = self._with_structure(columns, seed)
        return replace(columns, communities=self.workspace.ranks.on_first(lambda: find_communities(self.graph, seed)))

    def _with_structure(self, columns: InputColumns, seed: int) -> InputColumns:
        width = STRUCTURE_WIDTH if columns.feature_map is None else STRUCTURE_WIDTH_BESIDE_FEATURES
        structure = structure_features(self.adjacency, width, self.workspace.rough, seed)
        mean = structure.mean(axis=0, dtype=np.float64).astype(np.float32)
        return replace(columns, structure=structure, structure_mean=mean)

    def views(self, columns: InputColumns) -> Views:
        """Propagate the network's inputs, once for the whole of training."""
        workspace = replace(self.workspace, has_room=self._has_room_for_views(columns))
        return network_views(self.graph, GCNOperator.of(self.adjacency), columns, workspace)

    def can_hold_views(self, columns: InputColumns) -> bool:
        """Whether the network's tables fit in memory, or else, on the host, in scratch files."""
        if self._has_room_for_views(columns):
            return True
        on_disk = self.workspace.device == CPU and view_bytes(columns, self.graph.n_nodes) < self._free_scratch()
        return not self.workspace.ranks.any(not on_disk)

    def _has_room_for_views(self, columns: InputColumns) -> bool:
        return not self.workspace.ranks.any(
            view_bytes(columns, self.graph.n_nodes) > free_memory(self.workspace.device)
        )

    def _free_scratch(self) -> int:
        return shutil.disk_usage(self.workspace.folder or tempfile.gettempdir()).free

    def table(self, columns: InputColumns, settings: Settings) -> Tensor:
        """The linear model's input before propagation, with the structure features at their weight."""
        scales = columns.column_scales(settings.structure_weight) if all(columns.widths) else None
        dtype = None if settings.normalise_inputs else torch.float32
        return input_table(self.graph, columns, self.workspace, dtype, scales)

    def search_table(self, columns: InputColumns) -> Tensor:
        """As `table`, but not yet weighted, and rounded sooner."""
        dtype = None if self.settings.normalise_inputs else torch.float32
        return input_table(self.graph, columns, self.workspace.rough, dtype)

    def problem(
        self, columns: InputColumns, settings: Settings, closure: Closure, inputs: Tensor | None = None
    ) -> Problem:
        """Propagate the inputs, once for the whole of training, unless `inputs` already holds them."""
        adjacency = self.adjacency
        if settings.topology_optimisation:
            adjacency = Adjacency.of(optimise_topology(self.graph, closure), self.workspace.device)
        graph = GCNOperator.of(adjacency)
        if inputs is None:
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
        return self._on_host(table)

    def embed_views(self, views: Views, network: Network) -> np.ndarray:
        """The network's (n, dim) embedding, on the host."""
        return self._on_host(infer_network(network.to(self.device), views, self.workspace, self.settings))

    def embed_with(
        self, weights: dict[str, np.ndarray], columns: InputColumns, closure: Closure, make_encoder: MakeEncoder | None
    ) -> np.ndarray:
        """The embedding that a run's weights give this graph."""
        if self.settings.capacity == "network":
            views = self.views(columns)
            network = Network(views.widths, self.settings.dim, torch.Generator())
            load_weights(network, weights)
            return self.embed_views(views, network)
        encoder = load_encoder(weights, sum(columns.widths), self.settings, make_encoder, self.device)
        return self.embed(self.problem(columns, self.settings, closure), encoder)

    def _on_host(self, table: Tensor) -> np.ndarray:
        z = self.workspace.to_host(table)
        if not np.isfinite(parallel_map(lambda rows: z[rows].sum(dtype=np.float64), row_chunks(*z.shape))).all():
            raise TrainingError("the embedding is not finite: lower the learning rate, or scale the features")
        return z


def refuse_collapsed(z: np.ndarray) -> None:
    if all(np.abs(z[rows] - z[0]).max() <= 1e-6 * np.abs(z[0]).max() for rows in row_chunks(*z.shape)):
        raise TrainingError("the model collapsed: every node has the same embedding")
