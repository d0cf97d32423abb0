import json
import subprocess
import sys

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from cases import accuracy, assert_same_results, contents

from wsne_dgl import load
from wsne_dgl.cli.main import main
from wsne_dgl.evaluation.synthetic import draw_judgements, planted_graph
from wsne_dgl.io.tables.writing import write_table

GRAPH, CLASSES = planted_graph(150, n_classes=3, homophily=0.9, n_features=16, signal=3)
NAMES = np.array([f"n{node}" for node in range(150)])
FIT = "fit edges.csv --features nodes.csv --labels class --constraints pairs.csv --clusters 3 --steps 10"

WITHOUT_TORCH = """
import contextlib, sys
from wsne_dgl.cli.main import main

for arguments in sys.argv[1:]:
    with contextlib.suppress(SystemExit):
        assert main(arguments.split()) == 0
    assert not {"torch", "dgl"} & sys.modules.keys(), arguments
"""


def wsne(command):
    return main(command.split())


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """The input files, and a run of them."""
    folder = tmp_path_factory.mktemp("cli")
    given = draw_judgements(CLASSES, 20)
    tables = {
        "edges": pd.DataFrame(NAMES[np.transpose(GRAPH.adjacency().nonzero())], columns=["source", "target"]),
        "nodes": pd.DataFrame({"id": NAMES, "class": CLASSES}).join(pd.DataFrame(GRAPH.features).add_prefix("x")),
        "pairs": given.assign(source=NAMES[given.source], target=NAMES[given.target]),
    }
    for name, table in tables.items():
        table.to_csv(folder / f"{name}.csv", index=False)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        assert wsne(f"{FIT} --out run") == 0
    return folder


@pytest.fixture(autouse=True)
def work_beside_the_inputs(folder, tmp_path, monkeypatch):
    for path in folder.iterdir():
        (tmp_path / path.name).symlink_to(path)
    monkeypatch.chdir(tmp_path)


def accuracy_of(path):
    return accuracy(CLASSES, pd.read_csv(path, index_col="node").cluster[NAMES].to_numpy())


def test_the_demo_clusters_its_graph_well(capsys):
    assert wsne("demo --out demo") == 0
    assert "200 of 200 constraints hold" in capsys.readouterr().out
    assert load("demo").summary_["scores"]["accuracy"] > 0.7


def test_fit_writes_and_exports_clusters_in_the_users_ids_and_says_what_holds(tmp_path, capsys):
    assert wsne(f"{FIT} --out new/run --export clusters.graphml") == 0
    assert "40 of 40 constraints hold" in capsys.readouterr().out
    assert_same_results(tmp_path / "new" / "run", tmp_path / "run")
    scores = json.loads((tmp_path / "run" / "summary.json").read_text())["scores"]
    assert scores["accuracy"] == accuracy_of("run/clusters.csv") > 0.9
    exported = dict(nx.read_graphml("clusters.graphml").nodes(data="cluster"))
    assert exported == pd.read_csv("run/clusters.csv", index_col="node").cluster.to_dict()


def test_labels_never_reach_the_model_and_a_store_gives_the_same_run(tmp_path):
    assert wsne("prepare edges.csv --features nodes.csv --ignore-columns class --out store") == 0
    assert wsne("fit store --constraints pairs.csv --clusters 3 --steps 10 --out stored") == 0
    assert_same_results(tmp_path / "stored", tmp_path / "run")


def test_options_reach_the_settings():
    assert wsne(f"{FIT} --preset paper --batch-size 64 --fanout 3 --dim 5 --set hidden=[8,6] --seed 4 --out new") == 0
    expected = {"batch_size": 64, "fanout": 3, "dim": 5, "hidden": [8, 6], "seed": 4, "steps": 10, "kernel": "absolute"}
    assert expected.items() <= load("new").summary_["settings"].items()


def test_a_contradiction_is_shown_with_its_chain_or_refused_under_strict(tmp_path, capsys):
    (tmp_path / "bad.csv").write_text("source,target,link\nn0,n1,must\nn1,n2,must\nn0,n2,cannot\n")
    command = "fit edges.csv --constraints bad.csv --clusters 3 --steps 2 --out new"
    assert wsne(f"{command} --strict") == 1
    assert "n0 = n1 = n2" in capsys.readouterr().err and not (tmp_path / "new").exists()
    assert wsne(command) == 0
    printed = capsys.readouterr().out
    assert "2 of 3 constraints hold" in printed and "broken: " in printed and " = " in printed


def test_predict_answers_in_the_order_given(tmp_path):
    (tmp_path / "ask.csv").write_text("source,target\nn9,n2\nn0,n149\nn9,n2\n")
    assert wsne("predict run ask.csv --prior 0.2 --out answers.csv") == 0
    asked = pd.read_csv("ask.csv")
    expected = asked.assign(probability=load("run").predict_pairs(asked, prior=0.2))
    pd.testing.assert_frame_equal(pd.read_csv("answers.csv"), expected, atol=1e-5)


def test_suggestions_come_back_as_constraints_once_answered():
    assert wsne("suggest run -n 6 --out ask.csv") == 0
    asked = pd.read_csv("ask.csv")
    assert asked[["source", "target"]].to_numpy().tolist() == load("run").suggest_pairs(6).tolist()
    asked.assign(link=["must", "cannot", *[""] * 4]).to_csv("ask.csv", index=False)
    assert wsne("fit edges.csv --constraints ask.csv --clusters 3 --steps 2 --out new") == 0
    assert {"given": 2, "blank_answers": 4}.items() <= load("new").summary_["constraints"].items()


@pytest.mark.parametrize("name", ["ask.csv", "ask.xlsx"])
def test_suggest_replaces_a_file_only_while_it_has_no_answers(tmp_path, capsys, name):
    assert wsne(f"suggest run -n 2 --out {name}") == wsne(f"suggest run -n 3 --out {name}") == 0
    write_table(pd.DataFrame({"source": ["n0", "n1"], "target": ["n2", "n3"], "link": ["same", ""]}), name)
    answered = (tmp_path / name).read_bytes()
    assert wsne(f"suggest run --out {name}") == 1
    assert "may hold answers" in capsys.readouterr().err and (tmp_path / name).read_bytes() == answered


def test_apply_reads_a_reordered_node_table_as_the_fit_did():
    nodes = pd.read_csv("nodes.csv")
    nodes[["id", *nodes.columns[:0:-1]]][::-1].to_csv("reordered.csv", index=False)
    assert wsne("apply run edges.csv --features reordered.csv --out applied") == 0
    before, after = (pd.read_csv(f"{run}/clusters.csv", index_col="node").loc[NAMES] for run in ("run", "applied"))
    pd.testing.assert_frame_equal(before, after, atol=0.01)


def test_apply_refuses_a_graph_without_the_features_that_the_model_uses(tmp_path, capsys):
    # A default fit may find that the edges are enough, and then needs no features.
    assert wsne(f"{FIT} --preset paper --out paper") == 0
    assert wsne("apply paper edges.csv --out applied") == 1
    assert "feature" in capsys.readouterr().err and not (tmp_path / "applied").exists()


@pytest.mark.parametrize("method", ["spectral", "vgae --set steps=40"])
def test_embed_writes_an_embedding_and_its_clusters(method):
    assert wsne(f"embed edges.csv --method {method} --dim 3 --clusters 3 --constraints pairs.csv --out z.npy") == 0
    assert np.load("z.npy").shape == (150, 3) and accuracy_of("z.clusters.csv") > 0.85


@pytest.mark.parametrize(
    ("command", "text", "message"),
    [
        ("fit edges.csv --constraints bad.csv", "source,target,link\nn0,nobody,must\n", "nobody"),
        ("fit edges.csv --clusters 151", "", "only 150 nodes"),
        ("fit edges.csv --features nan.npy", "", "NaN"),
        ("fit bad.csv", "source,target,weight\na,b,-1\n", "-1"),
        ("fit bad.csv", "source,target\n", "empty"),
        ("fit bad.csv", "source,target\na,a\n", "empty"),
        ("fit range.npz", "", "out of the range"),
        ("fit missing.csv", "", "missing.csv"),
        ("fit edges.csv --device cuda:99", "", "GPU"),
        ("fit edges.csv --set depth=3", "", "depth"),
        ("fit edges.csv --export graph.png", "", ".graphml"),
        ("predict run bad.csv", "source,target\nn0,nobody\n", "nobody"),
        ("predict missing pairs.csv", "", "not a run folder"),
        ("embed edges.csv --method gae -p 2", "", "no parameter 'p'"),
    ],
)
def test_bad_input_gets_one_line_and_writes_nothing(tmp_path, capsys, command, text, message):
    (tmp_path / "bad.csv").write_text(text)
    np.save("nan.npy", np.full((150, 2), np.nan))
    np.savez("range.npz", adj_data=[1], adj_indices=[5], adj_indptr=[0, 1, 1], adj_shape=[2, 2])
    assert wsne(f"{command} --out new.csv") == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert line.startswith("wsne: error: ") and message in line
    assert not (tmp_path / "new.csv").exists()


def test_a_folder_that_holds_something_else_is_not_overwritten(folder, capsys):
    before = contents(folder)
    assert main(["demo", "--out", str(folder)]) == 1
    assert "something other than a run" in capsys.readouterr().err and contents(folder) == before


def test_help_a_usage_error_and_predict_do_not_import_torch(tmp_path):
    commands = ["--help", "fit --help", "fit --clusters many", "predict run pairs.csv --out answers.csv"]
    result = subprocess.run([sys.executable, "-c", WITHOUT_TORCH, *commands], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert "usage: wsne" in result.stdout and "invalid int value" in result.stderr
    assert (tmp_path / "answers.csv").exists()
