"""No command replaces one of its inputs."""

import shutil
from pathlib import Path

import networkx as nx
import pytest

from wsne_dgl.cli.main import main


def wsne(command):
    return main(command.split())


def every_file():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def originals(tmp_path_factory):
    folder = tmp_path_factory.mktemp("outputs")
    graph = nx.relabel_nodes(nx.Graph(nx.karate_club_graph().edges), "n{}".format)
    nx.to_pandas_edgelist(graph).to_csv(folder / "e.csv", index=False)
    nx.write_graphml(graph, folder / "k.graphml")
    (folder / "e.nodes.csv").write_text("id,size\n" + "".join(f"{node},{size}.5\n" for node, size in graph.degree))
    (folder / "e.clusters.csv").write_text("node,cluster\nn0,a\nn1,a\nn33,b\n")
    (folder / "c.csv").write_text("source,target,link\nn0,n1,must\nn0,n33,cannot\n")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        assert wsne("fit e.csv --constraints c.csv --clusters 2 --steps 2 --out run") == 0
        assert wsne("prepare e.csv --out store") == 0
    return folder


@pytest.fixture(autouse=True)
def work_on_a_copy(originals, tmp_path, monkeypatch):
    shutil.copytree(originals, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    Path("soft.csv").symlink_to("e.csv")
    Path("hard.csv").hardlink_to("e.csv")
    Path("run/answers.csv").write_text("source,target,link\n")
    Path("latest").symlink_to("run")


@pytest.mark.parametrize(
    "command",
    [
        "embed e.csv --method spectral --out e.csv",
        "embed e.csv --method spectral --out run/../e.csv",
        "embed e.csv --method spectral --out new/../e.csv",
        "embed e.csv --method spectral --features e.npy --out e.nodes.csv",
        "embed e.csv --method spectral --out soft.csv",
        "embed soft.csv --method spectral --out e.csv",
        "embed e.csv --method spectral --out hard.csv",
        "embed e.csv --method spectral --features e.nodes.csv --out e.npy",
        "embed e.csv --method spectral --clusters 2 --labels e.clusters.csv --out e.npy",
        "embed e.csv --method spectral --clusters 2 --constraints c.csv --constraints e.clusters.csv --out e.npy",
        "embed store --method spectral --out store/indices.npy",
        "ergm e.csv --terms edges --out e.csv",
        "predict run c.csv --out c.csv",
        "predict latest c.csv --out run/clusters.csv",
        "predict run c.csv --out run/answers.csv",
        "suggest run --out run/constraints.csv",
        "fit k.graphml --export k.graphml --out new",
        "fit e.csv --features run/embeddings.npy --out run",
        "fit e.csv --labels latest/clusters.csv --out run",
        "apply run e.csv --out latest",
        "prepare store --out store",
        "prepare e.csv --features store/ids.parquet --out store",
    ],
)
def test_an_output_that_would_replace_an_input_is_refused(command, capsys):
    before = every_file()
    assert wsne(command) == 1
    assert "would replace the input" in capsys.readouterr().err and every_file() == before


def test_a_side_file_replaces_its_own_kind_and_no_other(capsys):
    before = every_file()
    assert wsne("embed e.csv --method spectral --out e.npy") == 1
    assert "e.nodes.csv" in capsys.readouterr().err and every_file() == before
    for options in ("", "--clusters 2"):
        command = f"embed e.csv --method rolx --set n_roles=2 {options} --out z.npy"
        assert wsne(command) == wsne(command) == 0


def test_a_run_may_hold_the_users_own_inputs_and_outputs():
    shutil.copy("e.csv", "run/edges.csv")
    assert wsne("fit run/edges.csv --constraints run/constraints.csv --clusters 2 --steps 2 --out run") == 0
    assert Path("run/edges.csv").read_bytes() == Path("e.csv").read_bytes()
    assert wsne("predict run c.csv --out run/p.csv") == wsne("predict run c.csv --out run/p.csv") == 0


def test_a_word_that_names_an_earlier_run_is_not_an_input():
    Path("run").rename("cpu")
    assert wsne("fit e.csv --device cpu --clusters 2 --steps 2 --out cpu") == 0
