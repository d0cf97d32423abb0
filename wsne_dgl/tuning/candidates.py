"""The settings that the search chooses among, and the inputs that each gives the sample's nodes."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from wsne_dgl.config import Settings
from wsne_dgl.data.input_columns import InputColumns
from wsne_dgl.nn.operator import GCNOperator
from wsne_dgl.training.embedder import Embedder
from wsne_dgl.training.propagation import hop
from wsne_dgl.training.workspace import Workspace, table_dtype
from wsne_dgl.utils.linear import unit_rows


def _smoothing(self_share: float, *hop_weights: float) -> dict[str, Any]:
    return {"hop_weights": hop_weights, "self_share": self_share}


# The sampled layer adds one hop to each. The comments give the hops that reach the encoder's weights.
SMOOTHINGS = [
    _smoothing(1.0, 1.0),  # 0
    _smoothing(0.5, 1.0),  # 0 and 1
    _smoothing(0.5, 1.0, 0.0, 1.0),  # 0 to 3
    _smoothing(0.5, 1.0, 0.0, 1.0, 0.0, 1.0),  # 0 to 5
    _smoothing(0.0, 1.0, 1.0),  # 1 and 2
    _smoothing(0.0, 0.0, 1.0),  # 2
    _smoothing(0.0, 1.0, 1.0, 1.0, 1.0, 1.0),  # 1 to 5
]
STRUCTURE_WEIGHTS = [0.0, 0.1, 0.4, 1.0]
MAX_HOPS = 5
ONE_HOP = (0.0, 1.0)


@dataclass(frozen=True)
class SampleHops:
    """Âᵏ·X at the sample's nodes, for each k. Every candidate is a mix of these, so the graph is crossed only here."""

    hops: np.ndarray  # (k, nodes, columns)
    columns: InputColumns
    first_hop: Tensor | None  # ÂX at every node, if there is room: a large graph with telling features needs no more

    @classmethod
    def collect(cls, embedder: Embedder, columns: InputColumns, nodes: np.ndarray, start: Settings) -> Self:
        """`start` may reach further than any candidate."""
        graph, workspace = GCNOperator.of(embedder.adjacency), embedder.workspace
        table, first_hop = embedder.search_table(columns), None
        places = torch.as_tensor(nodes, device=table.device)
        # A mix of features and structure scales its columns afresh, and a GPU crosses the graph in no time.
        is_final = table.dtype == table_dtype(*table.shape) and not all(columns.widths)
        hops, spare = [table[places]], None
        for depth in range(1, max(MAX_HOPS, len(start.hop_weights))):
            table, spare = hop(graph, table, workspace, spare=spare), None if table is first_hop else table
            hops.append(table[places])
            if depth == 1 and is_final and workspace.has_room and table.is_cpu:
                first_hop = table
        hops.append(_hop_at(places, graph, table, workspace))
        return cls(np.stack([rows.float().cpu().numpy() for rows in hops]), columns, first_hop)

    def inputs(self, settings: Settings, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        """What the encoder's weights would see with whole neighbourhoods, at unit length."""
        weights = np.convolve(settings.hop_weights, [settings.self_share, 1 - settings.self_share])
        mixed = sum(float(weight) * self.hops[depth, rows] for depth, weight in enumerate(weights) if weight)
        scales = self.columns.column_scales(settings.structure_weight)
        return unit_rows((mixed * scales)[:, scales > 0])


def _hop_at(nodes: Tensor, graph: GCNOperator, table: Tensor, workspace: Workspace) -> Tensor:
    """Those rows of Â·table. A large graph on the host is spared the other rows."""
    if not table.is_cpu or table.dtype != torch.bfloat16:
        return hop(graph, table, workspace)[nodes]
    from wsne_dgl.samplers.host_neighbors import HostSampler  # only large tables repay loading compiled code

    return HostSampler(graph, fanout=1).whole(nodes).aggregate(table)
