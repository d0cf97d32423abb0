"""The pairs of records that may be one entity, and what is known about each."""

from dataclasses import dataclass
from typing import Self

import numpy as np


@dataclass(frozen=True)
class Candidates:
    """Pairs with their similarity columns: all that the pair model and the clustering need of the records."""

    n_records: int
    pairs: np.ndarray  # (m, 2) int32, lower record first, sorted
    names: list[str]  # of the columns, as "field: measure"
    columns: np.ndarray  # (len(names), m) float16; 0 where a field is empty
    lookalike: np.ndarray  # (m,) bool: near enough that a person might be asked about the pair
    start: np.ndarray  # (m,) float16 log odds of a match, before any judgement
    # (c, 3): a record that is left out of the pairs, and two that read exactly the same and stand in for it
    copies: np.ndarray

    def find(self, pairs: np.ndarray) -> np.ndarray:
        """The row of each of (k, 2) record positions, in either order, or -1 for a pair that is no candidate."""
        if len(self.pairs) == 0:
            return np.full(len(pairs), -1)
        known, wanted = pair_keys(self.pairs), pair_keys(pairs)
        rows = np.searchsorted(known, wanted).clip(max=len(known) - 1)
        return np.where(known[rows] == wanted, rows, -1)

    def among(self, records: np.ndarray) -> Self:
        """The pairs of these records, which are renumbered in the order given."""
        places = np.full(self.n_records, -1, np.int32)
        places[records] = np.arange(len(records))
        pairs = np.sort(places[self.pairs])
        rows = np.flatnonzero(pairs[:, 0] >= 0)
        rows = rows[np.argsort(pair_keys(pairs[rows]))]
        columns, lookalike, start = self.columns[:, rows], self.lookalike[rows], self.start[rows]
        copies = places[self.copies]
        copies = copies[(copies >= 0).all(axis=1)]
        return type(self)(len(records), pairs[rows], self.names, columns, lookalike, start, copies)

    def stand_ins(self, pairs: np.ndarray) -> np.ndarray:
        """(k, 2) record positions, with each copy replaced by one of the records that stand in for it."""
        stand_in = np.tile(np.arange(self.n_records)[:, None], 2)
        stand_in[self.copies[:, 0]] = self.copies[:, 1:]
        return np.take_along_axis(stand_in, pairs, axis=0)


def pair_keys(pairs: np.ndarray) -> np.ndarray:
    """A number for each of (m, 2) positions that is the same in either order."""
    first, second = pairs.T
    return np.minimum(first, second).astype(np.int64) << 32 | np.maximum(first, second)


def distinct_pairs(pairs: np.ndarray) -> np.ndarray:
    """Each pair of two different positions once, lower first, sorted. A pair with a -1 is dropped."""
    first, second = pairs.T
    keys = pair_keys(pairs)[(first >= 0) & (second >= 0) & (first != second)]
    keys.sort()
    keys = keys[np.diff(keys, prepend=-1) != 0]
    return np.column_stack([(keys >> 32).astype(np.int32), (keys & 0xFFFFFFFF).astype(np.int32)])
