"""Work off the GUI thread, where a newer request replaces an older one."""

import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from typing import Any

from qtpy.QtCore import QObject, Qt, Signal

from seedcut.errors import Cancelled

_SECONDS_BETWEEN_REPORTS = 0.1


class _Relay(QObject):
    """Calls functions on the GUI thread. It outlives the panels, so emitting is always safe."""

    requested = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self.requested.connect(self._call, Qt.ConnectionType.QueuedConnection)

    def _call(self, function: Callable[[], None]) -> None:
        function()


_relay = cache(_Relay)


class Task:
    """One piece of work. It is also that work's progress callback."""

    def __init__(self, runner: "Runner", title: str, is_replaceable: bool) -> None:
        self.title = title
        self.is_replaceable = is_replaceable
        self.is_cancelled = False
        self.fraction = 0.0
        self._runner = runner
        self.started = self._reported = time.monotonic()

    def __call__(self, fraction: float) -> None:
        if self.is_cancelled:
            raise Cancelled
        self.fraction = fraction
        if time.monotonic() - self._reported > _SECONDS_BETWEEN_REPORTS:
            self._reported = time.monotonic()
            self.post(self._runner.on_change)

    def post(self, function: Callable[..., object], *arguments: Any) -> None:
        """Call `function` on the GUI thread, unless the task is cancelled by then."""

        def call() -> None:
            try:
                if not self.is_cancelled:
                    function(*arguments)
            except Exception as error:
                self._runner.on_error(error)

        _relay().requested.emit(call)


class Runner:
    """Runs tasks one after another on a thread of its own.

    napari's workers are not used: the window keeps each one, and its arguments, until it closes.
    """

    def __init__(
        self, on_error: Callable[[Exception], None], on_change: Callable[[], None] = lambda: None
    ) -> None:
        self.on_error = on_error
        self.on_change = on_change
        self.tasks: list[Task] = []
        self._is_closed = False
        self._thread = ThreadPoolExecutor(1, "seedcut-panel")
        _relay()  # made here, so that it belongs to the GUI thread

    def start(
        self,
        title: str,
        work: Callable[[Task], Any],
        done: Callable[[Any], object] = lambda result: None,
        *,
        is_replaceable: bool = False,
    ) -> None:
        """Cancel the replaceable tasks, queue `work`, and give its result to `done`."""
        if self._is_closed:
            return
        for older in self.tasks:
            older.is_cancelled |= older.is_replaceable
        task = Task(self, title, is_replaceable)
        self.tasks.append(task)
        self._thread.submit(self._run, task, work, done)
        self.on_change()

    def cancel(self) -> None:
        for task in self.tasks:
            task.is_cancelled = True
        self.on_change()

    def close(self, *, finish: bool = False) -> None:
        """Take no more tasks and touch no widget again. With `finish`, let queued work end."""
        self._is_closed = True
        self.on_change = lambda: None
        if not finish:
            self.cancel()
        self._thread.shutdown(wait=False)

    def _run(self, task: Task, work: Callable[[Task], Any], done: Callable[[Any], object]) -> None:
        try:
            task(0)
            task.post(done, work(task))
        except Cancelled:
            pass
        except Exception as error:
            task.post(self.on_error, error)
        finally:
            _relay().requested.emit(partial(self._retire, task))

    def _retire(self, task: Task) -> None:
        self.tasks.remove(task)
        self.on_change()
