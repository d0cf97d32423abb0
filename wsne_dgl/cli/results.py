"""What the commands that make a run share: saving it, and the closing summary."""

import os
import shlex
from argparse import ArgumentParser, Namespace
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import numpy as np

    from wsne_dgl.data.graph import Graph
    from wsne_dgl.estimator import WSNE

SHOWN_BROKEN = 5


def add_output_arguments(parser: ArgumentParser) -> None:
    """The options that `check_outputs` and `write_results` read, and where to compute."""
    parser.add_argument(
        "--show",
        metavar="COLUMN",
        nargs="+",
        action="extend",
        help="the columns that the run keeps to show a node by, or 'none' (default: up to 12, text first)",
    )
    parser.add_argument("--device", default="auto", help="auto, cpu, cuda or cuda:N (default: auto)")
    parser.add_argument("--threads", type=int, metavar="N", help="CPU threads (default: all)")
    parser.add_argument("--export", metavar="FILE", help="also write the clustered graph as .graphml or .gexf")
    parser.add_argument("--out", metavar="RUN", required=True, help="the run folder to write")


def shown_columns(args: Namespace) -> list[str] | None:
    """The columns that `--show` names, with commas or spaces between them. None where it was not given."""
    if args.show is None:
        return None
    names = [name for names in args.show for name in names.split(",") if name]
    return [] if names == ["none"] else names


def check_outputs(args: Namespace, graph: "Graph") -> None:
    """Refuse what `write_results` would, before there is a fit to lose."""
    from wsne_dgl.io.graphs.export import check_export
    from wsne_dgl.runs.context import check_shown
    from wsne_dgl.runs.folder import check_destination
    from wsne_dgl.runs.names import read_names

    check_destination(Path(args.out))
    read_names(Path(args.out))
    check_shown(graph, shown_columns(args) or [])
    if args.export:
        check_export(graph, args.export)


def write_results(model: "WSNE", graph: "Graph", labels: "np.ndarray | None", args: Namespace, **facts: Any) -> None:
    """Score, save and export the run as `args` asks, with `facts` in its summary, and say how it went."""
    from wsne_dgl.evaluation.scores import cluster_scores
    from wsne_dgl.io.graphs.export import export_clusters
    from wsne_dgl.runs.folder import write_run
    from wsne_dgl.runs.summary import showing

    if os.environ.get("RANK", "0") != "0":
        return
    if labels is not None:
        facts["scores"] = cluster_scores(labels, model.labels_)
    run = showing(model.run_, graph, shown_columns(args))
    run, copies = write_run(replace(run, summary=run.summary | facts), Path(args.out))
    if args.export:
        export_clusters(graph, run.labels, run.confidence, args.export, run.names_by_number)
    lines = describe_summary(run.summary)
    lines += describe_copies(copies, Path(args.out))
    folder = shlex.quote(os.fspath(args.out))
    lines.append(f"Wrote {args.out}. To see it: wsne report {folder}. To improve it: wsne ask {folder}")
    print("\n".join(lines))


def describe_copies(copies: list[str], folder: Path) -> list[str]:
    """Where the user's edits to a run's tables went."""
    return [f"Your edited table is kept as {folder / name}" for name in copies]


def describe_summary(summary: dict[str, Any]) -> list[str]:
    """The lines that close a fit."""
    from wsne_dgl.io.notes import describe_notes
    from wsne_dgl.report.verdict import describe_refit

    seconds, facts = sum(summary["seconds"].values()), summary["constraints"]
    edges = f" and {summary['edges']:,} edges" if summary["edges"] else ""
    lines = [f"{summary['nodes']:,} nodes{edges} in {summary['clusters']:,} clusters ({seconds:.1f} s)"]
    lines += [f"  {note}" for note in describe_notes(summary["input"])]
    lines += describe_constraints(facts)
    if len(facts["broken"]) > SHOWN_BROKEN:
        lines.append("  constraints.csv and summary.json have the rest")
    if summary["pair_auc_estimate"] is not None:
        lines.append(f"Pair AUC on held-out constraints: {summary['pair_auc_estimate']:.3f}")
    if "scores" in summary:
        lines.append(describe_scores(summary["scores"]))
    if summary.get("verdict"):
        lines.append(summary["verdict"])
    return lines + describe_refit(summary)


def describe_constraints(facts: dict[str, Any]) -> list[str]:
    """How many judgements hold, and the first few that do not."""
    lines = ["{satisfied:,} of {given:,} constraints hold".format(**facts) if facts["given"] else "No constraints"]
    if facts["blank_answers"]:
        lines.append(f"  rows skipped for a blank answer: {facts['blank_answers']:,}")
    if facts.get("repeated"):
        lines.append(f"  repeated judgements, counted once: {facts['repeated']:,}")
    if facts["contradictions"]:
        lines.append(f"  cannot-links that the must-links contradict: {facts['contradictions']:,}")
    for pair in facts["broken"][:SHOWN_BROKEN]:
        reason = f"kept {pair['chain']}" if pair["chain"] else "the graph and the features outweigh it"
        lines.append("  broken: {source} {link} link {target}; ".format(**pair) + reason)
    return lines


def describe_scores(scores: dict[str, float]) -> str:
    """One line for the scores against known labels."""
    from wsne_dgl.report.verdict import SCORE_NAMES

    shown = [f"{SCORE_NAMES.get(name, name)} {score:.3f}" for name, score in scores.items()]
    return f"Against the labels: {', '.join(shown)}"
