"""Pajek's .net files. NetworkX needs a line for every vertex and one section of ties, so they are put in that form."""

import re
from typing import Any

from wsne_dgl.errors import InputError

MAX_UNLISTED_VERTICES = 10_000_000


def parse_pajek(text: str) -> Any:
    """A NetworkX graph. In a two-mode network, its nodes have the attribute `bipartite`."""
    import networkx as nx

    sections = _sections(text)
    titles = [title[0] for title, _ in sections]
    if "*vertices" not in titles or titles.count("*network") > 1:
        raise InputError("expected one Pajek network, which starts with *Vertices")
    (_, count, *first_kind), vertex_lines = sections[titles.index("*vertices")]
    vertices = _every_vertex(vertex_lines, int(count))

    arcs: list[list[str]] = []
    edges: list[list[str]] = []
    for (name, *_), lines in sections:
        (edges if name.startswith("*edges") else arcs).extend(_ties(name, lines))
    if unknown := {end for tie in arcs + edges for end in tie[:2]} - vertices.keys():
        raise InputError(f"a tie names vertex {min(unknown)!r}, and the vertices are 1 to {count}")
    ties = arcs + edges
    if arcs:  # beside them, an edge is an arc each way
        ties += [[target, source, *weight] for source, target, *weight in edges]
    lines = [f"*vertices {count}", *vertices.values(), "*arcs" if arcs else "*edges", *map(" ".join, ties)]
    network = nx.parse_pajek(lines)
    if len(network) < len(vertices):
        raise InputError("two vertices have the same label: give each its own")
    for place, (_, values) in enumerate(network.nodes(data=True)):
        values.clear()  # Pajek's attributes are all for drawing
        if first_kind:
            values["bipartite"] = int(place >= int(first_kind[0]))
    return network


def _sections(text: str) -> list[tuple[list[str], list[str]]]:
    """The words of each title, with the lines below it."""
    sections: list[tuple[list[str], list[str]]] = []
    for line in map(str.strip, text.splitlines()):
        if line.startswith("*"):
            sections.append((line.lower().split(), []))
        elif sections and line and not line.startswith("%"):
            sections[-1][1].append(line)
    return sections


def _every_vertex(lines: list[str], count: int) -> dict[str, str]:
    """A line for each vertex number. One without a label goes by its number."""
    if count > len(lines) + MAX_UNLISTED_VERTICES:
        raise InputError(f"it declares {count:,} vertices, far more than it lists")
    labelled = {line.split()[0]: line for line in lines if len(line.split()) > 1}
    return {str(number): labelled.get(str(number), f"{number} {number}") for number in range(1, count + 1)}


def _ties(section: str, lines: list[str]) -> list[list[str]]:
    """[source, target] or [source, target, weight] for each tie of a section."""
    rows = [line.split() for line in lines]
    if section in ("*arcslist", "*edgeslist"):
        return [[cells[0], target] for cells in rows for target in cells[1:]]
    if section == "*matrix":
        if any(len(cells) != len(rows) for cells in rows):
            raise InputError("expected a square *Matrix: save a two-mode network as *Edges")
        entries = ((row, column, cell) for row, cells in enumerate(rows, 1) for column, cell in enumerate(cells, 1))
        return [[str(row), str(column), cell] for row, column, cell in entries if float(cell)]
    if section not in ("*arcs", "*edges"):
        return []
    for cells in rows:
        # NetworkX passes over a weight that it cannot read. A word in its place starts the options for drawing.
        if len(cells) < 2 or not re.fullmatch(r"[a-zA-Z]*|[-+]?[\d.]+([eE][-+]?\d+)?", "".join(cells[2:3])):
            raise InputError(f"expected two vertices and a weight, found {' '.join(cells)[:60]!r}")
    return [cells[:3] for cells in rows]
