"""Fit a run again, from the same files and options and with the answers given since."""

from argparse import ArgumentParser, Namespace
from contextlib import chdir
from pathlib import Path


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("folder", metavar="RUN", type=Path)
    parser.add_argument("--export", metavar="FILE", help="also write the clustered graph as .graphml or .gexf")


def run(args: Namespace) -> None:
    from wsne_dgl.cli import fit
    from wsne_dgl.cli.outputs import protect_inputs
    from wsne_dgl.runs.command import NOT_REPEATED, recorded_command

    command = recorded_command(args.folder)
    parser = ArgumentParser()
    fit.add_arguments(parser)
    start = (args.folder.resolve() / command["folder"]).resolve()
    # The summary prints this path, so it must hold both where the fit runs and where the user is.
    out = args.folder if start == Path.cwd() else args.folder.resolve()
    again = parser.parse_args([f"--out={out}"])
    vars(again).update({name: value for name, value in command["options"].items() if name not in NOT_REPEATED})
    again.export = args.export and Path(args.export).absolute()
    with chdir(start):
        protect_inputs(again)
        fit.run(again)
