import numpy as np
import pytest
import reference
import torch
from cases import judged, ragged_graph

import wsne_dgl as wsne
from wsne_dgl.samplers import ConstraintSampler

pytestmark = pytest.mark.filterwarnings("ignore:Dataloader CPU affinity")
dgl = wsne.import_dgl()
DENSE = reference.dense(ragged_graph(weighted=False))
GRAPH = dgl.graph(np.nonzero(DENSE), num_nodes=len(DENSE))
MUST, CANNOT = [(2, 3), (3, 4)], [(4, 0)]


def batches(graph=GRAPH, fanouts=(2, 3), seed=0, **options):
    torch.manual_seed(seed)
    sampler = ConstraintSampler(graph, fanouts, must_link=MUST, cannot_link=CANNOT, pairs_per_batch=16)
    edge_ids = torch.arange(graph.num_edges(), dtype=graph.idtype)
    return list(dgl.dataloading.DataLoader(graph, edge_ids, sampler, batch_size=64, **options))


@pytest.mark.parametrize("graph", [GRAPH, GRAPH.int()], ids=["int64", "int32"])
def test_an_epoch_has_each_edge_once_and_only_true_pairs_of_the_other_kinds(graph):
    together, apart = reference.closed_sets(len(DENSE), judged(MUST, CANNOT))
    seen = np.zeros_like(DENSE)
    for _, pairs, blocks in batches(graph, shuffle=True):
        nodes = blocks[-1].dstdata[dgl.NID].numpy()
        np.add.at(seen, tuple(nodes[pairs.edges.ends].T), 1)
        assert not DENSE[*nodes[pairs.non_edges.ends[pairs.non_edges.weights > 0]].T].any()
        assert together[*nodes[pairs.must.ends].T].all() and apart[*nodes[pairs.cannot.ends].T].all()
        assert not np.isin(nodes[pairs.free], [0, 2, 3, 4]).any()
    np.testing.assert_array_equal(seen, DENSE)


def test_blocks_keep_dgls_conventions_and_their_fan_outs():
    nodes, _, blocks = batches()[0]
    for block, fanout in zip(blocks, (2, 3), strict=True):
        assert block.is_block and torch.equal(block.srcdata[dgl.NID], nodes)
        nodes = nodes[: block.num_dst_nodes()]
        np.testing.assert_array_equal(block.in_degrees(), 1 + np.minimum(DENSE.sum(axis=1)[nodes], fanout))


def test_whole_neighbourhoods_hold_the_normalised_adjacency():
    nodes, _, (block,) = batches(fanouts=[-1])[0]
    found = dgl.ops.u_mul_e_sum(block, torch.eye(len(DENSE))[nodes], block.edata["weight"])
    np.testing.assert_allclose(found, reference.normalised(DENSE)[block.dstdata[dgl.NID]], atol=1e-6)


def test_draws_follow_torchs_seed():
    first, again, other = (batches(seed=seed)[0][1].uniform for seed in (0, 0, 1))
    assert torch.equal(first, again) and not torch.equal(first, other)


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        ((DENSE, [2]), {}, "expected the DGLGraph"),
        ((GRAPH, 2), {}, "a number for each layer"),
        ((GRAPH, [0]), {}, "fan-out"),
        ((GRAPH, [2]), {"must_link": [(0, 99)]}, "99"),
    ],
)
def test_bad_arguments_are_refused(arguments, options, message):
    with pytest.raises(wsne.InputError, match=message):
        ConstraintSampler(*arguments, **options)
