"""Embed and cluster a grown or changed graph with a fitted model, without training."""

from argparse import ArgumentParser, Namespace

from wsne_dgl.cli.inputs import add_graph_arguments, load_graph
from wsne_dgl.cli.results import add_output_arguments, check_outputs, write_results


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("folder", metavar="RUN", help="the fitted run")
    add_graph_arguments(parser)
    add_output_arguments(parser)


def run(args: Namespace) -> None:
    from wsne_dgl.estimator import load

    model = load(args.folder).set_params(device=args.device, n_threads=args.threads, verbose=True)
    graph, labels = load_graph(args, recipe=model.run_.model.encoding)
    check_outputs(args, graph)
    write_results(model.apply(graph), graph, labels, args)
