"""Compile the solvers in the background as soon as a panel opens."""

from threading import Event

from seedcut.widgets.panel import Panel
from seedcut.widgets.runner import Task

_is_warm = Event()


def warm_up_once(panel: Panel) -> None:
    def compile_kernels(task: Task) -> None:
        from seedcut.methods.warm_up import warm_up  # importing numba takes a while too

        warm_up(task)
        _is_warm.set()

    if not _is_warm.is_set():
        panel.new_runner(is_shown=True).start("Compiling the solvers", compile_kernels)
