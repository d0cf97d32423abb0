"""Files that list a node and then its neighbours on each line: adjacency lists and Cytoscape's SIF."""

import re
from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa

from wsne_dgl.data.arrow import tidy
from wsne_dgl.data.graph import Graph
from wsne_dgl.data.node_ids import number_nodes
from wsne_dgl.errors import InputError
from wsne_dgl.io.graphs.bipartite import two_mode_from_ties
from wsne_dgl.io.options import WHITESPACE, FileOptions, ReadOptions
from wsne_dgl.io.tables.dialects import COMMENT_MARKS, DELIMITERS, Dialect, sample_lines, text_lines
from wsne_dgl.io.tables.frames import is_parquet
from wsne_dgl.io.tables.nodes import NODE_NAMES
from wsne_dgl.io.tables.reading import read_user_table
from wsne_dgl.io.tables.table import name_key
from wsne_dgl.io.tables.workbooks import WORKBOOK_SUFFIXES
from wsne_dgl.utils.files import PathLike, format_suffix

NO_NEIGHBOUR = ("", "NA", "NaN", "nan")  # what fills a short row when R or pandas writes it
COLON = re.compile(r":(?: +|$)")  # as in "ann: bob, cy"


def read_adjacency_list(source: PathLike | pd.DataFrame, options: ReadOptions) -> Graph:
    """Each row has a node and then any number of its neighbours."""
    file = options.file("graph")
    is_typed = isinstance(source, pd.DataFrame) or is_parquet(source)
    if is_typed or format_suffix(source) in WORKBOOK_SUFFIXES:
        table = read_user_table(source, lambda cells: False, lambda grid, _: False, file, header=False)
        places = sorted(range(len(table.names)), key=lambda place: place != table.index)
        rows = [list(cells) for cells in zip(*(table.text(place).to_pylist() for place in places), strict=True)]
    else:
        rows = _split_lines(source, file, DELIMITERS)
        if all(COLON.search(cells[0]) for cells in rows):
            rows = [[*COLON.split(cells[0], maxsplit=1), *cells[1:]] for cells in rows]
    if all(len(cells) <= 2 for cells in rows):
        rows = [[cells[0], *split_cell("".join(cells[1:]))] for cells in rows]
    if not is_typed and _has_header(rows, options.header):
        rows = rows[1:]
    names = {cells[0] for cells in rows}
    fillers = {filler for filler in NO_NEIGHBOUR if not filler or filler not in names}
    return _from_lists(([cells[0], *(cell for cell in cells[1:] if cell not in fillers)] for cells in rows), options)


def split_cell(cell: str) -> list[str]:
    """The names in a cell such as "bob; cy" or "['bob', 'cy']"."""
    return [name.strip(" '\"") for name in re.split("[,;|]", cell.strip("[]"))]


def read_sif(path: PathLike, options: ReadOptions) -> Graph:
    """Each line has a node, the kind of interaction, and any number of other nodes. Tabs let names hold spaces."""
    rows = [[cell for cell in cells if cell] for cells in _split_lines(path, options.file("graph"), "\t")]
    for cells in rows:
        if len(cells) == 2:
            raise InputError(f"expected a node, an interaction and its targets, found only {cells[0]!r} {cells[1]!r}")
    return _from_lists(([cells[0], *cells[2:]] for cells in rows), options)


def _split_lines(path: PathLike, file: FileOptions, delimiters: str) -> list[list[str]]:
    """Rows of any length, split at the one of `delimiters` that most lines have, or else at spaces."""
    sample = sample_lines(path, file.encoding)
    lines_with = {mark: sum(mark in line for line in sample) for mark in delimiters}
    commonest = max(delimiters, key=lines_with.__getitem__)
    delimiter = file.delimiter or (commonest if 2 * lines_with[commonest] >= len(sample) else WHITESPACE)
    if delimiter == WHITESPACE and any('"' in line for line in sample):
        delimiter = " "
    # A comment is blanked rather than dropped, so that an error still names the right line.
    lines = ("" if line.lstrip().startswith(COMMENT_MARKS) else line for line in text_lines(path, file.encoding))
    rows = ([cell.strip() for cell in cells] for _, cells in Dialect(delimiter).split(lines, path, strict=True))
    return list(filter(any, rows))


def _has_header(rows: list[list[str]], header: bool | None) -> bool:
    """A header's names recur nowhere, and nor does a first row that is a component to itself, so that is refused."""
    if header is not None or len(rows) < 2:
        return bool(header)
    later = {cell for cells in rows[1:] for cell in cells if cell}
    if not later.isdisjoint(rows[0]) or len(rows[0]) == 1 or rows[0][0].isdigit():
        return False
    numbers_the_neighbours = len(rows[0]) > 2 and rows[0][2].endswith("2")  # as in name,friend1,friend2
    if name_key(rows[0][0]) in NODE_NAMES or rows[1][0].isdigit() or numbers_the_neighbours:
        return True
    raise InputError(f"{rows[0][0]!r} could be a column name or a node: say which with --header or --no-header")


def _from_lists(lists: Iterable[list[str]], options: ReadOptions) -> Graph:
    rows = list(lists)
    if not rows or not all(cells[0] for cells in rows):
        raise InputError("expected a node id at the start of each row")
    owners = tidy(pa.array([cells[0] for cells in rows], pa.large_string()))
    neighbours = tidy(pa.array([cell for cells in rows for cell in cells[1:]], pa.large_string()))
    degrees = [len(cells) - 1 for cells in rows]
    if options.is_bipartite:
        if not len(neighbours):
            raise InputError("the graph is empty: it lists no edges")
        (sources, first_ids), (targets, second_ids) = number_nodes(owners), number_nodes(neighbours)
        return two_mode_from_ties(np.repeat(sources, degrees), targets, None, first_ids, second_ids)
    positions, ids = number_nodes(pa.concat_arrays([owners, neighbours]))
    sources, targets = np.repeat(positions[: len(rows)], degrees), positions[len(rows) :]
    graph = Graph.from_edges(sources, targets, ids, directed=options.directed)
    return replace(graph, notes=graph.notes | {"listed_edges": True})
