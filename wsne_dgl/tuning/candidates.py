"""The settings that the search chooses among, and the inputs that each gives the sample's nodes."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from wsne_dgl.config import Settings
from wsne_dgl.data.input_columns import InputColumns
from wsne_dgl.nn.operator import GCNOperator
from wsne_dgl.training.propagation import propagate
from wsne_dgl.training.workspace import Workspace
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


@dataclass(frozen=True)
class SampleHops:
    """Âᵏ·X at the sample's nodes, for each k. Every candidate is a mix of these, so the graph is crossed only here."""

    hops: np.ndarray  # (k, nodes, columns)
    columns: InputColumns

    @classmethod
    def collect(
        cls,
        graph: GCNOperator,
        table: Tensor,
        columns: InputColumns,
        nodes: np.ndarray,
        n_hops: int,
        workspace: Workspace,
    ) -> Self:
        places = torch.as_tensor(nodes, device=table.device)
        hops = np.empty((n_hops + 1, len(nodes), table.shape[1]), np.float32)
        for hop in range(n_hops + 1):
            table = propagate(graph, table, (0.0, 1.0), workspace) if hop else table
            hops[hop] = table[places].float().cpu().numpy()
        return cls(hops, columns)

    def inputs(self, settings: Settings, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        """What the encoder's weights would see with whole neighbourhoods, at unit length."""
        weights = np.convolve(settings.hop_weights, [settings.self_share, 1 - settings.self_share])
        mixed = sum(float(weight) * self.hops[hop, rows] for hop, weight in enumerate(weights) if weight)
        scales = self.columns.column_scales(settings.structure_weight)
        return unit_rows((mixed * scales)[:, scales > 0])
