"""A full refit that the page starts and watches, in a process of its own so that it can be stopped at any time."""

import os
import re
import subprocess
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from wsne_dgl.errors import InputError
from wsne_dgl.runs.command import recorded_command
from wsne_dgl.utils.progress import SHOW_PROGRESS

BAR = re.compile(r"([^:…]+)(?:…|:\s*(\d+)%.*)")  # "features…" or "training:  45%|####"
PATIENCE_SECONDS = 10  # for a stopped fit to remove its half-written files


class Refit:
    """Runs `command`, which fits the run in `folder` again and draws its progress as `wsne fit` does."""

    def __init__(self, folder: Path, command: list[str]) -> None:
        self._folder, self._command = folder, command
        self._process: subprocess.Popen[bytes] | None = None
        self._started = 0.0
        self._logs = TemporaryDirectory(prefix="wsne-refit-")
        self._output, self._errors = Path(self._logs.name, "output"), Path(self._logs.name, "errors")

    @property
    def is_running(self) -> bool:
        return self._process is not None and self._process.poll() is None

    def start(self) -> None:
        """Raises `InputError` if the run's files are unknown or gone."""
        recorded_command(self._folder)
        environment = os.environ | {SHOW_PROGRESS: "1", "PYTHONIOENCODING": "utf-8"}
        with self._output.open("wb") as output, self._errors.open("wb") as errors:
            self._process = subprocess.Popen(
                self._command, stdin=subprocess.DEVNULL, stdout=output, stderr=errors, env=environment
            )
        self._started = time.monotonic()

    def stop(self) -> None:
        """End the fit, which leaves the run as it was, and forget how the last one went."""
        if self._process is not None:
            self._process.terminate()
            try:
                self._process.wait(PATIENCE_SECONDS)
            except subprocess.TimeoutExpired:
                self._process.kill()
                self._process.wait()
        self._process = None

    def close(self) -> None:
        self.stop()
        self._logs.cleanup()

    def status(self) -> dict[str, Any]:
        """A `phase` of ready, unavailable, running, done or failed, with what there is to say in it."""
        if self._process is None:
            try:
                return {"phase": "ready", "files": recorded_command(self._folder)["files"]}
            except InputError as error:
                return {"phase": "unavailable", "message": str(error)}
        code = self._process.poll()
        if code == 0:
            summary, _, _advice = self._output.read_text(encoding="utf-8").rpartition("\nWrote ")
            return {"phase": "done", "message": summary}
        lines = [line.strip() for line in self._errors.read_text(encoding="utf-8", errors="replace").splitlines()]
        if code is not None:
            said = [line for line in lines if line.startswith("wsne: ") or "Error: " in line]
            return {"phase": "failed", "message": said[-1] if said else f"The fit ended with status {code}."}
        bars = [bar for line in lines if (bar := BAR.fullmatch(line))]
        stage, percent = bars[-1].groups() if bars else ("reading the files", None)
        seconds = round(time.monotonic() - self._started)
        return {"phase": "running", "stage": stage, "percent": percent and int(percent), "seconds": seconds}
