"""Labels layers as sources of strokes."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from napari.layers import Labels

from seedcut.annotation.marks import Marks
from seedcut.annotation.sparse_array import blank
from seedcut.errors import InputError
from seedcut.progress import Progress
from seedcut.widgets.geometry import (
    check_paintable,
    data_on_grid,
    geometry_of,
    grid_shape,
)

Reader = Callable[[Progress], Marks]
"""Lists the strokes. It may be called off the GUI thread."""


def new_seeds_layer(image: Any, strokes: Marks | None = None) -> Any:
    check_paintable(image)
    shape = grid_shape(image)
    strokes = strokes or Marks.none(len(shape))
    data = blank(shape, np.promote_types(np.uint16, strokes.labels.dtype))
    data[strokes.index] = strokes.labels
    layer = Labels(data, name=f"{image.name} seeds", **geometry_of(image))
    layer.brush_size = int(np.clip(max(shape[-2:]) // 100, 3, 5 if len(shape) > 2 else 15))
    layer.opacity = 1
    return layer


def reveal(layer: Any) -> None:
    if not layer.visible:  # napari puts the tool down whenever this is set
        layer.visible = True


def write_undoably(layer: Any, voxels: np.ndarray, labels: np.ndarray | int) -> None:
    """Write into a Labels layer as one step of its history."""
    reveal(layer)  # napari fails to write to a layer that it has never shown
    _make_room(layer, int(np.max(labels, initial=0)))
    index = voxels.astype(np.min_scalar_type(max(layer.data.shape)))  # the history keeps these
    with layer.block_history():
        layer.data_setitem(tuple(index), labels, refresh=False)
    layer.refresh(extent=False)


def _make_room(layer: Any, label: int) -> None:
    """Copy the layer into a plainer array if napari would wrap `label` round or fail to write."""
    data = layer.data
    if label > np.iinfo(data.dtype).max or not _is_writable(data):
        _hold(layer, Marks.read(data), label)


def _is_writable(data: Any) -> bool:
    if isinstance(data, np.ndarray):
        return bool(data.flags.writeable)
    return not (hasattr(data, "dask") or getattr(data, "read_only", False))


def _hold(layer: Any, marks: Marks, label: int = 0) -> None:
    """Give the layer a new array with its `marks`, wide enough for `label` too."""
    dtype = layer.data.dtype.newbyteorder("=")
    data = blank(
        layer.data.shape, dtype if label <= np.iinfo(dtype).max else np.min_scalar_type(label)
    )
    data[marks.index] = marks.labels
    layer.data = data


class PaintedSeeds:
    """Strokes on a Labels layer."""

    def __init__(self, layer: Any, image: Any) -> None:
        self.layer, self._image = layer, image

    @property
    def colormap(self) -> Any:
        return self.layer.colormap

    @property
    def brush(self) -> int:
        return int(self.layer.selected_label)

    def edit_events(self) -> list[Any]:
        return [self.layer.events.paint, self.layer.events.data]

    def reader(self) -> Reader:
        return partial(
            Marks.read, data_on_grid(self.layer, self._image, "press New for fitting seeds")
        )

    def holder(self) -> Callable[[Marks], bool]:
        """Return a function for the strokes that are read next. It says whether it moved them.

        It moves them out of an array that is read-only, or in dask and so read whole each time.
        """
        data = self.layer.data
        token = getattr(data, "name", None)  # painting gives a dask array another

        def hold(strokes: Marks) -> bool:
            is_current = self.layer.data is data and getattr(data, "name", None) == token
            if must_move := is_current and not _is_writable(data):
                _hold(self.layer, strokes)
            return must_move

        return hold

    def check_editable(self) -> None:
        if self.layer.multiscale:
            raise InputError(
                f"napari cannot edit the multiscale layer '{self.layer.name}': press New to go on "
                "with a copy."
            )

    def pick(self, label: int) -> None:
        self.check_editable()
        if label > np.iinfo(self.layer.data.dtype).max:
            _make_room(self.layer, label)
        self.layer.selected_label = label

    def take_up_brush(self) -> None:
        if self.layer.mode not in ("paint", "fill", "polygon"):
            self.layer.mode = "paint"

    def add(self, strokes: Marks) -> None:
        self.check_editable()
        write_undoably(self.layer, strokes.voxels, strokes.labels)

    def erase(self, strokes: Marks) -> None:
        self.check_editable()
        write_undoably(self.layer, strokes.voxels, 0)
