import numpy as np
import pandas as pd
import pytest

from wsne_dgl import InputError
from wsne_dgl.io.embeddings import check_embedding_path, write_embedding
from wsne_dgl.io.tables.writing import read_table
from wsne_dgl.utils import chunks

EMBEDDING = np.array([[0.1, -2.5e-12], [1 / 3, 3e20], [0, 7]], np.float32)


@pytest.mark.parametrize("name", ["z.npy", "Z.NPY"])
def test_npy_holds_the_array_as_float32(tmp_path, name):
    write_embedding(EMBEDDING.astype(np.float64), pd.RangeIndex(3), tmp_path / name)
    np.testing.assert_array_equal(np.load(tmp_path / name), EMBEDDING, strict=True)


@pytest.mark.parametrize("name", ["z.csv", "z.parquet"])
def test_tables_keep_awkward_ids_and_exact_numbers(tmp_path, name):
    ids = pd.Index(["New York", 'a,"b"', "007"])
    write_embedding(EMBEDDING, ids, tmp_path / name)
    table = read_table(tmp_path / name)
    assert list(table) == ["node", "x0", "x1"]
    assert list(table.pop("node")) == list(ids)
    np.testing.assert_array_equal(table.to_numpy(np.float32), EMBEDDING)


@pytest.mark.parametrize("ids", [["é", 'a"b', "007"], [5, -1, 2**60], [1, "one", 1.5]])
def test_emb_is_word2vec_text_across_chunks(tmp_path, monkeypatch, ids):
    monkeypatch.setattr(chunks, "CHUNK_VALUES", 4)
    write_embedding(np.asfortranarray(EMBEDDING), pd.Index(ids), tmp_path / "z.emb")
    header, *lines, end = (line.split(" ") for line in (tmp_path / "z.emb").read_text("utf-8").split("\n"))
    assert (header, end) == (["3", "2"], [""])
    assert [line[0] for line in lines] == [str(node) for node in ids]
    np.testing.assert_array_equal(np.array([line[1:] for line in lines], np.float32), EMBEDDING)


@pytest.mark.parametrize("bad", ["New York", "a\tb", "a\nb", "a\u00a0b", ""])
def test_emb_refuses_an_id_that_is_not_one_word(tmp_path, bad):
    with pytest.raises(InputError, match=r"ids of one word, found .*: write \.csv or \.parquet"):
        write_embedding(EMBEDDING, pd.Index(["a", bad, "c"]), tmp_path / "z.emb")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["z.txt", "z", "z.npy.gz"])
def test_an_unknown_format_is_refused(name):
    with pytest.raises(InputError, match=r"one of \.npy, \.csv, \.parquet, \.emb"):
        check_embedding_path(name)


def test_rows_must_match_ids(tmp_path):
    with pytest.raises(InputError, match=r"each of 2 ids, found shape \(3, 2\)"):
        write_embedding(EMBEDDING, pd.RangeIndex(2), tmp_path / "z.npy")
