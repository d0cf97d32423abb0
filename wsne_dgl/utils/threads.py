"""One thread count for torch, DGL, FAISS, BLAS and the numba kernels."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

from threadpoolctl import ThreadpoolController, threadpool_limits

Item = TypeVar("Item")
Result = TypeVar("Result")


def thread_count() -> int:
    """The threads that work may use: what OpenMP allows now, or else OMP_NUM_THREADS or the usable cores."""
    loaded = [pool["num_threads"] for pool in ThreadpoolController().select(user_api="openmp").info()]
    if loaded:
        return min(loaded)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return int(os.environ.get("OMP_NUM_THREADS") or cores or 1)


@contextmanager
def thread_limit(count: int | None) -> Iterator[None]:
    """Run a block with `count` threads in every loaded library, and then put the user's counts back."""
    pools = ThreadpoolController()
    # OpenMP's count is put back last, because a BLAS that is built on OpenMP, as conda's may be, sets it too.
    with pools.select(user_api="openmp").limit(limits=count), pools.select(user_api="blas").limit(limits=count):
        yield


@contextmanager
def single_threaded_pool(size: int) -> Iterator[ThreadPoolExecutor]:
    """Threads whose own work starts no OpenMP threads. Work that has not begun is dropped on an error."""

    def use_one_thread() -> None:
        if "torch" in sys.modules:
            sys.modules["torch"].get_num_threads()  # torch sets a thread's count on first use, undoing the limit
        threadpool_limits(1, user_api="openmp")

    pool = ThreadPoolExecutor(size, initializer=use_one_thread)
    try:
        yield pool
    finally:
        pool.shutdown(cancel_futures=True)


def parallel_map(function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """Give each item one thread, for work that releases the GIL. numba's `parallel=True` would bring its own pool."""
    with single_threaded_pool(thread_count()) as pool, thread_limit(1):
        return list(pool.map(function, items))
