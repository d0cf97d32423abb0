"""Whatever the bytes, a reader gives a sound result or one line that says why not."""

import csv
import io
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st

from wsne_dgl.errors import InputError
from wsne_dgl.io.constraints import as_constraints
from wsne_dgl.io.graphs.files import read_graph

STORE = Path(__file__).parent / "graphs/data/store-v1"
PIECES = ["1", "2", "3", "a", "0.5", "1,5", "-1", "1e400", "NA", "must", "2024-01-01", "true", "é", '"', "#", "\0", ""]
soup = st.lists(st.sampled_from([*PIECES, *",,;\t \n\n\r"]), max_size=30).map("".join)
grids = st.lists(st.lists(st.sampled_from(PIECES), min_size=3, max_size=3).map(",".join), max_size=5).map("\n".join)
HEADERS = ["", "source,target,weight\n", "source,target,link\n", "id,x,y\n", "node,group,weight\n"]
texts = st.tuples(st.sampled_from(HEADERS), soup | grids).map("".join)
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


@given(texts, st.sampled_from(["table.csv", "table.txt"]))
def test_any_text(folder, text, name):
    (folder / name).write_bytes(text.encode())
    assert_sound(attempt(read_graph, folder / name, foreseen=True))
    assert_sound(attempt(read_graph, folder / "edges.txt", folder / name, foreseen=True))
    constraints = attempt(as_constraints, pd.RangeIndex(4), constraints=folder / name, foreseen=True)
    assert constraints is None or ((constraints.pairs >= 0).all() and (constraints.weights > 0).all())


names = st.text("ab0 ,;|\t\"'é", min_size=1, max_size=4).map(lambda name: f"n{name}".strip())


@given(
    st.lists(st.tuples(names, names), min_size=1, max_size=8),
    st.sampled_from(",;\t|"),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_any_well_formed_csv_is_read_exactly(folder, edges_of, rows, delimiter, line_end, quoting):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, lineterminator=line_end, quoting=quoting).writerows([("src", "dst"), *rows])
    (folder / "edges.csv").write_bytes(text.getvalue().encode())
    assert set(edges_of(read_graph(folder / "edges.csv", directed=True))) == {(a, b) for a, b in rows if a != b}


@given(damages, st.sampled_from(["npz", "npy", "parquet", "mtx", "gml", "graphml"]))
def test_damaged_graph_files(folder, damage, suffix):
    path, dense = folder / f"graph.{suffix}", np.array([[0, 2.0], [2, 0]])
    if suffix == "npz":
        sp.save_npz(path, sp.csr_array(dense), compressed=False)
    elif suffix == "npy":
        np.save(path, dense)
    elif suffix == "parquet":
        pd.DataFrame({"source": ["a"], "target": ["b"], "weight": [2.0]}).to_parquet(path)
    else:
        text = {
            "mtx": "%%MatrixMarket matrix coordinate real general\n2 2 1\n1 2 2.0\n",
            "gml": "graph [ node [ id 1 x 2 ] node [ id 2 ] edge [ source 1 target 2 value 2 ] ]",
            "graphml": '<graphml><graph><node id="a"/><edge source="a" target="b"/></graph></graphml>',
        }
        path.write_text(text[suffix])
    path.write_bytes(damaged(path.read_bytes(), damage))
    assert_sound(attempt(read_graph, path))


@given(damages, st.sampled_from(sorted(file.name for file in STORE.iterdir())))
def test_a_damaged_store_is_right_or_refused(folder, edges_of, damage, name):
    store = shutil.copytree(STORE, folder / "store", dirs_exist_ok=True)
    (store / name).write_bytes(damaged((store / name).read_bytes(), damage))
    if graph := attempt(read_graph, store):
        whole = read_graph(STORE)
        assert name == "store.json"
        assert (edges_of(graph), graph.recipe, graph.notes) == (edges_of(whole), whole.recipe, whole.notes)
