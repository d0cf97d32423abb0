"""The arrays inside a pickle, recovered without unpickling it.

The opcodes are only read, by `pickletools`. A class or function that the file names stays a string, and a call to it
becomes a `Call` record, so nothing is imported or run.
"""

import pickletools
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp

from wsne_dgl.errors import InputError

CONSTANTS = {"NONE": None, "NEWTRUE": True, "NEWFALSE": False}
COLLECTIONS = {"LIST": list, "TUPLE": tuple, "DICT": dict}
PASSIVE = ("PROTO", "FRAME", "STOP")


@dataclass(eq=False)
class Call:
    """What unpickling would have built."""

    name: Any
    arguments: Any
    state: Any = None
    items: dict[Any, Any] = field(default_factory=dict)


def read_pickled(path: Path) -> Any:
    """A NumPy array, a CSR matrix or a dict of lists."""
    value = _describe(path.read_bytes())
    if not isinstance(value, Call):
        return value
    if str(value.name).endswith("defaultdict"):
        return value.items
    if not isinstance(value.state, dict):
        return _array(value)
    if "csr_" not in f"{value.name} {value.arguments}":
        raise InputError(f"{path.name} holds no array")
    parts = tuple(_array(value.state[part]) for part in ("data", "indices", "indptr"))
    return sp.csr_array(parts, shape=value.state["_shape"])


def _array(call: Call) -> np.ndarray:
    if str(call.name).endswith("._frombuffer"):
        data, dtype, shape, order = call.arguments
    elif str(call.name).endswith("multiarray._reconstruct"):
        _, shape, dtype, fortran, data = call.state
        order = "F" if fortran else "C"
    else:
        raise InputError(f"expected an array, found a pickled {str(call.name)[:60]}")
    data = data.arguments[0] if isinstance(data, Call) else data  # protocol 2 spells bytes as a call to encode
    kind = np.dtype(dtype.state[1] + dtype.arguments[0])
    if kind.kind not in "biuf":
        raise InputError(f"expected an array of numbers, found {kind}")
    return np.frombuffer(data.encode("latin-1") if isinstance(data, str) else data, kind).reshape(shape, order=order)


def _describe(data: bytes) -> Any:
    stack: list[Any] = []
    marks: list[int] = []
    memo: dict[Any, Any] = {}

    def pop_from(start: int) -> list[Any]:
        items, stack[start:] = stack[start:], []
        return items

    for opcode, argument, _ in pickletools.genops(data):
        name = opcode.name
        if name == "MARK":
            marks.append(len(stack))
        elif name in ("BINPUT", "LONG_BINPUT", "PUT", "MEMOIZE"):
            memo[len(memo) if argument is None else argument] = stack[-1]
        elif name in ("BINGET", "LONG_BINGET", "GET"):
            stack.append(memo[argument])
        elif name in ("GLOBAL", "STACK_GLOBAL"):
            stack.append(".".join(pop_from(-2) if argument is None else str(argument).split()))
        elif name in ("REDUCE", "NEWOBJ"):
            stack.append(Call(*pop_from(-2)))
        elif name == "BUILD":
            state = stack.pop()
            stack[-1].state = state
        elif name.removeprefix("EMPTY_") in COLLECTIONS:
            items = [] if name.startswith("EMPTY_") else pop_from(marks.pop())
            stack.append(COLLECTIONS[name.removeprefix("EMPTY_")](items))
        elif name in ("TUPLE1", "TUPLE2", "TUPLE3"):
            stack.append(tuple(pop_from(-int(name[-1]))))
        elif name in ("APPEND", "APPENDS"):
            items = pop_from(-1 if name == "APPEND" else marks.pop())
            stack[-1].extend(items)
        elif name in ("SETITEM", "SETITEMS"):
            items = pop_from(-2 if name == "SETITEM" else marks.pop())
            mapping = stack[-1].items if isinstance(stack[-1], Call) else stack[-1]
            mapping.update(zip(items[::2], items[1::2], strict=True))
        elif name in CONSTANTS or (opcode.arg and opcode.stack_after and not opcode.stack_before):
            stack.append(CONSTANTS.get(name, argument))
        elif name not in PASSIVE:
            raise InputError(f"it holds something other than arrays (opcode {name})")
    return stack[-1]
