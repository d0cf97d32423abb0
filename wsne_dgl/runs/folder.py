"""Run folders. docs/reference.md lists their files."""

import json
import os
import shutil
import zlib
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from wsne_dgl.errors import InputError
from wsne_dgl.io.saved_ids import load_ids, save_ids
from wsne_dgl.io.tables.writing import write_table
from wsne_dgl.runs.context import NodeContext
from wsne_dgl.runs.run import Run
from wsne_dgl.utils.archive import read_archive, rebuild, write_archive
from wsne_dgl.utils.atomic import atomic_folder
from wsne_dgl.utils.checksums import array_checksums
from wsne_dgl.utils.files import reading
from wsne_dgl.utils.mapping import map_array

FORMAT_VERSION = 2
SUMMARY, MODEL, IDS, EMBEDDINGS = "summary.json", "model.npz", "ids.parquet", "embeddings.npy"
NODES, CHECKPOINT, REPORT = "nodes.arrow", "wsne-checkpoint", "report.html"
OWN_FILES = {SUMMARY, MODEL, IDS, EMBEDDINGS, NODES, CHECKPOINT, REPORT, "clusters.csv", "constraints.csv"}


def is_run(folder: Path) -> bool:
    return all((folder / name).is_file() for name in (SUMMARY, MODEL, IDS))


def check_destination(folder: Path) -> None:
    """A run may go in a new or empty folder, or over an earlier run, finished or not."""
    if not folder.exists():
        return
    if folder.is_file() or not (is_run(folder) or _is_empty_or_unfinished(folder)):
        raise InputError(f"{folder} exists and holds something other than a run: choose another folder")
    # A save swaps in a new folder, which cannot be done to a mount and would strand a shell in the old one.
    if folder.resolve().is_mount() or Path.cwd().is_relative_to(folder.resolve()):
        raise InputError(f"{folder} is a mount or holds the working folder: choose a new folder inside it")


def _is_empty_or_unfinished(folder: Path) -> bool:
    names = {entry.name for entry in folder.iterdir()}
    return not names or names & OWN_FILES == {CHECKPOINT}


def write_run(run: Run, folder: Path) -> None:
    """Replace the folder whole or not at all. Files that the user keeps in it stay."""
    check_destination(folder)
    summary = run.summary | {"format_version": FORMAT_VERSION}
    given = run.constraints
    contents = vars(run) | {
        "constraints": {"pairs": given.pairs, "must": given.must, "weights": given.weights},
        "summary": summary,
        "embedding": [run.embedding.shape, array_checksums(run.embedding)],
        "context": run.context.checksums if run.context else None,
    }
    with atomic_folder(folder) as staging:
        save_ids(run.ids, staging / IDS)
        write_archive(staging / MODEL, contents | {"ids": zlib.crc32((staging / IDS).read_bytes())})
        np.save(staging / EMBEDDINGS, run.embedding)
        if run.context:
            (staging / NODES).write_bytes(run.context.data)
        write_table(run.cluster_table(), staging / "clusters.csv")
        write_table(run.constraint_table(), staging / "constraints.csv")
        (staging / SUMMARY).write_text(json.dumps(summary, indent=2, ensure_ascii=False) + "\n", encoding="utf-8")
        if folder.exists():
            shutil.copytree(
                folder,
                staging,
                symlinks=True,
                ignore=lambda parent, _: OWN_FILES if parent == os.fspath(folder) else (),
                dirs_exist_ok=True,
            )


def read_summary(folder: Path) -> dict[str, Any]:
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
    contents = read_archive(folder / MODEL)
    with reading(folder / EMBEDDINGS, "a run's embedding"):
        embedding = map_array(folder / EMBEDDINGS)
        if [list(embedding.shape), array_checksums(embedding)] != contents["embedding"] or embedding.dtype != "float32":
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
