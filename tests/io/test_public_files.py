import numpy as np
import pytest

from wsne_dgl.io.graphs.files import read_graph
from wsne_dgl.io.labels import read_labelled_graph


@pytest.mark.parametrize(
    ("edges", "table", "labels", "expected"),
    [
        ("snap/CA-GrQc.txt", None, None, (5242, 14484, None)),
        ("snap_labelled/email-Eu-core.txt", None, "email-Eu-core-department-labels.txt", (1005, 16064, 42)),
        ("gephi_quakers/quaker-edges.csv", "quaker-nodes.csv", None, (96, 162, None)),
        ("gephi_polbooks/political-books-edges.csv", "political-books-nodes.csv", None, (105, 441, None)),
        ("graphml/quakers-network.graphml", None, None, (96, 162, None)),
        ("neo4j_admin_import/route.csv", "points.csv", None, (94, 116, None)),
        ("string_links/511145.protein.physical.links.v12.0.txt", None, None, (3043, 42658, None)),
        ("konect/out.dolphins", None, None, (62, 159, None)),
        ("mtx/soc-dolphins.mtx", None, None, (62, 159, None)),
        ("gml/lesmiserables.gml", None, None, (77, 254, None)),
        ("edgelist/brazil-airports.edgelist", None, "labels-brazil-airports.txt", (131, 1003, 4)),
    ],
)
def test_nodes_edges_and_classes(edges, table, labels, expected, shared):
    path = shared / "files" / edges
    graph, classes = read_labelled_graph(path, table and path.with_name(table), labels and path.with_name(labels))
    assert (graph.n_nodes, graph.n_edges, labels and classes.max() + 1) == expected


def test_cora_as_text_is_cora_npz_in_another_order(shared):
    folder = shared / "files/cora_text"
    text, text_labels = read_labelled_graph(folder / "cora.cites", folder / "cora.content", "last")
    binary, binary_labels = read_labelled_graph(shared / "data/cora.npz", labels="labels")

    def nodes(graph, labels):
        words = map(bytes, graph.features.toarray())
        return sorted(zip(words, np.diff(graph.indptr), np.bincount(labels)[labels], strict=True))

    assert nodes(text, text_labels) == nodes(binary, binary_labels)
    assert read_graph(folder / "cora.cites", folder / "cora.content").features.shape == (2708, 1433)
