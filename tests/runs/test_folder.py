import json
import resource
import shutil
from dataclasses import asdict

import numpy as np
import pandas as pd
import pytest
from cases import contents

from wsne_dgl import WSNE, InputError, load
from wsne_dgl.evaluation.synthetic import draw_judgements, planted_graph
from wsne_dgl.utils.archive import read_archive, write_archive


@pytest.fixture(scope="module")
def model():
    graph, classes = planted_graph(60, n_classes=2)
    frame = pd.DataFrame(np.transpose(graph.adjacency().nonzero()), columns=["source", "target"]).map("nœud {}".format)
    given = draw_judgements(classes, 5).replace(dict(enumerate(map("nœud {}".format, range(60)))))
    return WSNE(2, steps=2, dim=32, random_state=0).fit(frame, constraints=given)


@pytest.fixture
def run(model, tmp_path):
    model.save(tmp_path / "run")
    return tmp_path / "run"


def assert_same_model(found, expected):
    np.testing.assert_equal(asdict(found.run_.model), asdict(expected.run_.model))
    np.testing.assert_equal(vars(found.run_.soft), vars(expected.run_.soft))
    for name in ("node_ids_", "labels_", "confidence_", "embedding_", "constraints_"):
        np.testing.assert_array_equal(getattr(found, name), getattr(expected, name))


def test_a_run_folder_holds_the_documented_files(fitted, planted, tmp_path):
    fitted.save(tmp_path)
    clusters, summary = pd.read_csv(tmp_path / "clusters.csv"), json.loads((tmp_path / "summary.json").read_text())
    assert clusters.columns.tolist() == ["node", "cluster", "confidence"]
    np.testing.assert_allclose(clusters, np.c_[fitted.node_ids_, fitted.labels_, fitted.confidence_], atol=1e-4)
    np.testing.assert_array_equal(np.load(tmp_path / "embeddings.npy"), fitted.embedding_, strict=True)
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "constraints.csv"), fitted.constraints_, check_dtype=False)
    facts = {"format_version": 2, "nodes": 1200, "edges": planted.graph.n_edges, "clusters": 4}
    assert facts.items() <= summary.items() and summary["settings"] and summary["seconds"]


def test_a_loaded_model_is_the_saved_one_and_can_be_saved_over_itself(model, run):
    before, loaded = contents(run), load(run)
    loaded.save(run)
    assert_same_model(loaded, model)
    assert loaded.get_params() == model.get_params()
    assert contents(run) == before


def test_the_users_files_survive_a_refit_and_a_stale_report_does_not(model, run):
    (run / "notes").mkdir()
    own = {"notes.txt": b"mine", "notes/summary.json": b"also mine"}
    for name, data in (own | {"report.html": b"stale"}).items():
        (run / name).write_bytes(data)
    WSNE(3, steps=1).fit(planted_graph(30)[0], checkpoint=run).save(run)
    assert own.items() <= contents(run).items() and not (run / "report.html").exists()
    assert load(run).n_clusters_ == 3


def test_the_working_folder_is_not_swapped_away(model, run, monkeypatch):
    monkeypatch.chdir(run)
    with pytest.raises(InputError, match="working folder"):
        model.save(".")
    assert_same_model(load("."), model)


@pytest.mark.parametrize("name", ["thesis.txt", "clusters.csv", "summary.json"])
def test_a_folder_that_holds_something_else_or_a_file_is_left_alone(model, tmp_path, name):
    (tmp_path / name).write_text("mine")
    for destination in (tmp_path, tmp_path / name):
        with pytest.raises(InputError, match="something other than a run"):
            model.save(destination)
    assert contents(tmp_path) == {name: b"mine"}


def test_a_write_that_runs_out_of_space_leaves_the_earlier_result(fitted, run):
    before, limits = contents(run.parent), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (fitted.embedding_.nbytes, limits[1]))
    try:
        with pytest.raises(OSError):
            fitted.save(run)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert contents(run.parent) == before


def test_any_file_missing_cut_short_or_corrupt_gives_the_right_model_or_a_clear_error(model, run):
    rng, refused = np.random.default_rng(0), set()
    for name, data in contents(run).items():
        places = [*rng.integers(len(data), size=25), *rng.integers(128, size=10), *-rng.integers(2, 128, size=10)]
        flipped = [data[:at] + bytes([data[at] ^ 1 << rng.integers(8)]) + data[at + 1 :] for at in places]
        for damaged in [None, b"", data[:10], data[: len(data) // 2], data[:-1], *flipped]:
            (run / name).unlink(missing_ok=True)
            if damaged is not None:
                (run / name).write_bytes(damaged)
            try:
                assert_same_model(load(run), model)
            except InputError:
                refused.add(name)
        (run / name).write_bytes(data)
    assert {"model.npz", "embeddings.npy", "ids.parquet"} <= refused


@pytest.mark.parametrize("name", ["model.npz", "embeddings.npy", "ids.parquet"])
def test_a_file_from_another_run_of_the_same_size_is_refused(run, tmp_path, name):
    WSNE(2, steps=2, dim=32).fit(planted_graph(60)[0]).save(tmp_path / "other")
    shutil.copy(tmp_path / "other" / name, run)
    with pytest.raises(InputError, match="damaged"):
        load(run)


def test_a_later_format_is_refused_by_its_number(run):
    (run / "summary.json").write_text('{"format_version": 3}')
    with pytest.raises(InputError, match="format version 3"):
        load(run)


@pytest.mark.parametrize("damage", [(b"(5000,)", b"(3000,)"), (b"(5000,)", b"(5000,("), (b"'<f8'", b"'<f4'")])
def test_damage_to_the_header_of_a_large_array_in_an_archive_is_caught(tmp_path, damage):
    write_archive(path := tmp_path / "state.npz", {"values": np.arange(5000.0)})
    path.write_bytes(path.read_bytes().replace(*damage))
    with pytest.raises(InputError, match=r"state\.npz"):
        read_archive(path)
