"""What each term of a formula means: the statistics it adds to a model, under statnet's names."""

import inspect
import math
from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse as sp

from wsne_dgl.data.graph import Graph
from wsne_dgl.errors import InputError
from wsne_dgl.io.tables.table import MISSING
from wsne_dgl.methods.ergm.formula import Value, as_list, parse_formula

MAX_LEVELS = 200  # each level is a coefficient, and a column of one value per node
MISSING_WORDS = set(MISSING) - {"none", "-"}  # those two are ordinary levels, as of a party or a sign


class Kind(IntEnum):
    """The ways in which an edge i→j can change a statistic. Up to DIFFERENCE, no other edge matters."""

    EDGES = 0
    SUM = 1
    MATCH = 2
    DIFFERENCE = 3
    MUTUAL = 4
    STAR = 5
    TRIANGLE = 6
    GWESP = 7


class Model(NamedTuple):
    """p statistics, as the arrays that the compiled kernels read."""

    kinds: np.ndarray  # (p,) of Kind
    parameters: np.ndarray  # (p,) a star's size, gwesp's 1 − exp(−decay), or a difference's power
    attributes: np.ndarray  # (n, p) each node's value, for the statistics that read one

    @property
    def independent(self) -> np.ndarray:
        """(p,) whether a statistic leaves the pairs of nodes independent of one another."""
        return self.kinds <= Kind.DIFFERENCE


@dataclass(frozen=True)
class Statistic:
    """One column of a `Model`."""

    name: str
    kind: Kind
    parameter: float = 0.0
    attribute: np.ndarray | float = 0.0


def build_model(formula: str, graph: Graph) -> tuple[list[str], Model]:
    """The names of a formula's statistics, and their model on the nodes of `graph`."""
    statistics: list[Statistic] = []
    for call in parse_formula(formula):
        if call.name not in TERMS:
            raise InputError(f"unknown term {call.name!r}: the terms are {', '.join(TERMS)}")
        try:
            arguments = inspect.signature(TERMS[call.name]).bind(graph, *call.positional, **call.named)
        except TypeError as error:
            raise InputError(f"the term {call.name} cannot take these arguments: {error}") from None
        added = TERMS[call.name](*arguments.args, **arguments.kwargs)
        if not added:
            raise InputError(f"the term {call.name} has no statistic: it is left with no level or size")
        statistics += added
    names = pd.Index([statistic.name for statistic in statistics])
    if names.has_duplicates:
        raise InputError(f"the formula has {names[names.duplicated()][0]!r} twice")
    return list(names), Model(
        np.array([statistic.kind for statistic in statistics], np.int64),
        np.array([statistic.parameter for statistic in statistics], np.float64),
        np.column_stack([np.full(graph.n_nodes, statistic.attribute, np.float64) for statistic in statistics]),
    )


def edges(graph: Graph) -> list[Statistic]:
    return [Statistic("edges", Kind.EDGES)]


def mutual(graph: Graph) -> list[Statistic]:
    if not graph.directed:
        raise InputError("the term mutual needs a directed graph")
    return [Statistic("mutual", Kind.MUTUAL)]


def triangle(graph: Graph) -> list[Statistic]:
    return [Statistic("triangle", Kind.TRIANGLE)]


def kstar(graph: Graph, k: Value) -> list[Statistic]:
    if graph.directed:
        raise InputError("the term kstar needs an undirected graph")
    sizes = [_number(size, "the size of a kstar", low=1, high=20) for size in as_list(k)]
    if not all(size.is_integer() for size in sizes):
        raise InputError(f"the size of a kstar must be a whole number, found {k!r}")
    return [Statistic(f"kstar{size:g}", Kind.STAR, size) for size in sizes]


def gwesp(graph: Graph, decay: Value, fixed: Value = True) -> list[Statistic]:
    if not _flag(fixed, "fixed"):
        raise InputError("the decay of gwesp cannot be estimated: write gwesp(0.25, fixed=TRUE)")
    decay = _number(decay, "the decay of gwesp", low=0, high=20)
    term = "gwesp.OTP" if graph.directed else "gwesp"  # outgoing two-paths
    return [Statistic(f"{term}.fixed.{decay:g}", Kind.GWESP, -math.expm1(-decay))]


def nodecov(graph: Graph, attr: Value) -> list[Statistic]:
    return [Statistic(f"nodecov.{attr}", Kind.SUM, attribute=_numeric_column(graph, attr))]


def absdiff(graph: Graph, attr: Value, pow: Value = 1.0) -> list[Statistic]:
    power = _number(pow, "the power of absdiff", low=0.1, high=10)
    name = f"absdiff.{attr}" if power == 1 else f"absdiff{power:g}.{attr}"
    return [Statistic(name, Kind.DIFFERENCE, power, _numeric_column(graph, attr))]


def nodefactor(graph: Graph, attr: Value, *, levels: Value = -1.0) -> list[Statistic]:
    members = _level_members(_column(graph, attr), levels)
    return [Statistic(f"nodefactor.{attr}.{level}", Kind.SUM, attribute=mask) for level, mask in members.items()]


def nodematch(graph: Graph, attr: Value, diff: Value = False, *, levels: Value = True) -> list[Statistic]:
    # A node outside the chosen levels holds NaN, which matches nothing.
    column = _column(graph, attr)
    if _flag(diff, "diff"):
        return [
            Statistic(f"nodematch.{attr}.{level}", Kind.MATCH, attribute=np.where(mask, 1, np.nan))
            for level, mask in _level_members(column, levels).items()
        ]
    codes = np.where(column.isin(_chosen_levels(column, levels)), column.factorize()[0], np.nan)
    return [Statistic(f"nodematch.{attr}", Kind.MATCH, attribute=codes)]


TERMS: dict[str, Callable[..., list[Statistic]]] = {
    term.__name__: term for term in (edges, mutual, triangle, kstar, gwesp, nodecov, nodefactor, nodematch, absdiff)
}


def _number(value: Value, what: str, low: float, high: float) -> float:
    if not isinstance(value, float) or not low <= value <= high:
        raise InputError(f"{what} must be a number from {low} to {high}, found {value!r}")
    return value


def _flag(value: Value, what: str) -> bool:
    if not isinstance(value, bool):
        raise InputError(f"{what} must be TRUE or FALSE, found {value!r}")
    return value


def _column(graph: Graph, name: Value) -> pd.Series:
    """A column of the node table, or of a feature matrix, whose columns are x0, x1, … unless they have names."""
    if graph.node_table is not None:
        names = [str(label) for label in graph.node_table.columns]
    elif graph.features is not None:
        names = graph.feature_names or [f"x{place}" for place in range(graph.features.shape[1])]
    else:
        raise InputError(f"the formula reads the node column {name!r}, but the graph has no node features")
    if not isinstance(name, str) or name not in names:
        raise InputError(f"the nodes have no column {name!r}: the columns are {', '.join(map(repr, names[:20]))}")
    place = names.index(name)
    if graph.node_table is not None:
        column = graph.node_table.iloc[:, place]
    else:
        column = pd.Series(sp.csr_array(graph.features[:, [place]]).toarray().ravel())  # type: ignore[index]
    _refuse_missing(column, name, graph.ids)
    return column.rename(name)


def _refuse_missing(column: pd.Series, name: str, ids: pd.Index) -> None:
    """As a level, a word such as NA would make all the nodes of unknown value match one another."""
    words = [level for level in column.unique() if isinstance(level, str) and level.strip().lower() in MISSING_WORDS]
    missing = column.isna() | column.isin(words)
    if missing.any():
        advice = f": it holds {words[0]!r}, so fill that in, or rename it if it is a real level" if words else ""
        raise InputError(f"the column {name!r} has no value for node {ids[missing.argmax()]}{advice}")


def _numeric_column(graph: Graph, name: Value) -> np.ndarray:
    column = _column(graph, name)
    if not pd.api.types.is_numeric_dtype(column):
        raise InputError(f"the column {name!r} is not numeric: use nodefactor or nodematch for categories")
    return column.to_numpy(np.float64)


def _chosen_levels(column: pd.Series, levels: Value) -> list:
    """statnet's `levels`: TRUE for all, names, or places in sorted order from 1, where negative ones are left out."""
    present = column.drop_duplicates().sort_values().tolist()
    if levels is True:
        return present
    by_name = {_level_name(level): level for level in present}
    by_place = dict(enumerate(present, start=1))
    wanted = as_list(levels)
    places = [item for item in wanted if isinstance(item, float)]
    if all(item in by_name for item in wanted):
        return [by_name[str(item)] for item in wanted]
    if places == wanted and all(place in by_place for place in places):
        return [by_place[int(place)] for place in places]
    if places == wanted and all(-place in by_place for place in places):
        return [level for place, level in by_place.items() if -place not in places]
    raise InputError(f"levels must be names in {column.name!r}, or places from 1 to {len(present)}, found {levels!r}")


def _level_members(column: pd.Series, levels: Value) -> dict[str, np.ndarray]:
    chosen = _chosen_levels(column, levels)
    if len(chosen) > MAX_LEVELS:
        raise InputError(f"the column {column.name!r} has {len(chosen):,} levels, and a term takes up to {MAX_LEVELS}")
    return {_level_name(level): (column == level).to_numpy(bool) for level in chosen}


def _level_name(level: object) -> str:
    if isinstance(level, bool):
        return str(level).upper()
    return str(level).removesuffix(".0") if isinstance(level, float) else str(level)
