"""Graphs with two kinds of node, such as users and items.

Only the first kind become nodes. They have no edges, and a sparse feature for each node of the second kind: its
partners. The recipe keeps the partners' names, so that a later graph's columns line up with a model's.
"""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from wsne_dgl.data.graph import Graph
from wsne_dgl.data.node_ids import find
from wsne_dgl.errors import InputError
from wsne_dgl.io.arrays import as_features
from wsne_dgl.io.tables.table import Table, name_words

KINDS_OF_THING = {"user", "customer", "person", "student", "patient", "author", "actor", "voter", "member", "reader"}
KINDS_OF_THING |= {"item", "product", "movie", "film", "book", "song", "track", "artist", "paper", "document", "doc"}
KINDS_OF_THING |= {"article", "word", "term", "tag", "course", "event", "group", "page", "post", "order", "store"}
KINDS_OF_THING |= {"company", "project", "drug", "disease", "gene", "cell", "place", "venue", "topic", "skill"}
KINDS_OF_THING |= {"employee", "player", "respondent", "firm", "species", "team", "city", "town", "token", "wine"}
# Stems of the words for what one node is to another of its own kind.
ROLES = ["friend", "follow", "parent", "child", "manag", "supervis", "boss", "mentor", "neighbo", "cit", "ref", "send"]
ROLES += ["receiv", "recipi", "call", "source", "target", "from", "to", "other", "partner", "contact", "left", "right"]
ROLES += ["prev", "next", "link", "dup", "match", "relat", "peer", "pay", "win", "los", "home", "away"]
ROLES += ["start", "end", "src", "dst", "dest", "tgt", "origin", "head", "tail", "ego", "alter", "subject", "object"]
SHORT_NAMES = {"uid": "user_id", "iid": "item_id", "userid": "user_id", "itemid": "item_id", "movieid": "movie_id"}
FILLER_WORDS = ("id", "ids", "idx", "index", "key", "no", "number", "name")


def two_mode_graph(incidence: Any, first_ids: pd.Index, second_ids: pd.Index) -> Graph:
    """From a matrix with a row for each node of the first kind and a column for each of the second."""
    matrix = sp.csr_array(as_features(incidence))
    if matrix.nnz and matrix.data.min() < 0:
        raise InputError(f"edge weights must not be negative, found {matrix.data.min():g}")
    notes = {"partners": len(second_ids), "ties": int(np.count_nonzero(matrix.data))}
    names = [str(name) for name in second_ids]
    return replace(Graph.without_edges(first_ids), features=matrix, feature_names=names, notes=notes)


def two_mode_from_ties(
    rows: np.ndarray, columns: np.ndarray, weights: np.ndarray | None, first_ids: pd.Index, second_ids: pd.Index
) -> Graph:
    """A tie that is listed twice counts once, or adds up if ties have weights."""
    values = np.ones(len(rows), np.float32) if weights is None else weights
    incidence = sp.csr_array((values, (rows, columns)), shape=(len(first_ids), len(second_ids)))
    incidence.sum_duplicates()
    incidence.eliminate_zeros()
    if weights is None:
        incidence.data[:] = 1
    return two_mode_graph(incidence, first_ids, second_ids)


def is_two_mode(graph: Graph) -> bool:
    """Whether the graph was read with `bipartite`."""
    return "partners" in graph.notes


def with_partners(graph: Graph, table_part: Graph | None, recipe: dict[str, Any] | None) -> Graph:
    """The features of a two-mode graph: its partners, in the order of `recipe` if given, then those of its table."""
    assert graph.features is not None and graph.feature_names is not None
    names = graph.feature_names[: graph.notes["partners"]]
    incidence = sp.csr_array(graph.features[:, : len(names)])
    incidence.resize((graph.n_nodes, len(names)))  # for the nodes that only the table has
    if recipe is not None:
        if "partners" not in recipe:
            raise InputError("the model was not fitted with --bipartite")
        places = pd.Index(recipe["partners"]).get_indexer(names)
        if (places < 0).all():
            raise InputError(f"none of the model's second kind of node, such as {recipe['partners'][0]!r}, is here")
        known = np.flatnonzero(places >= 0)
        shape = (len(names), len(recipe["partners"]))
        incidence = incidence @ sp.csr_array((np.ones(len(known), np.float32), (known, places[known])), shape=shape)
        names = recipe["partners"]

    whole = table_part or graph
    table_recipe = whole.recipe or {"columns": [], "scaling": {}}
    fitted = recipe or (table_recipe | {"bipartite": True, "partners": names})
    features, feature_names = incidence, list(names)
    if table_part is not None and table_part.features is not None:
        table = sp.csr_array(table_part.features)
        if recipe is None:  # the table and the ties each get half of a row's squared length
            fitted["table_factor"] = float(np.sqrt(incidence.power(2).sum() / max(table.power(2).sum(), 1e-30)))
        features = sp.hstack([incidence, table * fitted["table_factor"]], format="csr")
        feature_names += table_part.feature_names or []
    elif fitted["columns"]:
        raise InputError("the model was fitted with a node table as well: give it with --features")
    notes = whole.notes | {"partners": len(names)}
    return replace(whole, features=as_features(features), feature_names=feature_names, recipe=fitted, notes=notes)


def drop_second_kind(table: Table, place: int, graph: Graph) -> Table:
    """A node table without the rows that can only be about partners."""
    listed = table.node_ids(place)
    partners = pd.Index((graph.feature_names or [])[: graph.notes["partners"]])
    if (find(graph.ids, partners) >= 0).any():  # the kinds share ids, so the table is about the first
        return table
    return table.take(np.flatnonzero(find(partners, listed) < 0))


def name_two_kinds(first: str, second: str, *, are_numbered: bool = False) -> bool:
    """Whether two column names are for different kinds of thing, as user_id and item_id are.

    Two kinds share numbers far more often than names, so for numbers it is enough that one is a known kind.
    """
    words = [name_words(SHORT_NAMES.get(name.lower(), name)) for name in (first, second)]
    stems = [[word.removesuffix("s") for word in part if word not in FILLER_WORDS] for part in words]
    if not all(stems) or min(map(len, [*stems[0], *stems[1]])) == 1 or set(stems[0]) & set(stems[1]):
        return False
    are_known = [set(part) <= KINDS_OF_THING for part in stems]
    if all(are_known):
        return True
    if stems[1][0] == f"co{stems[0][0]}":  # as an author's coauthor
        return False
    has_role = any(word.startswith(tuple(ROLES)) and word not in KINDS_OF_THING for part in stems for word in part)
    return not has_role and (all(part[-1] == "id" for part in words) or (are_numbered and any(are_known)))
