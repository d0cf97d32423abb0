"""The arguments that name a graph, shared by every command that reads one."""

from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import numpy as np

    from wsne_dgl.data.graph import Graph


def add_graph_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "graph", metavar="GRAPH", nargs="?", help="an edge list or graph file; leave out for a table alone"
    )
    group = parser.add_argument_group("input", "A COLUMN is a name, a number counted from 1, or 'last'.")
    add = group.add_argument
    add("--features", metavar="FILE", help="a node table joined by id, or a matrix in .npy or .npz")
    add("--labels", metavar="COLUMN_OR_FILE", help="known classes, used only to score the result")
    add("--ignore-columns", metavar="COLUMN", nargs="+", action="extend", default=[], help="keep out of the features")
    add("--id-column", metavar="COLUMN", help="the node table's ids")
    add("--source-column", metavar="COLUMN", help="one end of each edge")
    add("--target-column", metavar="COLUMN", help="the other end")
    add("--weight-column", metavar="COLUMN", help="edge weights, or 'none' to ignore them")
    add("--header", action=BooleanOptionalAction, help="whether the edge list starts with column names")


def load_graph(
    args: Namespace, *, directed: bool = False, recipe: dict[str, Any] | None = None, encoding: Any = None
) -> "tuple[Graph, np.ndarray | None]":
    """The graph, and its labels if `--labels` was given."""
    from wsne_dgl.io.labels import read_labelled_graph

    options = {name: getattr(args, name) for name in ("id_column", "source_column", "target_column", "weight_column")}
    options |= {"header": args.header, "directed": directed, "recipe": recipe or encoding}
    ignored = [name for names in args.ignore_columns for name in names.split(",") if name]
    return read_labelled_graph(args.graph, args.features, args.labels, ignore_columns=ignored, **options)
