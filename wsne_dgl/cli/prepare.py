"""Convert a graph to a memory-mapped store, which every command opens without parsing."""

from argparse import ArgumentParser, Namespace

from wsne_dgl.cli.inputs import add_graph_arguments, load_graph


def add_arguments(parser: ArgumentParser) -> None:
    add_graph_arguments(parser)
    parser.add_argument("--directed", action="store_true", help="keep the direction of edges")
    parser.add_argument("--out", metavar="STORE", required=True, help="the folder to write")


def run(args: Namespace) -> None:
    from wsne_dgl.io.graphs.store import check_destination, write_store
    from wsne_dgl.io.notes import describe_notes

    check_destination(args.out)
    graph, _ = load_graph(args, directed=args.directed)
    write_store(graph, args.out)
    print(f"Wrote {graph} to {args.out}")
    for line in describe_notes(graph.notes):
        print(f"  {line}")
