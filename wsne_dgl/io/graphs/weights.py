"""Which column of an edge list is the weight, and when a column that is not named as one cannot be ignored."""

import re
from dataclasses import replace
from typing import NoReturn

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wsne_dgl.errors import InputError
from wsne_dgl.io.options import ReadOptions
from wsne_dgl.io.tables.cells import PLAIN_NUMBER, as_numbers, check_weights
from wsne_dgl.io.tables.patterns import all_match, has_words_type
from wsne_dgl.io.tables.table import Table, is_missing

WEIGHT_NAMES = ("weight", "weights", "edgeweight", "combinedscore", "strength", "value")
TIE_WORDS = {"true": "1", "yes": "1", "y": "1", "x": "1", "+": "1", "positive": "1", "pos": "1"}
TIE_WORDS |= {"false": "0", "no": "0", "n": "0", "negative": "-1", "neg": "-1"}
TIE_WORDS |= dict.fromkeys(("friend", "ally", "trust", "like"), "1")
TIE_WORDS |= dict.fromkeys(("enemy", "foe", "distrust", "dislike"), "-1")
TIE_HEADER = r"(is|are|has)?(tied?|edge|link(ed)?|connected|exists?|present|adjacent|friends?|knows|interacts?|label)"
# Signs, correlations and ratings are small, unlike offsets in time or space.
MAX_RATING, MAX_WHOLE_RATING = 10, 100
MIN_COMPLETE_NODES = 5  # fewer are all tied by chance
COMPLETE_SHARE = 0.95  # a survey of all pairs misses a few
SAMPLE_ROWS = 10_000


def weight_place(table: Table, options: ReadOptions) -> int | None:
    """The column that the user chose, or else one with a usual name, or None."""
    if options.weight_column is None:
        return table.named(WEIGHT_NAMES)
    return None if options.ignores_weights else table.select(options.weight_column)


def tie_values(table: Table, place: int, options: ReadOptions, *, blank: float = np.nan) -> np.ndarray:
    """A column of weights, in which 0, no and false mean that there is no edge. `blank` stands for an empty cell."""
    weights = _signed_values(table, place)
    if not np.isnan(blank):
        weights = np.nan_to_num(weights, nan=blank)
    if options.drop_negative:
        table.notes["negative_ties"] = table.notes.get("negative_ties", 0) + int((weights < 0).sum())
        weights = np.maximum(weights, 0)
    advice = ": leave such ties out with --drop-negative" if (weights < 0).any() else ""
    check_weights(table, place, weights, zero_allowed=True, advice=advice)
    return weights


def check_unused_columns(table: Table, places: list[int], weight: int | None, *, lists_all_pairs: bool = False) -> None:
    """Refuse to ignore a column that may say which rows are edges: signs, ties, or any beside a list of all pairs."""
    if weight is not None:  # only a sign can overrule it
        places = [place for place in places if table.keys[place] == "sign"]
    rows = np.unique(np.linspace(0, len(table) - 1, SAMPLE_ROWS).astype(np.int64))
    sample = table.take(rows) if places and len(table) else table
    for place in places:
        try:
            values = _signed_values(sample, place)
        except InputError:
            continue
        values = values[~np.isnan(values)]
        if not len(values) or values.min() == values.max():
            continue
        is_rating = np.abs(values).max() <= (MAX_WHOLE_RATING if (values % 1 == 0).all() else MAX_RATING)
        if values.min() < 0 < values.max() and is_rating:
            _refuse(table, place, "has negative values, which may mark enmity rather than a tie", " --drop-negative")
        if re.fullmatch(TIE_HEADER, table.keys[place]) and np.isin(values, [0, 1]).all():
            _refuse(table, place, "says that some pairs are not tied", "")
        if lists_all_pairs:
            _refuse(table, place, "may say which pairs are tied, as every pair of nodes has a row", "")


def lists_all_pairs(sources: np.ndarray, targets: np.ndarray, n_nodes: int) -> bool:
    """Whether nearly every pair of nodes has a row, or nearly every source is listed with every target."""
    if n_nodes < MIN_COMPLETE_NODES:
        return False
    n_sources, n_targets = (np.count_nonzero(np.bincount(ends)) for ends in (sources, targets))
    pairs = n_nodes * (n_nodes - 1) / 2
    if n_sources + n_targets == n_nodes and min(n_sources, n_targets) > 2:
        pairs = float(n_sources * n_targets)
    if len(sources) < COMPLETE_SHARE * pairs:
        return False
    low, high = np.minimum(sources, targets).astype(np.int64), np.maximum(sources, targets)
    return len(np.unique((low * n_nodes + high)[low != high])) >= COMPLETE_SHARE * pairs


def _signed_values(table: Table, place: int) -> np.ndarray:
    """Numbers, or words for a tie as numbers."""
    if not has_words_type(table.columns[place]) or all_match(table.first_cells(place), PLAIN_NUMBER):
        return as_numbers(table, place)
    text = pc.utf8_lower(table.text(place))
    words = TIE_WORDS | ({"-": "-1"} if pc.any(pc.equal(text, "+")).as_py() else {})
    found = pc.index_in(text, pa.array(words, text.type))
    if not pc.all(pc.or_(found.is_valid(), is_missing(text))).as_py():
        return as_numbers(table, place)
    numbers = pa.array(words.values(), text.type).take(found)
    return as_numbers(replace(table, columns=[numbers], names=[table.names[place]]), 0)


def _refuse(table: Table, place: int, doubt: str, further_option: str) -> NoReturn:
    name = table.names[place]
    choice = str(place + 1) if table.numbered else repr(name)
    if table.has_header and name.isidentifier():
        choice = name
    raise InputError(
        f"{table.source}: {name!r} {doubt}: use --weight-column {choice}{further_option} to keep the rows where it is "
        "above 0, or --weight-column none to make every row an edge"
    )
