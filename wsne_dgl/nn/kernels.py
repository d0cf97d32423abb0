"""The whole-graph product on a bfloat16 host table, compiled so that memory is its only limit.

NumPy has no bfloat16, so tables come as uint16: a bfloat16 is the upper half of a float32.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils

from wsne_dgl.nn.operator import OperatorArrays
from wsne_dgl.nn.rows import CACHE_LINE
from wsne_dgl.utils.jit import kernel

# numba supplies an intrinsic's first argument, which its type hints do not say.
intrinsic: Any = extending.intrinsic

LINE = CACHE_LINE // 2  # bfloat16 values in a cache line
AHEAD = 32  # neighbours: enough rows in flight to cover the latency of memory. 16 is a third slower
ROWS_IN_CACHE = 16  # summed in float32 before they are rounded and stored


def _address(context: Any, builder: Any, array_type: Any, array: Any, index: Any, kind: ir.Type) -> Any:
    """A pointer to a flat array's item, as one to `kind`."""
    data = context.make_array(array_type)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [index]), kind.as_pointer())


@intrinsic
def _add_line(typing: Any, sums: Any, place: Any, weight: Any, values: Any, start: Any) -> Any:
    """sums[place : place + LINE] += weight × values[start : start + LINE], in the processor's widest vectors.

    numba's own loop tests for overlap and for a remainder at every neighbour, which takes longer than the sum does.
    """
    halves, words, floats = (ir.VectorType(kind, LINE) for kind in (ir.IntType(16), ir.IntType(32), ir.FloatType()))

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        sums, place, weight, values, start = arguments
        target = _address(context, builder, signature.args[0], sums, place, floats)
        source = _address(context, builder, signature.args[3], values, start, halves)
        bits = builder.shl(builder.zext(builder.load(source, align=2), words), words([16] * LINE))
        first_lane = builder.insert_element(floats(None), weight, ir.IntType(32)(0))
        weights = builder.shuffle_vector(first_lane, first_lane, words(None))
        product = builder.fmul(weights, builder.bitcast(bits, floats), flags=["contract"])
        builder.store(builder.fadd(builder.load(target, align=4), product, flags=["contract"]), target, align=4)
        return context.get_dummy_value()

    return types.void(sums, types.intp, types.float32, values, types.intp), generate


@intrinsic
def _prefetch(typing: Any, array: Any, index: Any) -> Any:
    """Start loading the cache line of a flat array's item."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _address(context, builder, signature.args[0], arguments[0], arguments[1], ir.IntType(8))
        flag = ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, flag, flag, flag])
        function = builder.module.declare_intrinsic("llvm.prefetch", [cgutils.voidptr_t], kind)
        for_reading, into_every_cache, of_data = flag(0), flag(3), flag(1)
        builder.call(function, [address, for_reading, into_every_cache, of_data])
        return context.get_dummy_value()

    return types.void(array, types.intp), generate


@kernel(inline="always")
def _widen(half: np.uint16) -> np.float32:
    return np.uint32(np.uint32(half) << np.uint32(16)).view(np.float32)


@kernel(inline="always")
def _narrow(value: np.float32) -> np.uint16:
    """To the nearest, and to the even one of two, as torch rounds."""
    bits = np.float32(value).view(np.uint32)
    return np.uint16((bits + np.uint32(0x7FFF) + ((bits >> np.uint32(16)) & np.uint32(1))) >> np.uint32(16))


@kernel(fastmath={"contract"})
def sum_rows(operator: OperatorArrays, table: np.ndarray, start: int, out: np.ndarray) -> None:
    """Write the rows of operator·table from `start` on to the float32 `out`."""
    indptr, indices, edge_weights, scale, self_share = operator
    width, last_entry = table.shape[1], len(indices) - 1
    values, sums = table.reshape(-1), out.reshape(-1)

    def add(row: int, weight: np.float32, node: int, coming: int) -> None:
        """Add a node's values to a row of the sums, and start loading those of a node that comes later."""
        for line in range(width // LINE):
            _prefetch(values, coming * width + line * LINE)
            _add_line(sums, row * width + line * LINE, weight, values, node * width + line * LINE)
        if width % LINE:  # rows then straddle lines
            _prefetch(values, coming * width + width // LINE * LINE)
            _prefetch(values, coming * width + width - 1)
            for column in range(np.uint64(width // LINE * LINE), np.uint64(width)):
                out[row, column] += weight * _widen(table[node, column])

    sums[:] = 0
    for row in range(len(out)):
        node = start + row
        add(row, np.float32(self_share + (1 - self_share) * scale[node] ** 2), node, node + 2)
        row_scale = np.float32((1 - self_share) * scale[node])
        for entry in range(indptr[node], indptr[node + 1]):
            # Unsigned indices spare numba's test for negative ones.
            neighbor = indices[np.uint64(entry)]
            coming = indices[np.uint64(min(entry + AHEAD, last_entry))]
            _prefetch(scale, coming)
            weight = row_scale * scale[np.uint64(neighbor)]
            if len(edge_weights):
                weight *= edge_weights[np.uint64(entry)]
            add(row, weight, neighbor, coming)


@kernel(fastmath={"contract"})
def hop_rows(
    operator: OperatorArrays,
    table: np.ndarray,
    factor: np.float32,
    addend: np.ndarray,
    weight: np.float32,
    start: int,
    out: np.ndarray,
) -> None:
    """Write the rows of factor·operator·table + weight·addend from `start` on to the bfloat16 `out`."""
    # A vector that straddles two cache lines is slow to store, which costs a third more time in all.
    size = ROWS_IN_CACHE * table.shape[1]
    memory = np.empty(size + LINE, np.float32)
    first_aligned = -np.int64(memory.ctypes.data) % CACHE_LINE // memory.itemsize
    buffer = memory[first_aligned : first_aligned + size].reshape(ROWS_IN_CACHE, -1)
    addend = addend if weight else table  # whose own rows are in the cache
    for first in range(0, len(out), ROWS_IN_CACHE):
        sums = buffer[: len(out) - first]
        sum_rows(operator, table, start + first, sums)
        for row in range(len(sums)):
            added, target = addend[start + first + row], out[first + row]
            for column in range(table.shape[1]):
                target[column] = _narrow(factor * sums[row, column] + weight * _widen(added[column]))
