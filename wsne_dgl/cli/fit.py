"""Cluster and embed a graph under constraints, and write a run folder."""

import json
from argparse import ArgumentParser, Namespace
from typing import Any

from wsne_dgl.cli.inputs import add_graph_arguments, load_constraints, load_graph
from wsne_dgl.cli.results import add_output_arguments, check_outputs, write_results
from wsne_dgl.config import PRESETS


def add_arguments(parser: ArgumentParser) -> None:
    add_graph_arguments(parser)
    add_constraint_arguments(parser, "the number of clusters (default: chosen from the data)")
    add = parser.add_argument
    add("--noisy", action="store_true", help="let strong evidence overrule a judgement")
    add("--strict", action="store_true", help="refuse judgements that cannot all hold")
    add("--resume", action="store_true", help="go on from the checkpoint in RUN")
    add_output_arguments(parser)
    add = parser.add_argument_group("model").add_argument
    add("--preset", choices=PRESETS, default="default")
    add("--text-model", metavar="NAME_OR_FOLDER", help="embed long text with this sentence-transformers model")
    add("--steps", type=int, metavar="N", help="steps of the final training (default: chosen on held-out judgements)")
    add("--batch-size", type=int, metavar="EDGES", help="edges in a step")
    add("--fanout", type=int, metavar="N", help="neighbours sampled for a node")
    add("--dim", type=int, metavar="D", help="columns of the embedding")
    add_setting_argument(parser, "any other setting, such as hidden=[64,32]")


def add_constraint_arguments(parser: ArgumentParser, clusters_help: str) -> None:
    add = parser.add_argument
    add("--constraints", metavar="FILE", nargs="+", action="extend", help="files of source,target,link or node,group")
    add("--clusters", type=int, metavar="K", help=clusters_help)
    add("--seed", type=int, default=0, help="(default: 0)")


def add_setting_argument(parser: ArgumentParser, help: str) -> None:
    parser.add_argument("--set", type=setting, metavar="NAME=VALUE", action="append", default=[], help=help)


def setting(text: str) -> tuple[str, Any]:
    """A name and a value, which is JSON or else a word."""
    name, value = text.split("=", 1)
    try:
        return name, json.loads(value)
    except json.JSONDecodeError:
        return name, value


def run(args: Namespace) -> None:
    from wsne_dgl.estimator import WSNE
    from wsne_dgl.runs.command import record_command

    graph, labels = load_graph(args)
    check_outputs(args, graph)
    same_name = ("preset", "steps", "batch_size", "fanout", "dim", "noisy", "strict", "device", "text_model")
    options = {name: getattr(args, name) for name in same_name}
    model = WSNE(
        args.clusters, settings=dict(args.set), n_threads=args.threads, random_state=args.seed, verbose=True, **options
    )
    model.fit(graph, constraints=load_constraints(args), checkpoint=args.out, resume=args.resume)
    write_results(model, graph, labels, args, command=record_command(vars(args)))
