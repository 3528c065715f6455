"""The Shape model panel: train, look at, save and load a model."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from magicgui import widgets
from napari.layers import Image, Labels

import seedcut
from seedcut.annotation.marks import Marks
from seedcut.errors import InputError
from seedcut.io import read_labels
from seedcut.io.formats import images_in
from seedcut.widgets.controls import ask_for_folder, form, row, sentence
from seedcut.widgets.geometry import finest_data, spacing_of
from seedcut.widgets.layer_choice import LayersChoice
from seedcut.widgets.panel import Panel
from seedcut.widgets.runner import Task
from seedcut.widgets.shape_shelf import shelf_of
from seedcut.widgets.warm_up import warm_up_once

_DEVIATIONS = (-2, -1, 0, 1, 2)

Source = tuple[str, Any, tuple[float, ...]]  # a name, labels, and their spacing


class ShapePanel(Panel):
    """The model that it holds guides the Segment panel of the same viewer."""

    def __init__(self, napari_viewer: Any) -> None:
        super().__init__(napari_viewer)
        self.shelf = shelf = shelf_of(self.viewer)
        self.sources = LayersChoice(
            self, "Layers", "Click the layers to learn from.", lambda one: isinstance(one, Labels)
        )
        self.sources.layers = [one for one in self.sources.offered if "shape" in one.name.lower()]
        self.each_label = widgets.CheckBox(
            value=True,
            text="Each label is one example",
            tooltip="Otherwise all labels of a layer or file make one example, such as two lungs.",
        )
        self.train_button = self.button(
            "Train from layers", "Learn from the layers.", self._from_layers
        )
        self.folder_button = self.button(
            "Train from a folder…", "Learn from every mask file in a folder.", self._from_folder
        )
        self.show_button = self.button(
            "Show mean and modes", "Add the mean shape and its variations as layers.", self._modes
        )
        self.save_button = self.button("Save…", "Save the model.", shelf.save)
        self.load_button = self.button("Load…", "Load a saved model.", shelf.load)
        self._model_text = sentence()
        self._layers: dict[str, Any] = {}
        self.lay_out(
            form(self.sources.box),
            self.each_label,
            row(self.train_button, self.folder_button),
            self._model_text,
            self.show_button,
            row(
                self.save_button,
                self.load_button,
                self.button("Drop", "Go on without a model.", lambda: shelf.put(None)),
            ),
        )
        shelf.changed.connect(self._describe)
        self.on_close.append(lambda: shelf.changed.disconnect(self._describe))
        self._describe()
        warm_up_once(self)

    def _describe(self) -> None:
        self._model_text.value = f"Shape model: {self.shelf.describe()}"
        if self.shelf.model is None:
            self.say("Train a model from examples of the object, or load one.")
        else:
            self.say("The Segment panel now uses this model, with either method.")

    def _from_layers(self) -> None:
        if not self.sources.layers:
            raise InputError("Click the Labels layers to learn from.")
        sources = [(one.name, finest_data(one), spacing_of(one)[0]) for one in self.sources.layers]
        self._train(lambda: sources)

    def _from_folder(self) -> None:
        if folder := ask_for_folder("A folder of masks"):
            self._train(lambda: _files_in(folder))

    def _train(self, list_sources: Callable[[], Iterable[Source]]) -> None:
        each_label = self.each_label.value

        def fit(task: Task) -> Any:
            masks, spacings = [], []
            for name, labels, spacing in list_sources():
                marks = Marks.read(labels, lambda fraction: task(0))
                if not len(marks):
                    raise InputError(f"'{name}' is empty, so it has no shape to learn.")
                parts = (
                    [marks.where(marks.labels == i) for i in marks.ids] if each_label else [marks]
                )
                masks += [part.to_block(part.box) != 0 for part in parts]
                spacings += [spacing] * len(parts)
            return seedcut.ShapeModel.fit(masks, spacing=spacings, progress=task)

        self.runner.start("Learning shapes", fit, self.shelf.put, is_replaceable=True)

    def _modes(self) -> None:
        model = self.shelf.require()
        self.runner.start("Drawing", lambda task: _sheets(model), self._show_sheets)

    def _show_sheets(self, sheets: dict[str, np.ndarray]) -> None:
        """Set the sheets under the other layers, as wide as those are."""
        for old in self._layers.values():
            if old in self.viewer.layers:
                self.viewer.layers.remove(old)
        low, high = self.viewer.layers.extent.world
        width = sum(sheet.shape[-1] for sheet in sheets.values())
        scale = (high[-1] - low[-1] or width) / width
        corner = np.array([high[-2] + scale, low[-1]])
        active = self.viewer.layers.selection.active
        for name, sheet in sheets.items():
            # A volume's middle goes to the slice in view.
            depth = np.array([0.0] * sheet.ndim + list(self.viewer.dims.point))[-sheet.ndim : -2]
            depth -= scale * (np.array(sheet.shape[:-2]) // 2)
            units = str(self.viewer.layers[0].units[-1]) if self.viewer.layers else None
            layer = Image(
                sheet,
                name=name,
                contrast_limits=(0, 1),
                rgb=False,
                colormap="cyan" if name == "mean shape" else "gray",
                scale=(scale,) * sheet.ndim,
                translate=(*depth, *corner),
                units=units,
            )
            self._layers[name] = self.viewer.add_layer(layer)
            corner[1] += scale * sheet.shape[-1]
        self.viewer.layers.selection.active = active
        self.viewer.reset_view()
        self.say("Left: the mean. Right: one mode per row, from −2 to +2 standard deviations.")


def _files_in(folder: Path) -> Iterator[Source]:
    for path in images_in(folder):
        labels = read_labels(path)
        yield path.name, labels.data, labels.spacing


def _sheets(model: Any) -> dict[str, np.ndarray]:
    sheets = {"mean shape": np.atleast_2d(model.mean_shape())}
    if len(modes := model.modes(deviations=_DEVIATIONS)):
        sheets["shape modes"] = np.block([list(shapes) for shapes in modes])
    return sheets
