"""The toolkit's examples, run as their docstrings say: on Cora where it is at hand, and else on a generated graph."""

import os
import runpy
import subprocess
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import pytest
from cases import accuracy
from pretend_hosts import LOOPBACK, torchrun

from wsne_dgl import load
from wsne_dgl.evaluation.synthetic import draw_judgements
from wsne_dgl.io.graphs.store import write_store

EXAMPLES = Path(__file__).resolve().parents[1] / "examples"


@pytest.fixture(scope="module")
def task(request, planted, tmp_path_factory):
    try:
        graph, classes = request.getfixturevalue("cora")
    except pytest.skip.Exception:
        graph, classes = planted.graph, planted.classes
    folder = tmp_path_factory.mktemp("examples")
    write_store(graph, folder / "graph")
    draw_judgements(classes, 200).to_csv(folder / "judged.csv", index=False)
    arguments = [folder / "graph", folder / "judged.csv", classes.max() + 1]
    return SimpleNamespace(arguments=list(map(str, arguments)), classes=classes)


def test_graphsage_through_encoder_finds_the_classes(task, tmp_path, capsys):
    runpy.run_path(str(EXAMPLES / "graphsage.py"))["main"](*task.arguments, tmp_path / "run")
    assert accuracy(task.classes, load(tmp_path / "run").labels_) >= 0.8
    assert "step 50: reconstruction" in capsys.readouterr().out


def test_a_loop_of_ones_own_on_two_ranks_finds_the_classes(task, tmp_path):
    command = [*torchrun(ranks_per_host=2), EXAMPLES / "own_loop.py", *task.arguments, tmp_path / "clusters.csv"]
    subprocess.run(command, env=os.environ | LOOPBACK, check=True, timeout=600)
    assert accuracy(task.classes, pd.read_csv(tmp_path / "clusters.csv").cluster.to_numpy()) >= 0.8
