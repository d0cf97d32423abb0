"""A graph with its clusters, in a form that Gephi opens."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from wsne_dgl.data.graph import Graph
from wsne_dgl.errors import InputError
from wsne_dgl.utils.atomic import atomic_file
from wsne_dgl.utils.files import PathLike

MAX_EXPORT_ITEMS = 5_000_000  # NetworkX and its XML tree hold them all in memory
NOT_IN_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f]")


def check_export(graph: Graph, path: PathLike) -> None:
    """Raise what `export_clusters` would, before there are clusters to lose."""
    if Path(path).suffix.lower() not in (".graphml", ".gexf"):
        raise InputError(f"{path}: expected a name that ends in .graphml or .gexf")
    if (items := graph.n_nodes + graph.n_edges) > MAX_EXPORT_ITEMS:
        raise InputError(f"{path}: the graph has {items:,} nodes and edges, and the limit is {MAX_EXPORT_ITEMS:,}")


def export_clusters(
    graph: Graph,
    clusters: np.ndarray,
    confidence: np.ndarray,
    path: PathLike,
    cluster_names: Mapping[int, str] | None = None,
) -> None:
    """Write GraphML or GEXF, by suffix. Nodes carry their cluster, its confidence and name, and their columns."""
    import networkx as nx

    check_export(graph, path)
    columns = pd.DataFrame(index=range(graph.n_nodes))
    if graph.node_table is not None:
        wide = [name for name, use in graph.notes.get("columns", {}).items() if use in ("count", "vector")]
        columns = graph.node_table.drop(columns=wide, errors="ignore").reset_index(drop=True)
    # NetworkX gives these names a meaning of its own in GEXF.
    columns = columns.rename(columns={name: f"{name}_" for name in ("id", "pid", "start", "end", "viz", "parents")})
    columns = columns.assign(cluster=np.asarray(clusters), confidence=np.round(np.asarray(confidence, np.float64), 6))
    if cluster_names:
        columns["cluster_name"] = columns["cluster"].map(cluster_names)

    names = [_xml_value(str(name)) for name in graph.ids]
    network = nx.DiGraph() if graph.directed else nx.Graph()
    for name, row in zip(names, columns.to_dict("records"), strict=True):
        values = {_xml_value(key): _xml_value(value) for key, value in row.items() if not pd.isna(value)}
        network.add_nodes_from([(name, values)])
    edges = graph.adjacency().tocoo() if graph.directed else sp.triu(graph.adjacency())
    triples = zip(edges.row.tolist(), edges.col.tolist(), edges.data.tolist(), strict=True)
    network.add_weighted_edges_from((names[source], names[target], weight) for source, target, weight in triples)
    with atomic_file(Path(path)) as temporary:
        (nx.write_gexf if Path(path).suffix.lower() == ".gexf" else nx.write_graphml)(network, temporary)


def _xml_value(value: Any) -> Any:
    """Control characters, which XML cannot hold, are spelled out."""
    if isinstance(value, bool | int | float):
        return value
    return NOT_IN_XML.sub(lambda found: repr(found[0])[1:-1], str(value))
