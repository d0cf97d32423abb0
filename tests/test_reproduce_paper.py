import json
import runpy
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from wsne_dgl.constraints.closure import Closure
from wsne_dgl.evaluation.synthetic import planted_graph


@pytest.fixture(scope="module")
def script():
    return SimpleNamespace(**runpy.run_path(str(Path(__file__).parents[1] / "scripts/benchmarks/reproduce_paper.py")))


@pytest.fixture
def graph_file(tmp_path):
    """An easy graph, under the name that has published figures and the t-SNE plot."""
    graph, labels = planted_graph(240, 3, homophily=0.9, n_features=16, signal=3)
    adjacency = {f"adj_{part}": getattr(graph.adjacency(), part) for part in ("data", "indices", "indptr", "shape")}
    np.savez(tmp_path / "cora.npz", **adjacency, attr_matrix=graph.features, labels=labels)
    return tmp_path / "cora.npz"


@pytest.fixture
def reproduce(script, graph_file, tmp_path):
    return lambda options: script.main([str(graph_file.parent), f"--out={tmp_path}", "--graphs=cora", *options.split()])


def table_rows(file):
    return [line[2:-2].split(" | ") for line in file.read_text(encoding="utf-8").splitlines()[4:]]


def test_every_method_reaches_the_tables_and_the_figure(script, reproduce, tmp_path):
    reproduce("--seeds 0")

    clustering, pair_auc = table_rows(tmp_path / "clustering.md"), table_rows(tmp_path / "pair_auc.md")
    assert [row[1] for row in clustering] == list(script.METHODS)
    assert [row[2::2] for row in clustering[-2:]] == [[".652", ".471", ".373"], ["", "", ""]]
    assert [row[0] for row in pair_auc] == [*script.FIGURE_METHODS, "WSNE-default"]
    ours = [row[3] for row in clustering] + [row[2] for row in pair_auc]
    assert min(float(cell.split(" ± ")[0]) for cell in ours) > 0.7
    assert (tmp_path / "tsne.png").read_bytes().startswith(b"\x89PNG")


def test_a_rerun_replaces_its_own_results_and_keeps_the_rest(reproduce, tmp_path):
    (tmp_path / "runs").mkdir()
    for method, seed, score in [("GAE", 0, 0.2), ("GAE", 1, 0.4), ("spectral", 0, 0.0)]:
        record = {"graph": "cora", "method": method, "seed": seed, "accuracy": score, "nmi": 0, "ari": 0, "auc": None}
        (tmp_path / "runs" / f"{method}.cora.{seed}.json").write_text(json.dumps(record))

    reproduce("--methods spectral --seeds 0")

    accuracy = {row[1]: row[3] for row in table_rows(tmp_path / "clustering.md")}
    assert accuracy == {"spectral": "1.000 ± .000", "GAE": ".300 ± .100"}


def test_readings_have_a_table_of_their_own(reproduce, tmp_path):
    reproduce("--readings full-batch kernel=signed --seeds 0")

    assert [row[1] for row in table_rows(tmp_path / "readings.md")] == ["kernel=signed", "full-batch"]
    assert not (tmp_path / "clustering.md").exists()


def test_no_test_pair_follows_from_the_constraints(script, graph_file):
    trial = script.Trial.draw(graph_file, seed=0)

    assert len(trial.given) == 2 * trial.given.must.sum() == 400
    assert 0 < trial.test.must.sum() < len(trial.test)
    assert not np.any(Closure.of(trial.given).implied(trial.test.pairs))
