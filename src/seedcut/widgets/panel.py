"""What every panel has: a viewer, background work, a status line, and a clean way to close."""

import logging
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from magicgui import widgets
from qtpy.QtCore import QCoreApplication, QTimer
from qtpy.QtWidgets import QFrame, QLayout, QScrollArea

from seedcut.errors import ConvergenceError, InputError
from seedcut.widgets.controls import Connections, column, row, sentence
from seedcut.widgets.runner import Runner, Task

_WIDTH = 340
_PROGRESS_MILLISECONDS = 500


class Panel(widgets.Container):
    """A dock widget whose controls scroll above a status line."""

    def __init__(self, viewer: Any) -> None:
        super().__init__(labels=False)
        # Through napari's proxy, one layer would have two identities.
        self.viewer = getattr(viewer, "__wrapped__", viewer)
        self.is_closed = False
        self.on_close: list[Callable[[], object]] = []
        self.connections = self.new_connections()
        self._runners: list[Runner] = []
        self._timers: list[Any] = []
        self._shown_runners: list[Runner] = []

        self.status = sentence()
        self.status.native.setMinimumHeight(3 * self.status.native.fontMetrics().lineSpacing())
        self.progress_bar = widgets.ProgressBar(max=100)
        self.cancel_button = self.button("Cancel", "Stop the work in progress.", self._cancel)
        # Quick runs show no progress: any repaint of the window would delay their result.
        self._show_progress_soon = self.deferred(self._show_progress, _PROGRESS_MILLISECONDS)
        self.runner = self.new_runner(is_shown=True)
        self._show_progress()

        self.native_parent_changed.connect(self._reparented)
        self.native.destroyed.connect(self._destroyed)
        QCoreApplication.instance().aboutToQuit.connect(self.shut_down)

    def lay_out(self, *parts: Any) -> None:
        self.body = column(*parts)
        self.body.native.layout().addStretch(1)
        self.body.native.layout().setSizeConstraint(QLayout.SizeConstraint.SetMinimumSize)
        scroll = QScrollArea()
        scroll.setWidgetResizable(True)
        scroll.setFrameShape(QFrame.Shape.NoFrame)
        scroll.setWidget(self.body.native)
        self.extend([self.status, row(self.progress_bar, self.cancel_button)])
        self.native.layout().insertWidget(0, scroll, stretch=1)
        self.margins = (6, 4, 6, 4)
        self.min_width = _WIDTH

    def button(self, text: str, tooltip: str, action: Callable[[], object]) -> Any:
        button = widgets.PushButton(text=text, tooltip=tooltip)
        button.clicked.connect(self.guarded(action))
        return button

    def guarded(self, action: Callable[[], object]) -> Callable[[], None]:
        """Wrap an action so that its error becomes a sentence. napari's own toast is blank."""

        def call() -> None:
            try:
                action()
            except Exception as error:
                self.complain(error)

        return call

    def deferred(self, action: Callable[[], object], milliseconds: int = 0) -> Callable[[], None]:
        """Return a function that has `action` called later: once, however often it is asked."""
        timer = QTimer(self.native, singleShot=True, interval=milliseconds)
        guarded = self.guarded(action)
        timer.timeout.connect(lambda: None if self.is_closed else guarded())
        if not milliseconds:
            self._timers.append(timer)
        return lambda: None if self.is_closed or timer.isActive() else timer.start()

    def new_connections(self) -> Connections:
        connections = Connections(self.guarded)
        self.on_close.append(connections.drop)
        return connections

    def new_runner(self, *, is_shown: bool = False) -> Runner:
        runner = Runner(self.complain, self._tasks_changed if is_shown else lambda: None)
        self._runners.append(runner)
        if is_shown:
            self._shown_runners.append(runner)
        return runner

    @property
    def is_busy(self) -> bool:
        is_waiting = any(timer.isActive() for timer in self._timers)
        return is_waiting or any(runner.tasks for runner in self._runners)

    def say(self, text: str, *, is_error: bool = False) -> None:
        if not self.is_closed:
            self.status.value = text
            style = "color: #e8590c;" if is_error else ""
            if style != self.status.native.styleSheet():
                self.status.native.setStyleSheet(style)

    def complain(self, error: Exception) -> None:
        if isinstance(error, InputError | ConvergenceError):
            self.say(str(error), is_error=True)
        elif isinstance(error, MemoryError):
            self.say("The memory ran out: work on a smaller region.", is_error=True)
        else:
            logging.getLogger("seedcut").error("A panel's work failed.", exc_info=error)
            self.say(f"That failed with {type(error).__name__}: {error}", is_error=True)

    def shut_down(self) -> None:
        """Stop all work and let go of the viewer."""
        if self.is_closed:
            return
        self.is_closed = True
        self._timers.clear()
        for step in self.on_close:
            step()
        for runner in self._runners:
            runner.close()
        with suppress(RuntimeError):  # Qt may be deleting it already
            self.native.destroyed.disconnect(self._destroyed)
            # Left to the garbage collector, the widgets could be deleted on any thread.
            self.native.deleteLater()

    def reset_choices(self, *_: Any) -> None:
        """napari calls this as layers come and go. The controls follow the layers themselves."""

    def _destroyed(self, *_: Any) -> None:
        self.shut_down()

    def _reparented(self) -> None:
        if self.native.parent() is None:  # how napari closes a dock
            self.shut_down()

    def _cancel(self) -> None:
        self.runner.cancel()
        self.say("Cancelled.")

    def _tasks_changed(self) -> None:
        if self.progress_bar.native.format() and not self._shown_tasks():
            self._show_progress()
        else:
            self._show_progress_soon()

    def _shown_tasks(self) -> list[Task]:
        return [t for runner in self._shown_runners for t in runner.tasks if not t.is_cancelled]

    def _show_progress(self) -> None:
        tasks = self._shown_tasks()
        is_new = tasks and time.monotonic() - tasks[0].started < _PROGRESS_MILLISECONDS / 2000
        if is_new and not self.progress_bar.native.format():  # the wait began with an earlier task
            self._show_progress_soon()
            return
        self.cancel_button.enabled = any(task in self.runner.tasks for task in tasks)
        self.progress_bar.value = round(100 * min(tasks[0].fraction, 1)) if tasks else 0
        self.progress_bar.native.setFormat(f"{tasks[0].title}: %p%" if tasks else "")
