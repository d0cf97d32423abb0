"""Two real processes on loopback: on one host, and as two hosts whose job ends with the death of a rank."""

import os
import subprocess
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from cases import accuracy
from pretend_hosts import LOOPBACK, torchrun

from wsne_dgl import WSNE, load
from wsne_dgl.io.graphs.store import write_store

HANG_SECONDS = 600


def launch(planted, folder, n_hosts, *arguments):
    write_store(planted.graph, folder / "graph")
    planted.judgements.to_csv(folder / "pairs.csv", index=False)
    command = torchrun(ranks_per_host=2 // n_hosts, n_hosts=n_hosts)
    script = [Path(__file__).with_name("rank_job.py"), folder, *arguments]
    paths = [str(Path(__file__).parents[1]), *filter(None, [os.environ.get("PYTHONPATH")])]
    environment = os.environ | LOOPBACK | {"PYTHONPATH": os.pathsep.join(paths)}
    with (folder / "log").open("w") as log:
        hosts = [
            subprocess.Popen([*command, f"--node-rank={host}", *script], env=environment, stdout=log)
            for host in range(n_hosts)
        ]
    try:
        statuses = [host.wait(HANG_SECONDS) for host in hosts]
    finally:
        for host in hosts:
            host.terminate()
    ranks = [dict(np.load(folder / f"rank{rank}.npz")) for rank in range(2)]
    return SimpleNamespace(folder=folder, statuses=statuses, ranks=ranks)


@pytest.fixture(scope="module")
def one_host(planted, tmp_path_factory):
    return launch(planted, tmp_path_factory.mktemp("one-host"), 1)


@pytest.fixture(scope="module")
def two_hosts(planted, tmp_path_factory):
    return launch(planted, tmp_path_factory.mktemp("two-hosts"), 2, "--die")


@pytest.fixture(params=["one_host", "two_hosts"])
def job(request):
    return request.getfixturevalue(request.param)


def test_ranks_end_with_equal_weights_and_embeddings_even_with_no_seed(job):
    for name in ("weights", "embedding", "own_encoder", "vgae", "network"):
        np.testing.assert_array_equal(*(rank[name] for rank in job.ranks))


def test_the_network_learns_on_several_ranks(job, planted):
    assert accuracy(planted.classes, job.ranks[0]["network"]) > 0.7


def test_gradients_are_the_mean_of_the_ranks_own(job):
    first, second = (rank["own"] for rank in job.ranks)
    assert not np.allclose(first, second)
    for rank in job.ranks:
        np.testing.assert_allclose(rank["gradients"], (first + second) / 2, atol=1e-6)


def test_sharded_propagation_and_inference_equal_those_of_one_process(job, planted):
    alone = WSNE(4, preset="paper", steps=0, device="cpu", random_state=0).fit_transform(planted.graph)
    for rank in job.ranks:
        np.testing.assert_allclose(rank["untrained"], alone, atol=1e-5)


def test_the_run_is_written_once_and_is_as_good_as_that_of_one_process(job, planted, fitted):
    model = load(job.folder / "run")
    assert model.summary_["settings"]["ranks"] == 2 and model.constraints_.satisfied.all()
    assert accuracy(planted.classes, model.labels_) > accuracy(planted.classes, fitted.labels_) - 0.04
    assert (job.folder / "log").read_text().count("Wrote") == 1
    assert not list(job.folder.rglob(".*"))


def test_an_error_on_the_first_rank_reaches_every_rank(job):
    assert [rank["statuses"].tolist() for rank in job.ranks] == [[0, 1], [0, 1]]


def test_a_whole_job_succeeds_and_a_dead_rank_fails_it_on_every_host(one_host, two_hosts):
    assert one_host.statuses == [0]
    assert all(two_hosts.statuses) and not (two_hosts.folder / "doomed" / "clusters.csv").exists()


def test_the_result_does_not_depend_on_where_the_ranks_are(one_host, two_hosts):
    np.testing.assert_array_equal(*(load(job.folder / "run").embedding_ for job in (one_host, two_hosts)))


def test_a_callback_sees_the_mean_loss_and_stops_every_rank(job):
    curves = np.array([rank["curve"] for rank in job.ranks])
    assert curves.shape == (2, 3)
    assert [rank["told"] for rank in job.ranks] == [pytest.approx(curves[:, -1].mean())] * 2


def test_each_rank_can_apply_a_users_encoder_and_only_the_first_writes(job):
    for rank in job.ranks:
        np.testing.assert_allclose(rank["applied"], rank["own_encoder"], atol=1e-5)
    assert [path.name for path in job.folder.glob("applied*")] == ["applied0"]


def test_the_host_group_keeps_the_users_timeout(one_host, two_hosts):
    assert (one_host.ranks[0]["timeout"], two_hosts.ranks[0]["timeout"]) == (777, 1800)


def test_no_rank_holds_the_first_ones_result_twice(job):
    assert all(rank["sent"] == 2**22 and rank["copies"] < 1.1 for rank in job.ranks)


def test_a_table_on_gpus_takes_one_collective_a_rank_and_each_copies_only_its_share_to_the_host(job):
    for number, rank in enumerate(job.ranks):
        assert (rank["current_gpu"], rank["broadcasts"], rank["waits"]) == (number, 2, 0)
        assert rank["host_copies"] == 5  # of 10 chunks
        assert (rank["on_host"] == np.arange(10_000)[:, None]).all()
