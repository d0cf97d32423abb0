"""Whether a graph is the kind of input that a model was fitted on."""

from typing import Any

import numpy as np

from wsne_dgl.data.graph import Graph
from wsne_dgl.errors import InputError

SAMPLE_EDGES = 5_000
MIN_ENTRIES = 40  # with fewer, chance decides
MIN_LIKENESS = 0.15  # public graphs have 0.3 to 0.9, and about 0 once renumbered


def check_same_recipe(recipe: dict[str, Any] | None, graph: Graph) -> None:
    """Refuse features that were not made as the model's were. `recipe` is that of the graph it was fitted on."""
    if graph.features is None or graph.recipe == recipe or (_keeps_values(recipe) and _keeps_values(graph.recipe)):
        return
    if recipe is None:
        raise InputError(
            "the model was fitted on a matrix, and a table's columns would be rescaled: give the features as a matrix"
        )
    if recipe.get("bipartite"):
        raise InputError("the model was fitted with --bipartite: give the ties between the two kinds in the same way")
    names = ", ".join(column["name"] for column in recipe["columns"][:5])
    raise InputError(f"the model was fitted on a table: give one with the same columns ({names}), not a bare matrix")


def check_same_nodes(graph: Graph, structure: np.ndarray, earlier_rows: np.ndarray) -> None:
    """Refuse a graph whose ids now name other nodes.

    Structure features are alike across the edges of the graph that they came from, and of any that has the same
    communities. After a renumbering they are no more alike there than between nodes drawn at random.
    `earlier_rows` gives each node's row of `structure`, or -1 for a new node.
    """
    rng = np.random.default_rng(0)
    n_entries = len(graph.indices)
    entries = np.arange(n_entries) if n_entries <= SAMPLE_EDGES else rng.integers(n_entries, size=SAMPLE_EDGES)
    sources = earlier_rows[np.searchsorted(graph.indptr, entries, side="right") - 1]
    targets = earlier_rows[graph.indices[entries]]
    known = (sources >= 0) & (targets >= 0)
    degrees = np.diff(graph.indptr)
    density = n_entries / graph.n_nodes**2
    # In a star or a nearly complete graph, one numbering is as good as another.
    if known.sum() < MIN_ENTRIES or density > 0.5 or 4 * int(degrees.max()) > n_entries:
        return
    weights = np.ones(len(entries)) if graph.weights is None else graph.weights[entries].astype(np.float64)
    weights = weights[known] / weights[known].sum()
    first, second = (structure[rows[known]].astype(np.float64) for rows in (sources, targets))
    first, second = first - weights @ first, second - weights @ second
    spread = np.sqrt(weights @ (first**2).sum(axis=1) * (weights @ (second**2).sum(axis=1)))
    likeness = weights @ (first * second).sum(axis=1) / max(spread, 1e-30)
    # A random graph's leading eigenvalues, which no graph's fall far below, are about 2 √((1 − density) / degree).
    least = min(MIN_LIKENESS, 0.5 * np.sqrt((1 - density) / degrees[degrees > 0].mean()))
    if -2 * MIN_LIKENESS < likeness < least:
        raise InputError(
            "the model knows nodes by their ids, and here those ids have quite other neighbours: "
            "give the nodes their earlier ids, or fit this graph afresh"
        )


def _keeps_values(recipe: dict[str, Any] | None) -> bool:
    """Whether the features are the table's own numbers, as counts and a single column of vectors are."""
    if recipe is None:
        return True
    kinds = [column["kind"] for column in recipe["columns"]]
    return not recipe.get("bipartite") and (set(kinds) <= {"count"} or kinds == ["vector"])
