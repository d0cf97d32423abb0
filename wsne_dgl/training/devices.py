"""Where the model runs, and whether the job fits there."""

import os
import warnings
from pathlib import Path

import psutil
import torch

from wsne_dgl.errors import InputError
from wsne_dgl.utils.files import GIB


def resolve_device(name: str | torch.device) -> torch.device:
    """The name "auto" is CUDA when torch can use it. Under torchrun, CUDA with no number is the local rank's GPU."""
    if name == "auto":
        device = _named_device("cuda" if torch.cuda.is_available() else "cpu")
        if problem := _why_unusable(device):
            warnings.warn(f"running on the CPU, because {problem}", stacklevel=2)
            return torch.device("cpu")
        return device
    device = _named_device(name)
    if problem := _why_unusable(device):
        raise InputError(problem)
    return device


def _named_device(name: str | torch.device) -> torch.device:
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


def _why_unusable(device: torch.device) -> str | None:
    """torch counts a GPU as available even when its build has no kernels for it, so try one."""
    if device.type == "cpu":
        return None
    try:
        torch.ones(1, device=device).sum().item()
    except RuntimeError as error:
        return f"torch {torch.__version__} cannot run on {device}: {str(error).splitlines()[0]}"
    return None


def has_fast_bfloat16(device: torch.device) -> bool:
    """Whether the hardware multiplies bfloat16 natively. Emulated, it is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device) >= (8, 0)
    is_supported = getattr(torch.cpu, "_is_avx512_bf16_supported", None)  # older releases cannot say
    return is_supported is not None and is_supported()


def free_memory(device: torch.device) -> int:
    """Bytes that this process can still use on the device."""
    if device.type == "cuda":
        # The driver counts torch's cache as used, but torch will hand it out again.
        cached = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
        return torch.cuda.mem_get_info(device)[0] + cached
    container_limit = Path("/sys/fs/cgroup/memory.max")
    limit = container_limit.read_text().strip() if container_limit.exists() else "max"
    available = psutil.virtual_memory().available
    return available if limit == "max" else min(available, int(limit) - psutil.Process().memory_info().rss)


def require_space(needed: float, available: float, what: str) -> None:
    """Refuse a job that needs more bytes of `what` than there are."""
    if needed > available:
        raise InputError(f"this job needs about {needed / GIB:,.1f} GiB of {what}, and {available / GIB:,.1f} are free")
