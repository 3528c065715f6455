"""How numba kernels are compiled and spread over the cores.

Kernels are serial, release the GIL and run on our own thread pool: numba's ``parallel=True``
aborts the process when napari colours a Labels layer at the same moment.
"""

import os
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from itertools import pairwise
from typing import Any, TypeVar

import numba
from numba.core.caching import FunctionCache

Item = TypeVar("Item")
Result = TypeVar("Result")

# Respects the process's CPU affinity and NUMBA_NUM_THREADS.
THREADS: int = numba.config.NUMBA_NUM_THREADS

# Sums may be reordered, so that loops vectorise, but NaN and infinity keep their meaning.
_FAST_MATH = {"reassoc", "contract", "arcp", "nsz"}

# Below this many voxels, waking a thread costs more than it saves.
_SMALLEST_SHARED_JOB = 40_000

_this_thread = threading.local()


class _OptionalCache(FunctionCache):
    """On a full disk, the kernel is compiled again at the next start."""

    def save_overload(self, signature: Any, code: Any) -> None:
        with suppress(OSError):
            super().save_overload(signature, code)


def kernel(function: Callable[..., Any]) -> Any:
    """Compile `function` on first call, and keep the machine code on disk."""
    compiled = numba.njit(nogil=True, fastmath=_FAST_MATH, error_model="numpy")(function)
    # With no writable cache folder numba raises; a slower start is the better outcome.
    with suppress(RuntimeError):
        compiled._cache = _OptionalCache(function)  # as `enable_caching` does
    return compiled


def _start_pool() -> None:
    global _pool
    _pool = ThreadPoolExecutor(
        THREADS, "seedcut", initializer=lambda: setattr(_this_thread, "in_pool", True)
    )


_pool: ThreadPoolExecutor
_start_pool()
if hasattr(os, "register_at_fork"):  # a forked child has none of its parent's threads
    os.register_at_fork(after_in_child=_start_pool)


def map_threads(function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """Apply `function` to every item on the pool. Calls made from the pool run in place."""
    items = list(items)
    if len(items) < 2 or THREADS == 1 or getattr(_this_thread, "in_pool", False):
        return [function(item) for item in items]
    futures = [_pool.submit(function, item) for item in items]
    try:
        return [future.result() for future in futures]
    finally:
        wait([future for future in futures if not future.cancel()])


def split_range(
    function: Callable[..., Result], count: int, *arguments: Any, voxels: int | None = None
) -> list[Result]:
    """Call ``function(start, stop, *arguments)`` on one share of ``range(count)`` per core.

    `voxels` is the size of the whole job, where one step of the range is more than one voxel.
    """
    is_small = (count if voxels is None else voxels) < _SMALLEST_SHARED_JOB
    shares = 1 if is_small else max(1, min(THREADS, count))
    bounds = [count * share // shares for share in range(shares + 1)]
    return map_threads(lambda span: function(*span, *arguments), pairwise(bounds))
