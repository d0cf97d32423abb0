"""Run the Python examples of the manual, and check what they give."""

import re
from dataclasses import fields
from pathlib import Path

import networkx as nx
import pandas as pd
import pytest

from wsne_dgl import WSNE
from wsne_dgl.config import Settings

ROOT = Path(__file__).resolve().parents[1]
PAGES = ["README.md", *sorted(f"docs/{path.name}" for path in (ROOT / "docs").glob("*.md"))]


def text_of(page):
    return (ROOT / page).read_text(encoding="utf-8")


def run_examples(page):
    """The variables that the page's blocks leave behind, and its code."""
    code = "".join(re.findall("```python\n(.*?)```", text_of(page), re.DOTALL))
    variables = {}
    exec(compile(code, page, "exec"), variables)
    return variables, code


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("page", [page for page in PAGES if "  # → " in text_of(page)])
def test_an_example_prints_what_its_arrow_promises(page, capsys):
    _, code = run_examples(page)
    promised = re.findall("  # → (.*)", code)
    printed = [line for line in capsys.readouterr().out.splitlines() if line in promised]
    assert promised and printed == promised


@pytest.mark.parametrize("page", ["README.md", "docs/reference.md"])
def test_the_main_example_keeps_its_judgements_and_finds_communities(page):
    variables, _ = run_examples(page)
    model, graph = variables["model"], variables["graph"]
    assert isinstance(model, WSNE)
    facts = model.summary_["constraints"]
    assert facts["satisfied"] == facts["given"] > 0

    clusters = pd.Series(model.node_ids_).groupby(model.labels_).agg(set)
    assert len(clusters) == model.summary_["clusters"] > 1
    assert nx.community.modularity(graph.subgraph(model.node_ids_), clusters) > 0.3


def test_the_reference_names_every_setting():
    reference = text_of("docs/reference.md")
    assert [field.name for field in fields(Settings) if f"`{field.name}`" not in reference] == []


@pytest.mark.parametrize("page", PAGES)
def test_every_link_and_script_that_a_page_names_exists(page):
    links = re.findall(r"\]\((?!http)([^)#]+)[^)]*\)", text_of(page))
    scripts = re.findall(r"\b(?:scripts|examples)/[\w/-]+(?:\.py)?", text_of(page))
    paths = [(ROOT / page).parent / link for link in links] + [ROOT / script for script in scripts]
    assert [str(path) for path in paths if not path.exists()] == []
