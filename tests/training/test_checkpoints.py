import signal
import subprocess
import sys
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from cases import assert_same_results, contents

from wsne_dgl import WSNE, InputError, load
from wsne_dgl.cli.main import main
from wsne_dgl.evaluation.synthetic import draw_judgements, planted_graph
from wsne_dgl.io.graphs.store import write_store
from wsne_dgl.training.trainer import Trainer

GRAPH, CLASSES = planted_graph(200, n_classes=3)
JUDGEMENTS = draw_judgements(CLASSES, 20)
STEPS = 8

KILLED_AFTER_FIVE_WRITES = """
import itertools, signal, sys
from wsne_dgl.cli.main import main
from wsne_dgl.training import checkpoints

write, count = checkpoints.Checkpoints.write, itertools.count(1)

def write_then_die(*arguments):
    write(*arguments)
    if next(count) == 5:
        signal.raise_signal(signal.SIGKILL)

checkpoints.CHECKPOINT_SECONDS, checkpoints.Checkpoints.write = 0, write_then_die
main(sys.argv[1:])
"""


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    write_store(GRAPH, folder / "graph")
    JUDGEMENTS.to_csv(folder / "pairs.csv", index=False)
    return folder


@pytest.fixture(scope="module")
def command(inputs):
    """A fit with a search, all but its output folder."""
    options = f"--clusters 3 --set steps={STEPS} --device cpu --threads 2 --out"
    return ["fit", str(inputs / "graph"), "--constraints", str(inputs / "pairs.csv"), *options.split()]


@pytest.fixture(scope="module")
def unbroken(inputs, command):
    assert main([*command, str(inputs / "run")]) == 0
    return inputs / "run"


@pytest.fixture
def steps(monkeypatch):
    """Has every step checkpointed, and counts steps in `taken`. A signal in `signals` is raised at its step."""

    counter, step = SimpleNamespace(taken=0, signals={}), Trainer.step

    def counted_step(*arguments):
        counter.taken += 1
        if counter.taken in counter.signals:
            signal.raise_signal(counter.signals[counter.taken])
        return step(*arguments)

    monkeypatch.setattr(Trainer, "step", counted_step)
    monkeypatch.setattr("wsne_dgl.training.checkpoints.CHECKPOINT_SECONDS", 0)
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job inherits "ignore"
    yield counter
    signal.signal(signal.SIGINT, previous)


def exit_status(arguments):
    try:
        return main(arguments)
    except SystemExit as stop:
        return stop.code


def test_resuming_after_kill_9_does_only_the_rest_and_equals_an_unbroken_run(command, unbroken, steps, tmp_path):
    command = [*command, str(tmp_path / "run")]
    assert subprocess.run([sys.executable, "-c", KILLED_AFTER_FIVE_WRITES, *command]).returncode == -signal.SIGKILL
    with pytest.raises(InputError, match=r"unfinished.*--resume"):
        load(tmp_path / "run")
    assert main([*command, "--resume"]) == 0
    assert 0 < steps.taken < STEPS
    assert_same_results(tmp_path / "run", unbroken)
    assert contents(tmp_path / "run").keys() == contents(unbroken).keys()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM], ids=lambda number: number.name)
def test_a_fit_that_a_signal_stops_again_and_again_ends_as_an_unbroken_one(command, unbroken, steps, tmp_path, number):
    command = [*command, str(tmp_path / "run"), "--resume"]
    assert main([*command[:-2], str(tmp_path / "counted")]) == 0
    total, steps.taken = steps.taken, 0
    # In the search, whose folds run side by side and finish the steps that they have begun.
    steps.signals = {1: number}
    assert exit_status(command) == 128 + number
    # Then, when the search has been redone, at the first step of training and at a later one.
    steps.taken, steps.signals = 0, dict.fromkeys([total - STEPS + 1, total - 1], number)
    assert [exit_status(command) for _ in range(3)] == [128 + number] * 2 + [0]
    assert steps.taken == total + 2
    assert_same_results(tmp_path / "run", unbroken)
    assert {path.name for path in tmp_path.iterdir()} == {"run", "counted"}


def test_a_stopped_refit_leaves_the_earlier_result(command, unbroken, steps, tmp_path):
    load(unbroken).save(tmp_path)
    before, steps.signals = contents(tmp_path), {2: signal.SIGINT}
    assert main([*command, str(tmp_path), "--seed", "1"]) == 130
    assert before.items() <= contents(tmp_path).items()
    np.testing.assert_array_equal(load(tmp_path).embedding_, load(unbroken).embedding_)


def test_resuming_a_finished_run_trains_nothing(command, unbroken, steps):
    before = contents(unbroken)
    assert main([*command, str(unbroken), "--resume"]) == 0
    assert steps.taken == 0 and contents(unbroken)["embeddings.npy"] == before["embeddings.npy"]


@pytest.mark.parametrize("finished", [False, True], ids=["unfinished", "finished"])
@pytest.mark.parametrize(
    ("parameters", "changes", "what"),
    [
        ({"random_state": 1}, {}, "settings"),
        ({"steps": 3}, {}, "settings"),
        ({}, {"constraints": JUDGEMENTS[1:]}, "constraints"),
        ({}, {"features": GRAPH.features + 1}, "features"),
        ({}, {"graph": replace(GRAPH, weights=np.full(len(GRAPH.indices), 2, np.float32))}, "edges"),
    ],
)
def test_resuming_with_other_inputs_is_refused(tmp_path, finished, parameters, changes, what):
    given = {"graph": GRAPH, "constraints": JUDGEMENTS, "checkpoint": tmp_path}
    model = WSNE(3, steps=1, random_state=0).fit(**given)
    if finished:
        model.save(tmp_path)
    before = contents(tmp_path)
    with pytest.raises(InputError, match=f"started with other {what}$"):
        model.set_params(**parameters).fit(**given | changes, resume=True)
    assert contents(tmp_path) == before


def test_resuming_never_answers_in_the_ids_of_another_graph(tmp_path):
    model = WSNE(3, steps=1, random_state=0)
    model.fit(GRAPH, checkpoint=tmp_path).save(tmp_path)
    with pytest.raises(InputError, match="started with other"):
        model.fit(replace(GRAPH, ids=GRAPH.ids + 1), checkpoint=tmp_path, resume=True)
