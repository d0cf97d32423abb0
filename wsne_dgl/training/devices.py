"""Where the model runs, and whether the job fits there."""

import os
from pathlib import Path

import psutil
import torch

from wsne_dgl.errors import InputError
from wsne_dgl.utils.files import GIB


def resolve_device(name: str | torch.device) -> torch.device:
    """The name "auto" is CUDA when there is one. Under torchrun, CUDA with no number is the local rank's GPU."""
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    kind, _, number = str(name).partition(":")
    if kind not in ("cpu", "cuda") or not (number or "0").isdigit():
        raise InputError(f"the device must be auto, cpu, cuda or cuda:N, found {name!r}")
    if kind == "cpu":
        return torch.device("cpu")
    if not torch.cuda.is_available():
        raise InputError(f"the device {name} was asked for, but torch {torch.__version__} finds no CUDA GPU")
    index = int(number or os.environ.get("LOCAL_RANK") or torch.cuda.current_device())
    if index >= torch.cuda.device_count():
        raise InputError(f"the device cuda:{index} is needed, but there are only {torch.cuda.device_count()} GPUs")
    return torch.device("cuda", index)


def has_fast_bfloat16(device: torch.device) -> bool:
    """Whether the hardware multiplies bfloat16 natively. Emulated, it is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device) >= (8, 0)
    return torch.cpu._is_avx512_bf16_supported()


def free_memory(device: torch.device) -> int:
    """Bytes that this process can still use on the device."""
    if device.type == "cuda":
        return torch.cuda.mem_get_info(device)[0]
    container_limit = Path("/sys/fs/cgroup/memory.max")
    limit = container_limit.read_text().strip() if container_limit.exists() else "max"
    available = psutil.virtual_memory().available
    return available if limit == "max" else min(available, int(limit) - psutil.Process().memory_info().rss)


def require_space(needed: float, available: float, what: str) -> None:
    if needed > available:
        raise InputError(f"this job needs about {needed / GIB:,.1f} GiB of {what}, and {available / GIB:,.1f} are free")
