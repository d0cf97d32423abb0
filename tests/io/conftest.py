from pathlib import Path

import pytest
import scipy.sparse as sp


@pytest.fixture(scope="session")
def cases():
    """Small invented files, each of a kind that is easy to misread. Most hold one graph of 12 nodes and 19 edges."""
    return Path(__file__).parent / "data"


@pytest.fixture
def write(tmp_path):
    """Save text, byte for byte, under a name."""

    def save(name, text):
        (tmp_path / name).write_bytes(text.encode() if isinstance(text, str) else text)
        return tmp_path / name

    return save


@pytest.fixture(scope="session")
def edges_of():
    """A graph as {(source id, target id): weight}, with an undirected edge once, in node order."""

    def listed(graph):
        edges = graph.adjacency().tocoo() if graph.directed else sp.triu(graph.adjacency())
        ends = zip(graph.ids[edges.row].tolist(), graph.ids[edges.col].tolist(), strict=True)
        return dict(zip(ends, edges.data.tolist(), strict=True))

    return listed
