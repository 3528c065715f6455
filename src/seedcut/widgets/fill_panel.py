"""The Fill slices panel: from a few labelled slices to the volume."""

from typing import Any

import numpy as np
from magicgui import widgets
from napari.layers import Labels

import seedcut
from seedcut.annotation.draft import RESULT
from seedcut.annotation.job import Job
from seedcut.annotation.marks import Marks
from seedcut.annotation.picture import Picture
from seedcut.annotation.slice_gaps import describe_gap
from seedcut.annotation.sparse_array import blank
from seedcut.errors import InputError
from seedcut.methods.memory import check_room
from seedcut.progress import stage
from seedcut.widgets.controls import choice, form, offer
from seedcut.widgets.geometry import data_on_grid, geometry_of, is_on_grid
from seedcut.widgets.image_form import ImageForm
from seedcut.widgets.layer_choice import LayerChoice
from seedcut.widgets.outputs import copy_of, insert_quietly, role_of
from seedcut.widgets.panel import Panel
from seedcut.widgets.runner import Task
from seedcut.widgets.seed_layers import new_seeds_layer
from seedcut.widgets.warm_up import warm_up_once

_ANY_AXIS = -1


class FillPanel(Panel):
    """Each run adds a new layer, which is the user's to edit. The slices are never changed."""

    def __init__(self, napari_viewer: Any) -> None:
        super().__init__(napari_viewer)
        self.images = ImageForm(self)
        self.slices = LayerChoice(
            self,
            "Slices",
            "Labels with the objects filled in on every few slices. There, 0 is background.",
            lambda layer: isinstance(layer, Labels) and role_of(layer) != RESULT,
            self._likely_slices,
        )
        self.axis = choice("Axis", "The axis along which you labelled slices.")
        self.only_selected = widgets.CheckBox(
            text="Only the selected label", tooltip="Fill that label, and leave the others alone."
        )
        self.new_button = self.button("New", "Make an empty layer on the image.", self._new_layer)
        self.fill_button = self.button("Fill", "Label the slices in between.", self.fill)
        slices_row = self.slices.beside(self.new_button)
        self.lay_out(
            form(*self.images.rows, slices_row, self.axis), self.only_selected, self.fill_button
        )
        self.images.changed.connect(self._list_axes)
        self.images.image.changed.connect(self.runner.cancel)
        self.images.show_what_applies()
        self._list_axes()
        self.say("Paint the objects in full on every few slices, then press Fill.")
        warm_up_once(self)

    def fill(self) -> None:
        image, layer, picture = self.images.layer, self.slices.layer, self.images.picture()
        if layer is None:
            raise InputError("Choose the layer with your slices, or press New to make one.")
        labels = data_on_grid(layer, image, "press New for a fitting layer")
        axis = None if self.axis.value == _ANY_AXIS else self.axis.value
        only = int(layer.selected_label) if self.only_selected.value else None
        look = {"name": f"{layer.name} filled", "colormap": copy_of(layer.colormap), "opacity": 0.5}

        def show(outcome: tuple[Any, str | None]) -> None:
            filled, gap = outcome
            insert_quietly(self.viewer, Labels(filled, **look, **geometry_of(image)), image, layer)
            if gap:
                self.say(
                    f"{gap} To fill it from its own slices, tick Only the selected label.",
                    is_error=True,
                )
            else:
                self.say("Filled. Where it is wrong, label that slice too and fill again.")

        self.runner.start(
            "Filling",
            lambda task: _fill(picture, labels, axis, only, task),
            show,
            is_replaceable=True,
        )

    def _likely_slices(self, layers: list[Any]) -> Any:
        image = self.images.image.layer
        return next((one for one in layers[::-1] if image and is_on_grid(one, image)), None)

    def _list_axes(self) -> None:
        image = self.images.image.layer
        axes = [a for a in range(image.ndim if image else 0) if a != self.images.time_axis]
        entries = [(f"axis {axis}", spatial) for spatial, axis in enumerate(axes)]
        offer(self.axis, [("find it", _ANY_AXIS), *entries], _ANY_AXIS)

    def _new_layer(self) -> None:
        layer = new_seeds_layer(self.images.layer)
        layer.name, layer.opacity = f"{self.images.layer.name} slices", 0.7
        self.slices.layer = self.viewer.add_layer(layer)
        layer.mode = "paint"


def _fill(
    picture: Picture, labels: Any, axis: int | None, only: int | None, task: Task
) -> tuple[Any, str | None]:
    """Fill every frame that has labelled slices. Also describes the first gap in a label."""
    check_room(Job(picture).bytes_needed(picture.frame_box(0), 2), "Filling these slices")
    frames = [0]
    if picture.time_axis is not None:
        frames = np.unique(Marks.read(labels).voxels[picture.time_axis]).tolist() or frames
    filled, gap = blank(picture.shape, labels.dtype), None
    for done, frame in enumerate(frames):
        box = picture.frame_box(frame)
        slices = np.array(picture.crop(labels, box))  # a copy: the user may paint on meanwhile
        result = seedcut.fill_slices(
            picture.read(box),
            slices,
            axis=axis,
            spacing=picture.spatial(picture.spacing),
            channel_axis=0,
            only=only,
            progress=stage(task, done / len(frames), (done + 1) / len(frames)),
        )
        filled[box] = picture.with_time(result.labels)
        if only is None and gap is None and (gap := describe_gap(slices, axis)):
            gap = gap if picture.time_axis is None else f"Frame {frame}: {gap}"
    return filled, gap
