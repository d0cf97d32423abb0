"""Embed a graph by another method, and optionally cluster it by COP-k-means."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

import wsne_dgl
from wsne_dgl.cli.fit import add_constraint_arguments, add_setting_argument
from wsne_dgl.cli.inputs import add_graph_arguments, load_graph
from wsne_dgl.cli.results import describe_scores
from wsne_dgl.errors import InputError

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


def add_arguments(parser: ArgumentParser) -> None:
    add_graph_arguments(parser)
    add = parser.add_argument
    add("--method", choices=ESTIMATORS, required=True)
    add("--dim", type=int, metavar="D", help="columns of the embedding (default: the method's own)")
    add("--directed", action="store_const", const=True, help="follow the direction of edges")
    add("-p", "--p", type=float, help="node2vec's return parameter")
    add("-q", "--q", type=float, help="node2vec's in-out parameter")
    add_constraint_arguments(parser, "also write NAME.clusters.csv beside the embedding")
    add_setting_argument(parser, "any parameter of the estimator, such as walk_length=40")
    add("--out", metavar="FILE", type=Path, required=True, help=".npy, .csv, .parquet or word2vec .emb")


def run(args: Namespace) -> None:
    import pandas as pd

    from wsne_dgl.evaluation.scores import cluster_scores
    from wsne_dgl.io.embeddings import check_embedding_path, write_embedding
    from wsne_dgl.io.notes import describe_notes
    from wsne_dgl.io.tables.writing import write_table

    model = getattr(wsne_dgl, ESTIMATORS[args.method])(n_clusters=args.clusters, random_state=args.seed)
    given = {name: getattr(args, name) for name in ("dim", "directed", "p", "q") if getattr(args, name) is not None}
    given |= dict(args.set)
    if unknown := given.keys() - model.get_params().keys():
        raise InputError(f"{args.method} has no parameter {min(unknown)!r}; it has {', '.join(model.get_params())}")
    graph, labels = load_graph(args, directed=bool(given.get("directed")))
    check_embedding_path(args.out, graph.ids)
    model.set_params(**given).fit(graph, constraints=args.constraints)

    write_embedding(model.embedding_, graph.ids, args.out)
    print(f"Wrote {model.embedding_.shape[1]:,} columns for {graph} to {args.out}")
    for note in describe_notes(graph.notes):
        print(f"  {note}")
    tables = {"roles": model.role_table_.reset_index()} if hasattr(model, "role_table_") else {}
    if args.clusters is not None:
        tables["clusters"] = pd.DataFrame({"node": graph.ids, "cluster": model.labels_})
        if labels is not None:
            print(describe_scores(cluster_scores(labels, model.labels_)))
    elif args.out.suffix == ".npy" and not isinstance(graph.ids, pd.RangeIndex):
        tables["nodes"] = pd.DataFrame({"node": graph.ids})
    for name, table in tables.items():
        write_table(table, path := args.out.with_suffix(f".{name}.csv"))
        print(f"Wrote the {name} to {path}")
