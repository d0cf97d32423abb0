"""No output replaces an input: the check that every command goes through before it runs."""

from argparse import Namespace
from collections.abc import Iterable, Iterator
from pathlib import Path

from wsne_dgl.errors import InputError

OUTPUT_ARGUMENTS = ("out", "export")
# Any argument that names a file is an input, so a new option is safe from the start. Folders are listed, because a
# word such as that of `--preset paper` may well be the name of an earlier run.
FOLDER_ARGUMENTS = ("graph", "folder", "features", "constraints", "pairs")


def protect_inputs(args: Namespace, side_files: Iterable[Path] = ()) -> None:
    """Refuse if an output, or one of the `side_files` that go with it, would replace something that `args` reads."""
    named = [Path(value) for name in OUTPUT_ARGUMENTS if (value := getattr(args, name, None))]
    for output in [*named, *side_files]:
        for source in _inputs(args):
            if _would_replace(output, source):
                raise InputError(f"writing {output} would replace the input {source}: give the output another name")


def _inputs(args: Namespace) -> Iterator[Path]:
    for name, value in vars(args).items():
        if name in OUTPUT_ARGUMENTS:
            continue
        for item in value if isinstance(value, list) else [value]:
            if not isinstance(item, str | Path):
                continue
            if Path(item).is_file() or (name in FOLDER_ARGUMENTS and Path(item).is_dir()):
                yield Path(item)
            if name == "features" and Path(item).suffix == ".npy":  # the ids of its rows are read from beside it
                yield from filter(Path.is_file, [Path(item).with_suffix(".nodes.csv")])


def _would_replace(output: Path, source: Path) -> bool:
    output = output.resolve()  # new/../input.csv exists only once its folder has been made
    if not output.exists():
        return False
    if output.samefile(source):  # through links too, and whatever the case of the letters
        return True
    if output in source.resolve().parents:
        return _is_replaced_with(source, folder=output)
    if source.resolve() in output.parents:
        return _is_read_with(output, folder=source)
    return False


def _is_replaced_with(path: Path, *, folder: Path) -> bool:
    """A new run keeps the user's own files, and carries over what was typed into its constraints."""
    from wsne_dgl.runs.folder import CONSTRAINTS, OWN_FILES

    return not _holds_a_run(folder) or _entry_name(path, folder) in OWN_FILES - {CONSTRAINTS}


def _is_read_with(path: Path, *, folder: Path) -> bool:
    from wsne_dgl.runs.answer_file import ANSWERS
    from wsne_dgl.runs.folder import OWN_FILES
    from wsne_dgl.runs.names import NAMES

    return not _holds_a_run(folder) or _entry_name(path, folder) in OWN_FILES | {ANSWERS, NAMES}


def _holds_a_run(folder: Path) -> bool:
    from wsne_dgl.runs.folder import CHECKPOINT, is_run

    return is_run(folder) or (folder / CHECKPOINT).is_dir()


def _entry_name(path: Path, folder: Path) -> str:
    return path.resolve().relative_to(folder.resolve()).parts[0]
