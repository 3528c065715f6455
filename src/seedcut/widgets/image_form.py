"""Which image a panel works on: its layer, further channels, and the axis that is time."""

from typing import Any

from napari.layers import Image
from psygnal import Signal

from seedcut.annotation.picture import Picture
from seedcut.errors import InputError
from seedcut.widgets.controls import choice, offer
from seedcut.widgets.geometry import grid_shape, is_on_grid, picture_of, voxel_in_view
from seedcut.widgets.layer_choice import LayerChoice, LayersChoice, layer_list_events
from seedcut.widgets.outputs import role_of
from seedcut.widgets.panel import Panel

_NO_TIME = -1


def is_users_image(layer: Any) -> bool:
    return isinstance(layer, Image) and role_of(layer) is None


class ImageForm:
    """The controls in `rows`. `changed` reports any of them; `image.changed` a new image."""

    changed = Signal()

    def __init__(self, panel: Panel) -> None:
        self._viewer = panel.viewer
        self.image = LayerChoice(
            panel,
            "Image",
            "The image to segment. Its scale is the voxel size.",
            is_users_image,
            lambda layers: (
                next((one for one in layers if one in self._viewer.layers.selection), None)
                or next(iter(layers), None)
            ),
        )
        self.channels = LayersChoice(
            panel, "Channels", "Click other layers to use them as further channels.", self._fits
        )
        self.time = choice("Time axis", "The axis that counts frames, and is not space.")
        self.rows = [self.image.box, self.channels.box, self.time]
        self._seen: list[Any] = []
        self.image.changed.connect(self._image_changed)
        self.channels.changed.connect(self.changed.emit)
        self.time.changed.connect(lambda: self.changed.emit())
        panel.connections.add(layer_list_events(panel.viewer), self.show_what_applies)
        self._image_changed()

    @property
    def layer(self) -> Any:
        """The image layer, which must be chosen."""
        if self.image.layer is None:
            raise InputError("Open an image first, or one from File > Open Sample > SeedCut.")
        return self.image.layer

    @property
    def layers(self) -> list[Any]:
        return [self.layer, *self.channels.layers]

    @property
    def time_axis(self) -> int | None:
        return None if self.time.value in (None, _NO_TIME) else int(self.time.value)

    @time_axis.setter
    def time_axis(self, axis: int | None) -> None:
        self.time.value = _NO_TIME if axis is None else axis

    @property
    def frame(self) -> int:
        """The frame in view."""
        if self.time_axis is None:
            return 0
        return int(voxel_in_view(self._viewer, self.layer)[self.time_axis])

    def picture(self) -> Picture:
        return picture_of(self.layers, self.time_axis)

    def show_what_applies(self) -> None:
        """Hide the rows with nothing to choose, and take new layers from the same file along."""
        image = self.image.layer
        path = None if image is None else image.source.path
        new = [one for one in self.channels.offered if one not in self._seen]
        self._seen = list(self.channels.offered)
        if siblings := [one for one in new if path is not None and one.source.path == path]:
            self.channels.layers = self.channels.layers + siblings
        if self.time.parent is not None:  # a control shown on its own opens as a window
            self.channels.box.visible = bool(self.channels.offered)
            self.time.visible = image is not None and image.ndim > 2

    def _fits(self, layer: Any) -> bool:
        image = self.image.layer
        is_other = image is not None and layer is not image
        return is_other and is_users_image(layer) and is_on_grid(layer, image)

    def _image_changed(self) -> None:
        image = self.image.layer
        entries, guess = [("none", _NO_TIME)], _NO_TIME
        if image is not None and image.ndim > 2:
            named = zip(image.axis_labels, grid_shape(image), strict=True)
            entries += [
                (f"axis {axis}{f', {name}' if name.isalpha() else ''} ({size} frames)", axis)
                for axis, (name, size) in enumerate(named)
            ]
            is_time = [
                name.lower() in ("t", "time") or unit.is_compatible_with("second")
                for name, unit in zip(image.axis_labels, image.units, strict=True)
            ]
            guess = is_time.index(True) if any(is_time) else 0 if image.ndim > 3 else _NO_TIME
        offer(self.time, entries, guess)
        self._seen = []
        self.channels.layers = []
        self.show_what_applies()
        self.changed.emit()
