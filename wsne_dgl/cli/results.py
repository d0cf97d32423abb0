"""What the commands that make a run share: saving it, and the closing summary."""

import os
from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import numpy as np

    from wsne_dgl.data.graph import Graph
    from wsne_dgl.estimator import WSNE

SHOWN_BROKEN = 5


def add_output_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--device", default="auto", help="auto, cpu, cuda or cuda:N (default: auto)")
    parser.add_argument("--threads", type=int, metavar="N", help="CPU threads (default: all)")
    parser.add_argument("--export", metavar="FILE", help="also write the clustered graph as .graphml or .gexf")
    parser.add_argument("--out", metavar="RUN", required=True, help="the run folder to write")


def check_outputs(args: Namespace, graph: "Graph") -> None:
    from pathlib import Path

    from wsne_dgl.io.graphs.export import check_export
    from wsne_dgl.runs.folder import check_destination

    check_destination(Path(args.out))
    if args.export:
        check_export(graph, args.export)


def finish(model: "WSNE", graph: "Graph", labels: "np.ndarray | None", out: str, export: str | None = None) -> None:
    from wsne_dgl.evaluation.scores import cluster_scores
    from wsne_dgl.io.graphs.export import export_clusters

    if os.environ.get("RANK", "0") != "0":
        return
    if labels is not None:
        model.summary_["scores"] = cluster_scores(labels, model.labels_)
    model.save(out)
    if export:
        export_clusters(graph, model.labels_, model.confidence_, export)
    print("\n".join([*describe_summary(model.summary_), f"Wrote {out}. To see it: wsne report {out}"]))


def describe_summary(summary: dict[str, Any]) -> list[str]:
    from wsne_dgl.io.notes import describe_notes

    seconds, facts = sum(summary["seconds"].values()), summary["constraints"]
    lines = ["{nodes:,} nodes and {edges:,} edges in {clusters:,} clusters".format(**summary) + f" ({seconds:.1f} s)"]
    lines += [f"  {note}" for note in describe_notes(summary["input"])]
    lines += describe_constraints(facts)
    if len(facts["broken"]) > SHOWN_BROKEN:
        lines.append("  constraints.csv and summary.json have the rest")
    if summary["pair_auc_estimate"] is not None:
        lines.append(f"Pair AUC on held-out constraints: {summary['pair_auc_estimate']:.3f}")
    if "scores" in summary:
        lines.append(describe_scores(summary["scores"]))
    return lines


def describe_constraints(facts: dict[str, Any]) -> list[str]:
    """How many judgements hold, and the first few that do not."""
    lines = ["{satisfied:,} of {given:,} constraints hold".format(**facts) if facts["given"] else "No constraints"]
    if facts["blank_answers"]:
        lines.append(f"  rows skipped for a blank answer: {facts['blank_answers']:,}")
    if facts["contradictions"]:
        lines.append(f"  cannot-links that the must-links contradict: {facts['contradictions']:,}")
    for pair in facts["broken"][:SHOWN_BROKEN]:
        reason = f"kept {pair['chain']}" if pair["chain"] else "the graph and the features outweigh it"
        lines.append("  broken: {source} {link} link {target}; ".format(**pair) + reason)
    return lines


def describe_scores(scores: dict[str, float]) -> str:
    return "Against the labels: accuracy {accuracy:.3f}, NMI {nmi:.3f}, ARI {ari:.3f}".format(**scores)
