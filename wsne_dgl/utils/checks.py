"""Checks of the numbers that users give as parameters."""

from numbers import Integral
from typing import Any

from wsne_dgl.errors import InputError


def check_count(name: str, value: Any, least: int = 1) -> None:
    if not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} must be a whole number of at least {least}, found {value!r}")
