"""A graph as a folder of memory-mapped arrays, which opens without parsing and is shared between processes."""

import json
import zlib
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from wsne_dgl.data.graph import Graph
from wsne_dgl.errors import InputError
from wsne_dgl.io.saved_ids import load_ids, save_ids
from wsne_dgl.utils.atomic import atomic_folder
from wsne_dgl.utils.checksums import array_checksums
from wsne_dgl.utils.files import PathLike, reading
from wsne_dgl.utils.mapping import map_array

FORMAT_VERSION = 2  # format 1 has no ignored table, and keeps its recipe under "encoding"
MANIFEST = "store.json"
ARRAYS = ("indptr", "indices", "weights", "features", "feature_data", "feature_indices", "feature_indptr")
FILES = {MANIFEST, "ids.parquet", "nodes.parquet", "ignored.parquet", *(f"{name}.npy" for name in ARRAYS)}


def is_store(path: PathLike) -> bool:
    return (Path(path) / MANIFEST).is_file()


def check_destination(path: PathLike) -> None:
    """Only an empty folder, or a store with nothing else in it, may be replaced."""
    path = Path(path)
    if not path.exists():
        return
    names = {entry.name for entry in path.iterdir()} if path.is_dir() else {path.name}
    if names and not (is_store(path) and names <= FILES):
        raise InputError(f"{path}: it exists and holds something other than a store: choose another folder")


def write_store(graph: Graph, path: PathLike) -> None:
    """Write the graph to a folder, which changes whole or not at all."""
    check_destination(path)
    arrays = {"indptr": graph.indptr, "indices": graph.indices, "weights": graph.weights}
    if isinstance(graph.features, np.ndarray):
        arrays["features"] = graph.features
    elif graph.features is not None:
        arrays |= {f"feature_{part}": getattr(graph.features, part) for part in ("data", "indices", "indptr")}
    with atomic_folder(Path(path)) as folder:
        for name, array in arrays.items():
            if array is not None:
                np.save(folder / f"{name}.npy", array, allow_pickle=False)
        save_ids(graph.ids, folder / "ids.parquet")
        for name, table in (("nodes", graph.node_table), ("ignored", graph.ignored_table)):
            if table is not None and table.shape[1]:
                table.to_parquet(folder / f"{name}.parquet", index=False)
        manifest = {
            "format_version": FORMAT_VERSION,
            "nodes": graph.n_nodes,
            "edges": graph.n_edges,
            "directed": graph.directed,
            "feature_columns": None if graph.features is None else graph.features.shape[1],
            "feature_names": graph.feature_names,
            "recipe": graph.recipe,
            "notes": graph.notes,
            "checksums": {file.name: _checksums(file) for file in sorted(folder.iterdir())},
        }
        manifest["checksum"] = _manifest_checksum(manifest)
        (folder / MANIFEST).write_text(json.dumps(manifest, indent=1) + "\n", encoding="utf-8")


def open_store(path: PathLike) -> Graph:
    """Map a store, after checking every byte of it against the checksums."""
    path = Path(path)
    with reading(path, "a store"):
        manifest = json.loads((path / MANIFEST).read_bytes())
        version = manifest["format_version"]
        if version not in range(1, FORMAT_VERSION + 1):
            raise InputError(f"the store has format version {version}, and this release reads up to {FORMAT_VERSION}")
        damaged = MANIFEST if manifest.pop("checksum") != _manifest_checksum(manifest) else None
        files = manifest["checksums"]
        damaged = damaged or next((name for name in files if _checksums(path / name) != files[name]), None)
        if damaged:
            raise InputError(f"{damaged} is missing, cut short or damaged: run wsne prepare again")

        arrays = {name: map_array(path / f"{name}.npy") for name in ARRAYS if f"{name}.npy" in files}
        features = arrays.get("features")
        if "feature_data" in arrays:
            parts = (arrays["feature_data"], arrays["feature_indices"], arrays["feature_indptr"])
            features = sp.csr_array(parts, shape=(manifest["nodes"], manifest["feature_columns"]))
        return Graph(
            arrays["indptr"],
            arrays["indices"],
            arrays.get("weights"),
            load_ids(path / "ids.parquet"),
            features,
            node_table=pd.read_parquet(path / "nodes.parquet") if "nodes.parquet" in files else None,
            **{name: manifest[name] for name in ("directed", "feature_names", "notes")},
            ignored_table=pd.read_parquet(path / "ignored.parquet") if "ignored.parquet" in files else None,
            recipe=manifest["encoding" if version == 1 else "recipe"],
        )


def _checksums(path: Path) -> list[int]:
    return array_checksums(np.memmap(path, np.uint8, "r")) if path.is_file() and path.stat().st_size else []


def _manifest_checksum(manifest: dict[str, Any]) -> int:
    return zlib.crc32(json.dumps(manifest).encode())
