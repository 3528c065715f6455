"""Running several labels' solves at once."""

import threading
import time
from collections import deque
from collections.abc import Iterable, Iterator

from seedcut.kernels import THREADS, map_threads
from seedcut.progress import Progress


def run_together(solves: Iterable[Iterator[float]], report: Progress, seconds: float = 0) -> None:
    """Run the solves to their ends, one to a thread, and report from the calling thread.

    Whole iterations side by side leave no core idle on the coarse levels. A solve that is left
    alone spreads over the cores by itself. The threads meet for a report after every iteration,
    or once `seconds` have passed, which suits iterations of unequal length.
    """
    waiting, lock = deque(solves), threading.Lock()
    count, reported = len(waiting), 0.0

    def take() -> Iterator[float] | None:
        with lock:
            return waiting.popleft() if waiting else None

    def advance(deadline: float) -> tuple[Iterator[float], float] | None:
        for solve in iter(take, None):
            for share in solve:
                if time.monotonic() >= deadline:
                    return solve, share
        return None

    while waiting:
        deadlines = [time.monotonic() + seconds] * min(THREADS, len(waiting))
        paused = list(filter(None, map_threads(advance, deadlines)))
        waiting.extendleft(solve for solve, _ in paused)
        done = count - len(waiting) + sum(share for _, share in paused)
        reported = max(reported, done / count)
        report(reported)
