from itertools import combinations

import numpy as np
import pandas as pd
import pytest
import reference
from browser import marked_up_run
from cases import NODES, judged, ragged_graph

from wsne_dgl import WSNE, InputError, load, read_constraints
from wsne_dgl.interview.suggestions import question_table
from wsne_dgl.io.tables.writing import write_table
from wsne_dgl.runs.answer_file import AnswerFile


def unordered(pairs):
    return [tuple(sorted(pair)) for pair in pairs.tolist()]


def test_suggestions_are_open_distinct_varied_and_repeatable(fitted):
    pairs = fitted.suggest_pairs(40)
    assert pairs.shape == (40, 2) and len(set(unordered(pairs))) == 40
    assert not np.isin(fitted.predict_pairs(pairs), [0, 1]).any()
    assert len(np.unique(pairs)) >= 40 and len(set(fitted.labels_[pairs.ravel()])) == 4
    np.testing.assert_array_equal(fitted.suggest_pairs(40), pairs)


@pytest.mark.parametrize("count", [1, 3, 100])
def test_answering_the_suggestions_settles_every_pair_and_none_is_implied_when_asked(count):
    classes, must, cannot = np.arange(NODES) % 3, [], []
    for _ in range(NODES**2):
        model = WSNE(3, steps=0, random_state=0).fit(ragged_graph(NODES), must_link=must, cannot_link=cannot)
        implied = np.logical_or(*reference.closed_sets(NODES, judged(must, cannot)))
        still_open = {pair for pair in combinations(range(NODES), 2) if not implied[pair]}
        pairs = model.suggest_pairs(count)
        assert pairs.shape[1:] == (2,) and len(pairs) == len(set(unordered(pairs))) <= count
        assert set(unordered(pairs)) <= still_open
        if len(pairs) == 0:
            break
        for i, j in pairs:
            (must if classes[i] == classes[j] else cannot).append((i, j))
    assert not still_open


def test_a_count_below_one_is_refused(fitted):
    with pytest.raises(InputError, match="at least 1, found 0"):
        fitted.suggest_pairs(0)


def test_pairs_that_were_left_blank_are_not_suggested_again(tmp_path):
    graph = ragged_graph()
    first = WSNE(3, steps=0, random_state=0).fit(graph).suggest_pairs(10)
    blank = pd.DataFrame(first, columns=["source", "target"]).assign(link="")
    WSNE(3, steps=0, random_state=0).fit(graph, constraints=blank).save(tmp_path / "run")
    assert set(unordered(load(tmp_path / "run").suggest_pairs(30))).isdisjoint(unordered(first))


def test_the_table_shows_the_nodes_skips_what_the_page_asked_and_reads_back_as_constraints(tmp_path):
    run = marked_up_run()
    answered = AnswerFile.read(tmp_path)
    source, target = question_table(run, answered, 1).loc[0, ["source", "target"]]
    table = question_table(run, answered.with_answer(source, target, "unsure"), 8)
    assert {source, target} not in map(set, table[["source", "target"]].to_numpy())
    for name, text in run.context.fields(run.ids.get_indexer(table["target"])).items():
        assert table[f"{name} of target"].tolist() == text.tolist()
    write_table(table.assign(link="same"), tmp_path / "ask.csv")
    assert read_constraints(tmp_path / "ask.csv").pairs.tolist() == table[["source", "target"]].to_numpy().tolist()
