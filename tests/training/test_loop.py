import copy

import numpy as np
import pytest
import torch
from cases import seeded

from wsne_dgl import TrainingError
from wsne_dgl.training.checkpoints import Checkpoints
from wsne_dgl.training.loop import train
from wsne_dgl.utils.seeds import derive_seed
from wsne_dgl.utils.threads import thread_limit


class Regression(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.weight = torch.nn.Parameter(torch.zeros(3))

    def forward(self, batch):
        return {"fit": (batch @ self.weight - batch[:, 0]).square().mean(), "size": self.weight.square().sum() / 10}


def draw_batch(seed):
    return torch.randn(8, 3, generator=seeded(seed))


@pytest.mark.parametrize("prefetch", [False, True])
def test_training_equals_torchs_adam_on_the_sum_of_the_terms(prefetch):
    ours = Regression()
    theirs, losses = copy.deepcopy(ours), []
    with thread_limit(2):
        curves = train(ours, draw_batch, steps=20, learning_rate=0.05, seed=3, prefetch=prefetch)
    optimiser = torch.optim.Adam(theirs.parameters(), 0.05)
    for step in range(20):
        optimiser.zero_grad()
        loss = sum(theirs(draw_batch(derive_seed(3, 0, step))).values())
        loss.backward()
        optimiser.step()
        losses.append(loss.item())
    torch.testing.assert_close(ours.weight, theirs.weight)
    np.testing.assert_allclose(curves["fit"] + curves["size"], losses, rtol=1e-4)


def test_an_error_in_the_prefetching_thread_reaches_the_caller_and_restores_the_threads():
    with thread_limit(2):
        with pytest.raises(ZeroDivisionError):
            train(Regression(), lambda seed: seed / 0, steps=20, learning_rate=0.05, seed=0, prefetch=True)
        assert torch.get_num_threads() == 2


def test_weight_decay_and_a_falling_rate_equal_torchs_adamw():
    ours = Regression()
    theirs = copy.deepcopy(ours)
    train(ours, draw_batch, steps=10, learning_rate=0.05, seed=3, decay=True, weight_decay=0.5)
    optimiser = torch.optim.AdamW(theirs.parameters(), weight_decay=0.5)
    for step in range(10):
        optimiser.param_groups[0]["lr"] = 0.05 * (1 - step / 10)
        optimiser.zero_grad()
        sum(theirs(draw_batch(derive_seed(3, 0, step))).values()).backward()
        optimiser.step()
    torch.testing.assert_close(ours.weight, theirs.weight)


@pytest.mark.parametrize(("answer", "n_steps"), [(True, 3), (np.True_, 3), (torch.tensor(True), 3), (7, 6), (None, 6)])
def test_callbacks_see_every_step_and_only_true_stops(answer, n_steps):
    seen = {}
    callbacks = [lambda step, losses: answer if step == 3 else None, seen.__setitem__]
    curves = train(Regression(), draw_batch, steps=6, learning_rate=0.05, seed=0, callbacks=callbacks)
    assert list(seen) == list(range(1, n_steps + 1))
    assert [losses["fit"] for losses in seen.values()] == curves["fit"].tolist()


class Patience:
    def __init__(self, fail_at=None):
        self.calls, self.fail_at = 0, fail_at

    def __call__(self, step, losses):
        if step == self.fail_at:
            raise KeyboardInterrupt
        self.calls += 1
        return self.calls == 5

    def state_dict(self):
        return {"calls": self.calls}

    def load_state_dict(self, state):
        self.calls = state["calls"]


def test_each_phase_resumes_with_its_callbacks_state_and_stays_stopped(tmp_path, monkeypatch):
    monkeypatch.setattr("wsne_dgl.training.checkpoints.CHECKPOINT_SECONDS", 0)

    def run(name, callback):
        model, options = Regression(), {"checkpoints": Checkpoints(tmp_path), "checkpoint_name": name}
        curves = train(model, draw_batch, steps=9, learning_rate=0.05, seed=0, callbacks=[callback], **options)
        return model.weight.tolist(), curves["fit"].tolist()

    unbroken = run("first", Patience())
    with pytest.raises(KeyboardInterrupt):
        run("second", Patience(fail_at=3))
    assert run("second", Patience()) == unbroken == run("first", Patience(fail_at=6))
    assert len(unbroken[1]) == 5


def test_a_loss_that_is_not_finite_stops_training_soon_and_is_never_checkpointed(tmp_path, monkeypatch):
    monkeypatch.setattr("wsne_dgl.training.checkpoints.CHECKPOINT_SECONDS", 0)
    options = {"steps": 10_000, "learning_rate": 0.05, "seed": 0, "checkpoints": Checkpoints(tmp_path)}
    with pytest.raises(TrainingError, match="not finite by step 16"):
        train(Regression(), lambda seed: draw_batch(seed) / 0, **options)
    assert not any(tmp_path.iterdir())
