"""Embed a graph by another method, and optionally cluster it by COP-k-means."""

from argparse import ArgumentParser, Namespace
from codecs import BOM_UTF8
from pathlib import Path
from typing import TYPE_CHECKING, Any

import wsne_dgl
from wsne_dgl.cli.fit import add_constraint_arguments, add_setting_argument
from wsne_dgl.cli.inputs import add_graph_arguments, load_constraints, load_graph
from wsne_dgl.cli.outputs import protect_inputs
from wsne_dgl.cli.results import describe_constraints, describe_scores
from wsne_dgl.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

    from wsne_dgl.data.graph import Graph

ESTIMATORS = {
    "gae": "GAE",
    "vgae": "VGAE",
    "arvga": "ARVGA",
    "deepwalk": "DeepWalk",
    "node2vec": "Node2Vec",
    "spectral": "SpectralEmbedding",
    "rolx": "RolX",
    "latent-space": "LatentSpace",
}
SIDE_HEADERS = {"nodes": b"node\n", "clusters": b"node,cluster\n", "roles": b"role,nodes,example,traits,"}


def add_arguments(parser: ArgumentParser) -> None:
    add_graph_arguments(parser)
    add = parser.add_argument
    add("--method", choices=ESTIMATORS, required=True, help="how to embed")
    add("--dim", type=int, metavar="D", help="columns of the embedding (default: the method's own)")
    add("--directed", action="store_const", const=True, help="follow the direction of edges")
    add("-p", "--p", type=float, help="node2vec's return parameter")
    add("-q", "--q", type=float, help="node2vec's in-out parameter")
    add_constraint_arguments(parser, "also write NAME.clusters.csv beside the embedding")
    add_setting_argument(parser, "any parameter of the estimator, such as walk_length=40")
    add("--out", metavar="FILE", type=Path, required=True, help=".npy, .csv, .parquet or word2vec .emb")


def run(args: Namespace) -> None:
    from wsne_dgl.evaluation.scores import cluster_scores
    from wsne_dgl.io.embeddings import check_embedding_path, write_embedding
    from wsne_dgl.io.notes import describe_notes
    from wsne_dgl.io.tables.writing import write_table

    model = _build_estimator(args)
    graph, labels = load_graph(args, directed=bool(model.directed))
    check_embedding_path(args.out, graph.ids)
    side_files = {name: args.out.with_suffix(f".{name}.csv") for name in _side_tables(args, model, graph)}
    protect_inputs(args, side_files.values())
    for name, path in side_files.items():
        _refuse_foreign_file(path, SIDE_HEADERS[name])
    model.fit(graph, constraints=load_constraints(args))

    write_embedding(model.embedding_, graph.ids, args.out)
    print(f"Wrote {model.embedding_.shape[1]:,} columns for {graph} to {args.out}")
    for note in describe_notes(graph.notes):
        print(f"  {note}")
    if "clusters" in side_files:
        print("\n".join(describe_constraints(model.summary_["constraints"])))
        if labels is not None:
            print(describe_scores(cluster_scores(labels, model.labels_)))
    for name, path in side_files.items():
        write_table(_side_table(name, model), path)
        print(f"Wrote the {name} to {path}")


def _build_estimator(args: Namespace) -> Any:
    model = getattr(wsne_dgl, ESTIMATORS[args.method])(n_clusters=args.clusters, random_state=args.seed)
    options = {name: getattr(args, name) for name in ("dim", "directed", "p", "q")}
    given = {name: value for name, value in options.items() if value is not None} | dict(args.set)
    if unknown := given.keys() - model.get_params().keys():
        raise InputError(f"{args.method} has no parameter {min(unknown)!r}; it has {', '.join(model.get_params())}")
    return model.set_params(**given)


def _side_tables(args: Namespace, model: Any, graph: "Graph") -> list[str]:
    """The tables that go beside the embedding."""
    import pandas as pd

    names = ["roles"] if args.method == "rolx" else []
    if model.n_clusters is not None:
        names.append("clusters")
    elif args.out.suffix.lower() == ".npy" and not isinstance(graph.ids, pd.RangeIndex):
        names.append("nodes")  # an array alone does not say whose its rows are
    return names


def _side_table(name: str, model: Any) -> "pd.DataFrame":
    import pandas as pd

    if name == "roles":
        return model.role_table_.reset_index()
    nodes = pd.DataFrame({"node": model.node_ids_})
    return nodes.assign(cluster=model.labels_) if name == "clusters" else nodes


def _refuse_foreign_file(path: Path, header: bytes) -> None:
    """The user never named a side file, so it replaces only one that an earlier `embed` wrote."""
    if not path.is_file():
        return
    with path.open("rb") as file:
        first_line = file.readline().removeprefix(BOM_UTF8).replace(b'"', b"").replace(b"\r", b"")
    if not first_line.startswith(header):
        raise InputError(f"{path} would be written beside the embedding, but holds other data: choose another --out")
