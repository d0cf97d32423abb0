"""The files that NetworkX parses: GraphML, GEXF, GML, Pajek, JSON, and its own edge lists."""

import json
import re
from typing import Any

import pandas as pd

from wsne_dgl.errors import InputError
from wsne_dgl.io.graphs.pajek import parse_pajek
from wsne_dgl.io.options import FileOptions
from wsne_dgl.io.tables.dialects import sample_lines, text_lines
from wsne_dgl.utils.files import GIB, PathLike, check_size, format_suffix, open_bytes, open_text

XML_SUFFIXES = (".graphml", ".gexf")
JSON_SUFFIXES = (".json", ".cyjs")
PAJEK_SUFFIXES = (".net", ".paj")
MAX_NETWORK_BYTES = 2 * GIB
NETWORKX_EDGE = re.compile(r".+?(?P<delimiter>[ \t,;|])\{(?P<values>'.*)?\}")
# What Cytoscape keeps for its own books, and what D3 leaves behind after a layout.
CYTOSCAPE_KEYS = ("id", "SUID", "selected", "shared_name", "id_original")
D3_DRAWING = ("index", "x", "y", "vx", "vy", "fx", "fy")


def is_network_file(path: PathLike, options: FileOptions) -> bool:
    """Edge lists are called .net too, so there the first line decides."""
    suffix = format_suffix(path)
    if suffix in PAJEK_SUFFIXES:
        return sample_lines(path, options.encoding)[0].lstrip().startswith("*")
    return suffix in (*XML_SUFFIXES, *JSON_SUFFIXES, ".gml")


def read_network(path: PathLike, options: FileOptions) -> Any:
    """A NetworkX graph, from a file that `is_network_file`."""
    import networkx as nx

    check_size(path, MAX_NETWORK_BYTES, "export it as edge and node tables")
    suffix = format_suffix(path)
    if suffix in XML_SUFFIXES:  # XML declares its own encoding
        with open_bytes(path) as stream:
            return nx.read_graphml(stream) if suffix == ".graphml" else nx.read_gexf(stream)
    with open_text(path, options.encoding) as file:
        text = file.read()
    if suffix in JSON_SUFFIXES:
        return _parse_json(json.loads(text))
    return parse_pajek(text) if suffix in PAJEK_SUFFIXES else _parse_gml(text)


def read_networkx_edges(path: PathLike, options: FileOptions) -> pd.DataFrame | None:
    """The edges of a file from `networkx.write_edgelist`, which ends each line with a dict; or else None."""
    sample = sample_lines(path, options.encoding)
    found = [match for line in sample if (match := NETWORKX_EDGE.fullmatch(line.strip()))]
    if len(found) < len(sample) or not any(match["values"] for match in found):
        return None
    import networkx as nx

    delimiter = found[0]["delimiter"].strip(" ")
    lines = (line.strip() for line in text_lines(path, options.encoding) if not line.startswith("#"))
    lines = (re.sub(r"np\.\w+\(([^()]*)\)", r"\1", line) for line in lines)  # NumPy 2 prints np.float64(0.5)
    network = nx.parse_edgelist(lines, comments=None, delimiter=delimiter or None, create_using=nx.MultiDiGraph)
    edges = nx.to_pandas_edgelist(network)
    return edges.fillna({"weight": 1}) if "weight" in edges else edges


def _parse_gml(text: str) -> Any:
    import networkx as nx

    # NetworkX refuses a repeated edge unless the file declares a multigraph, which few do.
    network = nx.parse_gml(re.sub(r"\bgraph\s*\[", r"\g<0> multigraph 1 ", text, count=1), label=None)
    labels = nx.get_node_attributes(network, "label")
    return nx.relabel_nodes(network, labels) if len(set(labels.values())) == len(network) else network


def _parse_json(data: Any) -> Any:
    """Node-link data, as NetworkX and D3 keep it, or Cytoscape's elements."""
    import networkx as nx

    if isinstance(data, dict) and "elements" in data:
        data = _cytoscape_as_node_link(data)
    key = next((key for key in ("links", "edges") if isinstance(data, dict) and key in data), None)
    if key is None or "nodes" not in data:
        raise InputError("expected node-link JSON, with nodes and links, or Cytoscape JSON, with elements")
    nodes, links = data["nodes"], data[key]
    if nodes and not all("id" in node for node in nodes):  # D3's links may give places in the list of nodes
        names = [node.get("name", place) for place, node in enumerate(nodes)]
        names = names if len(set(names)) == len(names) else list(range(len(nodes)))
        by_place = {place: name for place, name in enumerate(names) if not isinstance(name, int)}
        nodes = [node | {"id": name} for node, name in zip(nodes, names, strict=True)]
        links = [link | {end: by_place.get(link[end], link[end]) for end in ("source", "target")} for link in links]
    listed = {str(node["id"]) for node in nodes}
    for link in links if nodes else ():
        if not {str(link.get("source")), str(link.get("target"))} <= listed:
            raise InputError(f"expected a source and a target among the nodes, found {str(link)[:80]}")
    nodes = [_without(node, D3_DRAWING) if "vx" in node else node for node in nodes]
    whole = {"directed": data.get("directed", True), "multigraph": True, "nodes": nodes, "edges": links}
    return nx.node_link_graph(whole, edges="edges")


def _cytoscape_as_node_link(data: dict[str, Any]) -> dict[str, Any]:
    """NetworkX's own reader needs keys that only its writer adds. Cytoscape numbers nodes, and shows their names."""
    elements = data["elements"]
    if isinstance(elements, dict):
        elements = [*elements.get("nodes", []), *elements.get("edges", [])]
    records = [element["data"] for element in elements]
    links = [record for record in records if "source" in record and "target" in record]
    nodes = [record for record in records if not ("source" in record and "target" in record)]
    names = {str(node["id"]): node.get("name") if "SUID" in node else node["id"] for node in nodes}
    if None in names.values() or len(set(names.values())) < len(names):
        names = {name: name for name in names}
    # NetworkX's writer repeats each id as a value.
    nodes = [_without(node, ("value",)) if str(node.get("value")) == str(node["id"]) else node for node in nodes]
    return {
        "directed": data.get("directed", True),
        "nodes": [_without(node, CYTOSCAPE_KEYS) | {"id": names[str(node["id"])]} for node in nodes],
        "links": [
            _without(link, CYTOSCAPE_KEYS) | {end: names.get(str(link[end]), link[end]) for end in ("source", "target")}
            for link in links
        ],
    }


def _without(record: dict[str, Any], keys: tuple[str, ...]) -> dict[str, Any]:
    return {key: value for key, value in record.items() if key not in keys}
