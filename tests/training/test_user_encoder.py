"""Users' own modules, through `WSNE(encoder=…)` and through inference."""

from functools import partial

import numpy as np
import pytest
import torch
from cases import accuracy, ragged_graph
from torch import nn

import wsne_dgl as wsne
from wsne_dgl.evaluation.synthetic import draw_judgements, planted_graph
from wsne_dgl.nn import SumEncoder
from wsne_dgl.nn.adjacency import Adjacency
from wsne_dgl.nn.operator import GCNOperator
from wsne_dgl.training.dgl_layers import split_into_layers
from wsne_dgl.training.inference import infer
from wsne_dgl.training.workspace import CPU, Workspace

dgl = wsne.import_dgl()
layers = pytest.importorskip("dgl.nn")
GRAPH, CLASSES = planted_graph(300, n_classes=3)
JUDGEMENTS = draw_judgements(CLASSES, 40)


class Sage(nn.Module):
    """With what makes resuming hard: dropout, running statistics and a weight that is never used."""

    n_layers = 2

    def __init__(self, width, dim, hidden=16):
        super().__init__()
        self.first, self.second = layers.SAGEConv(width, hidden, "mean"), layers.SAGEConv(hidden, dim, "mean")
        self.between = nn.Sequential(nn.BatchNorm1d(hidden), nn.ReLU(), nn.Dropout(0.2))
        self.unused = nn.Linear(2, 2)

    def forward(self, blocks, x):
        return self.second(blocks[1], self.between(self.first(blocks[0], x)))


class AttentionWithSkips(nn.Module):
    n_layers = 2

    def __init__(self, width, dim):
        super().__init__()
        self.convs = nn.ModuleList([layers.GATv2Conv(width, 4, num_heads=2), layers.GATv2Conv(8, 4, num_heads=2)])
        self.head = nn.Linear(width + 16, dim)

    def forward(self, blocks, x):
        seen = [x]
        for conv, block in zip(self.convs, blocks, strict=True):
            seen.append(conv(block, seen[-1]).flatten(1).relu())
        return self.head(torch.cat([h[: blocks[-1].num_dst_nodes()] for h in seen], dim=1))


class DegreeNormalised(nn.Module):
    """GraphConv divides by degrees within the block, so its output depends on the chunk."""

    n_layers = 1

    def __init__(self, width, dim):
        super().__init__()
        self.conv = layers.GraphConv(width, dim)

    def forward(self, blocks, x):
        return self.conv(blocks[0], x)


class Bare(nn.Module):
    """Passes its messages outside any submodule."""

    n_layers = 2

    def __init__(self, width, dim):
        super().__init__()
        self.linear = nn.Linear(width, dim)

    def forward(self, blocks, x):
        for block in blocks:
            x = dgl.ops.u_mul_e_sum(block, x, block.edata["weight"])
        return self.linear(x)


class Sums(SumEncoder):
    n_layers = 2

    def __init__(self, width, dim):
        super().__init__()
        self.linears = nn.ModuleList([nn.Linear(width, 16), nn.Linear(16, 16), nn.Linear(16, dim)])

    def transform(self, depth, h):
        return self.linears[depth](h)


def fit(encoder, steps=30, callbacks=None, **inputs):
    model = wsne.WSNE(3, encoder=encoder, dim=8, steps=steps, callbacks=callbacks, device="cpu", random_state=0)
    return model.fit(GRAPH, constraints=JUDGEMENTS, **inputs)


@pytest.fixture(scope="module")
def sage():
    return fit(Sage)


@pytest.mark.parametrize(
    ("kind", "n_stages"), [(Sage, 2), (AttentionWithSkips, 2), (DegreeNormalised, 1), (Bare, 1), (Sums, None)]
)
def test_inference_in_chunks_equals_one_pass_over_dgls_own_graph(kind, n_stages, monkeypatch):
    monkeypatch.setattr("wsne_dgl.training.inference.NEIGHBORS_PER_CHUNK", 50)
    graph, encoder = ragged_graph(), kind(6, 3).eval()
    operator, x = GCNOperator.of(Adjacency.of(graph)), torch.from_numpy(graph.features)
    matrix = operator.aggregate(torch.eye(len(x)), slice(0, len(x)))
    whole = dgl.graph(matrix.nonzero(as_tuple=True))
    whole.edata["weight"] = matrix[matrix != 0]
    expected = encoder([whole] * encoder.n_layers, x)
    torch.testing.assert_close(infer(encoder, operator, x, Workspace()), expected)
    if n_stages:
        assert len(split_into_layers(encoder, operator, x, CPU)) == n_stages


@pytest.mark.parametrize(
    "encoder", [AttentionWithSkips, Sums, partial(Sage, hidden=32)], ids=["gat", "sums", "partial"]
)
def test_an_encoder_learns_the_classes(encoder):
    model = fit(encoder, steps=100)
    assert accuracy(CLASSES, model.labels_) > 0.9
    assert model.loss_curves_["constraints"][-1] < model.loss_curves_["constraints"][0]


def test_a_run_predicts_without_the_class_and_applies_with_it(sage, tmp_path):
    sage.save(tmp_path)
    loaded = wsne.load(tmp_path)
    np.testing.assert_allclose(loaded.predict_pairs([(0, 1)]), sage.predict_pairs([(0, 1)]))
    with pytest.raises(wsne.InputError, match="encoder=Sage"):
        loaded.apply(GRAPH)
    with pytest.raises(wsne.InputError, match="not the one that the model was fitted with"):
        loaded.apply(GRAPH, encoder=Bare)
    np.testing.assert_allclose(loaded.apply(GRAPH, encoder=Sage).embedding_, sage.embedding_, atol=1e-6)


def test_a_resumed_fit_equals_an_unbroken_one_and_leaves_torchs_generator_alone(sage, tmp_path, monkeypatch):
    monkeypatch.setattr("wsne_dgl.training.checkpoints.CHECKPOINT_SECONDS", 0)
    state, steps = torch.get_rng_state(), []
    with pytest.raises(ZeroDivisionError):
        fit(Sage, callbacks=[lambda step, losses: 1 / (step - 20)], checkpoint=tmp_path)
    resumed = fit(Sage, callbacks=[lambda step, losses: steps.append(step)], checkpoint=tmp_path, resume=True)
    assert steps == list(range(20, 31))
    np.testing.assert_array_equal(resumed.embedding_, sage.embedding_)
    assert torch.equal(state, torch.get_rng_state())


@pytest.mark.parametrize(
    ("encoder", "message"),
    [
        ("sage", "must be the class of a torch module"),
        (lambda width, dim: None, "must make a torch.nn.Module"),
        (nn.Linear, "n_layers"),
        (lambda width, dim: Sage(width, dim + 1), r"dim=8 columns.*found shape \(5, 9\)"),
        (Sage(3, 8), r"failed on 2 blocks and rows of \d+ columns"),
    ],
)
def test_an_encoder_that_breaks_the_interface_is_refused(encoder, message):
    with pytest.raises(wsne.InputError, match=message):
        fit(encoder)
