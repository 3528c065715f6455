"""Progress and cancellation: one plain callback."""

from collections.abc import Callable

Progress = Callable[[float], object]
"""Called between steps with the finished share of the work, 0 to 1. It cancels by raising."""


def stage(progress: Progress | None, start: float = 0.0, stop: float = 1.0) -> Progress:
    """Return the callback for a step that covers `start` to `stop` of the caller's work."""
    if progress is None:
        return lambda fraction: None
    return lambda fraction: progress(start + (stop - start) * fraction)
