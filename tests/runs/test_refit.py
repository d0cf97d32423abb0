"""What a folder keeps when a run is fitted into it again."""

import shutil
from dataclasses import replace
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from wsne_dgl import WSNE, InputError, load
from wsne_dgl.runs.answer_file import AnswerFile
from wsne_dgl.runs.folder import read_run, write_run
from wsne_dgl.runs.names import Name, with_names, write_names
from wsne_dgl.runs.succession import match_clusters, succeeding
from wsne_dgl.training.checkpoints import Checkpoints

CAVES = nx.connected_caveman_graph(3, 8)
GROUPS = pd.DataFrame({"node": [2, 3, 10, 11, 18, 19], "group": ["Ants", "Ants", "=Bees", "=Bees", "007", "007"]})


def fit(folder, n_clusters=3, **inputs):
    model = WSNE(n_clusters, steps=3, dim=8, random_state=0).fit(CAVES, checkpoint=folder, **inputs)
    model.save(folder)
    return model


@pytest.fixture(scope="module")
def caves():
    return WSNE(3, steps=3, dim=8, random_state=0).fit(CAVES, constraints=GROUPS).run_


@pytest.fixture
def folder(caves, tmp_path):
    write_run(caves, tmp_path / "run")
    return tmp_path / "run"


def names_of(folder, nodes):
    run = read_run(folder)
    return [run.names[run.labels[node]] for node in nodes]


def test_group_names_reach_the_table_as_text(folder):
    table = pd.read_csv(folder / "clusters.csv", dtype=str)
    assert table["name"][[4, 12, 20]].tolist() == ["Ants", "'=Bees", "007"]


def test_a_refit_keeps_numbers_and_names_and_so_does_applying_it(caves, tmp_path):
    turned = replace(caves, labels=(caves.labels + 1) % 3, names=["zero", "one", "two"])
    write_run(turned, tmp_path / "run")
    model = fit(tmp_path / "run", constraints=GROUPS.assign(group=["Ants"] * 2 + [""] * 4))
    np.testing.assert_array_equal(model.labels_, turned.labels)
    assert model.summary_["changes"].items() >= {"kept": 3, "new": 0, "gone": 0, "moved": 0}.items()
    assert names_of(tmp_path / "run", [4, 12]) == ["Ants", turned.names[turned.labels[12]]]
    applied = load(tmp_path / "run").apply(CAVES)
    np.testing.assert_array_equal(applied.labels_, turned.labels)
    assert applied.run_.names == model.run_.names


def test_a_merged_cluster_gives_up_its_number_and_is_reported(caves):
    earlier = replace(caves, labels=np.repeat([0, 1, 2], [4, 10, 10]), names=["small", "middle", "last"])
    merged = succeeding(replace(caves, labels=np.repeat([1, 0], [14, 10]), names=[]), earlier)
    assert merged.labels.tolist() == [1] * 14 + [2] * 10 and merged.names_by_number == {1: "middle", 2: "last"}
    assert merged.summary["changes"] == {"kept": 2, "new": 0, "gone": 1, "moved": 4, "names_gone": ["small"]}


@given(st.lists(st.integers(0, 6), min_size=1, max_size=40), st.permutations(range(7)))
def test_the_same_clusters_under_other_numbers_all_match(labels, numbers):
    new, old = match_clusters(np.array(labels), np.array(numbers)[labels])
    assert sorted(old) == sorted(set(labels)) and [numbers[cluster] for cluster in old] == new.tolist()


def test_a_name_follows_most_of_its_nodes_and_no_scattered_few(caves):
    named = with_names(
        replace(caves, names=[]), [Name("most", ["2", "3", "12"]), Name("none", ["2", "12", "20", "gone"])]
    )
    assert named.names_by_number == {caves.labels[2]: "most"}
    assert with_names(named, [Name("most", ["20"])]).names_by_number == {caves.labels[20]: "most"}


def test_edited_tables_are_kept_each_time_and_untouched_ones_are_not_copied(caves, folder):
    assert write_run(caves, folder).copies == []
    for number in (1, 2):
        edited = (folder / "constraints.csv").read_text() + f"4,5,must,{number},,\n"
        (folder / "constraints.csv").write_text(edited)
        assert write_run(caves, folder).copies == [f"constraints-edited-{number}.csv"]
        assert (folder / f"constraints-edited-{number}.csv").read_text() == edited
    assert (folder / "constraints-edited-1.csv").read_text().endswith("4,5,must,1,,\n")


def test_the_tables_of_a_format_1_run_do_not_count_as_edited(caves, tmp_path):
    shutil.copytree(Path(__file__).parent / "data/run-v1", tmp_path / "old")
    assert write_run(caves, tmp_path / "old").copies == []


def test_names_and_notes_typed_into_the_clusters_survive(folder):
    table = pd.read_csv(folder / "clusters.csv", dtype=str).assign(note="check")
    table.loc[4, "name"] = "Termites"
    table.to_csv(folder / "clusters.csv", index=False)
    for _ in range(2):
        fit(folder, constraints=GROUPS)
        assert names_of(folder, [2, 10]) == ["Termites", "=Bees"]
    assert pd.read_csv(folder / "clusters-edited-1.csv", dtype=str).equals(table)


def test_a_refit_uses_the_answers_once_and_the_latest_wins(folder):
    text = "source,target,link,note\n4,12,same,oops\n4,5,yes,\n12,4,different,\n6,7,,\n4,99,same,\n"
    (folder / "answers.csv").write_text(text)
    write_names([Name("Mine", ["20"])], folder)
    model = fit(folder, must_link=[(5, 4)])
    standing = {(min(pair), max(pair), link) for *pair, link in model.constraints_.iloc[:, :3].to_numpy().tolist()}
    assert standing == {(4, 5, "must"), (4, 12, "cannot")} and len(model.constraints_) == 2
    assert model.summary_["answers"] == {"used": 3, "overruled": 1, "unknown": 1}
    assert (folder / "answers.csv").read_text() == text and names_of(folder, [20]) == ["Mine"]


def test_the_answer_file_keeps_odd_ids_and_the_users_columns(tmp_path):
    ids = pd.Index(["007", "=1+1", "a,b", "NA", "# x"])
    (tmp_path / "answers.csv").write_text("Source;Target;Link;note\n007;NA;no;01\nelse;where;yes;\n")
    file = AnswerFile.read(tmp_path).with_answer("# x", "=1+1", "same").with_answer("a,b", "007", "unsure")
    file.write(tmp_path)
    file = AnswerFile.read(tmp_path)
    assert file.about(ids).to_numpy().tolist() == [[0, 3, "different"], [4, 1, "same"], [2, 0, "unsure"]]
    assert file.rows["note"][0] == "01"
    for _ in range(3):
        file.without_latest(ids).write(tmp_path)
        file = AnswerFile.read(tmp_path)
    assert file.rows["source"].tolist() == ["else"]
    file.without_latest(pd.Index(["else", "where"])).write(tmp_path)
    assert AnswerFile.read(tmp_path).about(ids).empty


def test_an_answer_that_is_not_understood_stops_the_fit_at_its_line(folder):
    (folder / "answers.csv").write_text("source,target,link\n1,2,same\n3,4,maybe\n")
    with pytest.raises(InputError, match=r"answers\.csv.*line 3.*'maybe'"):
        fit(folder)


def test_resuming_a_fit_of_an_earlier_release_starts_afresh_and_says_so(tmp_path, capsys):
    checkpoints = Checkpoints(tmp_path / "run" / "wsne-checkpoint")
    checkpoints.write("identity", {"format_version": 1, "identity": {"edges": 1}})
    checkpoints.write("training", {"unreadable": "by this release"})
    assert fit(tmp_path / "run", resume=True).n_clusters_ == 3
    assert "starts afresh" in capsys.readouterr().err
