"""The arguments that name a graph and say how to read it, shared by every command that reads one."""

from argparse import ArgumentParser, ArgumentTypeError, BooleanOptionalAction, Namespace, _ActionsContainer
from typing import TYPE_CHECKING, Any

from wsne_dgl.io.options import LAYOUTS, ROLES

if TYPE_CHECKING:
    import numpy as np

    from wsne_dgl.constraints.judgements import Constraints
    from wsne_dgl.data.graph import Graph

PLAIN_OPTIONS = ["source_column", "target_column", "weight_column", "drop_negative", "header", "layout", "bipartite"]
PLAIN_OPTIONS += ["id_column", "feature_ids"]


def add_graph_arguments(parser: ArgumentParser) -> None:
    """GRAPH, and the options that `load_graph` reads."""
    parser.add_argument(
        "graph", metavar="GRAPH", nargs="?", help="an edge list or a graph file; none for a table alone"
    )
    add = parser.add_argument_group("nodes", "A COLUMN is a name, a number counted from 1, or 'last'.").add_argument
    add("--features", metavar="FILE", help="a node table joined by id, or a matrix in .npy or .npz")
    add("--feature-ids", metavar="FILE", help="the node of each row of a feature matrix")
    add("--labels", metavar="COLUMN_OR_FILE", help="known classes, used only to score the result")
    add("--id-column", metavar="COLUMN", help="the node table's ids")
    add("--ignore-columns", metavar="COLUMN", nargs="+", action="extend", default=[], help="keep out of the features")
    kinds = "read a column as number, category, text, date or vector"
    add("--column", metavar="NAME=KIND", type=_column_kind, action="append", default=[], help=kinds)

    add = parser.add_argument_group("edges").add_argument
    add("--source-column", metavar="COLUMN", help="one end of each edge")
    add("--target-column", metavar="COLUMN", help="the other end")
    add("--weight-column", metavar="COLUMN", help="edge weights, or 'none' to ignore them")
    add("--drop-negative", action="store_true", help="leave out the ties whose weight is negative")
    add("--header", action=BooleanOptionalAction, help="whether GRAPH starts with column names")
    add("--layout", choices=LAYOUTS, help="what a row of GRAPH holds, where that cannot be told")
    add("--bipartite", action=BooleanOptionalAction, help="the ends are two kinds of thing: cluster the first kind")

    roles = f"Each applies to every input, or with a ROLE= in front to one: {', '.join(ROLES)}."
    add_file_arguments(parser.add_argument_group("files", roles))


def add_file_arguments(parser: _ActionsContainer) -> None:
    """The options that `file_options` reads."""
    add = parser.add_argument
    add("--encoding", metavar="NAME", action="append", help="of text, such as cp1252 or utf-16 (default: utf-8)")
    add("--delimiter", metavar="CHARACTER", action="append", help="between cells; or 'tab' or 'space'")
    add("--sheet", metavar="NAME", action="append", help="of a workbook")


def file_options(args: Namespace) -> dict[str, Any]:
    """The keywords `encoding`, `delimiter` and `sheet`."""
    options: dict[str, Any] = {}
    for name in ("encoding", "delimiter", "sheet"):
        values = dict(map(_role_and_value, getattr(args, name) or ()))
        options[name] = values if set(values) - {"*"} else values.get("*")
    return options


def load_graph(
    args: Namespace, *, directed: bool = False, recipe: dict[str, Any] | None = None
) -> "tuple[Graph, np.ndarray | None]":
    """The graph, and its labels if `--labels` was given."""
    from wsne_dgl.io.labels import read_labelled_graph

    return read_labelled_graph(
        args.graph,
        args.features,
        args.labels,
        directed=directed,
        recipe=recipe,
        ignore_columns=[name for names in args.ignore_columns for name in names.split(",") if name],
        column_kinds=dict(args.column),
        **{name: getattr(args, name) for name in PLAIN_OPTIONS},
        **file_options(args),
    )


def load_constraints(args: Namespace) -> "list[Constraints] | None":
    """The judgements in each file of `--constraints`."""
    from wsne_dgl.io.constraints import read_constraints

    return args.constraints and [read_constraints(path, **file_options(args)) for path in args.constraints]


def _column_kind(text: str) -> tuple[str, str]:
    name, equals, kind = text.rpartition("=")
    if not equals:
        raise ArgumentTypeError(f"expected NAME=KIND, such as zip=category, found {text!r}")
    return name, kind


def _role_and_value(text: str) -> tuple[str, str]:
    role, equals, value = text.partition("=")
    return (role, value) if equals and role in ROLES else ("*", text)
