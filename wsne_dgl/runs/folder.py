"""Run folders. docs/run-folders.md lists their files."""

import json
import os
import shutil
import zlib
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from wsne_dgl.errors import InputError
from wsne_dgl.io.saved_ids import load_ids, save_ids
from wsne_dgl.runs.answer_file import ANSWERS
from wsne_dgl.runs.context import NodeContext
from wsne_dgl.runs.edits import CLUSTERS, CONSTRAINTS, edited_tables, keep_copy, typed_names, write_tables
from wsne_dgl.runs.locking import locked
from wsne_dgl.runs.names import NAMES, read_names, with_names, write_names
from wsne_dgl.runs.older_formats import upgraded
from wsne_dgl.runs.run import Run
from wsne_dgl.utils.archive import read_archive, rebuild, write_archive
from wsne_dgl.utils.atomic import atomic_folder
from wsne_dgl.utils.checksums import array_checksums
from wsne_dgl.utils.files import reading
from wsne_dgl.utils.mapping import map_array
from wsne_dgl.utils.threads import parallel_map

FORMAT_VERSION = 2
SUMMARY, MODEL, IDS, EMBEDDINGS = "summary.json", "model.npz", "ids.parquet", "embeddings.npy"
NODES, CHECKPOINT, REPORT = "nodes.arrow", "wsne-checkpoint", "report.html"
# What a save replaces.
OWN_FILES = {SUMMARY, MODEL, IDS, EMBEDDINGS, NODES, CHECKPOINT, REPORT, CLUSTERS, CONSTRAINTS}


class Saved(NamedTuple):
    """The run as it was written, with the folder's names, and the copies made of tables that the user had edited."""

    run: Run
    copies: list[str]


def is_run(folder: Path) -> bool:
    """Whether the folder holds a finished run."""
    return all((folder / name).is_file() for name in (SUMMARY, MODEL, IDS))


def check_destination(folder: Path) -> None:
    """A run may go in a new or empty folder, or over an earlier run, finished or not."""
    if not folder.exists():
        return
    if folder.is_file() or not (is_run(folder) or _is_empty_or_unfinished(folder)):
        raise InputError(f"{folder} exists and holds something other than a run: choose another folder")
    if not is_replaceable(folder):
        raise InputError(f"{folder} is a mount or holds the working folder: choose a new folder inside it")


def is_replaceable(folder: Path) -> bool:
    """A save swaps in a new folder, which cannot be done to a mount and would strand a shell in the old one."""
    return not (folder.resolve().is_mount() or Path.cwd().is_relative_to(folder.resolve()))


def _is_empty_or_unfinished(folder: Path) -> bool:
    names = {entry.name for entry in folder.iterdir()}
    return names <= {ANSWERS, NAMES} or names & OWN_FILES == {CHECKPOINT}


def write_run(run: Run, folder: Path) -> Saved:
    """Replace the folder whole or not at all. The user's files, answers, names and edits stay."""
    check_destination(folder)
    with locked(folder), atomic_folder(folder) as staging:
        earlier = earlier_run(folder)
        edited = edited_tables(folder, earlier, scratch=staging)
        typed = typed_names(folder, earlier) if earlier and CLUSTERS in edited else []
        names = read_names(folder) + typed
        run = with_names(run, names)
        _write_files(run, staging)
        if folder.exists():
            _copy_other_files(folder, staging)
        if typed:
            write_names(names, staging)
        copies = [keep_copy(folder / name, staging) for name in edited]
    return Saved(run, copies)


def _write_files(run: Run, folder: Path) -> None:
    summary = run.summary | {"format_version": FORMAT_VERSION}
    given = run.constraints
    save_ids(run.ids, folder / IDS)
    # What has a file of its own is only vouched for here.
    contents = vars(run) | {
        "constraints": {"pairs": given.pairs, "must": given.must, "weights": given.weights, "unsure": given.unsure},
        "summary": summary,
        "ids": zlib.crc32((folder / IDS).read_bytes()),
        "embedding": [run.embedding.shape, array_checksums(run.embedding)],
        "context": run.context.checksums if run.context else None,
    }
    writers: list[Callable[[], object]] = [
        partial(np.save, folder / EMBEDDINGS, run.embedding),
        partial(write_archive, folder / MODEL, contents),
        partial(write_tables, run, folder),
    ]
    if run.context:
        writers.append(partial((folder / NODES).write_bytes, run.context.data))
    parallel_map(lambda write: write(), writers)
    (folder / SUMMARY).write_text(json.dumps(summary, indent=2, ensure_ascii=False) + "\n", encoding="utf-8")


def _copy_other_files(folder: Path, staging: Path) -> None:
    def own_files(parent: str, names: list[str]) -> set[str]:
        return OWN_FILES if parent == os.fspath(folder) else set()

    shutil.copytree(folder, staging, symlinks=True, ignore=own_files, dirs_exist_ok=True)


def earlier_run(folder: Path) -> Run | None:
    """The run that a fit into this folder replaces, if there is one and it can be read."""
    try:
        return read_run(folder)
    except InputError:
        return None


def read_summary(folder: Path) -> dict[str, Any]:
    """summary.json, of a format that this release reads."""
    if not (folder / SUMMARY).is_file():
        unfinished = (folder / CHECKPOINT).is_dir()
        state = "unfinished: fit it with --resume" if unfinished else "not a run folder"
        raise InputError(f"{folder} is {state}")
    with reading(folder / SUMMARY, "a run's summary"):
        summary = json.loads((folder / SUMMARY).read_bytes())
        if (version := summary["format_version"]) not in range(1, FORMAT_VERSION + 1):
            raise InputError(f"the run has format version {version}, and this release reads up to {FORMAT_VERSION}")
    return summary


def read_run(folder: Path) -> Run:
    """The embedding is memory-mapped. The CSV files are for people, who may edit them, and are not read."""
    read_summary(folder)
    for name in (MODEL, IDS, EMBEDDINGS):
        if not (folder / name).is_file():
            raise InputError(f"{folder / name} is missing")
    contents = upgraded(read_archive(folder / MODEL))
    with reading(folder / EMBEDDINGS, "a run's embedding"):
        embedding = map_array(folder / EMBEDDINGS)
        found = [list(embedding.shape), array_checksums(embedding)]
        if found != contents["embedding"] or embedding.dtype != "float32":
            raise InputError("it was damaged or changed after the run")
    if zlib.crc32((folder / IDS).read_bytes()) != contents["ids"]:
        raise InputError(f"{folder / IDS} is damaged or belongs to another run")
    context = _map_context(folder / NODES, contents["context"]) if contents.get("context") else None
    return rebuild(Run, contents | {"ids": load_ids(folder / IDS), "embedding": embedding, "context": context})


def _map_context(path: Path, checksums: list[int]) -> NodeContext:
    if not path.is_file():
        raise InputError(f"{path} is missing")
    with reading(path, "a run's nodes"), pa.memory_map(os.fspath(path)) as file:
        return NodeContext(file.read_buffer(), checksums)
