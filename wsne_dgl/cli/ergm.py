"""Fit an exponential-family random graph model."""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from wsne_dgl.cli.inputs import add_graph_arguments, load_graph


def add_arguments(parser: ArgumentParser) -> None:
    add_graph_arguments(parser)
    parser.add_argument("--directed", action="store_true", help="keep the direction of the edges")
    parser.add_argument("--terms", required=True, help='a statnet formula, such as "edges + nodecov(wealth)"')
    parser.add_argument(
        "--method", choices=["mle", "mple"], default="mle", help="maximum likelihood (default) or pseudo-likelihood"
    )
    parser.add_argument("--max-proposals", type=int, metavar="N", help="when MCMC gives up")
    parser.add_argument("--gof", type=int, nargs="?", const=100, metavar="N", help="compare with N simulated graphs")
    parser.add_argument("--seed", type=int, default=0, help="default: 0")
    parser.add_argument("--out", type=Path, metavar="F", help="also write the table of coefficients, such as to a .csv")


def run(args: Namespace) -> None:
    from wsne_dgl.io.notes import describe_notes
    from wsne_dgl.io.tables.writing import write_table
    from wsne_dgl.methods.ergm.estimator import ERGM

    graph, _ = load_graph(args, directed=args.directed)
    for line in describe_notes(graph.notes | {"columns": {}}):  # only the columns that a term names are used
        print(line, file=sys.stderr)
    model = ERGM(args.terms, method=args.method, max_proposals=args.max_proposals, random_state=args.seed).fit(graph)
    print(f"{model.method_} on {graph.n_nodes:,} nodes and {graph.n_edges:,} edges\n")
    formats = {"estimate": _format_coefficient, "std_error": _format_coefficient, "z": "{:.2f}".format}
    print(model.summary().to_string(formatters=formats, float_format="{:.3g}".format, index_names=False))
    if model.method_ == "MPLE":
        print("\nThese standard errors treat the edges as independent, which they are not under this model.")
    else:
        print(f"\nlog-likelihood {model.log_likelihood_:.2f}, AIC {model.aic_:.2f}, BIC {model.bic_:.2f}")
    if args.out:
        write_table(model.summary().reset_index(), args.out)
    if args.gof is not None:
        print(f"\n{model.goodness_of_fit(args.gof).to_string(float_format='{:.2f}'.format)}")


def _format_coefficient(value: float) -> str:
    """Six decimals, unless those would hide the digits of a covariate in large units, such as revenue."""
    return f"{value:.2e}" if 0 < abs(value) < 1e-3 else f"{value:.6f}"
