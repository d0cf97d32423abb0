"""The columns that reach the encoder: mapped features beside structure features."""

from dataclasses import dataclass, replace

import numpy as np

from wsne_dgl.data.feature_map import FeatureMap
from wsne_dgl.data.graph import Matrix


@dataclass(frozen=True)
class InputColumns:
    """The mapped features, then the structure features. Either may be absent."""

    feature_map: FeatureMap | None
    structure: np.ndarray | None = None  # (n, width)
    structure_mean: np.ndarray | None = None
    communities: np.ndarray | None = None  # (n,) for the network, which spreads them over columns; -1 is in none

    @property
    def widths(self) -> tuple[int, int]:
        mapped = self.feature_map.width if self.feature_map else 0
        return mapped, 0 if self.structure is None else self.structure.shape[1]

    def column_scales(self, structure_weight: float) -> np.ndarray:
        """The factors that give the structure features this share of a row's squared length."""
        shares = [1 - structure_weight, structure_weight] if all(self.widths) else [1, 1]
        return np.sqrt(shares, dtype=np.float32).repeat(self.widths)

    def used_at(self, structure_weight: float) -> "InputColumns":
        """Without the part that this weight leaves out."""
        if not all(self.widths) or 0 < structure_weight < 1:
            return self
        return replace(self, feature_map=None) if structure_weight else InputColumns(self.feature_map)

    def rows(self, features: Matrix | None, rows: slice) -> np.ndarray:
        """The one accessor through which features reach the model."""
        parts = []
        if self.feature_map is not None and features is not None:
            parts.append(self.feature_map(features[rows]))
        if self.structure is not None:
            parts.append(self.structure[rows] - self.structure_mean)
        return parts[0] if len(parts) == 1 else np.hstack(parts)
