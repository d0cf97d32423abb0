"""Cluster a graph under must-links and cannot-links, predict other pairs, and embed its nodes."""

import gc
import signal
import sys
from argparse import ArgumentParser
from collections.abc import Sequence
from typing import NoReturn

from wsne_dgl import __version__
from wsne_dgl.cli import apply, ask, demo, embed, ergm, fit, predict, prepare, refit, report, suggest
from wsne_dgl.cli.outputs import protect_inputs
from wsne_dgl.errors import InputError, TrainingError

# A command is a module with `add_arguments(parser)` and `run(args)`. Its docstring is its help.
COMMANDS = (demo, fit, ask, refit, predict, suggest, apply, report, prepare, embed, ergm)
SIGNAL_EXIT = 128  # a shell reports a process that a signal ended as this plus the signal's number
OBJECTS_BETWEEN_COLLECTIONS = 100_000


def build_parser() -> ArgumentParser:
    """The parser of `wsne`, with a subcommand for each of `COMMANDS`."""
    parser = ArgumentParser(prog="wsne", description=__doc__)
    parser.add_argument("--version", action="version", version=f"wsne {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for module in COMMANDS:
        name = module.__name__.rpartition(".")[2]
        command = commands.add_parser(name, help=module.__doc__, description=module.__doc__)
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command, and return its exit status. A failure that the user can mend is one line on stderr."""
    args = build_parser().parse_args(arguments)
    # Unwinding, unlike the default of dying at once, removes half-written files.
    previous = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(SIGNAL_EXIT + number))
    try:
        protect_inputs(args)
        args.run(args)
    except (InputError, TrainingError, OSError, MemoryError, ModuleNotFoundError) as error:
        print(f"wsne: error: {_one_line(error)}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("wsne: stopped", file=sys.stderr)
        return SIGNAL_EXIT + signal.SIGINT
    finally:
        signal.signal(signal.SIGTERM, previous)
    return 0


def run_program() -> NoReturn:
    """`main`, as a process of its own.

    The libraries make a million lasting objects. Searching them for cycles, as they are imported and again at exit,
    would take most of a second.
    """
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    status = main()
    gc.freeze()
    sys.exit(status)


def _one_line(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    if isinstance(error, MemoryError) and not str(error):
        return "out of memory"
    return " ".join(str(error).splitlines())
