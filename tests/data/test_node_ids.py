import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from wsne_dgl.data import node_ids
from wsne_dgl.data.node_ids import find, locate, number_nodes
from wsne_dgl.errors import InputError
from wsne_dgl.io.saved_ids import load_ids, save_ids

MIXED = pd.Index([(0, 1), "a", 7, (1, (2, "b"))], dtype=object, tupleize_cols=False)


@pytest.mark.parametrize(
    ("ids", "wanted", "expected"),
    [
        (pd.RangeIndex(9), [7, "7", "007", -1, 9, None], [7, 7, -1, -1, -1, -1]),
        (pd.RangeIndex(1, 4), np.array([[3, 1], [0, 2]]), [[2, 0], [-1, 1]]),
        (pd.RangeIndex(9), np.array([7.0, 7.5, np.nan]), [7, -1, -1]),
        (pd.Index([40, 7]), ["7.0", "4e+01"], [1, 0]),
        (pd.Index(["007", "7", "NA"]), [7, "007", "NA", "na"], [1, 0, 2, -1]),
        (pd.Index([2**63 - 1, 2**63 - 2]), [str(2**63 - 2), 2**63 - 1], [1, 0]),
        (pd.Index([2**64 - 1, 3], dtype="uint64"), [3, 2**64 - 1, -1], [1, 0, -1]),
        (pd.Index(["Jose\u0301", " b"]), ["Jos\xe9", "b"], [0, 1]),
        (pd.Index(["a", "5"]), pd.DataFrame({"source": ["a", "z"], "target": [5, 5]}), [[0, 1], [-1, 1]]),
        (MIXED, [((0, 1), "7"), ("a", (1, (2, "b")))], [[0, 2], [1, 3]]),
        (MIXED, (0, 1), 0),
        (MIXED, ["(0, 1)"], [0]),
        (pd.Index(["a", "b"]), "b", 1),
        (pd.RangeIndex(3), [], []),
    ],
)
def test_find(ids, wanted, expected):
    assert find(ids, wanted).tolist() == expected


def test_locate_names_the_first_unknown_node():
    with pytest.raises(InputError, match=r"the pairs: node '9' is not in the graph \(its nodes are 0 to 2\)"):
        locate(pd.RangeIndex(3), [(0, 9), (8, 1)], "the pairs")


def test_floats_that_have_lost_digits_are_refused():
    with pytest.raises(InputError, match="lost digits"):
        find(pd.RangeIndex(2**25), np.array([2**24 + 1], np.float32))


@pytest.mark.parametrize(
    ("values", "ids"),
    [(["10", "9", "10"], [9, 10]), (["5000", "-1"], [-1, 5000]), (["7", "007", "7"], ["007", "7"])],
)
def test_number_nodes(values, ids):
    positions, found = number_nodes(pa.array(values))
    assert found.tolist() == ids
    assert found[positions].astype(str).tolist() == values


def test_threads_agree_on_the_numbering(monkeypatch):
    monkeypatch.setattr(node_ids, "thread_count", lambda: 2)
    values = pa.array(["c", "b", "a"]).take(np.repeat([0, 1, 2, 0], 300_000))
    positions, ids = number_nodes(values)
    assert ids.tolist() == ["a", "b", "c"]
    np.testing.assert_array_equal(positions, np.repeat([2, 1, 0, 2], 300_000))


@pytest.mark.parametrize("ids", [pd.RangeIndex(1, 10**8), pd.Index([5, -2]), pd.Index(["007", "NA", "7"]), MIXED])
def test_ids_survive_saving(ids, tmp_path):
    save_ids(ids, tmp_path / "ids")
    pd.testing.assert_index_equal(load_ids(tmp_path / "ids"), ids, exact=True)
