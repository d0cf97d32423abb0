"""Fits and simulations, against exact enumeration and against statnet."""

import subprocess
import sys
from itertools import combinations, permutations, product

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize
from scipy.special import logsumexp, softmax
from sklearn.base import clone

from wsne_dgl import ERGM, Graph, InputError, TrainingError, read_graph
from wsne_dgl.methods.dyads import edge_list
from wsne_dgl.methods.ergm.kernels import graph_statistics
from wsne_dgl.methods.ergm.mcmc import Chain
from wsne_dgl.methods.ergm.terms import build_model
from wsne_dgl.utils.threads import thread_limit


def statnet_graph(shared, name, directed=False):
    folder = shared / "data" / "ergm"
    return read_graph(folder / f"{name}_edges.csv", features=folder / f"{name}_nodes.csv", directed=directed)


def small_graph(edges, n, directed=False):
    return Graph.from_edges(*np.array(edges).T, pd.RangeIndex(n), directed=directed)


def enumerate_statistics(terms, graph):
    """The statistics of every graph on the same nodes."""
    pairs = np.array(list((permutations if graph.directed else combinations)(range(graph.n_nodes), 2)))
    model, masks = build_model(terms, graph)[1], product([False, True], repeat=len(pairs))
    return np.array([graph_statistics(model, pairs[list(mask)], graph.directed) for mask in masks])


BOWED = small_graph([(0, 1), (1, 2), (0, 2), (2, 3), (3, 4)], 5)
ARROWS = small_graph([(0, 1), (1, 0), (1, 2), (0, 2), (2, 3), (3, 0)], 4, directed=True)


@pytest.mark.parametrize(
    ("terms", "graph"),
    [
        ("edges + triangle", BOWED),
        ("edges + kstar(2) + gwesp(0.5)", small_graph([(0, 1), (1, 2), (0, 2), (2, 3), (1, 4)], 5)),
        ("edges + triangle", small_graph([(0, 1), (1, 2), (0, 2), (3, 4)], 5)),  # the pseudo-likelihood has no maximum
        ("edges + triangle", small_graph([(0, 1), (1, 2), (0, 2), (2, 3), (3, 4), (2, 4)], 5)),  # it has many
        ("gwesp(0.5)", BOWED),
        ("edges + mutual + triangle", ARROWS),
        ("edges + gwesp(0.3)", ARROWS),
    ],
)
def test_mcmc_matches_exact_enumeration(terms, graph):
    model = ERGM(terms, random_state=0).fit(graph)
    gaps = enumerate_statistics(terms, graph) - model.statistics_.to_numpy()
    exact = minimize(lambda coef: logsumexp(gaps @ coef), np.zeros(gaps.shape[1]))
    errors = np.sqrt(np.diag(np.linalg.inv(np.atleast_2d(np.cov(gaps.T, aweights=softmax(gaps @ exact.x), bias=True)))))
    assert (abs(model.coef_ - exact.x) < 0.1 * errors).all()
    np.testing.assert_allclose(model.standard_errors_, errors, rtol=0.07)
    assert model.log_likelihood_ == pytest.approx(-exact.fun, abs=0.05)


@pytest.mark.parametrize("graph", [BOWED, ARROWS])
def test_the_chain_has_the_exact_distribution(graph):
    coef, model = np.array([-0.8, 0.3]), build_model("edges + triangle", graph)[1]
    gaps = enumerate_statistics("edges + triangle", graph) - graph_statistics(model, edge_list(graph), graph.directed)
    exact = pd.Series(softmax(gaps @ coef)).groupby(list(gaps.T)).sum().rename_axis([0, 1])
    draws = Chain(graph, model, coef, np.random.default_rng(0), max_edges=12).run(100_000, 50)
    assert pd.DataFrame(draws).value_counts(normalize=True).sub(exact, fill_value=0).abs().max() < 0.004


def test_a_simulation_may_outgrow_the_observed_graph_but_not_run_away():
    (graph,) = ERGM(random_state=0).fit(nx.path_graph(80)).simulate(coef=[1.0])
    assert graph.n_edges / 3160 == pytest.approx(0.731, abs=0.03)
    with pytest.raises(TrainingError, match="grow past"):
        ERGM(random_state=0).fit(nx.path_graph(200)).simulate(coef=[5.0])


@pytest.mark.parametrize(
    ("terms", "coef", "errors", "aic"),
    [
        ("edges", [-1.6094], [0.2449], 110.1),
        ("edges + nodecov(wealth)", [-2.594929, 0.010546], [0.536056, 0.004674], 107.1),
    ],
)
def test_independent_fits_match_statnet(shared, terms, coef, errors, aic):
    model = ERGM(terms).fit(statnet_graph(shared, "flomarriage"))
    np.testing.assert_allclose(model.summary()[["estimate", "std_error"]].T, [coef, errors], rtol=3e-4)
    assert (model.method_, round(model.aic_, 1)) == ("MLE", aic)


@pytest.mark.parametrize(
    ("name", "terms", "coef", "errors"),
    [
        ("flomarriage", "edges + triangle", [-1.65, 0.17], [0.35, 0.58]),
        ("samplk3", "edges + mutual", [-2.15355, 2.29665], [0.218, 0.479]),
        ("faux_mesa_high", "edges + nodematch(Grade) + gwesp(0.25)", [-6.290, 1.982, 1.473], [0.145, 0.159, 0.109]),
    ],
)
def test_mcmc_fits_match_statnet(shared, name, terms, coef, errors):
    graph = statnet_graph(shared, name, directed=name == "samplk3")
    model = ERGM(terms, effective_size=200, random_state=0).fit(graph)
    assert (abs(model.coef_ - coef) < 0.25 * np.array(errors)).all()
    np.testing.assert_allclose(model.standard_errors_, errors, rtol=0.12)


def test_pseudo_likelihood_and_names_match_statnet(shared):
    terms = 'edges + nodematch("Grade") + gwesp(0.25, fixed=TRUE)'
    model = ERGM(terms, method="mple").fit(statnet_graph(shared, "faux_mesa_high"))
    expected = {"edges": -6.32327926, "nodematch.Grade": 2.16908725, "gwesp.fixed.0.25": 1.45830668}
    assert model.coef_.to_dict() == pytest.approx(expected, abs=1e-6)
    assert np.isnan(model.aic_)
    found = ERGM("triangle + gwesp(0.5) + nodefactor(cloisterville)").statistics(
        statnet_graph(shared, "samplk3", directed=True)
    )
    expected = {"triangle": 62, "gwesp.OTP.fixed.0.5": 40.87645021, "nodefactor.cloisterville.TRUE": 47}
    assert found.to_dict() == pytest.approx(expected)


@pytest.mark.parametrize("directed", [False, True])
def test_sampled_pairs_give_the_pseudo_likelihood_of_all_pairs(directed):
    arcs = np.array(nx.powerlaw_cluster_graph(700, 3, 0.5, seed=0).to_directed().edges)
    graph = small_graph(arcs[np.random.default_rng(0).random(len(arcs)) < 0.6], 700, directed)
    exact = ERGM("edges + gwesp(0.5)" + " + mutual" * directed, method="mple", random_state=0)
    sampled = clone(exact).set_params(max_pairs=50_000).fit(graph)
    exact.fit(graph)
    assert (abs(sampled.coef_ - exact.coef_) < exact.standard_errors_).all()
    assert (sampled.standard_errors_ / exact.standard_errors_).between(1, 1.3).all()


@pytest.mark.parametrize(
    ("graph", "terms", "message"),
    [
        (nx.cycle_graph(9), "edges + triangle", r"infinite \(triangle → -inf\)"),
        (nx.cycle_graph(9), "edges + kstar(2)", r"infinite .*kstar2 → -inf"),
        (nx.turan_graph(6, 3), "edges + triangle", r"infinite .*triangle → -inf"),
        (nx.karate_club_graph(), "edges + triangle", "degenerate"),
    ],
)
def test_a_hopeless_model_is_diagnosed(graph, terms, message):
    with pytest.raises(TrainingError, match=message):
        ERGM(terms, effective_size=100, random_state=0).fit(graph)


def test_a_spent_budget_gives_no_result():
    with pytest.raises(TrainingError, match=r"did not converge.* more than 1,000 proposals"):
        ERGM("edges + gwesp(0.5)", max_proposals=1000, random_state=0).fit(nx.karate_club_graph())


def test_levels_with_infinite_estimates_are_named_and_can_be_left_out(shared):
    graph = statnet_graph(shared, "faux_mesa_high")
    with pytest.raises(TrainingError, match=r"\(nodematch.Race.Black → -inf, nodematch.Race.Other → -inf\)"):
        ERGM("edges + nodematch(Race, diff=TRUE)").fit(graph)
    model = ERGM("edges + nodematch(Race, diff=TRUE, levels=c(-1, -4))").fit(graph)
    assert list(model.coef_.index[1:]) == [f"nodematch.Race.{race}" for race in ("Hisp", "NatAm", "White")]


@pytest.mark.parametrize(
    ("model", "graph", "message"),
    [
        (
            ERGM("edges + kstar(1)"),
            BOWED,
            "edges, kstar1 cannot be estimated on this graph: they are linearly dependent",
        ),
        (ERGM("nodecov(age)"), BOWED, "no node features"),
        (ERGM("kstar(2)"), ARROWS, "needs an undirected graph"),
        (ERGM(method="bayes"), BOWED, "method must be"),
        (ERGM(max_proposals=0), BOWED, "max_proposals must be"),
        (ERGM(), nx.complete_graph(5), "every possible edge"),
    ],
)
def test_an_unusable_model_is_refused(model, graph, message):
    with pytest.raises(InputError, match=message):
        model.fit(graph)


def test_a_seed_fixes_the_result_at_any_thread_count():
    model, results = ERGM("edges + triangle", random_state=3), []
    for threads in (1, 2):
        with thread_limit(threads):
            fitted = clone(model).fit(BOWED)
        results.append((fitted.coef_.tolist(), edge_list(fitted.simulate()[0]).tolist()))
    assert results[0] == results[1]


def test_goodness_of_fit_counts_rightly_and_finds_the_missing_triangles():
    graph = nx.karate_club_graph()
    table = ERGM(random_state=0).fit(graph).goodness_of_fit(60)
    observed = table.observed[table.observed > 0]
    lengths = pd.Series([d for _, row in nx.shortest_path_length(graph) for d in row.values() if d])
    assert observed["distance"].to_dict() == (lengths.astype(str).value_counts() / 2).to_dict()
    assert observed["degree"].to_dict() == {
        str(k): count for k, count in enumerate(nx.degree_histogram(graph)) if count
    }
    assert table.loc["esp"][["observed", "mean"]].sum().tolist() == pytest.approx([78, table["mean"]["model", "edges"]])
    assert table.p_value["model", "edges"] > 0.5
    assert table.p_value["esp", "0"] < 0.05


def test_the_command_prints_and_writes_a_fit_without_torch(tmp_path):
    (tmp_path / "edges.csv").write_text("source,target\na,b\nb,a\nb,c\nc,d\n")
    script = """
import argparse, sys
from wsne_dgl.cli import ergm
ergm.add_arguments(parser := argparse.ArgumentParser())
ergm.run(parser.parse_args())
assert "torch" not in sys.modules
"""
    options = ["edges.csv", "--directed", "--terms", "edges", "--gof", "5", "--out", "fit.csv"]
    done = subprocess.run([sys.executable, "-c", script, *options], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "-0.693147" in done.stdout and "idegree" in done.stdout
    assert pd.read_csv(tmp_path / "fit.csv", index_col="term").estimate["edges"] == pytest.approx(np.log(4 / 8))
