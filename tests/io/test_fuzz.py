"""Well-formed input is read exactly. Any other gives a sound result, or one line that says why not."""

import csv
import io
import json
import shutil
import zipfile
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.io
import scipy.sparse as sp
from hypothesis import example, given, settings
from hypothesis import strategies as st

from wsne_dgl.errors import InputError
from wsne_dgl.io.constraints import as_constraints
from wsne_dgl.io.graphs.files import read_graph

STORE = Path(__file__).parent / "graphs/data/store-v1"
PIECES = ["1", "2", "3", "0", "a", "0.5", "1,5", "-1", "1e400", "NA", "must", "2024-01-01", "true", "é", '"', "#", "\0"]
PIECES += ["", "yes", "15/01/2020", '"[1, 2.5]"', "[1 2 3]", "+"]
soup = st.lists(st.sampled_from([*PIECES, *",,;\t \n\n\r"]), max_size=30).map("".join)
grids = st.integers(1, 5).flatmap(
    lambda width: st.lists(st.lists(st.sampled_from(PIECES), min_size=width, max_size=width).map(",".join), max_size=6)
)
HEADERS = ["", "source,target,weight\n", "source,target,link\n", "id,x,y\n", "node,group,weight\n", ",1,2,3\n"]
texts = st.tuples(st.sampled_from(HEADERS), soup | grids.map("\n".join)).map("".join)
damages = st.tuples(st.floats(0, 1, exclude_max=True), st.none() | st.integers(1, 255))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fuzz")
    (folder / "edges.txt").write_text("1 2\n2 3\n")
    return folder


def attempt(read, *arguments, foreseen=False, **options):
    """`foreseen` rules out the message that only passes on a library's exception."""
    try:
        return read(*arguments, **options)
    except InputError as error:
        assert "\n" not in str(error)
        assert not (foreseen and "cannot be read as" in str(error))
        return None


def assert_sound(graph):
    if graph is not None:
        adjacency = graph.adjacency()
        adjacency.check_format(full_check=True)
        assert (adjacency != adjacency.T).nnz == 0
        assert (adjacency.data > 0).all() and not adjacency.diagonal().any()
        assert graph.ids.is_unique and len(graph.ids) == graph.n_nodes
        assert graph.features is None or np.isfinite(graph.features.sum())


def damaged(data, damage):
    """Cut short at a share of the length, or with the byte there changed."""
    place, flip = int(damage[0] * len(data)), damage[1]
    return data[:place] if flip is None else data[:place] + bytes([data[place] ^ flip]) + data[place + 1 :]


READERS = {
    "graph": lambda path: read_graph(path),
    "two kinds": lambda path: read_graph(path, bipartite=True),
    "matrix": lambda path: read_graph(path, layout="matrix"),
    "lists": lambda path: read_graph(path, layout="adjacency-list"),
    "nodes": lambda path: read_graph(path.with_name("edges.txt"), path),
    "records": lambda path: read_graph(None, path),
}


@given(texts, st.sampled_from(["table.csv", "table.txt"]), st.just(False))
@example("1,2,1\n2,3,1\n3,1,1\n", "table.csv", True)
def test_any_text(folder, text, name, is_valid):
    """The example is valid for every reader, so one that refused everything would fail."""
    (folder / name).write_bytes(text.encode())
    for read in READERS.values():
        graph = attempt(read, folder / name, foreseen=True)
        assert graph is not None or not is_valid
        assert_sound(graph)
    constraints = attempt(as_constraints, pd.RangeIndex(4), constraints=folder / name, foreseen=True)
    assert constraints is None or ((constraints.pairs >= 0).all() and (constraints.weights > 0).all())


names = st.text("ab0 ,;|\t\"'é", min_size=1, max_size=4).map(lambda name: f"n{name}".strip())
dialects = st.fixed_dictionaries(
    {
        "delimiter": st.sampled_from(",;\t|"),
        "lineterminator": st.sampled_from(["\n", "\r\n", "\r"]),
        "quoting": st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    }
)


def write_csv(path, rows, dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    path.write_bytes(text.getvalue().encode())
    return path


@settings(max_examples=25)
@given(st.lists(st.tuples(names, names, st.booleans()), min_size=1, max_size=8), dialects)
def test_any_well_formed_csv_is_read_exactly(folder, edges_of, rows, dialect):
    path = write_csv(folder / "pairs.csv", [("src", "dst", "same"), *rows], dialect)
    graph = read_graph(path, directed=True, weight_column="none")
    assert set(edges_of(graph)) == {(a, b) for a, b, _ in rows if a != b}

    judged = [row for row in rows if row[0] != row[1]]
    constraints = as_constraints(graph.ids, constraints=write_csv(path, [("src", "dst", "same"), *judged], dialect))
    found = zip(graph.ids.to_numpy()[constraints.pairs], constraints.must, strict=True)
    assert {(frozenset(pair), must) for pair, must in found} == {(frozenset(row[:2]), row[2]) for row in judged}

    values = {name: place + 0.5 for place, name in enumerate(reversed(graph.ids))}
    table = read_graph(graph, write_csv(path, [("x", "id"), *((x, name) for name, x in values.items())], dialect))
    assert dict(zip(table.ids, table.node_table.x, strict=True)) == values


def save_zip(network, path):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("edges.csv", nx.to_pandas_edgelist(network).to_csv(index=False))


def save_sif(network, path):
    path.write_text("".join(f"{source}\tpp\t{target}\n" for source, target in network.edges))


def matrix_of(network):
    return nx.to_scipy_sparse_array(network, sorted(network), dtype=float)


WRITERS = {
    "npz": lambda network, path: sp.save_npz(path, matrix_of(network), compressed=False),
    "npy": lambda network, path: np.save(path, matrix_of(network).toarray()),
    "mtx": lambda network, path: scipy.io.mmwrite(path, matrix_of(network)),
    "mat": lambda network, path: scipy.io.savemat(path, {"A": matrix_of(network)}),
    "parquet": lambda network, path: nx.to_pandas_edgelist(network).to_parquet(path),
    "csv": lambda network, path: nx.to_pandas_adjacency(network).to_csv(path),
    "zip": save_zip,
    "sif": save_sif,
    "adjlist": nx.write_adjlist,
    "edgelist": nx.write_edgelist,
    "gml": nx.write_gml,
    "graphml": nx.write_graphml,
    "net": nx.write_pajek,
    "json": lambda network, path: path.write_text(json.dumps(nx.node_link_data(network, edges="links"))),
    "cyjs": lambda network, path: path.write_text(json.dumps(nx.cytoscape_data(network))),
}
pairs = st.tuples(st.sampled_from("abcdef"), st.sampled_from("abcdef")).filter(lambda pair: pair[0] < pair[1])


@pytest.mark.parametrize("suffix", WRITERS)
@settings(max_examples=8)
@given(weights=st.dictionaries(pairs, st.sampled_from([0.5, 2.0, 3.0]), min_size=1), damage=damages)
def test_any_graph_reads_back_and_damage_is_contained(folder, suffix, weights, damage):
    network, path = nx.Graph(), folder / f"graph.{suffix}"
    network.add_weighted_edges_from((*pair, weight) for pair, weight in weights.items())
    WRITERS[suffix](network, path)
    graph = read_graph(path)
    order, expected = np.argsort(graph.ids), matrix_of(network).toarray()
    expected = np.sign(expected) if suffix in ("sif", "adjlist") else expected
    np.testing.assert_array_equal(graph.adjacency().toarray()[order][:, order], expected)

    path.write_bytes(damaged(path.read_bytes(), damage))
    assert_sound(attempt(read_graph, path))


@settings(max_examples=15)
@given(damages, st.sampled_from(sorted(file.name for file in STORE.iterdir())))
def test_a_damaged_store_is_right_or_refused(folder, edges_of, damage, name):
    store = shutil.copytree(STORE, folder / "store", dirs_exist_ok=True)
    whole = read_graph(store)
    (store / name).write_bytes(damaged((store / name).read_bytes(), damage))
    if graph := attempt(read_graph, store):
        assert name == "store.json"
        assert (edges_of(graph), graph.recipe, graph.notes) == (edges_of(whole), whole.recipe, whole.notes)
