"""Planetoid and OGB node data sets, from a local folder in their own layouts."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import scipy.sparse as sp

from wsne_dgl.data.graph import Graph
from wsne_dgl.errors import InputError
from wsne_dgl.io.arrays import Archive, as_features
from wsne_dgl.io.graphs.pickled_arrays import read_pickled
from wsne_dgl.io.tables.table import list_names
from wsne_dgl.utils.files import open_bytes, reading


def read_dataset(path: Path, *, directed: bool = False) -> Graph:
    """The edges and features of a data set, whose files are in `path` or its raw/ folder."""
    folder, name = _find(path)
    edges, n_nodes, features = _read_planetoid(folder, name) if name else _read_ogb(folder)
    graph = Graph.from_edges(edges[0], edges[1], pd.RangeIndex(n_nodes), directed=directed)
    return graph if features is None else replace(graph, features=as_features(features))


def read_dataset_labels(path: Path) -> np.ndarray:
    """The class of each node, negative or NaN where it has none."""
    folder, name = _find(path)
    if name:
        one_hot = _planetoid_rows(folder, name, "ally", "ty").toarray()
        return np.where(one_hot.any(axis=1), one_hot.argmax(axis=1), -1)
    if (folder / "node-label.npz").is_file():
        return Archive(folder / "node-label.npz")["node_label"]
    return _ogb_numbers(folder, "node-label", pa.float64())


def _find(path: Path) -> tuple[Path, str | None]:
    """The folder with the files, and the name of a Planetoid data set or None for OGB."""
    for folder in (path, path / "raw"):
        names = sorted(file.name.removeprefix("ind.").removesuffix(".graph") for file in folder.glob("ind.*.graph"))
        if len(names) > 1:
            raise InputError(f"it holds several data sets ({list_names(names)}): give each a folder of its own")
        if names or (folder / "data.npz").is_file() or any(folder.glob("num-node-list.csv*")):
            return folder, names[0] if names else None
    raise InputError("the folder is not a store, a Planetoid data set or an OGB data set with one type of node")


def _read_planetoid(folder: Path, name: str) -> tuple[np.ndarray, int, Any]:
    neighbors = _planetoid_part(folder, name, "graph")
    edges = np.array([(node, other) for node, others in neighbors.items() for other in others]).reshape(-1, 2)
    features = _planetoid_rows(folder, name, "allx", "tx")
    return edges.T, features.shape[0], features


def _planetoid_part(folder: Path, name: str, part: str) -> Any:
    path = folder / f"ind.{name}.{part}"
    with reading(path, "a Planetoid file"):
        return read_pickled(path)


def _planetoid_rows(folder: Path, name: str, known_part: str, test_part: str) -> sp.coo_array:
    """The test nodes' rows are shuffled, and Citeseer has none for its isolated test nodes."""
    known, test = (sp.csr_array(as_features(_planetoid_part(folder, name, part))) for part in (known_part, test_part))
    nodes = np.r_[np.arange(known.shape[0]), np.loadtxt(folder / f"ind.{name}.test.index", np.int64, ndmin=1)]
    rows = sp.vstack([known, test], format="coo")
    if len(np.unique(nodes)) != rows.shape[0]:
        raise InputError(f"ind.{name}.test.index does not list one node for each row of ind.{name}.{test_part}")
    return sp.coo_array((rows.data, (nodes[rows.row], rows.col)), shape=(nodes.max() + 1, rows.shape[1]))


def _read_ogb(folder: Path) -> tuple[np.ndarray, int, Any]:
    if (folder / "data.npz").is_file():
        archive = Archive(folder / "data.npz")
        edges, sizes = archive["edge_index"], archive["num_nodes_list"]
        features = archive.get("node_feat")
    else:
        edges, sizes = _ogb_numbers(folder, "edge", pa.int64()).T, _ogb_numbers(folder, "num-node-list", pa.int64())
        features = _ogb_numbers(folder, "node-feat", pa.float32()) if any(folder.glob("node-feat.csv*")) else None
    if sizes.size != 1:
        raise InputError(f"it holds {sizes.size:,} graphs, and a node data set has one")
    return edges, int(sizes.item()), features


def _ogb_numbers(folder: Path, name: str, kind: pa.DataType) -> np.ndarray:
    path = next(folder.glob(f"{name}.csv*"), folder / f"{name}.csv.gz")
    with reading(path, "an OGB table"), open_bytes(path) as stream:
        options = pa.csv.ReadOptions(autogenerate_column_names=True, block_size=1 << 24)
        table = pa.csv.read_csv(stream, options, pa.csv.ParseOptions(ignore_empty_lines=False))
        return np.column_stack([column.cast(kind) for column in table.columns])
