"""The lazy exports: type checkers see through them, and a light name loads nothing heavy."""

import subprocess
import sys
from pathlib import Path

import pytest

import wsne_dgl
import wsne_dgl.nn
import wsne_dgl.samplers

ROOT = Path(__file__).resolve().parents[2]


@pytest.mark.parametrize(
    ("statement", "unwanted"),
    [
        ("import wsne_dgl", ["numpy", "torch"]),
        ("from wsne_dgl.nn import ConstraintLoss", ["pandas", "wsne_dgl.samplers", "dgl", "numba", "sklearn"]),
        ("from wsne_dgl import ERGM, LatentSpace, Node2Vec, RolX, SpectralClustering", ["torch", "dgl"]),
    ],
)
def test_an_import_loads_only_what_it_needs(statement, unwanted):
    code = f"import sys; {statement}; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "wsne_dgl" in loaded and not set(unwanted) & set(loaded)


def test_a_type_checker_resolves_every_export(tmp_path):
    pytest.importorskip("mypy")
    packages = (wsne_dgl, wsne_dgl.nn, wsne_dgl.samplers)
    names = [f"{package.__name__}.{name}" for package in packages for name in package.__all__]
    lines = [f"import {package.__name__}" for package in packages] + [f"reveal_type({name})" for name in names]
    (tmp_path / "user.py").write_text("\n".join(lines))
    (tmp_path / "mypy.ini").write_text(f"[mypy]\nmypy_path = {ROOT}\nfollow_imports = silent\n")
    # The other libraries are left unread: torch alone takes a minute.
    command = [sys.executable, "-m", "mypy", "--no-site-packages", "--ignore-missing-imports", "user.py"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    revealed = [line.partition("Revealed type is ")[2] for line in result.stdout.splitlines() if "Revealed" in line]
    assert result.returncode == 0, result.stdout
    assert [name for name, kind in zip(names, revealed, strict=True) if kind == '"Any"'] == []
