import json
import re
import subprocess
import sys
from dataclasses import replace

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist

from wsne_dgl import WSNE, Constraints
from wsne_dgl.cli.main import main
from wsne_dgl.clustering.soft import SoftClusters
from wsne_dgl.report import node_map
from wsne_dgl.report.clusters import describe_clusters, largest_first
from wsne_dgl.report.curves import POINTS, draw_curves
from wsne_dgl.report.doubts import SURE, least_certain_nodes, suspicious_constraints
from wsne_dgl.report.page import LISTED_CLUSTERS, render, write_report
from wsne_dgl.report.verdict import verdict
from wsne_dgl.runs.folder import read_run, write_run
from wsne_dgl.runs.names import Name, write_names

JUDGED = {"must_link": [(0, 1)], "cannot_link": [(0, 4)]}


def drawn_clusters(page):
    return {int(number) for number in re.findall(r'<g class="dots" data-cluster="(\d+)"[^>]*>\s*<circle', page)}


@pytest.fixture
def run(marked_up):
    return read_run(marked_up)


@pytest.mark.parametrize(
    ("options", "judged", "says"),
    [
        ({"n_clusters": 1}, {}, "No judgements guide them"),
        ({"n_clusters": 5}, {}, "t-SNE of all 5 nodes"),
        ({"steps": 0}, JUDGED, "no training steps"),
        ({"steps": 1, "dim": 2}, JUDGED, "They respect all 2 judgements"),
        ({"preset": "paper"}, JUDGED, "<dt>kernel</dt><dd>absolute</dd>"),
    ],
)
def test_odd_runs_on_five_nodes(options, judged, says):
    model = WSNE(**{"n_clusters": 2, "steps": 3} | options, random_state=0).fit(nx.path_graph(5), **judged)
    page = render(model.run_, "run")
    assert says in page
    assert page.count("<circle") == 5 and drawn_clusters(page) == set(model.labels_)
    assert ("Least certain" in page) == (model.confidence_.min() < SURE)
    assert not re.search(r"\b(nan|inf)\b", page)


def test_an_applied_run_counts_its_new_nodes():
    model = WSNE(2, steps=3, random_state=0).fit(nx.path_graph(5), **JUDGED)
    page = render(model.apply(nx.path_graph(8)).run_, "run")
    assert "applied without training" in page and "<dt>new nodes</dt><dd>3</dd>" in page


def test_the_auc_and_the_scores_appear_only_when_known(run):
    known = {"pair_auc_estimate": 0.8765, "scores": {"accuracy": 0.9, "nmi": 0.7, "b3": 0.6}}
    page, bare = render(replace(run, summary=run.summary | known), "run"), render(run, "run")
    assert "<dt>pair AUC, held out</dt><dd>0.876</dd>" in page and "<dt>NMI</dt><dd>0.700</dd>" in page
    assert "<dt>B-cubed F1</dt><dd>0.600</dd>" in page
    assert "AUC" not in bare and "NMI" not in bare


@pytest.mark.parametrize("shape", [(24, 1), (24, 8)])
def test_identical_rows_still_make_a_map(run, shape):
    page = render(replace(run, embedding=np.ones(shape, np.float32)), "run")
    assert len(re.findall(r'<circle cx="\d+" cy="\d+"', page)) == 24


def test_a_small_map_keeps_clusters_apart(run):
    rng = np.random.default_rng(0)
    apart = replace(run, embedding=np.eye(2)[run.labels] + 0.05 * rng.standard_normal((24, 2)))
    first, second = (patch.points for patch in node_map.draw_map(apart, describe_clusters(apart, [0, 1])))
    assert cdist(first, second).min() > max(cdist(first, first).max(), cdist(second, second).max()) / 2


@pytest.mark.parametrize(("n", "listed", "most_bytes"), [(120_000, 120_000, 3_000_000), (300_000, 10_000, 500_000)])
def test_a_large_run_with_many_clusters_gives_a_small_page(run, monkeypatch, n, listed, most_bytes):
    monkeypatch.setattr(node_map, "DOTS", 200)
    rng, k = np.random.default_rng(0), 100_000
    labels = np.r_[np.arange(k), np.zeros(n - k, int)]  # all but one of the clusters have a single node
    large = replace(
        run,
        ids=pd.RangeIndex(n),
        embedding=rng.random((n, 4), np.float32),
        labels=labels,
        confidence=rng.random(n, np.float32),
        soft=SoftClusters(np.c_[labels, (labels + 1) % k], np.full((n, 2), 0.5)),
        constraints=Constraints(rng.integers(n, size=(n, 2)), np.ones(n, bool), np.ones(n)),
        suspicion=rng.random(n),
        curves={"reconstruction": rng.random(n)},
        telling_features=[[]] * k,
        summary=run.summary | {"nodes": n, "constraints": run.summary["constraints"] | {"broken": []}},
        context=None,
    )
    page = render(large, "run")
    assert drawn_clusters(page) == set(range(LISTED_CLUSTERS))
    assert page.count("<circle") <= 200 + LISTED_CLUSTERS and "<b>99,999</b> of 1 node<" in page
    members = json.loads(re.findall('type="application/json">(.*)</script>', page)[0])
    assert len(members["ids"]) == listed and ("This is a sample" in page) == (listed < n)
    assert members["clusters"] == labels[np.array(members["ids"], int)].tolist()
    assert len(page) < most_bytes


@pytest.mark.parametrize(
    ("sizes", "says"),
    [
        ([12, 12], "The 24 nodes form 2 clusters of 12."),
        ([15, 7, 1, 1], "The 24 nodes form 2 clusters of 7 to 15, and 2 more of a single node."),
        ([23, 1], "One of the 2 clusters holds 23 of the 24 nodes, so few were told apart."),
        ([1] * 24, "Each of the 24 nodes stands alone."),
    ],
)
def test_the_verdict_opens_with_the_fits_own_and_then_tells_the_sizes(run, sizes, says):
    labels = np.repeat(np.arange(len(sizes)), sizes)
    assert verdict(replace(run, labels=labels, summary={"verdict": "Fine."}))[:2] == ["Fine.", says]


def test_a_name_given_since_the_last_save_is_in_the_report(run, tmp_path):
    write_run(run, tmp_path)
    write_names([Name("Starboard", ["n20"])], tmp_path)
    assert ">Starboard</bdi>" in write_report(tmp_path).read_text(encoding="utf-8")


def test_typical_nodes_are_nearest_the_centre_and_large_clusters_come_first(run):
    angles = np.r_[np.zeros(19), -1, 0.9, 0.1, -0.3, 0.5]
    labels = np.r_[np.ones(19, int), np.zeros(5, int)]
    fan = replace(run, context=None, labels=labels, embedding=np.c_[np.cos(angles), np.sin(angles)])
    large, small = describe_clusters(fan, largest_first(labels))
    assert (large.number, large.size, small.number, small.size) == (1, 19, 0, 5)
    assert small.typical == ["n21", "n22", "n23"]


def test_doubts_come_worst_first(run):
    doubted = replace(run, suspicion=np.array([0.1, 0.6, 0.2, 0.9, 0.3]), confidence=np.linspace(1, 0.5, 24))
    assert suspicious_constraints(doubted).suspicion.tolist() == [0.6, 0.3, 0.2, 0.1]  # 0.9 is the broken one
    uncertain = least_certain_nodes(doubted)
    assert uncertain.node.tolist() == list(range(23, 13, -1))
    assert (uncertain.runner_up == 1 - uncertain.cluster).all()


def test_curves_are_averaged_and_a_falling_loss_goes_down_the_page():
    long, single = draw_curves({"long": np.arange(10.0 * POINTS)[::-1], "single": np.ones(1)})
    assert len(long.values) == POINTS and long.values[-1] == 4.5
    np.testing.assert_allclose(long.points[:, 1], long.points[:, 0])
    assert single.points.tolist() == [[0, 0.5], [1, 0.5]]


def test_the_command_repeats_its_page_without_torch(marked_up, run):
    script = "import sys; from wsne_dgl.cli.main import main; sys.exit(main() or 'torch' in sys.modules)"
    subprocess.run([sys.executable, "-c", script, "report", marked_up], check=True)
    assert (marked_up / "report.html").read_text(encoding="utf-8") == render(run, marked_up.name)


def test_a_folder_that_is_not_a_run_is_refused(tmp_path, capsys):
    assert main(["report", str(tmp_path)]) == 1
    assert "is not a run folder" in capsys.readouterr().err and not list(tmp_path.iterdir())
