"""Keeping FAISS's searches on the device that the user named."""

import ctypes
from contextlib import AbstractContextManager
from functools import cache
from typing import TYPE_CHECKING

from wsne_dgl.clustering.nearest import using_gpu

if TYPE_CHECKING:
    import torch


def searches_on(device: "str | torch.device") -> AbstractContextManager[None]:
    """Within the block, large searches use this device. Nothing imports torch until there is one."""

    @cache
    def find_gpu() -> int | None:
        if str(device) == "cpu" or not has_nvidia_driver():
            return None
        from wsne_dgl.training.devices import resolve_device

        return resolve_device(device).index

    return using_gpu(find_gpu)


def has_nvidia_driver() -> bool:
    """Without it there is no GPU, which is much quicker to learn this way than from torch."""
    try:
        ctypes.CDLL("libcuda.so.1")  # FAISS's GPU builds are for Linux
    except OSError:
        return False
    return True
