"""`wsne ask` and `wsne refit` as commands."""

import json
import shutil
import signal
import socket
import subprocess
import sys
from urllib.request import ProxyHandler, Request, build_opener

import networkx as nx
import pandas as pd
import pytest

from wsne_dgl import load
from wsne_dgl.cli.main import main

FIT = ["fit", "edges.csv", "--features", "people.csv", "--clusters", "2", "--steps", "2", "--out", "run"]


@pytest.fixture
def project(tmp_path, monkeypatch):
    (tmp_path / "project").mkdir()
    monkeypatch.chdir(tmp_path / "project")
    nx.to_pandas_edgelist(nx.barbell_graph(6, 0)).to_csv("edges.csv", index=False)
    people = {"id": range(12), "town": ["Ayr"] * 6 + ["Ely"] * 6, "email": [f"p{n}@example.org" for n in range(12)]}
    pd.DataFrame(people).to_csv("people.csv", index=False)
    return tmp_path / "project"


def test_ctrl_c_writes_the_clusters(project):
    assert main(FIT) == 0
    script = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler); import wsne_dgl.__main__"
    with subprocess.Popen([sys.executable, "-c", script, "ask", "run"], stdout=subprocess.PIPE, text=True) as server:
        try:
            root, token = server.stdout.readline().split()[-1].split("?")
            opener = build_opener(ProxyHandler({}))
            opening = json.load(opener.open(f"{root}api/state?{token}"))["opening"]
            body = json.dumps({"opening": opening, "first": 0, "second": 11, "verdict": "same"}).encode()
            opener.open(Request(f"{root}api/answer?{token}", body, {"Content-Type": "application/json"})).close()
        finally:
            server.send_signal(signal.SIGINT)
        assert "1 answer. The clusters are in" in server.stdout.read()
    clusters = pd.read_csv("run/clusters.csv").cluster
    assert server.returncode == 0 and clusters[0] == clusters[11]


def test_a_port_in_use_is_an_error_of_one_line(project, capsys):
    assert main(FIT) == 0
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert main(["ask", "run", "--port", str(taken.getsockname()[1])]) == 1
    assert "already in use" in capsys.readouterr().err


def test_a_refit_repeats_the_options_in_a_moved_project_but_not_the_export(project, tmp_path, monkeypatch, capsys):
    assert main([*FIT, "--show", "none", "--export", "old.gexf"]) == 0
    monkeypatch.chdir(tmp_path)
    moved = shutil.move(project, tmp_path / "moved")
    (moved / "old.gexf").unlink()
    (moved / "run/answers.csv").write_text("source,target,link\n0,1,same\n")
    assert main(["refit", "moved/run", "--export", "new.gexf"]) == 0
    assert "Used 1 answer" in capsys.readouterr().out
    model = load("moved/run")
    assert (model.steps, len(model.constraints_), model.run_.context.shown) == (2, 1, {})
    assert (tmp_path / "new.gexf").exists() and not (moved / "old.gexf").exists()

    (moved / "people.csv").unlink()
    assert main(["refit", "moved/run"]) == 1
    assert "people.csv, which is no longer there" in capsys.readouterr().err


def test_an_ignored_column_is_kept_only_if_it_is_to_be_shown(project, capsys):
    assert main([*FIT, "--ignore-columns", "email"]) == 0
    assert list(load("run").run_.context.shown) == ["town"]
    assert main([*FIT, "--ignore-columns", "email", "--show", "email,town"]) == 0
    assert load("run").run_.context.fields([7]).to_numpy().tolist() == [["p7@example.org", "Ely"]]
    assert main([*FIT, "--show", "phone"]) == 1
    assert "cannot show 'phone'" in capsys.readouterr().err
