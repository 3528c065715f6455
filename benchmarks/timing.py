"""Wall time, peak memory and Markdown tables for the benchmarks."""

import time
import tracemalloc
from collections.abc import Callable, Iterable, Sequence
from typing import Any


def best_time(function: Callable[[], Any], repeats: int = 3) -> tuple[float, Any]:
    """Return the shortest wall time in seconds of `repeats` calls, and the last call's result."""
    seconds = []
    for _ in range(repeats):
        result = None  # free the last result outside the timed span
        started = time.perf_counter()
        result = function()
        seconds.append(time.perf_counter() - started)
    return min(seconds), result


def peak_bytes(function: Callable[[], Any]) -> int:
    """Return the most memory that one call holds at a time, its result included.

    Counts what Python, NumPy and numba allocate, on every thread; not a C++ library's own heap.
    """
    tracemalloc.start()
    try:
        function()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a Markdown table, each row as soon as `rows` yields it."""
    print("| " + " | ".join(header) + " |")
    print("|---" * len(header) + "|", flush=True)
    for row in rows:
        cells = (f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in row)
        print("| " + " | ".join(cells) + " |", flush=True)
    print()
