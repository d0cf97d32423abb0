"""The page's requests, without a browser. Nodes 0 to 11 are one clique, and 12 to 23 another."""

import errno
import time
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from browser import NAMES, marked_up_run

from wsne_dgl import load
from wsne_dgl.interview.classes import ClassView
from wsne_dgl.io.constraints import read_constraints
from wsne_dgl.runs.answer_file import AnswerFile
from wsne_dgl.runs.folder import read_run, write_run


class Tab:
    def __init__(self, server):
        self.client, self.token = server.app.test_client(), server.address.rpartition("=")[2]
        self.state = self.get("state")

    def get(self, view, **asked):
        return self.client.get(f"/api/{view}", query_string={"token": self.token, **asked}).json

    def post(self, action, status=200, **body):
        reply = self.client.post(f"/api/{action}?token={self.token}", json={"opening": self.state["opening"], **body})
        assert reply.status_code == status, reply.json
        if status == 200:
            self.state = reply.json
        return reply.json

    def answer(self, first, second, verdict, status=200):
        return self.post("answer", status, first=first, second=second, verdict=verdict)

    def undo(self, status=200):
        return self.post("undo", status, answers=self.state["answers"])

    def cluster_of(self, node):
        return self.get("members", query=NAMES[node])["rows"][0]["cluster"]

    def wait_for_refit(self, ready):
        for _ in range(3000):
            if ready(status := self.get("refit")):
                return status
            time.sleep(0.02)
        raise AssertionError(status)


def on_disk(folder):
    return pd.read_csv(folder / "answers.csv", keep_default_na=False).to_numpy().tolist()


def with_command(folder, files):
    run = marked_up_run()
    write_run(replace(run, summary=run.summary | {"command": {"folder": "..", "files": files, "options": {}}}), folder)


def test_each_answer_is_on_disk_at_once_and_outlives_the_server(open_server, folder):
    tab = Tab(open_server())
    tab.answer(4, 5, "same")
    assert on_disk(folder) == [["n4", "n5", "same"]]
    tab.answer(4, 13, "different")
    skipped = tab.state["question"]["nodes"]
    tab.answer(*skipped, "unsure")
    assert read_constraints(folder / "answers.csv").must.tolist() == [True, False]

    again = Tab(open_server())  # the first was never closed, as after a kill
    assert again.state["answers"] == 3 and not again.state["saved"]
    assert set(again.state["question"]["nodes"]) != set(skipped)
    assert again.undo()["question"]["nodes"] == skipped and len(on_disk(folder)) == 2


def test_two_tabs_and_two_servers_lose_nothing(open_server, folder):
    server = open_server()
    first, second, elsewhere = Tab(server), Tab(server), Tab(open_server())
    first.answer(4, 5, "same")
    assert "another tab" in second.undo(status=409)["error"]
    second.answer(6, 7, "same")
    assert "changed" in elsewhere.answer(8, 9, "same", status=409)["error"]
    elsewhere.state = elsewhere.get("state")
    elsewhere.answer(8, 9, "same")
    assert [row[0] for row in on_disk(folder)] == ["n4", "n6", "n8"] and first.get("state")["answers"] == 3


def test_an_answer_that_cannot_be_written_is_not_taken(open_server, monkeypatch):
    def fail(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    tab = Tab(open_server())
    monkeypatch.setattr(AnswerFile, "write", fail)
    assert "No space" in tab.answer(4, 13, "same", status=500)["error"]
    assert tab.get("state")["answers"] == 0 and tab.cluster_of(4) != tab.cluster_of(13)


def test_a_move_and_a_name_reach_the_run_and_can_still_be_taken_back(open_server, folder):
    tab = Tab(open_server())
    right = tab.cluster_of(20)["number"]
    assert [cluster["number"] for cluster in tab.get("destinations", node=5, query="right")["clusters"]] == [right]
    tab.post("name", cluster=right, name="  =Right\nside ")
    tab.post("move", node=6, cluster=right)
    assert tab.undo()["answers"] == 0 and tab.cluster_of(6)["number"] != right
    tab.post("move", node=5, cluster=right)
    assert Tab(open_server()).cluster_of(5)["name"] == "=Right side"
    assert tab.post("finish")["saved"]
    table = pd.read_csv(folder / "clusters.csv", index_col="node")
    assert table.loc[["n5", "n20"], ["cluster", "name"]].to_numpy().tolist() == [[right, "'=Right side"]] * 2
    assert load(folder).predict_pairs([on_disk(folder)[-1][:2]]).tolist() == [1]

    later = Tab(open_server())
    assert later.state["saved"]
    for _ in on_disk(folder):
        later.undo()
    later.post("name", cluster=later.cluster_of(20)["number"], name="")
    later.post("finish")
    run = read_run(folder)
    assert 5 not in run.constraints.pairs and run.names == []
    assert run.summary["constraints"]["given"] == len(run.constraints)


def test_an_answer_corrected_in_a_spreadsheet_reaches_the_run(open_server, folder):
    tab = Tab(open_server())
    tab.answer(5, 20, "same")
    tab.post("finish")
    (folder / "answers.csv").write_text("source,target,link,,\r\nn5,n20,different,,\r\n", encoding="utf-8-sig")
    tab.state = tab.get("state")
    assert not tab.state["saved"]
    tab.answer(6, 7, "unsure")
    tab.post("finish")
    assert load(folder).predict_pairs([("n5", "n20")]).tolist() == [0] and len(on_disk(folder)) == 2


def test_a_node_can_be_put_out_of_its_cluster(open_server, folder):
    tab = Tab(open_server())
    tab.post("expel", node=15)
    ((source, target, link),) = on_disk(folder)
    assert (source, link) == ("n15", "different")
    assert tab.cluster_of(15)["number"] != tab.cluster_of(NAMES.index(target))["number"]


def test_looking_and_naming_leave_the_fitted_clusters_alone(open_server, folder):
    tab = Tab(open_server())
    tab.post("name", cluster=tab.cluster_of(20)["number"], name="Right")
    tab.post("finish")
    run = read_run(folder)
    np.testing.assert_array_equal(run.confidence, marked_up_run().confidence)
    assert run.names_by_number == {run.labels[20]: "Right"} and not (folder / "answers.csv").exists()


def test_the_gauge_says_when_answers_stop_helping(open_server):
    tab = Tab(open_server())
    for node in range(12, 22):
        assert tab.state["gauge"]["settled"] is None
        tab.answer(node, node + 1, "same")
    assert tab.state["gauge"].items() >= {"settled": True, "foreseen": [True] * 10}.items()
    gauge = tab.answer(5, 12, "same")["gauge"]
    assert gauge["settled"] is False and not gauge["foreseen"][-1] and gauge["moved"][-1] >= 1


def test_a_run_that_keeps_no_nodes_shows_their_ids(open_server, folder):
    write_run(replace(marked_up_run(), context=None), folder)
    question = Tab(open_server()).state["question"]
    assert set(question["ids"]) < set(NAMES) and question["fields"] == [] and question["neighbors"] == [[], []]


@pytest.mark.parametrize(
    ("action", "body"),
    [
        ("answer", {"first": 4, "second": 4, "verdict": "same"}),
        ("answer", {"first": -1, "second": 4, "verdict": "same"}),
        ("answer", {"first": "n4", "second": 5, "verdict": "same"}),
        ("answer", {"first": 4, "second": 5, "verdict": "perhaps"}),
        ("move", {"node": 4, "cluster": 99}),
        ("name", {"cluster": 99, "name": "x"}),
        ("grain", {"grain": "sandy"}),
        ("undo", {"answers": 0}),
    ],
)
def test_a_bad_request_is_refused_and_writes_nothing(open_server, folder, action, body):
    before = set(folder.iterdir())
    assert Tab(open_server()).post(action, 400, **body)["error"]
    assert set(folder.iterdir()) == before


def test_only_the_printed_address_is_served(open_server, folder):
    server = open_server()
    tab = Tab(server)
    assert server.address.startswith("http://127.0.0.1:") and tab.token != Tab(open_server()).token
    page = tab.client.get(f"/?token={tab.token}")
    assert page.status_code == 200 and "default-src 'none'" in page.headers["Content-Security-Policy"]
    body = {"opening": tab.state["opening"], "first": 4, "second": 5, "verdict": "same"}
    strangers = [("", {}), ("wröng", {}), (tab.token, {"Host": "localhost.test"}), (tab.token, {"Origin": "null"})]
    for token, headers in [*strangers, (tab.token, {"Origin": "http://localhost:1"})]:
        options = {"query_string": {"token": token}, "headers": headers}
        replies = [tab.client.get("/", **options), tab.client.post("/api/answer", json=body, **options)]
        assert [reply.status_code for reply in replies] == [403, 403]
    assert not (folder / "answers.csv").exists()


def test_a_refit_without_the_files_says_what_to_do(open_server, folder):
    assert "does not record the files" in Tab(open_server()).post("refit", 400)["error"]
    with_command(folder, ["edges.csv"])
    refit = Tab(open_server()).state["refit"]
    assert refit["phase"] == "unavailable" and "edges.csv, which is no longer there" in refit["message"]


def test_a_refit_shows_its_stage_and_can_be_stopped(open_server, folder):
    with_command(folder, [])
    code = "from wsne_dgl.utils.progress import *\nwith Progress(True).stage('training', 10): time.sleep(600)"
    tab = Tab(open_server(code))
    tab.post("refit")
    assert tab.wait_for_refit(lambda status: status["stage"] == "training")["percent"] == 0
    tab.answer(4, 5, "same", status=409)
    assert tab.post("stop-refit")["refit"]["phase"] == "ready"


def test_a_refit_that_fails_gives_its_reason(open_server, folder):
    with_command(folder, [])
    tab = Tab(open_server("raise SystemExit('wsne: error: a column is gone')"))
    tab.post("refit")
    assert "a column is gone" in tab.wait_for_refit(lambda status: status["phase"] == "failed")["message"]


def test_on_a_large_graph_an_answer_labels_only_a_sample_and_names_and_lists_stay_right(
    open_server, folder, fitted, planted, monkeypatch
):
    for module in ("classes", "page.sitting"):
        monkeypatch.setattr(f"wsne_dgl.interview.{module}.EAGER_NODES", 100)
    monkeypatch.setattr("wsne_dgl.interview.start.SAMPLE_NODES", 300)
    monkeypatch.setattr("wsne_dgl.interview.page.words.SAMPLE_NODES", 800)
    write_run(fitted.run_, folder)
    tab = Tab(open_server())
    largest = tab.state["clusters"][0]
    assert not largest["estimated"]
    tab.post("name", cluster=largest["number"], name="the largest")

    with monkeypatch.context() as patched:
        for _ in range(3):
            first, second = tab.state["question"]["nodes"]
            tab.answer(first, second, "same" if planted.classes[first] == planted.classes[second] else "different")
            patched.setattr(ClassView, "_votes", lambda view: pytest.fail("every node was labelled"))
    listed = {cluster["number"]: cluster for cluster in tab.state["clusters"]}
    assert listed[largest["number"]]["name"] == "the largest"
    sizes = [tab.get("members", cluster=number)["total"] for number in listed]
    assert sum(sizes) == 1200 and all(cluster["estimated"] for cluster in listed.values())
    assert [cluster["size"] for cluster in listed.values()] == pytest.approx(sizes, abs=40)
