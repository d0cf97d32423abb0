"""Give the probability that each listed pair belongs together."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from wsne_dgl.cli.inputs import add_file_arguments, file_options


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("folder", metavar="RUN", type=Path)
    parser.add_argument("pairs", metavar="PAIRS", help="a table of source,target")
    parser.add_argument("--prior", type=float, help="the share of such pairs that belong together (default: as judged)")
    parser.add_argument("--out", metavar="FILE", required=True, help="source,target,probability, in the order given")
    add_file_arguments(parser)


def run(args: Namespace) -> None:
    from wsne_dgl.io.constraints import locate_pairs
    from wsne_dgl.io.options import FileOptions
    from wsne_dgl.io.tables.writing import write_table
    from wsne_dgl.runs.folder import read_run

    fitted = read_run(args.folder)
    pairs = locate_pairs(fitted.ids, args.pairs, FileOptions.of("constraints", **file_options(args)))
    probabilities = fitted.pair_probabilities(pairs, args.prior).astype("float32")  # half the digits to write
    write_table(fitted.pair_table(pairs, probability=probabilities), args.out)
    print(f"Wrote {len(pairs):,} probabilities to {args.out}")
