"""Follow the docs as a reader would."""

import re
import runpy
import shlex
import sys
from dataclasses import fields
from pathlib import Path

import networkx as nx
import pandas as pd
import pytest

from wsne_dgl.cli.main import main
from wsne_dgl.config import Settings
from wsne_dgl.runs.folder import read_summary

ROOT = Path(__file__).resolve().parents[1]


def code_blocks(page, language):
    return re.findall(f"```{language}\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.DOTALL)


def guide_commands():
    blocks = code_blocks("docs/guide.md", "sh")
    return [shlex.split(line) for line in "".join(blocks).replace("\\\n", "").splitlines()]


def answer_all_but_one(path):
    asked, topics = pd.read_csv(path), pd.read_csv("papers.csv", index_col="id").topic
    same = asked.source.map(topics) == asked.target.map(topics)
    asked.assign(link=same.map({True: "same", False: "different"})[1:]).to_csv(path, index=False)


def test_the_guide_runs_as_written(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for command in guide_commands():
        match command:
            case ["python", script, *arguments]:
                monkeypatch.setattr(sys, "argv", [script, *arguments])
                runpy.run_path(str(ROOT / script), run_name="__main__")
            case ["cd", folder]:
                monkeypatch.chdir(folder)
            case _:
                assert command[0] == "wsne" and main(command[1:]) == 0, shlex.join(command)
        if command[1] == "suggest":
            answer_all_but_one(command[-1])

    first, second, later = (read_summary(Path(name)) for name in ("first", "second", "later"))
    assert second["constraints"]["given"] == first["constraints"]["given"] + 19
    assert second["constraints"]["blank_answers"] == 1
    assert min(second["scores"]["accuracy"], later["scores"]["accuracy"]) > 0.8

    probabilities = pd.read_csv("probabilities.csv")
    assert probabilities[["source", "target"]].equals(pd.read_csv("pairs.csv"))
    assert probabilities.probability.between(0, 1).all()
    assert "title: " in Path("second/report.html").read_text(encoding="utf-8")

    assert later["new_nodes"] == 100
    exported = nx.get_node_attributes(nx.read_gexf("later.gexf"), "cluster")
    assert exported == pd.read_csv("later/clusters.csv", index_col="node").cluster.to_dict()


@pytest.mark.parametrize("page", ["README.md", "docs/reference.md", "docs/walks-and-roles.md"])
def test_the_python_example_runs_and_prints_its_result(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    exec("".join(code_blocks(page, "python")), {})
    assert capsys.readouterr().out


def test_the_reference_names_every_setting():
    reference = (ROOT / "docs/reference.md").read_text(encoding="utf-8")
    assert [field.name for field in fields(Settings) if f"`{field.name}`" not in reference] == []
