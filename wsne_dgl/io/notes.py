"""What reading did to the input, in words."""

from typing import Any

from wsne_dgl.io.tables.table import list_names

COUNTED = {
    "title_lines": "skipped {} title line(s) above the edge list's header",
    "table_title_lines": "skipped {} title line(s) above the node table's header",
    "comment_lines": "skipped {} comment line(s) among the edges",
    "table_comment_lines": "skipped {} comment line(s) in the node table",
    "mirrored": "read {} edge(s) listed one way as undirected",
    "duplicates": "merged {} duplicate edge(s)",
    "self_loops": "dropped {} self loop(s)",
    "zero_weights": "dropped {} edge(s) of weight 0",
    "negative_ties": "dropped {} negative tie(s)",
    "nodes_only_in_table": "kept {} node(s) that no edge mentions",
    "nodes_without_row": "gave empty cells to {} node(s) with no row in the node table",
    "labels_of_unknown_nodes": "skipped the label(s) of {} node(s) not in the graph",
}
DOUBTFUL_IDS = {
    "ids_alike": "these ids look alike, and are separate nodes",
    "ids_among_numbers": "most ids are whole numbers, but these too are nodes",
}
FEATURE_KINDS = {"number": "numbers", "count": "counts", "category": "categories", "text": "text", "date": "dates"}
FEATURE_KINDS |= {"vector": "vectors"}
CLASS_NAMES = ("class", "label", "labels", "target", "y", "group", "cluster", "community", "modularity_class")


def describe_notes(notes: dict[str, Any]) -> list[str]:
    """What reading did to the input, in short lines."""
    lines = []
    if "end_columns" in notes:
        lines.append("edges from {!r} to {!r}".format(*notes["end_columns"]))
    if "matrix" in notes:
        lines.append("edges from a matrix of {:,} rows and {:,} columns".format(*notes["matrix"]))
    if "partners" in notes:
        lines.append(f"features from {notes['ties']:,} ties to {notes['partners']:,} nodes of the second kind")
    if notes.get("weight_column"):
        lines.append(f"edge weights from {notes['weight_column']!r}")
    if unused := notes.get("unused_edge_columns"):
        is_settled = notes.get("weight_column") or "in_tensors" in notes
        advice = "" if is_settled else " (name any weight with --weight-column)"
        lines.append(f"edge columns ignored: {list_names(unused)}{advice}")
    lines += [_counted(text, notes[name]) for name, text in COUNTED.items() if notes.get(name)]
    lines += [f"{text}: {', '.join(map(repr, notes[name]))}" for name, text in DOUBTFUL_IDS.items() if name in notes]
    if notes.get("components"):
        line = _counted("{} connected component(s)", notes["components"])
        if notes["isolated_nodes"]:
            line += _counted(", counting {} isolated node(s)", notes["isolated_nodes"])
        lines.append(line)
    return lines + _describe_columns(notes.get("columns", {}))


def _describe_columns(columns: dict[str, str]) -> list[str]:
    lines = []
    uses: dict[str, list[str]] = {}
    for name, use in columns.items():
        uses.setdefault(use, []).append(name)
    for use, names in uses.items():
        # Every column of words is named, since any of them could be the class.
        shown = list_names(names, len(names) if use in ("category", "text") else 8)
        shown += f" ({len(names):,} columns)" if len(names) > 8 else ""
        lines.append(f"features from {FEATURE_KINDS[use]}: {shown}" if use in FEATURE_KINDS else f"{shown}: {use}")
    for name, use in columns.items():
        if use in FEATURE_KINDS and use != "count" and name.lower() in CLASS_NAMES:
            lines.append(f"{name!r} is used as a feature: if it is the class, pass --labels {name}")
    return lines


def _counted(text: str, count: int) -> str:
    return text.format(f"{count:,}").replace("(s)", "" if count == 1 else "s")
