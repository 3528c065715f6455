"""One undo history for the seeds and the objects, so that Ctrl+Z takes back a whole Accept."""

from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, NamedTuple

from napari.layers import Labels

from seedcut.widgets.controls import Connections

_STEPS = 100  # as many as napari keeps


class _Edit(NamedTuple):
    undo: Callable[[], object]
    redo: Callable[[], object]


class SharedHistory:
    """Stands in for the `undo` and `redo` of Labels layers.

    napari keeps a history per layer and has no event for undoing, so there is no other way to
    take back an edit of two layers in one step.
    """

    def __init__(self, connections: Connections, on_change: Callable[[], object]) -> None:
        self._on_change = on_change
        self._done: deque[list[_Edit]] = deque(maxlen=_STEPS)
        self._undone: deque[list[_Edit]] = deque(maxlen=_STEPS)
        self._open_step: list[_Edit] | None = None
        self._layers: list[Any] = []
        self._connections = connections

    def follow(self, *layers: Any) -> None:
        """Share the history of these layers. Dropping one forgets the steps so far."""
        wanted = [layer for layer in layers if layer is not None]
        if any(layer not in wanted for layer in self._layers):
            self._done.clear()
            self._undone.clear()
        self._connections.drop()
        for layer in self._layers:
            vars(layer).pop("undo", None)
            vars(layer).pop("redo", None)
        self._layers = wanted
        for layer in wanted:
            if isinstance(layer, Labels):
                own = _Edit(partial(Labels.undo, layer), partial(Labels.redo, layer))
                self._connections.add([layer.events.paint], partial(self.record, *own))
                layer.undo, layer.redo = partial(self.undo, own), self.redo

    @contextmanager
    def one_step(self) -> Iterator[None]:
        self._open_step = []
        try:
            yield
        finally:
            if self._open_step:
                self._done.append(self._open_step)
            self._open_step = None

    def record(self, undo: Callable[[], object], redo: Callable[[], object]) -> None:
        self._undone.clear()
        if self._open_step is None:
            self._done.append([_Edit(undo, redo)])
        else:
            self._open_step.append(_Edit(undo, redo))

    def undo(self, older: _Edit | None = None) -> None:
        """Take back the last step, or else an `older` edit from the layer's own history."""
        step = self._done.pop() if self._done else [older] if older else []
        for edit in reversed(step):
            edit.undo()
        self._undone.append(step)
        self._on_change()

    def redo(self) -> None:
        if self._undone:
            self._done.append(self._undone.pop())
            for edit in self._done[-1]:
                edit.redo()
            self._on_change()
