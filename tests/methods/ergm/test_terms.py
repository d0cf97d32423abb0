"""Formulas, and the statistics that they stand for."""

from dataclasses import replace

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import comb

from wsne_dgl import ERGM, Graph, InputError
from wsne_dgl.methods.dyads import edge_list
from wsne_dgl.methods.ergm.kernels import Network, change_statistics
from wsne_dgl.methods.ergm.terms import build_model

TABLE = pd.DataFrame({"age": [3.0, 1, 4, 1, 5, 9, 2, 6], "odd, (name)+": list("abcabcab")})
AGE, GROUP = (TABLE[name].to_numpy() for name in TABLE)


def graph_of(matrix, directed=False):
    return replace(Graph.from_edges(*matrix.nonzero(), TABLE.index, directed=directed), node_table=TABLE)


def random_matrix(directed):
    return nx.to_numpy_array(nx.gnp_random_graph(8, 0.55, seed=1, directed=directed))


def by_definition(a, directed):
    """Each term's statistics, from the adjacency matrix."""
    ties = a if directed else np.triu(a)
    ends, same, paths = ties.sum(axis=0) + ties.sum(axis=1), GROUP[:, None] == GROUP, a @ a
    terms = {
        "edges": [ties.sum()],
        "triangle": [(paths * a).sum() + np.trace(paths @ a) / 3 if directed else np.trace(paths @ a) / 6],
        "gwesp(0.7, fixed=TRUE)": [np.exp(0.7) * (ties * (1 - (1 - np.exp(-0.7)) ** paths)).sum()],
        "gwesp(fixed=T, decay=0)": [(ties * (paths > 0)).sum()],
        "nodecov(age)": [ends @ AGE],
        "absdiff('age')": [(ties * abs(AGE[:, None] - AGE)).sum()],
        "absdiff(age, pow=2)": [(ties * (AGE[:, None] - AGE) ** 2).sum()],
        'nodefactor("odd, (name)+")': [ends @ (level == GROUP) for level in "bc"],
        'nodematch("odd, (name)+", levels=c("a", "c"))': [(ties * same)[GROUP != "b"].sum()],
        'nodematch("odd, (name)+", diff=TRUE, levels=-2)': [(ties * same)[level == GROUP].sum() for level in "ac"],
    }
    if directed:
        return terms | {"mutual": [(a * a.T).sum() / 2]}
    return terms | {"kstar(c(1, 2:3))": [comb(ends, k).sum() for k in (1, 2, 3)]}


@pytest.mark.parametrize("directed", [False, True])
def test_statistics_and_their_changes_match_the_definitions(directed):
    matrix = random_matrix(directed)
    graph, formula = graph_of(matrix, directed), " + ".join(by_definition(matrix, directed))

    def expected(i, j, value):
        changed = matrix.copy()
        changed[i, j] = value
        changed[j, i] = changed[j, i] if directed else value
        return np.concatenate(list(by_definition(changed, directed).values()))

    np.testing.assert_allclose(ERGM(formula).statistics(graph), expected(0, 0, 0))
    pairs, network = np.argwhere(1 - np.eye(8)), Network.of(edge_list(graph), 8, directed)
    present, changes = change_statistics(network, build_model(formula, graph)[1], pairs)
    np.testing.assert_array_equal(present, matrix[tuple(pairs.T)])
    np.testing.assert_allclose(changes, [expected(i, j, 1) - expected(i, j, 0) for i, j in pairs], atol=1e-12)


MATRIX = random_matrix(False)
GRAPH, DEFINED = graph_of(MATRIX), by_definition(MATRIX, False)


@given(st.lists(st.sampled_from(list(DEFINED)), min_size=1, unique=True), st.text(" \t\n", max_size=2))
def test_any_order_and_spacing_gives_the_right_statistics(terms, space):
    formula = f"{space}+{space}".join(terms).replace("=", f"{space}={space}")
    found = ERGM(space + formula + space).statistics(GRAPH)
    np.testing.assert_allclose(found, np.concatenate([DEFINED[term] for term in terms]))


PIECES = [*"()+,=\"' ", "c(", "TRUE", "age", "2", "-1", "0", "2:3", "1e999", "nan", "levels=", "graph=", "diff=", "٣"]
JUNK = st.lists(st.sampled_from(PIECES) | st.text(max_size=2), max_size=5).map("".join)


@settings(max_examples=600)
@given(st.sampled_from(list(DEFINED)), st.integers(0, 50), st.integers(0, 6), JUNK)
def test_a_damaged_formula_gives_statistics_or_one_line(term, place, removed, junk):
    place %= len(term) + 1
    try:
        found = ERGM(term[:place] + junk + term[place + removed :]).statistics(GRAPH)
    except InputError as error:
        assert len(str(error).splitlines()) == 1
    else:
        known = pd.concat(ERGM(term).statistics(GRAPH) for term in DEFINED)
        shared = found.index.intersection(known.index).drop("nodematch.odd, (name)+", errors="ignore")
        assert len(found) and np.isfinite(found).all()
        np.testing.assert_allclose(found[shared], known[shared], rtol=1e-5)


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("", "must be text"),
        ("edges +", "cannot read the formula"),
        ("edges triangle", "cannot read the formula"),
        ("kstar(2", "cannot read the formula"),
        ("triangles", "unknown term 'triangles'"),
        ("edges + edges", "'edges' twice"),
        ("edges(2)", "too many positional"),
        ("kstar(2.5)", "whole number"),
        ("kstar(3:2)", "no statistic"),
        ("mutual", "needs a directed graph"),
        ("gwesp(0.5, fixed=FALSE)", "cannot be estimated"),
        ("gwesp(-1)", "from 0 to 20"),
        ("nodecov(height)", "no column 'height': the columns are 'age'"),
        ("nodecov('odd, (name)+')", "not numeric"),
        ("nodematch(age, diff=1)", "TRUE or FALSE"),
        ("nodematch(age, diff=T, diff=F)", "diff twice"),
        ("nodefactor(age, levels=c(1, -2))", "places from 1 to 7"),
    ],
)
def test_a_bad_formula_names_its_fault(formula, message):
    with pytest.raises(InputError, match=message):
        ERGM(formula).fit(GRAPH)


def test_a_missing_value_is_refused():
    table = TABLE.assign(age=TABLE.age.where(TABLE.index != 5))
    with pytest.raises(InputError, match="no value for node 5"):
        ERGM("nodecov(age)").fit(replace(GRAPH, node_table=table))


def test_columns_of_a_feature_matrix_are_numbered():
    found = ERGM("nodecov(x1)").statistics(MATRIX, features=np.column_stack([-AGE, AGE]))
    assert found.to_dict() == {"nodecov.x1": MATRIX.sum(axis=0) @ AGE}
