import copy

import numpy as np
import pytest
import torch
from cases import seeded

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
