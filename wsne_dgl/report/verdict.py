"""A run's summary in words, for the report and the command line."""

from typing import Any

import numpy as np

from wsne_dgl.runs.run import Run

SCORE_NAMES = {"accuracy": "accuracy", "nmi": "NMI", "ari": "ARI", "b3": "B-cubed F1", "pairwise": "pairwise F1"}
SHOWN_NAMES = 5
CONFIDENT = 0.8
LOPSIDED = 0.9  # one cluster with this share of the nodes has told few of them apart


def counted(count: int, noun: str) -> str:
    """Such as "1 node" or "2,708 nodes"."""
    return f"{count:,} {noun}" + ("" if count == 1 else "s")


def verdict(run: Run) -> list[str]:
    """A few sentences on what was found and how far to trust it, the most important first."""
    on_judgements = run.summary.get("verdict") if len(run.constraints) else None
    sentences = [on_judgements, _describe_sizes(run), _describe_judgements(run), _describe_confidence(run)]
    return [sentence for sentence in sentences if sentence]


def _describe_sizes(run: Run) -> str:
    sizes = np.bincount(run.labels)
    sizes = sizes[sizes > 0]
    nodes, lone = counted(len(run.ids), "node"), np.count_nonzero(sizes == 1)
    if len(sizes) == 1:
        return f"One cluster holds all of the {nodes}."
    if lone == len(sizes):
        return f"Each of the {nodes} stands alone."
    if sizes.max() >= LOPSIDED * len(run.ids):
        return f"One of the {len(sizes):,} clusters holds {sizes.max():,} of the {nodes}, so few were told apart."
    grouped = sizes[sizes > 1]
    span = f"{grouped.min():,}" if grouped.min() == grouped.max() else f"{grouped.min():,} to {grouped.max():,}"
    rest = f", and {lone:,} more of a single node" if lone else ""
    return f"The {nodes} form {counted(len(grouped), 'cluster')} of {span}{rest}."


def _describe_judgements(run: Run) -> str:
    given, broken = len(run.constraints), np.count_nonzero(~run.satisfied)
    if given == 0:
        return "No judgements guide them, so they are a first guess: `wsne ask` improves them."
    if broken:
        return f"They break {broken:,} of {counted(given, 'judgement')}."
    return "They respect the one judgement." if given == 1 else f"They respect all {given:,} judgements."


def _describe_confidence(run: Run) -> str:
    confident, doubtful = np.mean(run.confidence >= CONFIDENT), np.count_nonzero(run.confidence < 0.5)
    rest = f", and {doubtful:,} may well belong elsewhere" if doubtful else ""
    return f"The model is confident of {np.floor(100 * confident):.0f}% of the nodes{rest}."


def describe_refit(summary: dict[str, Any]) -> list[str]:
    """What the fit took from its folder, and how it differs from the run that was there."""
    lines = []
    if answers := summary.get("answers"):
        line = f"Used {counted(answers['used'], 'answer')} from answers.csv."
        if answers["overruled"]:
            line += f" Later answers overrule {counted(answers['overruled'], 'earlier judgement')}."
        if answers["unknown"]:
            line += f" Left out {counted(answers['unknown'], 'row')} about nodes that are not in this graph."
        lines.append(line)
    if changes := summary.get("changes"):
        lines.append(
            f"Since the last run in this folder: {counted(changes['kept'], 'cluster')} kept, {changes['new']:,} new "
            f"and {changes['gone']:,} gone; {counted(changes['moved'], 'node')} moved."
        )
        if gone := changes["names_gone"]:
            more = ", ..." if len(gone) > SHOWN_NAMES else ""
            lines.append(f"No cluster now matches: {', '.join(map(repr, gone[:SHOWN_NAMES]))}{more}")
    return lines
