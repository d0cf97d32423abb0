"""Checks of the numbers that users give as parameters."""

import math
from numbers import Integral, Real
from typing import Any

from wsne_dgl.errors import InputError


def check_count(name: str, value: Any, least: int = 1) -> None:
    """Refuse anything but a whole number of at least `least`."""
    if not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} must be a whole number of at least {least}, found {value!r}")


def check_number(
    name: str, value: Any, *, at_least: float = -math.inf, above: float = -math.inf, below: float = math.inf
) -> None:
    """Refuse anything but a finite number within the bounds that are given."""
    if isinstance(value, Real) and at_least <= float(value) and above < float(value) < below:
        return
    bounds = {"of at least": at_least, "above": above, "below": below}
    wanted = " and ".join(f"{words} {bound:g}" for words, bound in bounds.items() if math.isfinite(bound))
    raise InputError(f"{name} must be a number {wanted}, found {value!r}")
