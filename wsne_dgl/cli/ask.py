"""Answer questions about pairs in a browser, and watch and name the clusters as they form."""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("folder", metavar="RUN", type=Path)
    parser.add_argument("--port", type=int, default=0, help="on 127.0.0.1 (default: any that is free)")


def run(args: Namespace) -> None:
    from wsne_dgl.cli.results import describe_copies
    from wsne_dgl.interview.page.server import PageServer
    from wsne_dgl.report.verdict import counted

    refit_command = [sys.executable, "-m", "wsne_dgl", "refit", "--", str(args.folder)]
    server = PageServer(args.folder, refit_command, args.port)
    print(f"Open {server.address}")
    print(f"Each answer is saved at once in {args.folder / 'answers.csv'}. Ctrl-C writes the clusters and stops.")
    sys.stdout.flush()
    try:
        server.serve()
    finally:
        copies = server.close()
    lines = describe_copies(copies, args.folder)
    lines.append(f"{counted(server.sitting.n_answers, 'answer')}. The clusters are in {args.folder / 'clusters.csv'}")
    print("\n".join(["", *lines]))
