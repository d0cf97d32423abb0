"""The generated graph and the stock DGL loop, on which the speed figures rest."""

import numpy as np
import pytest
from make_graph import CLASS_EDGES, decoy_graph, save_graph
from stock_dgl import StockTrainer

from wsne_dgl import read_graph
from wsne_dgl.evaluation.scores import auc


def test_the_generated_graph_has_its_degree_hubs_and_homophily_and_reads_back(tmp_path):
    graph, classes = decoy_graph(20_000, n_features=4)
    sources, targets = graph.adjacency().nonzero()
    degrees = np.bincount(sources)
    chance = np.square(np.bincount(classes) / len(classes)).sum()
    assert degrees.mean() == pytest.approx(20, rel=0.05) and degrees.max() > 500
    assert np.mean(classes[sources] == classes[targets]) == pytest.approx(CLASS_EDGES + chance / 2, abs=0.03)

    save_graph(tmp_path / "graph.npz", graph, labels=classes)
    again = read_graph(tmp_path / "graph.npz")
    assert np.array_equal(again.indices, graph.indices) and np.array_equal(again.features, graph.features)


def test_the_stock_loop_learns_the_edges(planted):
    trainer = StockTrainer(planted.graph, planted.classes)
    edges = np.array(planted.graph.adjacency().nonzero())
    random = np.random.default_rng(0).integers(planted.graph.n_nodes, size=edges.shape)

    def link_auc():
        z = trainer.embedding()
        return auc(*((z[ends[0]] * z[ends[1]]).sum(axis=1) for ends in (edges, random)))

    trainer.train(40)
    assert link_auc() > 0.7
