"""List the pairs most worth asking about next."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from wsne_dgl.errors import InputError


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("folder", metavar="RUN", type=Path)
    parser.add_argument("-n", type=int, default=20, help="how many pairs (default: 20)")
    parser.add_argument(
        "--out", metavar="FILE", type=Path, required=True, help="source,target, a link to fill in, and the nodes' text"
    )


def run(args: Namespace) -> None:
    from wsne_dgl.interview.suggestions import question_table
    from wsne_dgl.io.tables.writing import write_table
    from wsne_dgl.runs.answer_file import AnswerFile
    from wsne_dgl.runs.folder import read_run

    if args.out.is_file() and not _is_unanswered(args.out):
        raise InputError(f"{args.out} exists and may hold answers, which would be lost: choose another file")
    table = question_table(read_run(args.folder), AnswerFile.read(args.folder), args.n)
    write_table(table, args.out)
    print(
        f"Wrote {len(table):,} pairs to {args.out}. Answer same or different under 'link', and add it to --constraints"
    )


def _is_unanswered(path: Path) -> bool:
    from wsne_dgl.io.constraints import read_constraints

    try:
        return path.stat().st_size == 0 or len(read_constraints(path)) == 0
    except InputError:
        return False
