"""What guides a run besides the strokes: a region, a mask, maps and models."""

from collections.abc import Callable
from typing import Any

import numpy as np
from napari.layers import Labels, Shapes
from psygnal import Signal

import seedcut
from seedcut import boxes
from seedcut.boxes import Box
from seedcut.errors import InputError
from seedcut.widgets.controls import ask_to_open, ask_to_save, form, row, sentence
from seedcut.widgets.geometry import (
    data_on_grid,
    drawn_region,
    finest_data,
    geometry_of,
    grid_shape,
    is_on_grid,
)
from seedcut.widgets.image_form import ImageForm, is_users_image
from seedcut.widgets.layer_choice import LayerChoice
from seedcut.widgets.outputs import role_of
from seedcut.widgets.panel import Panel
from seedcut.widgets.shape_shelf import shelf_of

_MODEL_FILES = "Intensity models (*.npz)"


class GuideForm:
    """The controls in `parts`, and their values as fields of a `Job`."""

    changed = Signal()

    def __init__(
        self, panel: Panel, images: ImageForm, train_intensities: Callable[[], None]
    ) -> None:
        self._viewer, self._images = panel.viewer, images
        self.shelf = shelf_of(panel.viewer)
        self.intensity_model: Any = None
        self.region = LayerChoice(
            panel,
            "Region",
            "Segment only inside the box round these shapes. One rectangle leaves the other axes "
            "open; a second, on another slice, closes them. With none, a large image gets a "
            "region round the strokes.",
            lambda layer: isinstance(layer, Shapes),
        )
        self.mask = LayerChoice(
            panel,
            "Mask",
            "Segment only where this layer is not 0.",
            lambda layer: (
                is_users_image(layer) or (isinstance(layer, Labels) and role_of(layer) is None)
            ),
        )
        self.boundaries = LayerChoice(
            panel, "Boundary map", "An image that is bright where objects end.", is_users_image
        )
        self.prior = LayerChoice(
            panel,
            "Prior map",
            "For the random walker: an image that is bright where objects are likely, or a stack "
            "of one such map per label.",
            is_users_image,
        )
        self.maps = {"mask": self.mask, "boundary map": self.boundaries, "prior map": self.prior}
        self.choices = [self.region, *self.maps.values()]
        self._shape_text, self._intensity_text = sentence(), sentence()
        button = panel.button
        self.draw_button = button("Draw", "Draw a rectangle as the region.", self._draw_region)
        self.train_button = button(
            "Train",
            "Learn what objects look like from the accepted ones, or else from the strokes. "
            "The random walker then needs no strokes.",
            train_intensities,
        )
        self.parts = [
            form(
                self.region.beside(self.draw_button),
                *(one.box for one in self.maps.values()),
            ),
            self._shape_text,
            row(
                button("Load…", "Use a saved shape model.", self.shelf.load),
                button("Save…", "Save the shape model.", self.shelf.save),
                button("Drop", "Go on without a shape model.", lambda: self.shelf.put(None)),
            ),
            self._intensity_text,
            row(
                self.train_button,
                button("Load…", "Use a saved intensity model as the prior.", self.load_intensities),
                button("Save…", "Save the intensity model.", self.save_intensities),
                button("Drop", "Go on without one.", lambda: self.use_intensities(None)),
            ),
        ]
        for one in self.choices:
            one.changed.connect(self.changed.emit)
        self.shelf.changed.connect(self._models_changed)
        panel.on_close.append(lambda: self.shelf.changed.disconnect(self._models_changed))
        self._models_changed()

    @property
    def has_priors(self) -> bool:
        return self.prior.layer is not None or self.intensity_model is not None

    @property
    def models(self) -> dict[str, Any]:
        """Those in use, by kind."""
        models = {"shape": self.shelf.model, "intensity": self.intensity_model}
        return {kind: model for kind, model in models.items() if model is not None}

    @property
    def count(self) -> int:
        """How many guides are in use."""
        return len(self.models) + sum(one.layer is not None for one in self.choices)

    def fields(self, method: str) -> dict[str, Any]:
        image = self._images.layer
        priors = self._priors(image)
        if priors is not None and method != "walk":
            raise InputError("Only the random walker takes a prior: choose it, or drop the prior.")
        return {
            "region": drawn_region(self.region.layer, image),
            "mask": data_on_grid(self.mask.layer, image),
            "boundaries": data_on_grid(self.boundaries.layer, image),
            "priors": priors,
            "shape_model": self.shelf.model,
        }

    def show_region(self, box: Box | None) -> None:
        """Draw a box in a new layer, as a rectangle on its first slice and one on its last.

        An axis that it spans in full is left open, so that one rectangle may do.
        """
        self.region.layer = None
        if box is not None:
            starts, stops = boxes.corners(box)
            (top, left), (bottom, right) = starts[-2:], stops[-2:] - 1
            corners = [(top, left), (top, right), (bottom, right), (bottom, left)]
            is_open = (starts == 0) & (stops == grid_shape(self._images.layer))
            lasts = np.where(is_open, 0, stops - 1)
            planes = sorted({tuple(starts[:-2]), tuple(lasts[:-2])})
            self._add_region([np.array([(*at, *xy) for xy in corners], float) for at in planes])

    def use_intensities(self, model: Any) -> None:
        self.intensity_model = model
        self._models_changed()

    def load_intensities(self) -> None:
        if path := ask_to_open("Load an intensity model", _MODEL_FILES):
            self.use_intensities(seedcut.IntensityModel.load(path))

    def save_intensities(self) -> None:
        if self.intensity_model is None:
            raise InputError("There is no intensity model yet: train or load one.")
        if path := ask_to_save("Save the intensity model", _MODEL_FILES, "intensity-model.npz"):
            self.intensity_model.save(path)

    def _priors(self, image: Any) -> Any:
        layer = self.prior.layer
        if layer is None:
            return self.intensity_model
        if self.intensity_model is not None:
            raise InputError("There is both a prior map and an intensity model: drop one.")
        is_stack = is_on_grid(layer, image, stacked=True)
        return finest_data(layer) if is_stack else data_on_grid(layer, image)

    def _models_changed(self) -> None:
        model = self.intensity_model
        labels = "none" if model is None else f"{len(model.label_ids)} labels"
        self._shape_text.value = f"Shape model: {self.shelf.describe()}"
        self._intensity_text.value = f"Intensity model: {labels}"
        self.changed.emit()

    def _add_region(self, rectangles: list[np.ndarray] | None) -> None:
        image = self._images.layer
        look = {"face_color": "transparent", "edge_color": "yellow"}
        self.region.layer = self._viewer.add_shapes(
            rectangles, ndim=image.ndim, name=f"{image.name} region", **look, **geometry_of(image)
        )

    def _draw_region(self) -> None:
        image = self._images.layer
        if self.region.layer is None or self.region.layer.ndim < image.ndim:
            self._add_region(None)
        self._viewer.layers.selection.active = self.region.layer
        self.region.layer.mode = "add_rectangle"
