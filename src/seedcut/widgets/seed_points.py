"""Points layers as sources of strokes."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from napari.utils.colormaps import label_colormap

from seedcut import boxes
from seedcut.annotation.marks import Marks
from seedcut.errors import InputError
from seedcut.label_ids import number_labels
from seedcut.widgets.geometry import (
    grid_shape,
    to_voxels_of,
)
from seedcut.widgets.history import SharedHistory
from seedcut.widgets.seed_layers import Reader

LABEL_FEATURE = "label"


class LabelledPoints:
    """A Points layer with a "label" feature, whose colours follow the labels."""

    colormap = label_colormap(49)  # that of a new Labels layer

    def __init__(self, layer: Any) -> None:
        self.layer = layer

    @property
    def brush(self) -> int:
        defaults = self.layer.feature_defaults
        label = defaults[LABEL_FEATURE].iloc[0] if LABEL_FEATURE in defaults else 0
        return int(label) if isinstance(label, int | np.integer) else 0

    def labels(self) -> np.ndarray:
        if not len(self.layer.data):
            return np.zeros(0, np.uint8)
        if LABEL_FEATURE not in self.layer.features:
            raise InputError(
                f"The points of '{self.layer.name}' have no '{LABEL_FEATURE}' feature: press "
                "Background or Object before you add points."
            )
        numbers, ids, _ = number_labels(np.array(self.layer.features[LABEL_FEATURE].tolist()))
        return np.insert(ids, 0, 0)[numbers]

    def pick(self, label: int) -> None:
        """Give `label` to the points that are added from now on."""
        layer = self.layer
        layer.selected_data = set()  # or napari would relabel the last point
        if LABEL_FEATURE not in layer.features:  # the points so far take this label
            layer.features = layer.features.assign(
                **{LABEL_FEATURE: np.full(len(layer.data), label)}
            )
        layer.feature_defaults = {
            **layer.feature_defaults.iloc[0].to_dict(),
            LABEL_FEATURE: label,
        }
        layer.current_face_color = self.colormap.map(label)

    def take_up_brush(self) -> None:
        self.layer.mode = "add"


class PointSeeds(LabelledPoints):
    """Points as seeds of one voxel each, on whatever grid they were placed."""

    def __init__(self, layer: Any, image: Any, history: SharedHistory) -> None:
        super().__init__(layer)
        self._image, self._history = image, history

    def edit_events(self) -> list[Any]:
        return [self.layer.events.data, self.layer.events.features]

    def reader(self) -> Reader:
        points = self._points()
        strokes = points.where(points.labels > 0).inside(boxes.whole(grid_shape(self._image)))
        return lambda progress: strokes

    def holder(self) -> Callable[[Marks], bool]:
        return lambda strokes: False

    def check_editable(self) -> None:
        """Points always are."""

    def add(self, strokes: Marks) -> None:
        """Add a few points for each label: a stroke has too many voxels to show as points."""
        rng = np.random.default_rng(0)
        picks = [rng.permutation(np.flatnonzero(strokes.labels == i))[:50] for i in strokes.ids]
        few = strokes.where(np.concatenate(picks))
        data = np.vstack([self.layer.data, to_voxels_of(self.layer, self._image, few.voxels.T)])
        self._replace(data, np.concatenate([self.labels(), few.labels]))

    def erase(self, strokes: Marks) -> None:
        gone = set(zip(*strokes.voxels.tolist(), strict=True))
        points = self._points()
        is_kept = np.array([tuple(voxel) not in gone for voxel in points.voxels.T.tolist()], bool)
        self._replace(self.layer.data[is_kept], points.labels[is_kept])

    def _points(self) -> Marks:
        if self.layer.ndim != self._image.ndim:
            raise InputError(
                f"'{self.layer.name}' has {self.layer.ndim} axes and the image {self._image.ndim}: "
                "select the image and add a new Points layer."
            )
        positions = to_voxels_of(self._image, self.layer, self.layer.data)
        return Marks(np.round(positions).astype(np.int32).T, self.labels())

    def _replace(self, data: np.ndarray, labels: np.ndarray) -> None:
        before = partial(self._show, self.layer.data.copy(), self.labels())
        self._show(data, labels)
        self._history.record(before, partial(self._show, data, labels))

    def _show(self, data: np.ndarray, labels: np.ndarray) -> None:
        brush = self.brush
        self.layer.selected_data = set()
        self.layer.data = data
        self.layer.features = self.layer.features.assign(**{LABEL_FEATURE: labels.astype(int)})
        if len(data):
            self.layer.face_color = self.colormap.map(labels.astype(int))
        self.pick(brush)
