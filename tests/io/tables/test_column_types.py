"""Columns mean what they are."""

import json

import networkx as nx
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from wsne_dgl.errors import InputError
from wsne_dgl.io.graphs.convert import as_graph
from wsne_dgl.io.graphs.files import read_graph
from wsne_dgl.io.graphs.store import write_store
from wsne_dgl.io.labels import read_labelled_graph
from wsne_dgl.io.tables import recipes

N = 200
RNG = np.random.default_rng(0)
VECTORS = RNG.normal(size=(N, 5)).astype(np.float32).round(3)
CLASSES = RNG.integers(4, size=N)


def uses(frame, **options):
    return read_graph(None, frame, **options).notes["columns"]


@pytest.mark.parametrize(
    "cell", [np.asarray, list, tuple, lambda row: str(row.tolist()), str, lambda row: str(list(row))]
)
def test_vectors_are_features(cell, tmp_path):
    frame = pd.DataFrame({"id": np.arange(N), "v": [cell(row) for row in VECTORS]})
    frame.to_parquet(tmp_path / "nodes.parquet")
    frame.to_csv(tmp_path / "nodes.csv", index=False)
    write_store(as_graph(None, frame), tmp_path / "store")
    for graph in (
        *(as_graph(None, source) for source in (frame, *tmp_path.glob("nodes.*"))),
        as_graph(tmp_path / "store"),
    ):
        np.testing.assert_allclose(graph.features, VECTORS, atol=1e-6)
        assert graph.notes["columns"] == {"v": "vector"}
        np.testing.assert_allclose(np.stack(graph.node_table.v), VECTORS, atol=1e-6)


def test_vectors_that_a_model_does_not_use_are_not_kept():
    frame = pd.DataFrame({"x": VECTORS[:, 0]})
    later = as_graph(None, frame.assign(v=list(VECTORS)), recipe=as_graph(None, frame).recipe)
    assert later.node_table.columns.tolist() == ["x"]


def test_a_missing_vector_is_the_mean():
    frame = pd.DataFrame({"id": ["a", "c", "b"], "v": [[1.0, 2.0], [3.0, 6.0], None]})
    assert as_graph([("a", "b"), ("c", "d")], frame).features.tolist() == [[1, 2], [2, 4], [3, 6], [2, 4]]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["[0.1, 0.2]", "[0.3, 0.4]", "[0.5]"], "row 3: expected a vector of 2 numbers"),
        (["[0.1 ... 0.2]", "[0.3 ... 0.4]"], "shortened in printing"),
        ([[0.1, 0.2], [np.inf, 0.4]], "row 2: expected a vector of finite numbers"),
    ],
)
def test_bad_vectors(cells, message):
    with pytest.raises(InputError, match=message):
        as_graph(None, pd.DataFrame({"v": cells}))


def test_declared_categories_survive_parquet(tmp_path):
    codes = CLASSES * 3 + 1
    pd.DataFrame({"zone": pd.Categorical(codes)}).to_parquet(tmp_path / "pandas.parquet")
    pq.write_table(pa.table({"zone": pa.array(codes).dictionary_encode()}), tmp_path / "numbers.parquet")
    pq.write_table(pa.table({"zone": pa.array(codes.astype(str)).dictionary_encode()}), tmp_path / "text.parquet")
    assert [uses(path) for path in tmp_path.iterdir()] == [{"zone": "category"}] * 3


@pytest.mark.parametrize(
    ("name", "values", "use"),
    [
        ("dept", CLASSES + 1, "category"),
        ("unit", np.array([101, 205, 640, 990])[CLASSES], "category"),
        ("reach", RNG.integers(2_000_000, 9_000_000, 60)[RNG.integers(60, size=N)], "category"),
        ("Phone no.", RNG.integers(2_000_000, 9_000_000, N), "ignored"),
        ("age", RNG.integers(18, 80, N), "number"),
        ("year", RNG.integers(1990, 2020, N), "number"),
        ("salary", RNG.integers(30, 90, N) * 1000, "number"),
        ("seconds", RNG.integers(10**9, 2 * 10**9, N), "number"),
        ("phone_calls", RNG.poisson(40, N), "number"),
        ("n", np.arange(N) + 1, "ignored: row numbers"),
    ],
)
def test_codes_and_quantities(name, values, use):
    assert uses(pd.DataFrame({"x": VECTORS[:, 0], name: values}))[name].startswith(use)


def test_few_whole_numbers_are_both_a_quantity_and_categories():
    graph = as_graph(None, pd.DataFrame({"grade": CLASSES}))
    assert graph.feature_names == ["grade", "grade = 0", "grade = 1", "grade = 2", "grade = 3"]
    np.testing.assert_array_equal(graph.features[:, 1:], np.eye(4)[CLASSES])


def test_codes_match_however_they_are_spelt(write):
    before = as_graph(None, pd.DataFrame({"zip": [60621, 60623, np.nan, 60621]}))
    assert before.node_table.zip.astype("string").fillna("").tolist() == ["60621", "60623", "", "60621"]
    for text in ("zip\n60623.0\n60621.0\n", "zip\n60623\n60621\n"):
        assert as_graph(None, write("later.csv", text), recipe=before.recipe).features.tolist() == [[0, 1], [1, 0]]


def test_the_user_has_the_last_word():
    frame = pd.DataFrame({"dept": CLASSES, "size": CLASSES * 1.5, "tag": np.array(list("abcd"))[CLASSES]})
    frame = frame.assign(tag=frame.tag * 2, v=[f"{a} {b}" for a, b in VECTORS[:, :2]], day=CLASSES + 20200101)
    kinds = {"dept": "number", "size": "category", "tag": "text", "v": "vector", "day": "date:%Y%m%d"}
    graph = read_graph(None, frame, column_kinds=kinds)
    assert graph.notes["columns"] == kinds | {"day": "date"}
    again = as_graph(None, frame, recipe=json.loads(json.dumps(graph.recipe)))
    np.testing.assert_array_equal(again.features, graph.features)
    with pytest.raises(InputError, match="one of number, category, text, date, vector"):
        uses(frame, column_kinds={"dept": "colour"})


@pytest.mark.parametrize("spelling", ["%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%Y/%m/%d", "%d %b %Y", "%m/%d/%y %H:%M"])
def test_dates_as_people_write_them(spelling):
    days = pd.to_datetime(["2020-01-15", "2020-02-01", None, "2021-12-03"], utc=True)
    graph = as_graph(None, pd.DataFrame({"joined": days.strftime(spelling)}))
    assert (graph.node_table.joined.tolist(), graph.notes["columns"]) == (days.tolist(), {"joined": "date"})
    later = as_graph(None, pd.DataFrame({"joined": days[1:2].strftime(spelling)}), recipe=graph.recipe)
    assert later.features[0] == graph.features[1]


@pytest.mark.parametrize("never", ["9999-12-31", "0001-01-01", "0000-00-00", "9999-12-31 23:59:59"])
def test_the_never_of_a_database_is_an_empty_cell(never):
    graph = as_graph(None, pd.DataFrame({"left": [never, "2020-01-01", never, "2021-01-01"]}))
    assert graph.features.ravel().tolist() == pytest.approx([0, -1, 0, 1])


def test_dates_that_read_both_ways_are_refused():
    frame = pd.DataFrame({"joined": ["01/02/2020", "03/02/2020"]})
    with pytest.raises(InputError, match="--column 'joined=date:%d/%m/%Y'"):
        uses(frame)
    graph = read_graph(None, frame, column_kinds={"joined": "date:%d/%m/%Y"})
    assert graph.node_table.joined.dt.day.tolist() == [1, 3]


def test_na_among_words_is_missing_unless_declared(write):
    path = write("nodes.csv", "id,team\na,NA\nb,EU\nc,NA\nd,AS\ne,EU\n")
    assert read_graph(None, path).feature_names == ["team = as", "team = eu"]
    assert "team = na" in read_graph(None, path, column_kinds={"team": "category"}).feature_names


def test_untidy_numbers_in_records_stay_as_typed():
    years = ["1996", "1997", "1998", "(1992),", "1996", "n.d."]
    assert as_graph(None, pd.DataFrame({"year": years})).node_table.year.tolist() == years
    with pytest.raises(InputError, match=r"row 3: expected a number in 'profit', found '\(310.5\)'"):
        as_graph(None, pd.DataFrame({"profit": ["1.5", "20.25", "(310.5)"]}))


@pytest.mark.parametrize("suffix", ["gexf", "gml", "graphml"])
def test_display_labels_are_not_features(suffix, write, tmp_path):
    if suffix == "gml":
        nodes = " ".join(f'node [ id {node} label "{"ab"[node % 2]}" ]' for node in range(4))
        write("graph.gml", f"graph [ {nodes} edge [ source 0 target 1 ] ]")
    else:
        network = nx.path_graph(4)
        nx.set_node_attributes(network, dict(enumerate("abab")), "label")
        getattr(nx, f"write_{suffix}")(network, tmp_path / f"graph.{suffix}")
    graph = read_graph(tmp_path / f"graph.{suffix}")
    assert (graph.features, graph.node_table.label.tolist()) == (None, list("abab"))


def test_a_copy_of_the_labels_is_nowhere_on_the_graph(write):
    frame = pd.DataFrame({"id": np.arange(N), "club": np.array(list("wxyz"))[CLASSES], "kind": CLASSES // 2})
    labels = write("labels.csv", pd.DataFrame({"node": np.arange(N), "label": CLASSES})[::2].to_csv(index=False))
    for table, source in ((frame, labels), (frame.assign(truth=CLASSES), "truth")):
        graph, _ = read_labelled_graph(None, table, source)
        assert (graph.feature_names, graph.node_table.columns.tolist(), graph.ignored_table) == (
            ["kind"],
            ["kind"],
            None,
        )


def test_ignored_columns_can_still_be_shown(tmp_path):
    frame = pd.DataFrame({"id": ["b", "a"], "x": [1.0, 2.0], "url": ["b.org", "a.org"]})
    write_store(read_graph([("a", "b")], frame, ignore_columns=["url"]), tmp_path / "store")
    graph = read_graph(tmp_path / "store")
    assert (graph.ignored_table.url.tolist(), graph.node_table.columns.tolist()) == (["a.org", "b.org"], ["x"])


def test_a_store_keeps_its_declared_kinds_when_a_column_is_left_out(tmp_path):
    frame = pd.DataFrame({"size": CLASSES * 1.5, "x": VECTORS[:, 0]})
    write_store(read_graph(None, frame, column_kinds={"size": "category"}), tmp_path / "store")
    assert read_graph(tmp_path / "store", ignore_columns=["x"]).notes["columns"] == {"size": "category", "x": "ignored"}


def test_text_columns_share_one_budget_of_words(monkeypatch):
    monkeypatch.setattr(recipes, "MAX_WORDS", 50)
    words = RNG.integers(100, size=(3, N, 4))
    frame = pd.DataFrame(
        {name: [" ".join(f"w{w}" for w in row) for row in rows] for name, rows in zip("abc", words, strict=True)}
    )
    assert as_graph(None, frame).features.shape == (N, 50)


@pytest.mark.parametrize(
    "cell", ["{} {}", "{};{}", "c({}, {})", "[[{}, {}]]", "tensor([{}, {}])", "array([{}, {}], dtype=float32)"]
)
def test_vectors_as_programs_print_them(cell):
    graph = read_graph(None, pd.DataFrame({"v": [cell.format(row + 0.5, -row) for row in range(6)]}))
    assert np.stack(graph.node_table["v"]).tolist() == [[row + 0.5, -row] for row in range(6)]


@pytest.mark.parametrize("zone", [" UTC", " +0100"])
def test_times_with_a_zone(zone):
    graph = read_graph(None, pd.DataFrame({"seen": [f"2020-01-0{day} 10:00:00{zone}" for day in range(1, 7)]}))
    assert graph.notes["columns"] == {"seen": "date"}


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["$1,200.50", "-$3.00", "", "$40.00"], [1200.5, -3, np.nan, 40]),
        (["£1,200", "£3", "NA", "£40"], [1200, 3, np.nan, 40]),
        (["1.200,50 €", "-3,00 €", "", "40,00 €"], [1200.5, -3, np.nan, 40]),
        (["12.5%", "-3%", "", "40 %"], [0.125, -0.03, np.nan, 0.4]),
        (pd.to_timedelta(["90s", "1h", None, "1ms"]), [90, 3600, np.nan, 0.001]),
    ],
)
def test_money_shares_and_durations_are_numbers(cells, expected):
    graph = as_graph(np.zeros((4, 4)), pd.DataFrame({"x": cells}))
    np.testing.assert_allclose(graph.node_table.x, expected)


@pytest.mark.parametrize("cells", [["$1.50", "€2.50", "$3.25"], ["0.5", "50%", "0.25"]])
def test_mixed_units_are_refused(cells):
    with pytest.raises(InputError, match="expected a number in 'x'"):
        as_graph(np.zeros((3, 3)), pd.DataFrame({"x": cells}))


@pytest.mark.parametrize("mark", ";,|")
def test_tags_in_one_cell_are_words(mark):
    genres = ["action", "comedy", "crime", "drama", "war", "western"]
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"genres": [mark.join(rng.choice(genres, 3, replace=False)) for _ in range(N)]})
    assert as_graph(None, frame).feature_names == [f"genres: {genre}" for genre in genres]


def test_bytes_that_are_not_text_can_be_read_past(tmp_path):
    frame = pd.DataFrame({"image": [b"\xff\xd8", b"\x89P", None], "x": [0.5, 1.5, 4]})
    frame.to_parquet(tmp_path / "nodes.parquet")
    for source in (frame, tmp_path / "nodes.parquet"):
        assert read_graph(None, source).feature_names == ["x"]
