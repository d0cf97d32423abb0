"""One thread count for torch, DGL, FAISS, BLAS and the numba kernels."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from functools import lru_cache
from typing import TypeVar

from threadpoolctl import ThreadpoolController

# In multiplications. Between smaller products, the idle threads of NumPy, SciPy and FAISS spin and starve one another.
SHARED_PRODUCT = 2**27

Item = TypeVar("Item")
Result = TypeVar("Result")


def _pools() -> ThreadpoolController:
    """The loaded libraries that have threads. Finding them takes milliseconds, and only an import brings new ones."""
    return _pools_after(n_imports=len(sys.modules))


@lru_cache(maxsize=1)
def _pools_after(n_imports: int) -> ThreadpoolController:
    return ThreadpoolController()


def thread_count() -> int:
    """The threads that work may use: what OpenMP allows now, or else OMP_NUM_THREADS or the usable cores."""
    loaded = [pool["num_threads"] for pool in _pools().select(user_api="openmp").info()]
    if loaded:
        return min(loaded)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return int(os.environ.get("OMP_NUM_THREADS") or cores or 1)


@contextmanager
def thread_limit(count: int | None) -> Iterator[None]:
    """Run a block with `count` threads in every loaded library, and then put the user's counts back."""
    pools = _pools()
    # OpenMP's count is put back last, because a BLAS that is built on OpenMP, as conda's may be, sets it too.
    with pools.select(user_api="openmp").limit(limits=count), pools.select(user_api="blas").limit(limits=count):
        yield


def threads_for(product_size: int) -> AbstractContextManager[None]:
    """Run a block of many matrix products on one thread, unless each is large enough to share."""
    return thread_limit(1 if product_size < SHARED_PRODUCT else None)


@contextmanager
def single_threaded_pool(size: int) -> Iterator[ThreadPoolExecutor]:
    """Threads whose own work starts no OpenMP threads. Work that has not begun is dropped on an error."""

    def use_one_thread() -> None:
        if "torch" in sys.modules:
            sys.modules["torch"].get_num_threads()  # torch sets a thread's count on first use, undoing the limit
        _pools().select(user_api="openmp").limit(limits=1)

    pool = ThreadPoolExecutor(size, initializer=use_one_thread)
    try:
        yield pool
    finally:
        pool.shutdown(cancel_futures=True)


def parallel_map(function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """A thread for each item, or all for a lone one. numba's `parallel=True` would bring a pool of its own."""
    items, threads = list(items), thread_count()
    if len(items) == 1 or threads == 1:
        return [function(item) for item in items]
    with single_threaded_pool(threads) as pool, thread_limit(1):
        return list(pool.map(function, items))
