"""Names of clusters. A name is tied to a few nodes rather than to a number, so it follows them into any clustering."""

import json
from collections import defaultdict
from dataclasses import asdict, dataclass, replace
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd

from wsne_dgl.constraints.judgements import Constraints
from wsne_dgl.data.node_ids import find
from wsne_dgl.runs.run import Run
from wsne_dgl.utils.atomic import atomic_file
from wsne_dgl.utils.files import reading

NAMES = "names.json"
# Enough that a few strays do not take the name with them. Odd, so that two halves cannot tie.
EXAMPLES = 15


@dataclass(frozen=True)
class Name:
    """What the user calls the cluster that holds most of `nodes`, which are ids as text. "" takes a name away."""

    name: str
    nodes: list[str]


def name_for(name: str, members: np.ndarray, ids: pd.Index, confidence: np.ndarray) -> Name:
    """Tie a name to nodes spread over the surer half of a cluster's members."""
    ranked = members[np.argsort(-confidence[members], kind="stable")]
    surer = ranked[: max(EXAMPLES, len(ranked) // 2)]
    places = np.linspace(0, len(surer) - 1, min(EXAMPLES, len(surer))).astype(int)
    return Name(name, [str(node) for node in ids[surer[places]]])


def group_names(given: Constraints, ids: pd.Index) -> list[Name]:
    """The names that came with the judgements, from a `node,group` table."""
    nodes = ids[list(given.group_names)]
    groups = defaultdict(list)
    for node, name in zip(nodes, given.group_names.values(), strict=True):
        groups[name].append(str(node))
    return [Name(name, members) for name, members in groups.items()]


def locate_names(names: list[Name], ids: pd.Index) -> list[np.ndarray]:
    """The positions of each name's nodes, without those that are no longer in the graph."""
    if not names:
        return []
    positions = find(ids, np.array(list(chain.from_iterable(name.nodes for name in names)), object))
    parts = np.split(positions, np.cumsum([len(name.nodes) for name in names[:-1]], dtype=int))
    return [part[part >= 0] for part in parts]


def holder(nodes: np.ndarray, labels: np.ndarray) -> int | None:
    """The cluster with at least half of these nodes, if there is one."""
    clusters, counts = np.unique(labels[nodes], return_counts=True)
    if len(nodes) == 0 or 2 * counts.max() < len(nodes):
        return None
    return int(clusters[counts.argmax()])


def with_names(run: Run, names: list[Name]) -> Run:
    """The run with these names over its own."""
    if not names:
        return run
    placed = place_names(names, locate_names(names, run.ids), run.labels)
    # A name whose nodes have gone to another cluster does not also stay behind.
    taken = set(placed.values())
    kept = {number: name for number, name in run.names_by_number.items() if name not in taken}
    return replace(run, names=as_list(kept | placed))


def place_names(names: list[Name], positions: list[np.ndarray], labels: np.ndarray) -> dict[int, str]:
    """The name of each cluster that has one, given each name's `positions`. The later of two wins."""
    holders = [holder(nodes, labels) for nodes in positions]
    return {cluster: name.name for cluster, name in zip(holders, names, strict=True) if cluster is not None}


def as_list(by_number: dict[int, str]) -> list[str]:
    """Names in the form of `Run.names`."""
    last = max((number for number, name in by_number.items() if name), default=-1)
    return [by_number.get(number, "") for number in range(last + 1)]


def read_names(folder: Path) -> list[Name]:
    """The names that the user gave in this run folder, oldest first."""
    if not (folder / NAMES).is_file():
        return []
    with reading(folder / NAMES, "a list of names"):
        entries = json.loads((folder / NAMES).read_bytes())
        return [Name(str(entry["name"]), [str(node) for node in entry["nodes"]]) for entry in entries]


def write_names(names: list[Name], folder: Path) -> None:
    """Replace the file whole, with a line for each name."""
    lines = ",\n".join(json.dumps(asdict(name), ensure_ascii=False) for name in names)
    with atomic_file(folder / NAMES) as temporary:
        temporary.write_text(f"[\n{lines}\n]\n", encoding="utf-8")
