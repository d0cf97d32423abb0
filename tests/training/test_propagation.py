from dataclasses import replace

import numpy as np
import pytest
import reference
import torch
from cases import ragged_graph, seeded

from wsne_dgl.nn.adjacency import Adjacency
from wsne_dgl.nn.operator import GCNOperator
from wsne_dgl.training.propagation import propagate
from wsne_dgl.training.workspace import Workspace
from wsne_dgl.utils.threads import thread_limit

NODES = 90


@pytest.fixture(autouse=True)
def small_chunks(monkeypatch):
    monkeypatch.setattr("wsne_dgl.utils.chunks.CHUNK_VALUES", 1500)


def operators(weighted, self_share):
    graph = ragged_graph(NODES, weighted)
    ours = replace(GCNOperator.of(Adjacency.of(graph)), self_share=self_share)
    return ours, reference.normalised(reference.dense(graph), self_share)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16], ids=str)
@pytest.mark.parametrize("width", [1, 32, 75])
@pytest.mark.parametrize(("weighted", "self_share"), [(False, 0.0), (True, 0.5), (True, 1.0)])
def test_a_product_equals_the_dense_one_and_a_hop_rounds_it_once(weighted, self_share, width, dtype):
    operator, matrix = operators(weighted, self_share)
    table = torch.randn(NODES, width, generator=seeded()).to(dtype)
    values = table.double().numpy()
    np.testing.assert_allclose(operator.aggregate(table, slice(7, NODES)), (matrix @ values)[7:], atol=1e-5)
    found = propagate(operator, table, (0.5, 2.0), Workspace())
    assert found.dtype == dtype
    expected = 0.5 * values + 2 * matrix @ values
    np.testing.assert_allclose(found.double(), expected, rtol=torch.finfo(dtype).eps / 2, atol=1e-5)


@pytest.mark.parametrize("hop_weights", [(3.0,), (0.0, 1.0), (1.0, 0.0, 2.0, 0.5)], ids=str)
def test_propagation_is_the_polynomial_on_any_number_of_threads(hop_weights):
    operator, matrix = operators(weighted=True, self_share=0.0)
    table = torch.randn(NODES, 40, generator=seeded())
    polynomial = sum(weight * np.linalg.matrix_power(matrix, hop) for hop, weight in enumerate(hop_weights))
    with thread_limit(2):
        found = propagate(operator, table, hop_weights, Workspace())
    np.testing.assert_allclose(found, polynomial @ table.numpy(), atol=1e-5)
    assert torch.equal(found, propagate(operator, table, hop_weights, Workspace()))
