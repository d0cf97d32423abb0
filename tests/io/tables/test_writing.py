import csv

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from openpyxl import load_workbook

from wsne_dgl.io.constraints import locate_pairs
from wsne_dgl.io.tables.writing import read_table, write_table

names = st.text("ab07 '\"=+-@#%,;\té", min_size=1, max_size=5).filter(str.strip)


@given(st.lists(names, min_size=1, max_size=8, unique_by=str.strip), st.sampled_from(["csv", "tsv", "parquet"]))
def test_any_ids_read_back(tmp_path_factory, ids, suffix):
    path = tmp_path_factory.mktemp("tables") / f"pairs.{suffix}"
    write_table(pd.DataFrame({"source": ids, "target": ids[::-1]}), path)
    assert read_table(path).source.astype(str).tolist() == ids
    assert locate_pairs(pd.Index(ids), path).tolist() == [[row, len(ids) - 1 - row] for row in range(len(ids))]


def test_a_workbook_keeps_formulas_and_long_numbers_as_text(tmp_path):
    ids = ["=1+1", "007", "7", str(2**62)]
    write_table(pd.DataFrame({"source": ids, "target": [2**62, 7, 7, 7]}), path := tmp_path / "pairs.xlsx")
    assert [cell.data_type for cell in load_workbook(path).active[2]] == ["s", "s"]
    assert locate_pairs(pd.Index(ids), path).tolist() == [[0, 3], [1, 2], [2, 2], [3, 2]]


def test_a_spreadsheet_sees_no_formula(tmp_path):
    write_table(pd.DataFrame({"=x": ["=1+1", "+a", "-a", "@a", " =a", "-5", "a=b"]}), tmp_path / "t.csv")
    cells = [row[0] for row in csv.reader((tmp_path / "t.csv").read_text().splitlines())]
    assert cells == ["'=x", "'=1+1", "'+a", "'-a", "'@a", "' =a", "-5", "a=b"]


@pytest.mark.parametrize("ids", [[-3, 2**63 - 1], ["O'Neil, Jo", "Zoë\nB"]])
def test_ordinary_tables_read_back_with_pandas(ids, tmp_path):
    frame = pd.DataFrame({"node": ids, "satisfied": [True, False], "confidence": np.float32([0.25, np.nan])})
    write_table(frame, tmp_path / "t.csv")
    for read in (pd.read_csv, read_table):
        pd.testing.assert_frame_equal(read(tmp_path / "t.csv"), frame, check_dtype=False)


def test_tuples_are_written_as_they_print(tmp_path):
    write_table(pd.DataFrame({"node": [(0, 1), (0, 2)]}), tmp_path / "t.csv")
    assert read_table(tmp_path / "t.csv").node.tolist() == ["(0, 1)", "(0, 2)"]
