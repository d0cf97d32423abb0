"""What a killed fit needs in order to go on. Everything else is a pure function of this and the inputs."""

import time
from pathlib import Path
from typing import Any

from wsne_dgl.utils.archive import read_archive, write_archive

CHECKPOINT_SECONDS = 5.0  # a write takes milliseconds, and a kill loses no more than this


class Checkpoints:
    """Named states in a folder, each replaced whole or not at all. With no folder, nothing is kept."""

    def __init__(self, folder: Path | None = None) -> None:
        self.folder = folder
        self.last_write = time.monotonic()

    def is_due(self, now: bool = False) -> bool:
        """Whether to write: never with no folder, and else `now` or when the last write is a few seconds old."""
        return self.folder is not None and (now or time.monotonic() - self.last_write >= CHECKPOINT_SECONDS)

    def read(self, name: str) -> dict[str, Any] | None:
        """The state last written under `name`, if any."""
        if self.folder is None or not (self.folder / f"{name}.npz").exists():
            return None
        return read_archive(self.folder / f"{name}.npz")

    def write(self, name: str, state: dict[str, Any]) -> None:
        """Keep `state`: nested dataclasses, NumPy arrays and JSON values."""
        if self.folder is not None:
            write_archive(self.folder / f"{name}.npz", state)
            self.last_write = time.monotonic()


NO_CHECKPOINTS = Checkpoints()
