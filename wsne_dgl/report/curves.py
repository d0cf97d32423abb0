"""Loss curves, reduced to what a small chart can show."""

from dataclasses import dataclass

import numpy as np

POINTS = 200  # about one for each pixel of a chart's width


@dataclass(frozen=True)
class Chart:
    """One term of the loss."""

    name: str
    steps: int
    values: np.ndarray  # means over consecutive runs of steps

    @property
    def points(self) -> np.ndarray:
        """Two or more (x, y) between 0 and 1, with y growing downward as in SVG. A flat curve runs mid-height."""
        values = np.resize(self.values, max(2, len(self.values)))
        span = np.ptp(values)
        depths = (values.max() - values) / span if span else np.full(len(values), 0.5)
        return np.c_[np.linspace(0, 1, len(values)), depths]


def draw_curves(curves: dict[str, np.ndarray]) -> list[Chart]:
    """A chart for each curve, which has a value for each step."""
    charts = []
    for name, curve in curves.items():
        parts = np.array_split(curve, min(POINTS, len(curve)))
        charts.append(Chart(name, len(curve), np.array([part.mean() for part in parts])))
    return charts
