"""Follow the docs as a reader would."""

import re
from dataclasses import fields
from pathlib import Path

import pytest

from wsne_dgl.config import Settings

ROOT = Path(__file__).resolve().parents[1]


def code_blocks(page, language):
    return re.findall(f"```{language}\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.DOTALL)


@pytest.mark.parametrize("page", ["README.md", "docs/reference.md", "docs/walks-and-roles.md"])
def test_the_python_example_runs_and_prints_its_result(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    exec("".join(code_blocks(page, "python")), {})
    assert capsys.readouterr().out


def test_the_reference_names_every_setting():
    reference = (ROOT / "docs/reference.md").read_text(encoding="utf-8")
    assert [field.name for field in fields(Settings) if f"`{field.name}`" not in reference] == []
