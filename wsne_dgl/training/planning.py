"""Where a job's tables go, and whether they fit: decided before any of them is made."""

import shutil
import tempfile
from pathlib import Path

import torch

from wsne_dgl.config import Settings
from wsne_dgl.data.feature_map import REDUCED_WIDTH
from wsne_dgl.data.graph import Graph
from wsne_dgl.training.devices import free_memory, require_space
from wsne_dgl.training.ranks import Ranks
from wsne_dgl.training.structure_features import STRUCTURE_WIDTH
from wsne_dgl.training.workspace import CPU, Workspace, table_dtype

BYTES_PER_NODE = 160  # labels, soft clusters, degrees and the like
BYTES_PER_BATCH_VALUE = 40  # an activation, its gradient and their temporaries
GPU_HEADROOM = 1.5  # batches, temporaries and fragmentation need room beside the tables
HOST_HEADROOM = 1.5  # the graph, its features and the search need room too


def plan_workspace(
    graph: Graph, settings: Settings, device: torch.device, ranks: Ranks, scratch: Path | None
) -> Workspace:
    """The model's GPU when the graph fits there, and else the host. A job that fits nowhere is refused."""
    scratch = _existing_folder(scratch)
    tables = _table_bytes(graph, settings)
    edge_bytes = graph.indices.nbytes * (2 if graph.weights is None else 4)
    may_use_gpu = device != CPU and settings.sampler != "dgl" and not settings.user_encoder
    fits = may_use_gpu and GPU_HEADROOM * (sum(tables) + edge_bytes) < free_memory(device)
    place = device if all(ranks.gather(fits)) else CPU

    on_host = tables if place == CPU else tables[-1:]
    each_rank = BYTES_PER_NODE * graph.n_nodes + (edge_bytes if settings.topology_optimisation else 0)
    host_memory = free_memory(CPU)
    has_room = HOST_HEADROOM * (sum(on_host) + each_rank) < host_memory
    workspace = Workspace(place, ranks, scratch, has_room=has_room)

    in_files = sum(filter(workspace.backs_with_file, on_host))
    private = each_rank + sum(on_host) - in_files
    batch_rows = 3 * settings.batch_size + 5 * settings.pairs_per_batch
    require_space(private * ranks.n_on_host, host_memory, "memory")
    require_space(BYTES_PER_BATCH_VALUE * batch_rows * settings.dim, free_memory(device), "memory for one batch")
    require_space(in_files, shutil.disk_usage(scratch).free, f"scratch space in {scratch}")
    return workspace


def _existing_folder(scratch: Path | None) -> Path:
    scratch = (scratch or Path(tempfile.gettempdir())).absolute()
    return next(folder for folder in (scratch, *scratch.parents) if folder.is_dir())


def _table_bytes(graph: Graph, settings: Settings) -> list[int]:
    """The three tables that propagation holds at once, then the output of each layer. The embedding is last."""
    n, features = graph.n_nodes, graph.features
    width = STRUCTURE_WIDTH if features is None else min(features.shape[1], REDUCED_WIDTH)
    itemsize = table_dtype(n, width).itemsize if settings.normalise_inputs else 4
    return [n * width * itemsize] * 3 + [4 * n * columns for columns in (*settings.hidden, settings.dim)]
