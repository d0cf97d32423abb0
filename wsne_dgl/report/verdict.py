"""A run's summary in words, for the report and the command line."""

from typing import Any

SCORE_NAMES = {"accuracy": "accuracy", "nmi": "NMI", "ari": "ARI", "b3": "B-cubed F1", "pairwise": "pairwise F1"}
SHOWN_NAMES = 5


def counted(count: int, noun: str) -> str:
    """Such as "1 node" or "2,708 nodes"."""
    return f"{count:,} {noun}" + ("" if count == 1 else "s")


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
