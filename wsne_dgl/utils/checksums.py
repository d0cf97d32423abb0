"""Checksums of large arrays and files."""

import zlib

import numpy as np

from wsne_dgl.utils.threads import parallel_map

BLOCK_BYTES = 1 << 26  # saved runs hold checksums of blocks of this size, so it must not change


def array_checksums(array: np.ndarray) -> list[int]:
    """The CRC-32 of each block of the array's bytes, so that threads can share the work."""
    data = np.ascontiguousarray(array).reshape(-1).view(np.uint8)
    blocks = [data[start : start + BLOCK_BYTES].data for start in range(0, len(data), BLOCK_BYTES)]
    return parallel_map(zlib.crc32, blocks)
