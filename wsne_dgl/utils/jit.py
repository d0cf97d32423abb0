"""The one way that a function is compiled with numba."""

from collections.abc import Callable
from typing import Any

from numba import njit


def kernel(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """A decorator like `numba.njit(**options)` that releases the GIL, and keeps the machine code on disk if it can."""

    def decorate(function: Callable[..., Any]) -> Any:
        try:
            return njit(cache=True, nogil=True, **options)(function)
        except RuntimeError:  # a read-only install with no writable home: each process compiles for itself
            return njit(nogil=True, **options)(function)

    return decorate
