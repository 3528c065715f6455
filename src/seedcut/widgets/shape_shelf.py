"""The shape model in use, which the panels of one viewer share."""

from typing import Any
from weakref import WeakKeyDictionary

from psygnal import Signal

import seedcut
from seedcut.errors import InputError
from seedcut.widgets.controls import ask_to_open, ask_to_save

_FILES = "Shape models (*.npz)"


class ShapeShelf:
    """Holds one `ShapeModel`, or none."""

    changed = Signal()

    def __init__(self) -> None:
        self.model: Any = None

    def put(self, model: Any) -> None:
        self.model = model
        self.changed.emit()

    def describe(self) -> str:
        if self.model is None:
            return "none"
        count = self.model.n_shapes
        return f"{count} shape{'s' * (count > 1)} in {self.model.ndim}-D"

    def require(self) -> Any:
        if self.model is None:
            raise InputError("There is no shape model yet: train or load one.")
        return self.model

    def load(self) -> None:
        if path := ask_to_open("Load a shape model", _FILES):
            self.put(seedcut.ShapeModel.load(path))

    def save(self) -> None:
        model = self.require()
        if path := ask_to_save("Save the shape model", _FILES, "shape-model.npz"):
            model.save(path)


_shelves: WeakKeyDictionary[Any, ShapeShelf] = WeakKeyDictionary()


def shelf_of(viewer: Any) -> ShapeShelf:
    return _shelves.setdefault(viewer, ShapeShelf())
