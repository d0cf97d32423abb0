from dataclasses import replace

import networkx as nx
import numpy as np
import pandas as pd
import pytest

from wsne_dgl.data.matching import check_same_nodes, check_same_recipe
from wsne_dgl.errors import InputError
from wsne_dgl.io.graphs.convert import as_graph

TABLE = pd.DataFrame({"age": [20.0, 30, 50], "pay": [1e4, 3e4, 2e4]})


def test_a_table_and_its_raw_values_are_different_inputs():
    table, matrix = as_graph(None, TABLE), as_graph(None, TABLE.to_numpy())
    check_same_recipe(table.recipe, as_graph(None, TABLE[::-1], recipe=table.recipe))
    with pytest.raises(InputError, match=r"fitted on a table: .*\(age, pay\)"):
        check_same_recipe(table.recipe, matrix)
    with pytest.raises(InputError, match="fitted on a matrix"):
        check_same_recipe(matrix.recipe, table)
    check_same_recipe(as_graph(None, pd.DataFrame(np.eye(3))).recipe, as_graph(None, np.eye(3)))


def leading_eigenvectors(graph):
    return np.linalg.eigh(graph.adjacency().toarray())[1][:, -graph.n_nodes // 8 :]


def test_a_renumbered_graph_is_refused_and_a_redrawn_one_is_not():
    graph, redrawn = (as_graph(nx.planted_partition_graph(8, 15, 0.6, 0.01, seed=seed)) for seed in (0, 1))
    structure, rows = leading_eigenvectors(graph), np.arange(graph.n_nodes)
    check_same_nodes(redrawn, structure, rows)
    check_same_nodes(
        replace(graph, weights=np.ones(len(graph.indices), np.float32)), structure, np.where(rows % 3, rows, -1)
    )
    with pytest.raises(InputError, match="quite other neighbours"):
        check_same_nodes(graph, structure, np.random.default_rng(0).permutation(rows))


@pytest.mark.parametrize("network", [nx.star_graph(50), nx.complete_graph(30), nx.gnp_random_graph(100, 0.4, seed=0)])
def test_a_graph_without_communities_still_matches_itself(network):
    graph = as_graph(network)
    assert check_same_nodes(graph, leading_eigenvectors(graph), np.arange(graph.n_nodes)) is None
