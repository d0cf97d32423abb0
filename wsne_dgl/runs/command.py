"""How `wsne fit` was called, kept in the run's summary so that the fit can be repeated."""

import os
from pathlib import Path
from typing import Any

from wsne_dgl.errors import InputError
from wsne_dgl.runs.folder import read_summary

# These belong to one call: above all, a run folder must never decide where a command writes.
NOT_REPEATED = ("run", "out", "export", "resume")
FILE_OPTIONS = ("graph", "features", "feature_ids", "labels", "constraints")


def record_command(arguments: dict[str, Any]) -> dict[str, Any]:
    """What `wsne refit` needs of a fit's arguments. Paths stay relative, so a project can be moved whole."""
    options = {name: value for name, value in arguments.items() if name not in NOT_REPEATED}
    values = [options.get(name) for name in FILE_OPTIONS]
    named = [item for value in values for item in (value if isinstance(value, list) else [value])]
    return {
        "folder": os.path.relpath(Path.cwd(), Path(arguments["out"]).resolve()),
        "files": [os.fspath(name) for name in named if name and Path(name).exists()],
        "options": {name: os.fspath(value) if isinstance(value, Path) else value for name, value in options.items()},
    }


def recorded_command(folder: Path) -> dict[str, Any]:
    """How the run was fitted. Raises `InputError`, with what to do instead, if that cannot be repeated."""
    command = read_summary(folder).get("command")
    advice = f"Run `wsne fit` on your files with --out {folder}, or `fit` with checkpoint={str(folder)!r} in Python"
    advice += ": either uses the answers"
    if command is None:
        raise InputError(f"{folder} does not record the files that it was fitted on. {advice}")
    start = (folder.resolve() / command["folder"]).resolve()
    for path in (start, *(start / name for name in command["files"])):
        if not path.exists():
            raise InputError(f"{folder} was fitted on {path}, which is no longer there. {advice}")
    return command
