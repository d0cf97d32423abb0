"""Questions about a whole column, which the readers ask to tell what it holds."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wsne_dgl.data.arrow import Column, is_text, matches

FIRST_CELLS = 100  # show what kind of column it is; every cell is checked as it is converted
EXACT_BELOW = 2**53  # whole numbers from here on lose digits as floats


def all_match(text: Column, pattern: str, *, if_empty: bool = False) -> bool:
    """Whether every cell that is not missing fits the pattern. `if_empty` is the answer where there is none."""
    answer = pc.all(matches(text, pattern)).as_py()
    return if_empty if answer is None else answer


def any_match(text: Column, pattern: str) -> bool:
    return bool(pc.any(matches(text, pattern)).as_py())


def share_matching(text: Column, pattern: str) -> float:
    return pc.mean(matches(text, pattern)).as_py() or 0.0


def has_words_type(column: Column) -> bool:
    """Whether the source keeps the column as text or as categories."""
    return is_text(column) or pa.types.is_dictionary(column.type)


def are_whole(values: np.ndarray) -> bool:
    return bool((np.abs(values) < EXACT_BELOW).all() and (values == np.round(values)).all())


def counts_up(values: np.ndarray | Sequence[str]) -> bool:
    """Whether integers, or cells of text, are 0, 1, 2 and so on, or the same from 1."""
    if isinstance(values, np.ndarray):
        return values[0] in (0, 1) and bool((np.diff(values) == 1).all())
    return any(list(values) == [str(start + place) for place in range(len(values))] for start in (0, 1))
