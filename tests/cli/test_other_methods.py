"""`wsne embed` and `wsne ergm`."""

import re
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from cases import accuracy

from wsne_dgl.cli.main import main


def wsne(command):
    return main(command.split())


@pytest.fixture(autouse=True)
def two_communities(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    graph = nx.planted_partition_graph(2, 30, p_in=0.4, p_out=0.02, seed=0)
    pd.DataFrame(graph.edges, columns=["source", "target"]).to_csv("e.csv", index=False)


@pytest.mark.parametrize(("option", "columns"), [("", 16), ("--dim 1", 1)])
def test_spectral_clusters_do_not_depend_on_the_width_of_the_embedding(option, columns):
    assert wsne(f"embed e.csv --method spectral --clusters 2 {option} --out z.npy") == 0
    clusters = pd.read_csv("z.clusters.csv")
    assert accuracy(clusters.node.to_numpy() // 30, clusters.cluster.to_numpy()) == 1
    assert np.load("z.npy").shape == (60, columns)


def test_embed_names_a_broken_constraint_and_its_chain_across_several_files(capsys):
    Path("a.csv").write_text("source,target,link\n0,1,must\n1,2,must\n")
    Path("b.csv").write_text("source,target,link\n0,2,cannot\n")
    assert wsne("embed e.csv --method spectral --clusters 2 --constraints a.csv b.csv --out z.npy") == 0
    printed = capsys.readouterr().out
    assert "2 of 3 constraints hold" in printed and "0 cannot link 2; kept 0 = 1 = 2" in printed


@pytest.mark.parametrize(("word", "status"), [("", 1), ("NA", 1), ("N/A", 1), ("?", 1), ("none", 0)])
def test_ergm_refuses_a_level_that_stands_for_no_value(word, status, capsys):
    pd.DataFrame({"id": range(60), "team": [word] * 2 + ["north", "south"] * 29}).to_csv("n.csv", index=False)
    assert wsne("ergm e.csv --features n.csv --terms edges+nodematch(team)") == status
    assert ("has no value for node 0" in capsys.readouterr().err) == bool(status)


def test_ergm_prints_the_digits_of_a_small_coefficient(capsys):
    pd.DataFrame({"id": range(60), "revenue": np.arange(60) ** 2 * 1e5 + 0.5}).to_csv("n.csv", index=False)
    assert wsne("ergm e.csv --features n.csv --terms edges+nodecov(revenue) --out table.csv") == 0
    printed = re.search(r"nodecov.revenue +(\S+)", capsys.readouterr().out)[1]
    assert float(printed) == pytest.approx(pd.read_csv("table.csv").estimate[1], rel=0.01, abs=0)
