import gzip

import pandas as pd
import pytest

from wsne_dgl.errors import InputError
from wsne_dgl.io.graphs.files import read_graph
from wsne_dgl.io.notes import describe_notes
from wsne_dgl.io.tables import dialects

CLEAN = "source,target,weight\nAl B,NA,1.5\nNA,Zoë,2000\n"
EDGES = {("Al B", "NA"): 1.5, ("NA", "Zoë"): 2000}
SAVED_AS = {
    "clean": CLEAN,
    "bom": "\ufeff" + CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "decimal comma": "source;target;weight\nAl B;NA;1,5\nNA;Zoë;2.000,0\n",
    "thousands": CLEAN.replace("2000", '"2,000.0"'),
    "blank rows": CLEAN.replace("\n", "\n\n  \n,,\n"),
    "title": "Who knows whom\n\n" + CLEAN,
    "title in cells": "Who knows whom,,\nExported,today,\n,,\n" + CLEAN,
    "crlf title": ("Who knows whom\n\n\n" + CLEAN).replace("\n", "\r\n"),
    "comments": "# a, b, c\n" + CLEAN + "#the end\n",
    "sep line": "sep=,\n" + CLEAN,
    "case and spaces": " Source , TARGET,Weight \n Al B ,NA , 1.5\nNA,Zoë ,2000",
    "padded quotes": '"source", "target", "weight"\n"Al B", "NA", 1.5\n"NA", "Zoë", 2000\n',
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "other columns": ',weight,note,target,source\n0,1.5,"two\nlines",NA,Al B\n1,2000,,Zoë,NA\n',
    "copied from a page": CLEAN.replace("Al B", "Al\xa0B").replace("ë", "e\u0308"),
    "neo4j": CLEAN.replace("source,target,weight", ":START_ID(Person),:END_ID(Person),weight:float"),
    "unusual names": CLEAN.replace("source,target", "caller,callee"),
}


@pytest.mark.parametrize("text", SAVED_AS.values(), ids=SAVED_AS)
def test_a_file_as_people_save_it(text, write, edges_of):
    assert edges_of(read_graph(write("edges.csv", text))) == EDGES


def test_other_containers(write, tmp_path, edges_of):
    frame = pd.read_csv(write("edges.csv", CLEAN), keep_default_na=False)
    frame.to_parquet(tmp_path / "edges.parquet")
    frame.to_excel(tmp_path / "edges.xlsx", startrow=2, startcol=1, index=False)
    write("edges.CSV.GZ", gzip.compress(CLEAN.encode()))
    write("edges.txt", '"source" "target" "weight"\n"Al B" "NA" 1.5\n"NA" "Zoë" 2000\n')
    for name in ("edges.parquet", "edges.xlsx", "edges.CSV.GZ", "edges.txt"):
        assert edges_of(read_graph(tmp_path / name)) == EDGES


@pytest.mark.parametrize(
    "text",
    [
        "1 2\n2 30\n",
        "% konect, of 2 edges\n#9 9\n 1   2 \n\n# more\n2\t30",
        "1\t2\r\r\n" * 300 + "2 30\r\r\n",
        "1 2 0,5\n2 30 1,5\n",
        "first second\n1 2\n2 30\n",
        "1.0,2\n2.0,3e+01\n",
        "1.000000000000000000e+00 2.000000000000000000e+00\n2.000000000000000000e+00 3.000000000000000000e+01\n",
        ",0,1\n0,1,2\n1,2,30\n",
    ],
)
def test_lists_of_numbers(text, write, edges_of):
    assert edges_of(read_graph(write("edges.txt", text))) == {(1, 2): 1, (2, 30): 1}


@pytest.mark.parametrize(
    ("rows", "ids"),
    [
        ("007,7", ["007", "7"]),
        pytest.param("1,7\n" * 200 + "1,07", ["07", "1", "7"], id="a late leading zero"),
        ("9007199254740993,9007199254740992", [2**53, 2**53 + 1]),
        ("18446744073709551615,1", [1, 2**64 - 1]),
        ("#tag,null", ["#tag", "null"]),
        ("1.5,1.50", ["1.5", "1.50"]),
    ],
)
def test_ids_are_the_users(rows, ids, write):
    assert read_graph(write("edges.csv", f"source,target\n{rows}\n")).ids.tolist() == ids


def test_an_unnamed_third_column_is_a_weight_only_when_asked(write, edges_of):
    path = write("edges.txt", "1 2 1700000000\n2 3 4\n")
    graph = read_graph(path)
    assert graph.weights is None
    assert "edge columns ignored: column 3 (name any weight with --weight-column)" in describe_notes(graph.notes)
    assert edges_of(read_graph(path, weight_column=3))[2, 3] == 4


def test_chosen_columns_and_direction(write, edges_of):
    path = write("edges.csv", "callee,weight,caller\nb,2,a\n")
    graph = read_graph(path, directed=True, source_column="Caller", target_column=1, weight_column="none")
    assert edges_of(graph) == {("a", "b"): 1}


def test_a_first_row_that_may_be_a_header_is_never_guessed(write):
    path = write("edges.csv", "ann,bob\ncy,di\n")
    with pytest.raises(InputError, match="line 1: ann, bob could be column names or nodes"):
        read_graph(path)
    assert [read_graph(path, header=header).n_nodes for header in (True, False)] == [2, 4]
    for text in ("ann,bob\nbob,di\n", "hub,1\n2,3\n"):
        assert read_graph(write("edges.csv", text)).n_edges == 2


def test_the_summary_says_what_was_done(write):
    lines = describe_notes(read_graph(write("e.csv", "from,to\n1,2\n1,2\n3,3\n4,Na\n5,NA\n")).notes)
    assert lines == [
        "edges from 'from' to 'to'",
        "read 3 edges listed one way as undirected",
        "merged 1 duplicate edge",
        "dropped 1 self loop",
        "these ids look alike, and are separate nodes: 'NA', 'Na'",
        "most ids are whole numbers, but these too are nodes: 'NA', 'Na'",
        "4 connected components, counting 1 isolated node",
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "it is empty"),
        ("source,target\n", "lists no edges"),
        ("1\n2\n", "two columns"),
        ("source,target\n1,2\n\n3\n4,5\n", "line 4: expected 2 fields, found 1"),
        ("1\n1,2\n2,3\n", "line 1: expected 2 fields"),
        ('source,target,note\n1,2,"a\nb"\n# c\n3,,\n', "line 5: expected a node id in 'target', found nothing"),
        ('source,target\n1,"2\n3,4\n5,6\n', "line 2: a quote is misplaced or never closed"),
        ("source,target\n1,2\nsource,target\n3,4\n", "line 3: .* the header is repeated"),
        ("1,2\nsource,target\n3,4\n", "line 2: a header below full rows"),
        ("source,target\n1,1.23457E+15\n", "line 2: .* a spreadsheet has rounded it"),
        ("source,target,weight\n1,2,1\n2,3,-1\n", "line 3: expected a weight that is not negative .* found '-1'"),
        ("source,target,weight\n1,2,\n2,3,1\n", "line 2: .* found nothing"),
        ("source,target,weight\n1,2,1\n2,3,big\n", "line 3: expected a number in 'weight', found 'big'"),
        ('source,target,weight\n1,2,"1,234"\n', "line 2: expected a number without thousands separators"),
        ("source,target\nZoë,b\n".encode("cp1252"), "not UTF-8 text: name its encoding with --encoding"),
        ("source,target\na,b\n".encode("utf-16"), "not UTF-8 text: name its encoding with --encoding"),
    ],
)
def test_errors_name_the_file_line_and_cause(text, message, write):
    with pytest.raises(InputError, match=rf"edges\.csv.*{message}"):
        read_graph(write("edges.csv", text))


def test_limits(write, monkeypatch):
    with pytest.raises(InputError, match="line 1: it is longer than the limit"):
        read_graph(write("edges.csv", "1," * dialects.MAX_LINE_BYTES))
    monkeypatch.setattr(dialects, "MAX_TEXT_BYTES", 4)
    with pytest.raises(InputError, match="convert it to Parquet"):
        read_graph(write("edges.csv", CLEAN))


def test_small_weights_are_not_taken_for_nodes(write):
    graph = read_graph(write("e.txt", "1 4 1\n1 5 2\n2 4 3\n2 6 1\n3 5 2\n3 6 3\n4 5 1\n"))
    assert (graph.n_nodes, graph.n_edges) == (6, 7)


@pytest.mark.parametrize(
    ("name", "tie", "no_tie"), [("relation", "friend", "enemy"), ("trust", 2.5, -3.5), ("label", 1, 0)]
)
def test_a_column_that_denies_some_ties_is_not_ignored(name, tie, no_tie, edges_of):
    frame = pd.DataFrame({"source": ["a", "b"], "target": ["b", "c"], name: [tie, no_tie]})
    with pytest.raises(InputError, match=f"--weight-column {name}"):
        read_graph(frame)
    assert list(edges_of(read_graph(frame, weight_column=name, drop_negative=True))) == [("a", "b")]


@pytest.mark.parametrize(
    "save",
    [
        lambda matrix: matrix.set_axis([f"V{place}" for place in range(1, 13)], axis=1).to_csv(),
        lambda matrix: matrix.set_axis([name[:3].upper() for name in matrix], axis=1).to_csv(),
        lambda matrix: matrix.reset_index().to_csv(),
        lambda matrix: (matrix > 0).to_csv(index=False),
        lambda matrix: (matrix > 0).to_csv(index_label="name"),
        lambda matrix: matrix.set_axis(range(101, 161, 5), axis=1).to_csv(index=False),
        lambda matrix: matrix.to_csv(index=False, header=False),
    ],
)
def test_matrices_as_r_and_pandas_save_them(save, cases, write):
    graph = read_graph(write("m.csv", save(pd.read_csv(cases / "matrix-named/matrix.csv", index_col=0))))
    assert (graph.n_nodes, graph.n_edges) == (12, 19)


@pytest.mark.parametrize(
    "text",
    [
        "name,friends\na,b;c\nb,a;c\nc,a;b;d\nd,c\n",
        "1\t2,3\n2\t1,3\n3\t1,2,4\n4\t3\n",
        "a: b, c\nb: a, c\nc: a, b, d\nd: c\n",
    ],
)
def test_neighbours_that_share_a_cell(text, write):
    path, header = write("e.txt", text), text.startswith("name")
    with pytest.raises(InputError, match="--layout adjacency-list"):
        read_graph(path, header=header)
    graph = read_graph(path, layout="adjacency-list", header=header)
    assert (graph.n_nodes, graph.n_edges) == (4, 4)


def test_printed_pairs_and_margins_are_not_nodes(write):
    with pytest.raises(InputError, match="remove the brackets"):
        read_graph(write("e.txt", "(1, 2)\n(2, 3)\n(1, 3)\n"))
    with pytest.raises(InputError, match="holds totals"):
        read_graph(pd.crosstab(pd.Series(list("abcd")), pd.Series(list("bcda")), margins=True))


def test_pairs_of_whole_floats(edges_of):
    assert list(edges_of(read_graph(pd.DataFrame([[0.0, 1], [1, 2], [2, 5]]).to_numpy()))) == [(0, 1), (1, 2), (2, 5)]


@pytest.mark.parametrize("first_id", [0, 1])
def test_a_first_line_that_counts_the_nodes_and_edges_is_not_guessed_at(write, first_id):
    edges = [(node, (node + step) % 8) for node in range(8) for step in (1, 3)]
    path = write("edges.txt", "8 16\n" + "".join(f"{a + first_id} {b + first_id}\n" for a, b in edges))
    with pytest.raises(InputError, match="--header to skip it"):
        read_graph(path)
    skipped = read_graph(path, header=True)
    assert (skipped.n_nodes, skipped.n_edges) == (8, 16)
    assert read_graph(path, header=False).n_edges == 17


@pytest.mark.parametrize("text", ["source,target\na,b,\nb,c,\nc,d,\n", "source,target,\na,b\nb,c\nc,d\n"])
def test_a_last_comma_on_the_rows_or_the_header_alone(text, write, edges_of):
    assert set(edges_of(read_graph(write("edges.csv", text)))) == {("a", "b"), ("b", "c"), ("c", "d")}


def test_an_edge_in_each_column_is_refused(write):
    with pytest.raises(InputError, match="transpose it"):
        read_graph(write("edge_index.txt", "1 1 2 2 3 4 5 5 6\n2 3 3 4 5 6 7 8 9\n"))
