"""The names of clusters while the clusters change."""

from pathlib import Path

import numpy as np
import pandas as pd

from wsne_dgl.runs.names import as_list, holder, locate_names, name_for, place_names, read_names, write_names
from wsne_dgl.runs.run import Run


class Naming:
    """The names in a run folder's names.json, over those that the run came with."""

    def __init__(self, folder: Path, run: Run) -> None:
        self._folder, self._ids = folder, run.ids
        self._typed = read_names(folder)
        self._typed_nodes = locate_names(self._typed, run.ids)
        renamed = {holder(nodes, run.labels) for nodes in self._typed_nodes}
        members = pd.Series(run.labels).groupby(run.labels).indices if run.names else {}
        self._inherited = [
            name_for(name, members[number], run.ids, run.confidence)
            for number, name in run.names_by_number.items()
            if number in members and number not in renamed
        ]
        self._inherited_nodes = locate_names(self._inherited, run.ids)

    @property
    def nodes(self) -> np.ndarray:
        """Those whose labels place the names."""
        return np.concatenate([np.empty(0, np.int64), *self._inherited_nodes, *self._typed_nodes])

    def names(self, labels: np.ndarray) -> list[str]:
        """As `Run.names`, for these labels."""
        return as_list(place_names(self._inherited + self._typed, self._inherited_nodes + self._typed_nodes, labels))

    def rename(self, cluster: int, name: str, run: Run) -> None:
        """Name a cluster of `run`, and return once that is on disk."""
        others = [
            typed
            for typed, nodes in zip(self._typed, self._typed_nodes, strict=True)
            if holder(nodes, run.labels) != cluster
        ]
        members = np.flatnonzero(run.labels == cluster)
        typed = [*others, name_for(name, members, run.ids, run.confidence)]
        write_names(typed, self._folder)
        self._typed, self._typed_nodes = typed, locate_names(typed, self._ids)
