"""What the user typed into a run's tables, which the next save would otherwise replace."""

import filecmp
import shutil
from contextlib import suppress
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from wsne_dgl.errors import InputError
from wsne_dgl.io.tables.writing import read_table, write_table
from wsne_dgl.runs.names import EXAMPLES, Name
from wsne_dgl.runs.run import Run

CLUSTERS, CONSTRAINTS = "clusters.csv", "constraints.csv"


def write_tables(run: Run, folder: Path) -> None:
    """Write the two tables that are for people."""
    write_table(run.cluster_table(), folder / CLUSTERS)
    write_table(run.constraint_table(), folder / CONSTRAINTS)


def edited_tables(folder: Path, saved: Run | None, scratch: Path) -> list[str]:
    """The tables in `folder` that differ from those of the run saved there. If that is unreadable, any may."""
    present = [name for name in (CLUSTERS, CONSTRAINTS) if (folder / name).is_file()]
    if saved is None:
        return present
    with TemporaryDirectory(dir=scratch) as unedited:
        write_tables(saved, Path(unedited))
        return [name for name in present if not filecmp.cmp(folder / name, Path(unedited, name), shallow=False)]


def keep_copy(table: Path, destination: Path) -> str:
    """Copy an edited table under a name that its folder does not have yet, and return the name."""
    candidates = (f"{table.stem}-edited-{number}.csv" for number in count(1))
    name = next(name for name in candidates if not table.with_name(name).exists())
    shutil.copy2(table, destination / name)
    return name


def typed_names(folder: Path, saved: Run) -> list[Name]:
    """The names that the user wrote into the `name` column of clusters.csv."""
    table = pd.DataFrame()
    with suppress(InputError):  # the copy keeps whatever cannot be read here
        table = read_table(folder / CLUSTERS, id_columns=("node", "name"))
    if not {"node", "cluster", "name"} <= set(table.columns):
        return []
    typed = table["name"].astype(str).str.strip()
    # A row that was moved to another cluster by hand still carries its old name.
    is_new = (typed != "") & ~typed.isin(saved.names)
    changed = table.assign(name=typed)[is_new]
    groups = changed.groupby(["cluster", "name"], sort=False)["node"]
    return [Name(name, [str(node) for node in nodes.iloc[:EXAMPLES]]) for (_, name), nodes in groups]
