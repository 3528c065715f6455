"""The Segment panel's state: its choices, and the strokes and objects that its layers hold."""

import re
from collections.abc import Callable
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from magicgui import widgets
from napari.layers import Labels, Points, Shapes
from psygnal import Signal

from seedcut.annotation.job import Job
from seedcut.annotation.marks import Marks
from seedcut.annotation.measures import Measured, measure
from seedcut.annotation.objects import OBJECT_DTYPE, StrokeBook
from seedcut.annotation.sparse_array import SparseArray, blank
from seedcut.errors import InputError
from seedcut.widgets.geometry import (
    data_on_grid,
    geometry_events,
    geometry_of,
    grid_shape,
    is_aligned,
    is_on_grid,
    place,
)
from seedcut.widgets.guide_form import GuideForm
from seedcut.widgets.history import SharedHistory
from seedcut.widgets.image_form import ImageForm
from seedcut.widgets.layer_choice import LayerChoice, layer_list_events
from seedcut.widgets.outputs import copy_of, outputs_of, role_of, show_array
from seedcut.widgets.panel import Panel
from seedcut.widgets.parameter_form import ParameterForm
from seedcut.widgets.seed_layers import PaintedSeeds, Reader
from seedcut.widgets.seed_points import PointSeeds

Seeds = PaintedSeeds | PointSeeds

OBJECTS = "objects"

# Accept erases the seeds, so a mask or a finished segmentation must not be taken for them.
# "Labels" is what napari calls a new layer.
_SEEDS_NAME = re.compile(r"(?i:seed|stroke|scribble)|Labels( \[\d+\])?$")

# By objects layer, so that they outlive a panel that is closed and opened again.
_books: WeakKeyDictionary[Any, StrokeBook] = WeakKeyDictionary()


class Workspace:
    """Reads the layers off the GUI thread whenever they may have changed, and says if they have.

    Attributes
    ----------
    strokes : Marks or None
        As last read; None until the chosen layer has been read.
    objects : list of Measured
    """

    edited = Signal()  # the user changed something that a result depends on
    strokes_read = Signal()
    objects_read = Signal(bool)  # whether they were edited, and not merely found
    sources_changed = Signal()  # another image or seeds layer
    moved = Signal()  # the image has another voxel size or position

    def __init__(self, panel: Panel, train_intensities: Callable[[], None]) -> None:
        self.panel, self.viewer = panel, panel.viewer
        self.images = ImageForm(panel)
        self.seeds_choice = LayerChoice(
            panel,
            "Seeds",
            "A Labels layer with your strokes, or a Points layer with a 'label' feature.",
            lambda layer: isinstance(layer, Labels | Points) and role_of(layer) is None,
            self._likely_seeds,
        )
        self.parameters = ParameterForm(panel)
        self.guides = GuideForm(panel, self.images, train_intensities)
        self.background = widgets.SpinBox(
            value=Job.background,
            max=2**16 - 1,
            label="Background label",
            tooltip="The label that is no object, and stays transparent. With 0 there is none.",
        )
        self.history = SharedHistory(panel.new_connections(), self._undone)
        self.strokes: Marks | None = None
        self.objects: list[Measured] = []
        self.objects_layer: Any = None
        self._seeds: Seeds | None = None
        self._followers: list[Any] = []
        self._watched = panel.new_connections()
        self._strokes_reader, self._objects_reader = panel.new_runner(), panel.new_runner()
        # Some of napari's events come before the write that they announce.
        self._read_strokes_soon = panel.deferred(self._read_strokes)
        self._read_objects_soon = panel.deferred(lambda: self._read_objects(is_edit=True))
        self._edited_soon = panel.deferred(self.edited.emit)

        self.images.image.changed.connect(self._image_changed)
        self.images.time.changed.connect(lambda: self._read_objects(is_edit=False))
        self.seeds_choice.changed.connect(self._sources_changed)
        self.images.changed.connect(self._watch)
        self.guides.changed.connect(self._watch)
        for source in (self.images, self.guides, self.parameters, self.background):
            source.changed.connect(lambda: self._edited_soon())
        panel.connections.add(layer_list_events(self.viewer), self._find_objects)
        panel.on_close.append(self.history.follow)
        self._sources_changed()

    @property
    def has_seeds(self) -> bool:
        return self._seeds is not None

    @property
    def seeds(self) -> Seeds:
        if self._seeds is None:
            raise InputError(
                f"Press New to get a layer for your strokes on '{self.images.layer.name}'."
            )
        return self._seeds

    @property
    def book(self) -> StrokeBook:
        layer = self.objects_layer
        return StrokeBook() if layer is None else _books.setdefault(layer, StrokeBook())

    def job(self) -> Job:
        method = self.parameters.method.value
        return Job(
            self.images.picture(),
            method,
            self.parameters.values(),
            self.background.value,
            objects=data_on_grid(self.objects_layer, self.images.layer),
            **self.guides.fields(method),
        )

    def reader(self, job: Job) -> Reader:
        """Return what lists the strokes. A job with priors needs no seeds layer."""
        if self._seeds is None and job.priors is not None:
            return lambda progress: Marks.none(len(job.picture.shape))
        return self.seeds.reader()

    def add_objects_layer(self, data: Any = None, book: StrokeBook | None = None) -> None:
        image = self.images.layer
        data = blank(grid_shape(image), OBJECT_DTYPE) if data is None else data
        look = {"colormap": copy_of(self.seeds.colormap)} if self.has_seeds else {}
        below = outputs_of(self.viewer, image).get("result", self.seeds_choice.layer)
        layer = show_array(self.viewer, image, OBJECTS, data, below, opacity=0.55, **look)
        _books[layer] = book or StrokeBook()

    def _likely_seeds(self, layers: list[Any]) -> Any:
        image = self.images.image.layer
        named = [one for one in layers if isinstance(one, Labels) and _SEEDS_NAME.search(one.name)]
        return next((one for one in named[::-1] if image and is_on_grid(one, image)), None)

    def _image_changed(self) -> None:
        with self.seeds_choice.changed.blocked():
            self.seeds_choice.layer = None
            self.seeds_choice.refresh()
        self._sources_changed()

    def _sources_changed(self) -> None:
        image, layer = self.images.image.layer, self.seeds_choice.layer
        self._strokes_reader.cancel()
        self._seeds = self.strokes = None
        if image is not None and isinstance(layer, Labels):
            self._seeds = PaintedSeeds(layer, image)
        elif image is not None and layer is not None:
            self._seeds = PointSeeds(layer, image, self.history)
        self._find_objects()
        self._watch()
        self.sources_changed.emit()
        self._read_strokes_soon()

    def _find_objects(self) -> None:
        image = self.images.image.layer
        layer = None if image is None else outputs_of(self.viewer, image).get(OBJECTS)
        if layer is not self.objects_layer:
            self.objects_layer = layer
            self._watch()
            self._read_objects(is_edit=False)

    def _watch(self) -> None:
        self._watched.drop()
        self.history.follow(self.seeds_choice.layer, self.objects_layer)
        if self.images.image.layer is None:
            return
        self._place_outputs()
        self._note_alignment()
        self._watched.add(geometry_events(self.images.layer), self._follow_image)
        for layer in self._drawn_layers():
            self._watched.add(geometry_events(layer), self._note_alignment)
        for layer in self.images.layers:
            self._watched.add(geometry_events(layer), self.moved.emit)
        guides = [one.layer for one in self.guides.choices if one.layer is not None]
        for layer in (*self.images.layers, *guides):
            painted = [layer.events.paint] if isinstance(layer, Labels) else []
            events = [layer.events.data, *painted, *geometry_events(layer)]
            self._watched.add(events, self._edited_soon)
        if self._seeds is not None:
            layer = self._seeds.layer
            self._watched.add(self._seeds.edit_events(), self._strokes_touched)
            self._watched.add(geometry_events(layer), self._read_strokes_soon)
            # An edit from code shows only as `set_data`, which every slider sends too.
            if isinstance(layer, Labels) and isinstance(layer.data, np.ndarray | SparseArray):
                self._watched.add([layer.events.set_data], self._read_strokes_soon)
                # A brush has written by now; waiting for the next redraw would delay the preview.
                self._watched.add([layer.events.paint], self._read_strokes)
            if isinstance(layer, Labels):
                self._watched.add([layer.events.colormap], self._copy_colours)
        if (layer := self.objects_layer) is not None:
            self._watched.add([layer.events.paint, layer.events.data], self._objects_touched)

    def _drawn_layers(self) -> list[Any]:
        """Return the chosen layers that the user draws on the image."""
        chosen = (one.layer for one in (self.seeds_choice, self.guides.region, self.guides.mask))
        return [layer for layer in chosen if isinstance(layer, Labels | Points | Shapes)]

    def _note_alignment(self) -> None:
        """Once the image has moved, it is too late to ask what lay on it."""
        image = self.images.layer
        self._followers = [
            one for one in self._drawn_layers() if one.ndim == image.ndim and is_aligned(one, image)
        ]

    def _follow_image(self) -> None:
        for layer in self._followers:
            place(layer, geometry_of(self.images.layer))
        self._note_alignment()
        self._place_outputs()

    def _place_outputs(self) -> None:
        image = self.images.layer
        for layer in outputs_of(self.viewer, image).values():
            if layer.ndim == image.ndim:
                place(layer, geometry_of(image))

    def _copy_colours(self) -> None:
        for layer in outputs_of(self.viewer, self.images.layer).values():
            if isinstance(layer, Labels):
                layer.colormap = copy_of(self.seeds.colormap)

    def _undone(self) -> None:
        self._read_strokes_soon()
        self._objects_touched()

    def _strokes_touched(self) -> None:
        # An edit may come before the first reading, which must then count as a change.
        if self.strokes is None:
            self.strokes = Marks.none(self.images.layer.ndim)
        self._read_strokes_soon()

    def _objects_touched(self) -> None:
        self._objects_reader.cancel()  # or it might take the edit for what was there before
        self._read_objects_soon()

    def _read_strokes(self) -> None:
        if self._seeds is None:
            return
        hold = self._seeds.holder()

        def keep(strokes: Marks) -> None:
            previous, self.strokes = self.strokes, strokes
            if hold(strokes):
                self._watch()
            if strokes != previous:
                self.strokes_read.emit()
                if previous is not None:
                    self.edited.emit()

        for waiting in self._strokes_reader.tasks[1:]:
            waiting.is_cancelled = True
        self._strokes_reader.start("", self._seeds.reader(), keep)

    def _read_objects(self, *, is_edit: bool) -> None:
        def keep(objects: list[Measured]) -> None:
            is_new, self.objects = objects != self.objects, objects
            self.objects_read.emit(is_edit and is_new)
            if is_edit and is_new:
                self.edited.emit()

        self._objects_reader.cancel()
        if self.objects_layer is None:
            keep([])
        else:
            data, time_axis = self.objects_layer.data, self.images.time_axis
            self._objects_reader.start("", lambda task: measure(data, time_axis, task), keep)
