"""Follow the guide as a reader would, with the `topic` column as the judge."""

import re
import runpy
import shlex
import sys
from pathlib import Path

import networkx as nx
import pandas as pd

from wsne_dgl.cli.main import main
from wsne_dgl.interview.page.server import PageServer
from wsne_dgl.runs.folder import read_summary

ROOT = Path(__file__).resolve().parents[1]
ANSWERS = 30


def guide_commands():
    blocks = re.findall("```sh\n(.*?)```", (ROOT / "docs/guide.md").read_text(encoding="utf-8"), re.DOTALL)
    return [shlex.split(line) for line in "".join(blocks).replace("\\\n", "").splitlines()]


def topics():
    return pd.read_csv("papers.csv", index_col="id").topic


def answer_and_name_every_cluster(server):
    """In place of serving: what a reader does on the page before pressing Ctrl-C."""
    client, topic = server.app.test_client(), topics()
    token = {"token": server.address.rpartition("=")[2]}
    state = client.get("/api/state", query_string=token).json

    def post(action, **body):
        return client.post(f"/api/{action}", query_string=token, json={"opening": state["opening"], **body}).json

    assert [field["name"] for field in state["question"]["fields"]] == ["title"]
    for _ in range(ANSWERS):
        (first, second), ids = state["question"]["nodes"], state["question"]["ids"]
        state = post("answer", first=first, second=second, verdict="same" if topic[ids].nunique() == 1 else "different")
    for cluster in state["clusters"]:
        rows = client.get("/api/members", query_string=token | {"cluster": cluster["number"]}).json["rows"]
        post("name", cluster=cluster["number"], name=topic[[row["id"] for row in rows]].mode()[0])


def answer_all_but_one(path):
    asked = pd.read_csv(path)
    same = asked.source.map(topics()) == asked.target.map(topics())
    asked.assign(link=same.map({True: "same", False: "different"})[1:]).to_csv(path, index=False)


def test_the_guide_runs_as_written(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(PageServer, "serve", answer_and_name_every_cluster)
    summaries = {}
    for command in guide_commands():
        match command:
            case ["python", script, *arguments]:
                monkeypatch.setattr(sys, "argv", [script, *arguments])
                runpy.run_path(str(ROOT / script), run_name="__main__")
            case ["cd", folder]:
                monkeypatch.chdir(folder)
            case _:
                assert command[0] == "wsne" and main(command[1:]) == 0, shlex.join(command)
                summaries[command[1]] = read_summary(Path("run"))
        if command[1] == "suggest":
            answer_all_but_one(command[-1])

    refitted, last, later = summaries["refit"], summaries["fit"], read_summary(Path("later"))
    assert refitted["answers"]["used"] == last["answers"]["used"] == len(pd.read_csv("run/answers.csv")) == ANSWERS
    assert last["constraints"]["given"] > refitted["constraints"]["given"] + 120
    assert last["constraints"]["blank_answers"] == 1 and last["changes"]["kept"] >= 5
    assert min(summary["scores"]["accuracy"] for summary in (refitted, last, later)) > 0.8
    clusters = pd.read_csv("run/clusters.csv", index_col="node")
    assert (clusters["name"] == topics()[clusters.index]).mean() > 0.8

    probabilities = pd.read_csv("probabilities.csv")
    assert probabilities[["source", "target"]].equals(pd.read_csv("pairs.csv"))
    assert probabilities.probability.between(0, 1).all()
    report = Path("run/report.html").read_text(encoding="utf-8")
    assert ">astronomy</bdi>" in report and pd.read_csv("papers.csv").title[0] in report

    assert later["new_nodes"] == 100
    exported, applied = nx.read_gexf("later.gexf"), pd.read_csv("later/clusters.csv", index_col="node")
    assert nx.get_node_attributes(exported, "cluster") == applied["cluster"].to_dict()
    assert nx.get_node_attributes(exported, "cluster_name") == applied["name"].dropna().to_dict()
