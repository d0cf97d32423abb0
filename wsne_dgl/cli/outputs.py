"""No output replaces an input: the check that every command goes through before it runs."""

from argparse import Namespace
from collections.abc import Iterable, Iterator
from pathlib import Path

from wsne_dgl.errors import InputError

OUTPUT_ARGUMENTS = ("out", "export")
# Any argument that names a file is an input, so a new option is safe from the start. Folders are listed, because a
# word such as that of `--preset paper` may well be the name of an earlier run.
FOLDER_ARGUMENTS = ("graph", "folder", "features", "constraints", "pairs")
# A refit carries over what was typed into this file of a run, so it may be both read and written.
CARRIED_OVER = "constraints.csv"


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


def _would_replace(output: Path, source: Path) -> bool:
    if not output.exists():
        return False
    if output.samefile(source):  # through links too, and whatever the case of the letters
        return True
    if _is_part_of(output, folder=source):
        return True
    return _is_part_of(source, folder=output) and source.resolve().name != CARRIED_OVER


def _is_part_of(path: Path, *, folder: Path) -> bool:
    """Whether `path` is read or replaced with `folder`. Users may keep files of their own in a run."""
    path, folder = path.resolve(), folder.resolve()
    if folder not in path.parents:
        return False
    from wsne_dgl.runs.folder import CHECKPOINT, OWN_FILES, is_run

    if is_run(folder) or (folder / CHECKPOINT).is_dir():
        return path.relative_to(folder).parts[0] in OWN_FILES
    return True
