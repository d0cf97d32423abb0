from itertools import product

import numpy as np
import pandas as pd
import pytest

from wsne_dgl.errors import InputError
from wsne_dgl.io.constraints import as_constraints, locate_pairs, read_constraints

IDS = pd.Index(["a", "b", "007", "7"])


def rows(constraints):
    return list(zip(*constraints.pairs.T.tolist(), constraints.must.tolist(), constraints.weights, strict=True))


WORDS = ["MUST Cannot", "must-link cannot_link", "ML cl", "same different", "match non-match"]
FLAGS = ["1 0", "1.0 0.0", "TRUE false", "y no", "WAHR FALSCH", "oui non"]
UNKNOWN_HEADERS = ["Judged\n\nNode 1,Node 2,Verdict\n", "x,y,z\n", ""]
SAME_HEADERS = ["source,target,link\n", "left,right,is_match\n", "x,y,Same entity?\n", "x,y,same_team\n"]


@pytest.mark.parametrize("header", UNKNOWN_HEADERS)
@pytest.mark.parametrize("answers", FLAGS)
def test_a_yes_under_an_unknown_header_is_refused(answers, header, write):
    path = write("c.csv", header + "a,b,{}\nb,7,\n007,7,{}\n".format(*answers.split()))
    with pytest.raises(InputError, match="the column same or different"):
        read_constraints(path)


@pytest.mark.parametrize(
    "name", ["is_different", "not_same", "keep_apart", "conflict", "distinct", "Cannot link", "diff", "different_team"]
)
def test_a_yes_under_different_is_a_cannot_link(name, write):
    path = write("c.csv", f"source,target,{name}\na,b,yes\nb,7,no\n007,7,cannot\n")
    assert read_constraints(path).must.tolist() == [False, True, False]


@pytest.mark.parametrize(
    "text",
    [
        "source,target,type,answer\na,b,1,no\nb,7,0,yes\n",
        "source,target,label,same\na,b,1,no\nb,7,0,yes\n",
        "source,target,type,verdict\na,b,yes,cannot\nb,7,yes,must\n",
        "source,target,checked,link,satisfied\na,b,yes,cannot,true\nb,7,no,must,false\n",
        ",left,right,same\n0,a,b,0\n1,b,7,1\n",
        "same,left,right\n0,a,b\n1,b,7\n",
        "rater,left,right,same\n7,a,b,0\n7,b,7,1\n",
        "source,target,same_city,label\na,b,1,0\nb,7,0,1\n",
        "source,target,note,same_team\na,b,hmm,0\nb,7,,1\n",
        "source,target,sign\na,b,-1\nb,7,1\n",
        "a,b,-1\nb,7,1\n",
    ],
)
def test_the_answers_are_found_among_other_columns(text, write):
    assert rows(as_constraints(IDS, constraints=write("c.csv", text))) == [(0, 1, False, 1), (1, 3, True, 1)]


def test_answers_as_people_give_them(cases):
    inverted = read_constraints(cases / "inverted-answer-column/judged.csv")
    assert (inverted.pairs.tolist(), inverted.must.tolist()) == ([["alder", "birch"], ["alder", "yew"]], [True, False])
    worded = read_constraints(cases / "answer-words/judged.csv")
    assert (worded.must.tolist(), worded.skipped) == ([True, False], 1)


def test_repeated_judgements_count_once(write):
    path = write("c.csv", "source,target,link,weight\na,b,must,1\nb,7,cannot,1\nb,a,must,3\na,b,cannot,1\n")
    constraints = as_constraints(IDS, must_link=[("a", "b")], constraints=[path, path])
    assert rows(constraints) == [(0, 1, True, 3), (1, 3, False, 1), (0, 1, False, 1)]
    assert constraints.repeats == 6


@pytest.mark.parametrize("unknown", ["-1", "-1.0", "NaN", "NA", "?", "unknown", "-99", "not sure", "tbd", "."])
def test_nodes_of_unknown_group_are_not_linked(unknown, write):
    path = write("c.csv", f"node,group\na,{unknown}\nb,Red\n007,{unknown}\n7,red\n")
    constraints = as_constraints(IDS, constraints=path)
    assert (rows(constraints), constraints.group_names) == ([(1, 3, True, 1)], {1: "Red", 3: "Red"})


def test_groups_indexed_by_node():
    groups = pd.DataFrame({"group": [1.0, np.nan, 1.0]}, index=["a", "b", "7"])
    assert rows(as_constraints(IDS, constraints=groups)) == [(0, 3, True, 1)]


@pytest.mark.parametrize(
    ("header", "answers"), [*product(SAME_HEADERS, WORDS + FLAGS), *product(UNKNOWN_HEADERS, WORDS)]
)
def test_every_way_to_answer(answers, header, write):
    path = write("c.csv", header + "a,b,{}\nb,7,\n007,7,{}\n".format(*answers.split()))
    constraints = as_constraints(IDS, constraints=path)
    assert (rows(constraints), constraints.skipped) == ([(0, 1, True, 1), (2, 3, False, 1)], 1)


def test_a_workbook_with_notes_on_another_sheet(tmp_path):
    answers = {"source": ["007", 7, "a"], "target": ["a", "b", "b"], "link": [True, 0, None], "weight": [2.5, None, 1]}
    with pd.ExcelWriter(tmp_path / "c.xlsx") as book:
        pd.DataFrame({"Read me": ["Fill in the links"]}).to_excel(book, sheet_name="Notes", index=False)
        pd.DataFrame(answers).to_excel(book, sheet_name="Pairs", index=False)
    assert rows(as_constraints(IDS, constraints=tmp_path / "c.xlsx")) == [(2, 0, True, 2.5), (3, 1, False, 1)]


def test_a_file_with_no_answers_yet(write):
    constraints = as_constraints(IDS, constraints=write("c.csv", "source,target,link\na,b,\n"))
    assert (constraints.pairs.shape, constraints.skipped) == ((0, 2), 1)


def test_groups_give_a_spanning_set(write):
    constraints = read_constraints(write("c.csv", "node,group\n1,red\n2,blue\n3,Red\n4,\n5,red\n6,tan\n1,red\n"))
    assert constraints.pairs[constraints.must].tolist() == [[1, 3], [1, 5]]
    assert constraints.pairs[~constraints.must].tolist() == [[1, 2], [1, 6], [2, 6]]


def test_arrays_frames_and_files_keep_their_order(write):
    frame = pd.DataFrame({"source": [7], "target": ["a"], "link": [False]})
    constraints = as_constraints(IDS, [("b", 7, 0.5)], write("c.txt", "007 a\n"), frame)
    assert rows(constraints) == [(3, 0, False, 1), (1, 3, True, 0.5), (2, 0, False, 1)]
    assert constraints.pairs.dtype == np.int64
    assert rows(as_constraints(pd.RangeIndex(3), np.array([[2, 1, 0.5]]), [])) == [(2, 1, True, 0.5)]
    assert rows(as_constraints(pd.RangeIndex(3), constraints=[(0, 1, "must")])) == [(0, 1, True, 1)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("source,target,link\na,b,\n\na,zed,must\n", "line 4: node 'zed' is not in the graph"),
        ("source,target,link\na,b,perhaps\n", "line 2: expected must, cannot or a blank in 'link', found 'perhaps'"),
        ("a,b,perhaps\nb,7,must\n", "line 1: expected must, cannot or a blank"),
        ("source,target,link\na,a,cannot\n", "line 2: node 'a' cannot be kept apart from itself"),
        ("source,target,link,weight\na,b,must,0\n", "line 2: expected a positive weight"),
        ("source,target,link\na,b,1\na,7,0\nb,7,-1\n", "line 3: .* either cannot or unknown"),
        ("source,target\na,b\n", "expected the columns source,target,link or node,group"),
        ("source,target,same,different\na,b,1,1\n", "all hold answers, and they disagree"),
        ("source,target,linked,answer\na,b,1,no\n", "all hold answers, and they disagree"),
        ("source,target,match,verdict\na,b,true,cannot\n", "all hold answers, and they disagree"),
        ("source,target,same_city,verdict\na,b,yes,no\n", "expected the columns source,target,link"),
        ("source,target,unrelated\na,b,1\nb,7,-1\n", "call the column same or different"),
        ("rater,p,q,verdict\n7,1,2,must\n7,2,3,cannot\n", "call them source and target"),
        ("a,b,must,1700000000\n", "whether column 4 is the weight"),
        ("node,group\na,1\nb,1\na,2\n", "line 4: node 'a' is already in another group"),
        ("node,group\nzed,1\nb,1\n", "line 2 and .*line 3: node 'zed' is not in the graph"),
        ("node,group\n" + "".join(f"n{n},{n}\n" for n in range(5001)), "5,001 groups, and the limit"),
    ],
    ids=lambda value: value[:30],
)
def test_bad_files(text, message, write):
    with pytest.raises(InputError, match=rf"c\.csv.*{message}"):
        as_constraints(IDS, constraints=write("c.csv", text))


@pytest.mark.parametrize(
    ("pairs", "message"),
    [
        (["a", "b"], r"must_link: expected rows of \(source, target\)"),
        ([("a", "b"), ("a", 8)], "must_link, row 2: node '8'"),
        ([("a", "b", -1)], "positive weight"),
        (np.array([["a", "b", np.nan]], object), "positive weight"),
        (pd.DataFrame({"source": ["a"], "target": ["b"], "link": ["cannot"]}), "links of the other kind"),
    ],
)
def test_bad_arrays(pairs, message):
    with pytest.raises(InputError, match=message):
        as_constraints(IDS, must_link=pairs)


def test_pairs(write):
    path = write("pairs.csv", "target,source\n007,7\na,b\n007,7\n")
    assert locate_pairs(IDS, path).tolist() == [[3, 2], [1, 0], [3, 2]]
    assert locate_pairs(IDS, write("pairs.csv", "a,b\n7,007\n")).tolist() == [[0, 1], [3, 2]]
    assert locate_pairs(IDS, write("pairs.csv", "source,target\n")).shape == (0, 2)
    with pytest.raises(InputError, match=r"pairs\.csv, line 3: node 'zed'"):
        locate_pairs(IDS, write("pairs.csv", "source,target\na,b\nb,zed\n"))
