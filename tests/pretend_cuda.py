"""Pretend GPUs: torch computes on the CPU, but each storage carries a device, and CUDA's rules about devices hold.

This catches a tensor or a generator in the wrong place, and counts the waits for the device. It runs no CUDA kernel,
stream or NCCL collective.
"""

import threading
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from unittest.mock import patch

import pytest
import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

CPU = torch.device("cpu")
# These need a value, or the size of a result, on the host.
WAITS = {"item", "tolist", "__bool__", "__int__", "__float__", "__index__", "nonzero", "unique", "bincount"}
MAY_MIX_DEVICES = {"copy_", "_has_compatible_shallow_copy_type", "__set__", "view_as", "_parse_to"}
RealGenerator, real_autocast, real_run = torch.Generator, torch.autocast, threading.Thread.run


@dataclass
class Machine:
    """The pretend hardware, which a test may change, and what was done with it."""

    count: int = 2
    current: int = 0
    free: int = 2**34
    cached: int = 0
    has_kernels: bool = True
    waits: int = 0
    used: set = field(default_factory=set)

    def device(self, name):
        device = torch.device(name)
        return torch.device("cuda", self.current) if device.type == "cuda" and device.index is None else device


class Generator(RealGenerator):
    def __new__(cls, device="cpu"):
        return super().__new__(cls)

    def __init__(self, device="cpu"):
        self.place = torch.device(device)


def place_of(tensor):
    return getattr(tensor.untyped_storage(), "place", CPU)


class Mode(TorchFunctionMode):
    def __init__(self, machine):
        super().__init__()
        self.machine = machine

    def __torch_function__(self, function, types, args=(), kwargs=None):
        kwargs, name = dict(kwargs or {}), function.__name__
        if name == "__get__":
            return self.attribute(function, args[0])
        if name in ("to", "cpu", "cuda"):
            return self.moved(name, *args, **kwargs)
        if name == "pin_memory":
            return args[0].clone()
        if name in MAY_MIX_DEVICES or name == "device":
            if name == "copy_" and place_of(args[0]) == CPU != place_of(args[1]):
                self.machine.waits += 1
            return function(*args, **kwargs)

        place = self.common_place(name, args, kwargs)
        if place != CPU and name in ("numpy", "__array__"):
            raise TypeError(f"can't convert {place} device type tensor to numpy")
        self.machine.waits += place != CPU and is_wait(name, args, kwargs)
        if kwargs.get("device") is not None:
            place, kwargs["device"] = self.machine.device(kwargs["device"]), CPU
        if (generator := kwargs.get("generator")) and getattr(generator, "place", CPU).type != place.type:
            raise RuntimeError(f"{name}: expected a generator for {place}")
        result = function(*args, **kwargs)
        if name in ("as_tensor", "asarray") and place_of(result) != place:
            result = result.clone()
        return self.placed(result, place)

    def attribute(self, getter, tensor):
        name, place = getter.__self__.__name__, place_of(tensor)
        answers = {"device": place, "is_cpu": place == CPU, "is_cuda": place != CPU}
        if name in answers:
            return answers[name]
        return self.placed(getter(tensor), place)  # autograd makes gradients where no mode sees it

    def moved(self, name, tensor, *args, copy=False, **kwargs):
        device, dtype = torch._C._nn._parse_to(*args, **kwargs)[:2] if name == "to" else (name, None)
        if args and isinstance(args[0], Tensor):
            device = place_of(args[0])
        place = place_of(tensor) if device is None else self.machine.device(device)
        moves = place != place_of(tensor)
        self.machine.waits += moves and place == CPU
        return self.placed(tensor.to(dtype or tensor.dtype, copy=copy or moves), place)

    def common_place(self, name, args, kwargs):
        tensors = [leaf for leaf in tree_leaves((args, kwargs)) if isinstance(leaf, Tensor)]
        places = {place_of(tensor) for tensor in tensors if tensor.ndim or place_of(tensor) != CPU}
        if name in ("__getitem__", "__setitem__"):
            has_index = any(isinstance(leaf, Tensor) for leaf in tree_leaves(args[1]))
            if name == "__setitem__" and not has_index:
                return place_of(args[0])  # a plain copy
            indices = {place_of(leaf) for leaf in tree_leaves(args[1]) if isinstance(leaf, Tensor)} - {CPU}
            values = {place_of(value) for value in args[2:] if isinstance(value, Tensor) and value.ndim}
            places = {place_of(args[0])} | indices | values
        if len(places) > 1:
            raise RuntimeError(
                f"{name}: expected all tensors to be on the same device, found {sorted(map(str, places))}"
            )
        return places.pop() if places else CPU

    def placed(self, result, place):
        if place == CPU:
            return result
        if not self.machine.has_kernels:
            raise RuntimeError("CUDA error: no kernel image is available for execution on the device")
        for tensor in tree_leaves(result):
            if isinstance(tensor, Tensor):
                tensor.untyped_storage().place = place
                self.machine.used.add(place.index)
        return result


def is_wait(name, args, kwargs):
    if name == "repeat_interleave":
        return "output_size" not in kwargs and isinstance(args[-1], Tensor)
    if name == "__getitem__":
        return any(isinstance(index, Tensor) and index.dtype == torch.bool for index in tree_leaves(args[1]))
    return name in WAITS


def modes_see_indexing():
    with Mode(Machine()):
        return torch.ones(1, device="cuda")[torch.tensor([0])].is_cuda


@contextmanager
def pretend_cuda(needs_indexing=True, **hardware):
    """Within the block, torch finds the GPUs of a `Machine`, in this thread and in those that start."""
    if needs_indexing and not modes_see_indexing():
        pytest.skip(f"torch {torch.__version__} hides indexing from modes, so pretend GPUs cannot follow it")
    machine = Machine(**hardware)

    def set_device(device):
        machine.current = device if isinstance(device, int) else machine.device(device).index

    @contextmanager
    def on_device(device):
        before = machine.current
        set_device(device)
        try:
            yield
        finally:
            machine.current = before

    def run_in_mode(thread):
        with Mode(machine):
            real_run(thread)

    answers = {
        "is_available": lambda: True,
        "device_count": lambda: machine.count,
        "current_device": lambda: machine.current,
        "set_device": set_device,
        "device": on_device,
        "get_device_capability": lambda device: (8, 0),
        "mem_get_info": lambda device: (machine.free, 2**34),
        "memory_reserved": lambda device: machine.cached,
        "memory_allocated": lambda device: 0,
        "is_current_stream_capturing": lambda: False,
        "synchronize": lambda device: None,
        "_lazy_init": lambda: None,
        "manual_seed": lambda seed: None,
        "get_rng_state": lambda device: None,
        "set_rng_state": lambda state, device: None,
    }
    with ExitStack() as stack:
        stack.enter_context(patch.multiple(torch.cuda, **answers))
        stack.enter_context(patch.object(torch, "Generator", Generator))
        stack.enter_context(patch.object(torch, "autocast", lambda _, *args, **kw: real_autocast("cpu", *args, **kw)))
        stack.enter_context(patch.object(threading.Thread, "run", run_in_mode))
        stack.enter_context(Mode(machine))
        yield machine
