"""Cluster a generated graph from a few judgements, and score the result."""

from argparse import ArgumentParser, Namespace

from wsne_dgl.cli.results import write_results


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--out", metavar="RUN", default="demo-run", help="the run folder to write (default: demo-run)")
    parser.set_defaults(show=None, export=None)


def run(args: Namespace) -> None:
    from wsne_dgl.estimator import WSNE
    from wsne_dgl.evaluation.synthetic import draw_judgements, planted_graph

    graph, labels = planted_graph(3000, n_classes=6, homophily=0.55)
    print("A generated graph with 6 planted classes, 100 must-links and 100 cannot-links")
    model = WSNE(n_clusters=6, random_state=0, verbose=True)
    model.fit(graph, constraints=draw_judgements(labels, 100), checkpoint=args.out)
    write_results(model, graph, labels, args)
