"""What a run keeps of its graph."""

import pickle
from dataclasses import replace

import networkx as nx
import numpy as np
import pandas as pd
import pytest

from wsne_dgl import Graph, InputError
from wsne_dgl.io.graphs.convert import as_graph
from wsne_dgl.runs import context
from wsne_dgl.runs.context import NodeContext


@pytest.fixture(scope="module")
def weighted():
    rng = np.random.default_rng(0)
    sources, targets = rng.integers(5, size=300), rng.integers(99, size=300)  # five hubs, and a node with no edge
    return Graph.from_edges(sources, targets, pd.RangeIndex(100), rng.random(300))


def test_a_graph_is_kept_whole_also_through_pickle(weighted):
    kept = pickle.loads(pickle.dumps(NodeContext.of(weighted)))
    np.testing.assert_array_equal(kept.adjacency.toarray(), weighted.adjacency().toarray())


def test_a_large_graph_keeps_a_spread_of_each_nodes_own_edges(weighted, monkeypatch):
    monkeypatch.setattr(context, "WHOLE_GRAPH_ENTRIES", 10)
    monkeypatch.setattr(context, "ROWS_AT_ONCE", 3)
    kept, whole = NodeContext.of(weighted).adjacency.toarray(), weighted.adjacency().toarray()
    np.testing.assert_array_equal(kept[kept > 0], whole[kept > 0])
    np.testing.assert_array_equal((kept > 0).sum(axis=1), np.minimum((whole > 0).sum(axis=1), context.KEPT_NEIGHBORS))
    assert np.flatnonzero(kept[0]).max() > 80


def test_names_and_text_come_first_and_long_cells_are_cut():
    table = {"id": range(6), "age": [1.5, None, 3, 4, 5, 6], "town": list("aaabbb"), "Full name": list("uvwxyz")}
    table["bio"] = [f"likes {hobby} " * 500 for hobby in ("tea", "golf", "jazz", "maps", "owls", "rain")]
    fields = NodeContext.of(as_graph(nx.path_graph(6), pd.DataFrame(table))).fields(np.array([1, 0]))
    assert fields.columns.tolist() == ["Full name", "bio", "town", "age"]
    assert fields["age"].tolist() == ["", "1.5"] and len(fields["bio"][0]) == context.MAX_CHARACTERS


def test_a_bag_of_words_shows_as_its_words():
    counts = pd.DataFrame(np.eye(20, dtype=int) + np.eye(20, k=3, dtype=int), columns=list("abcdefghijklmnopqrst"))
    kept = NodeContext.of(as_graph(nx.path_graph(20), counts.assign(id=range(20))))
    assert kept.fields(np.array([0, 19])).to_dict("list") == {"words": ["a, d", "t"]}


def test_damage_is_found_on_first_use(weighted):
    other = NodeContext.of(replace(weighted, weights=None))
    with pytest.raises(InputError, match="damaged"):
        replace(NodeContext.of(weighted), data=other.data).fields(np.array([0]))
