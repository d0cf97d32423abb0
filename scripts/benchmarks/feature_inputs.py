"""The inputs of features.py: usual and awkward graphs, and the files that its tasks read."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.sparse as sp
from make_graph import save_graph

from wsne_dgl import Graph
from wsne_dgl.evaluation.people import judge_lookalikes, people_table
from wsne_dgl.evaluation.synthetic import draw_judgements, planted_graph
from wsne_dgl.io.tables.writing import write_table

USUAL_NODES = 100_000
PAIRS_TO_PREDICT = {"many-pairs": 10_000_000}
TEXT_NODES, TEXT_COLUMNS = 20_000, 10

Labelled = tuple[Graph, np.ndarray]


def with_hubs() -> Labelled:
    """Five nodes with 100,000 neighbours each."""
    graph, labels = planted_graph(2 * USUAL_NODES, 10)
    rng, edges = np.random.default_rng(0), graph.adjacency().nonzero()
    spokes = np.repeat(range(5), 100_000), np.ravel([rng.permutation(graph.n_nodes)[:100_000] for _ in range(5)])
    return Graph.from_edges(*np.c_[edges, spokes], graph.ids, features=graph.features), labels


def in_pieces() -> Labelled:
    """A million components: half of them edges, and half single nodes."""
    graph, labels = planted_graph(1_500_000, 10, degree=0, signal=3)
    ends = np.argsort(labels[:1_000_000]).reshape(-1, 2).T
    return Graph.from_edges(*ends, graph.ids, features=graph.features), labels


def with_words() -> Labelled:
    """100,000 sparse columns: 40 words for each node, of which about 8 come from its class's own 10,000."""
    graph, labels = planted_graph(USUAL_NODES, 10, n_features=0)
    rng, nodes = np.random.default_rng(0), np.arange(graph.n_nodes).repeat(40)
    topics = np.where(rng.random(len(nodes)) < 0.2, labels[nodes], rng.integers(10, size=len(nodes)))
    words = topics * 10_000 + (10_000 * rng.random(len(nodes)) ** 3).astype(int)
    return replace(graph, features=sp.csr_array((np.ones(len(nodes), np.float32), (nodes, words)))), labels


INPUTS: dict[str, Callable[[], Labelled]] = {
    "usual": lambda: planted_graph(USUAL_NODES, 10),
    "ten-times": lambda: planted_graph(10 * USUAL_NODES, 10),
    "hubs": with_hubs,
    "components": in_pieces,
    "wide": with_words,
    "k=1000": lambda: planted_graph(USUAL_NODES, 1000, signal=4),
    "many-pairs": lambda: planted_graph(USUAL_NODES, 10),
}


def write_input(name: str, graph: Graph, labels: np.ndarray, folder: Path) -> None:
    save_graph(folder / "graph.npz", graph)
    np.save(folder / "labels.npy", labels)
    write_table(draw_judgements(labels, 1500 if graph.n_nodes > 10_000 else 200), folder / "judged.csv")
    pairs = np.random.default_rng(0).integers(graph.n_nodes, size=(PAIRS_TO_PREDICT.get(name, 100_000), 2))
    write_table(pd.DataFrame(pairs, columns=["source", "target"]), folder / "pairs.csv")


def write_records(graph: Graph, labels: np.ndarray, folder: Path) -> None:
    """As many generated records of people as the graph has nodes, with typing errors and duplicates."""
    table, people = people_table(graph.n_nodes)
    write_table(table, folder / "records.csv")
    write_table(judge_lookalikes(table, people, 150), folder / "lookalikes.csv")


def write_two_kinds(graph: Graph, labels: np.ndarray, folder: Path) -> None:
    """Each node as a user, whose items are itself and its neighbours."""
    users, items = (graph.adjacency() + sp.eye_array(graph.n_nodes)).nonzero()
    write_table(pd.DataFrame({"user": users, "item": items}), folder / "two-kinds.parquet")


def write_texts(graph: Graph, labels: np.ndarray, folder: Path) -> None:
    """Ten columns of 20 words for the first nodes. A fifth of the words are their class's own."""
    rng, labels = np.random.default_rng(0), labels[:TEXT_NODES]
    table = pd.DataFrame({"id": np.arange(len(labels))})
    for column in range(TEXT_COLUMNS):
        words = (5000 * rng.random((len(labels), 20)) ** 3).astype(int)
        words += np.where(rng.random(words.shape) < 0.2, 5000 * (1 + labels[:, None]), 0)
        table[f"text{column}"] = [" ".join(f"w{word}" for word in row) for row in words]
    write_table(table, folder / "texts.csv")
    write_table(draw_judgements(labels, 200), folder / "texts-judged.csv")


# The tasks that read more than `write_input` writes.
MORE_FILES = {"records": write_records, "bipartite": write_two_kinds, "texts": write_texts}
