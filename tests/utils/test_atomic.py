import errno
import subprocess
import sys

import pytest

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


def test_a_full_disk_leaves_the_old_file(write, tmp_path):
    with pytest.raises(OSError, match="full"), atomic_file(write("out.csv", "old")) as path:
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
