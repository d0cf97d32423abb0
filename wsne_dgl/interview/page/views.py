"""What the browser is told, as JSON values. A node is known to it by its position, since ids can be of any type."""

from typing import Any

import numpy as np
import pandas as pd

from wsne_dgl.interview.page.glance import Glance
from wsne_dgl.interview.page.sitting import Sitting
from wsne_dgl.interview.page.words import words_in
from wsne_dgl.report.clusters import colour, describe_clusters, largest_first, ranked_by_size
from wsne_dgl.report.nodes import captions, search
from wsne_dgl.runs.run import Run

# What fits beside a question or in a list before a person would rather search.
LISTED_CLUSTERS = 40
LISTED_MEMBERS = 50
LISTED_NEIGHBORS = 4
RECENT_ANSWERS = 20
# The clusters have settled when the latest answers were nearly all foreseen and moved few of the nodes. Questions are
# chosen to be hard, so surprises may never stop: it is also enough that they moved a sliver of an average cluster.
SETTLING_ANSWERS = 10
NEARLY_ALL = 0.85
FEW_NODES = 0.02
SLIVER = 0.05


def state(sitting: Sitting) -> dict[str, Any]:
    """Everything on the page but its dialogs."""
    glance, interview = sitting.glance(), sitting.interview
    run, numbers = sitting.labelled(glance.labels), ranked_by_size(glance.sizes)
    return {
        "opening": sitting.opening,
        "answers": sitting.n_answers,
        "saved": sitting.is_saved,
        "nodes": len(run.ids),
        "question": _question(sitting, run),
        "gauge": _gauge(sitting, len(numbers)),
        "grain": interview.grain,
        "grains": {name: int(count) for name, count in interview.grains_.items()},
        "n_clusters": len(numbers),
        "clusters": _clusters(sitting, run, numbers, glance),
    }


def members(sitting: Sitting, cluster: int | None, query: str, *, doubtful_first: bool, start: int) -> dict[str, Any]:
    """One page of the nodes that match the query, in one cluster or in all."""
    run = sitting.current
    nodes = np.arange(len(run.ids)) if cluster is None else np.flatnonzero(run.labels == cluster)
    order = np.argsort(run.confidence[nodes] if doubtful_first else -run.confidence[nodes], kind="stable")
    found = search(run, query, nodes[order])
    page, names = found[start : start + LISTED_MEMBERS], run.names_by_number
    rows = []
    for node, caption in zip(page.tolist(), captions(run, page, length=300), strict=True):
        number = int(run.labels[node])
        row = {"node": node, "id": str(run.ids[node]), "caption": caption, "confidence": float(run.confidence[node])}
        rows.append(row | {"cluster": {"number": number, "name": names.get(number, ""), "colour": colour(number)}})
    return {"total": len(found), "rows": rows}


def destinations(sitting: Sitting, node: int, query: str) -> list[dict[str, Any]]:
    """The clusters that a node could move to: by name or number, then by their members' text, or the nearest."""
    run, wanted = sitting.current, query.strip().lower()
    if wanted:
        named = [number for number, name in run.names_by_number.items() if wanted in name.lower()]
        numbered = [number for number in largest_first(run.labels).tolist() if str(number) == wanted]
        holding = largest_first(run.labels[search(run, query, np.arange(len(run.ids)))])
        numbers = pd.unique(np.array([*numbered, *named, *holding], np.int64))
    else:
        numbers = pd.unique(run.labels[np.argsort(-(run.embedding @ run.embedding[node]))])
    return _clusters(sitting, run, numbers[numbers != run.labels[node]], Glance.exact(run.labels))


def _clusters(sitting: Sitting, run: Run, numbers: np.ndarray, glance: Glance) -> list[dict[str, Any]]:
    has_text = bool(run.context and run.context.shown)
    return [
        {
            "number": cluster.number,
            "name": cluster.name,
            "colour": colour(cluster.number),
            "size": int(glance.sizes[cluster.number]),
            "estimated": glance.is_estimate,
            "typical": cluster.typical,
            "words": sitting.vocabulary.telling(run.labels, cluster.number) if has_text else cluster.telling,
        }
        for cluster in describe_clusters(run, numbers[:LISTED_CLUSTERS])
    ]


def _question(sitting: Sitting, run: Run) -> dict[str, Any] | None:
    if sitting.undone is not None:
        pair = sitting.undone
    elif (ids := sitting.interview.next_pair()) is not None:
        pair = np.array([run.ids.get_loc(name) for name in ids])
    else:
        return None
    fields = run.context.fields(pair) if run.context else pd.DataFrame(index=range(2))
    first, second = (words_in(" ".join(row)) for row in fields.to_numpy())
    neighbors = [_neighbors(run, node) for node in pair]
    common = np.intersect1d(neighbors[0], neighbors[1])
    return {
        "nodes": pair.tolist(),
        "ids": [str(name) for name in run.ids[pair]],
        "fields": [{"name": name, "values": values.tolist()} for name, values in fields.items() if any(values)],
        "shared_words": sorted(first & second),
        "neighbors": [_listed_neighbors(run, nodes, common) for nodes in neighbors],
        "linked": bool(pair[1] in neighbors[0] or pair[0] in neighbors[1]),
        "repeat": sitting.undone is None and bool(sitting.interview.is_repeat_),
    }


def _neighbors(run: Run, node: int) -> np.ndarray:
    if run.context is None:
        return np.empty(0, int)
    adjacency = run.context.adjacency
    return adjacency.indices[adjacency.indptr[node] : adjacency.indptr[node + 1]]


def _listed_neighbors(run: Run, nodes: np.ndarray, common: np.ndarray) -> list[dict[str, Any]]:
    """Those that both nodes have come first."""
    is_common = np.isin(nodes, common)
    order = np.argsort(~is_common, kind="stable")[:LISTED_NEIGHBORS]
    lines = captions(run, nodes[order])
    return [{"caption": line, "common": bool(flag)} for line, flag in zip(lines, is_common[order], strict=True)]


def _gauge(sitting: Sitting, n_clusters: int) -> dict[str, Any]:
    """Answers of earlier sittings were replayed all at once, so only this one's are measured."""
    answers = sitting.interview.answers_.dropna(subset=["foreseen"]).tail(RECENT_ANSWERS)
    foreseen, moved = answers["foreseen"].to_numpy(bool), answers["moved"].to_numpy(int)
    settled = None
    if len(answers) >= SETTLING_ANSWERS:
        share_moved = moved[-SETTLING_ANSWERS:].sum() / len(sitting.interview.node_ids_)
        is_predictable = foreseen.mean() >= NEARLY_ALL and share_moved <= FEW_NODES
        settled = bool(is_predictable or share_moved <= SLIVER / n_clusters)
    return {"foreseen": foreseen.tolist(), "moved": moved.tolist(), "settled": settled, "slots": RECENT_ANSWERS}
