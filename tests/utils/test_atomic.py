import errno
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from wsne_dgl.io.embeddings import write_embedding
from wsne_dgl.utils import atomic
from wsne_dgl.utils.atomic import atomic_file, atomic_folder


def contents(folder):
    return {str(path.relative_to(folder)): path.is_file() and path.read_text() for path in folder.rglob("*")}


@pytest.mark.parametrize("can_exchange", [True, False])
def test_a_folder_is_replaced_whole(can_exchange, tmp_path, monkeypatch):
    if not can_exchange:
        monkeypatch.setattr(atomic, "_exchange", lambda first, second: False)
    for name in ("old", "new"):
        with atomic_folder(tmp_path / "run") as folder:
            (folder / name).write_text(name)
    assert contents(tmp_path) == {"run": False, "run/new": "new"}


def test_a_full_disk_leaves_the_old_file(tmp_path):
    (tmp_path / "out.csv").write_text("old")
    with pytest.raises(OSError, match="no space left"), atomic_file(tmp_path / "out.csv") as path:
        path.write_text("half")
        raise OSError(errno.ENOSPC, "full")
    assert contents(tmp_path) == {"out.csv": "old"}


def test_a_kill_leaves_the_old_folder_and_the_next_write_clears_up(tmp_path):
    (tmp_path / "run").mkdir()
    (tmp_path / "run/result").write_text("old")
    script = """if True:
        import os, sys
        from wsne_dgl.utils.atomic import atomic_folder
        with atomic_folder(sys.argv[1]) as folder:
            (folder / "result").write_text("half")
            os._exit(9)
    """
    assert subprocess.run([sys.executable, "-c", script, tmp_path / "run"]).returncode == 9
    assert contents(tmp_path / "run") == {"result": "old"}
    with atomic_folder(tmp_path / "run") as folder:
        (folder / "result").write_text("new")
    assert contents(tmp_path) == {"run": False, "run/result": "new"}


@pytest.mark.parametrize("name", ["a.npy", "a.csv"])
def test_a_write_that_runs_out_of_room_names_the_output_and_the_cause(name, tmp_path):
    resource = pytest.importorskip("resource")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, limits[1]))
    try:
        with pytest.raises(OSError, match="no space left") as caught, atomic_folder(tmp_path / "run") as folder:
            write_embedding(np.ones((200_000, 2)), pd.RangeIndex(200_000), folder / name)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert caught.value.filename == str(tmp_path / "run") and contents(tmp_path) == {}
