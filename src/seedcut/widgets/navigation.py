"""Move the view: to an object, through the slices with strokes, or to where a stroke would help."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from napari.layers import Points

from seedcut import boxes
from seedcut.annotation.segmenter import RegionSegmenter
from seedcut.annotation.where_next import where_next
from seedcut.errors import InputError
from seedcut.widgets.controls import row
from seedcut.widgets.geometry import geometry_of, sliced_axes, voxel_in_view
from seedcut.widgets.outputs import add_output, outputs_of
from seedcut.widgets.runner import Task
from seedcut.widgets.running import Running
from seedcut.widgets.workspace import Workspace

_RING, _RING_PIXELS = "where next", 40


def go_to(viewer: Any, layer: Any, voxel: Sequence[float], *, centre: bool = True) -> None:
    """Move the sliders to a voxel, and the camera too if the voxel is out of sight."""
    world = np.array(layer.data_to_world(np.round(voxel)))
    extra = viewer.dims.ndim - layer.ndim
    viewer.dims.set_point(range(extra, viewer.dims.ndim), world.tolist())
    shown = np.array(viewer.dims.point)[list(viewer.dims.displayed)]
    camera = viewer.scene.camera
    distance = np.abs(shown - camera.center[-len(shown) :]).max() * camera.zoom
    if centre and distance > 0.45 * min(viewer.canvas.size):
        camera.center = tuple(shown)


class Navigation:
    def __init__(self, workspace: Workspace, running: Running) -> None:
        self._workspace, self._running = workspace, running
        button = workspace.panel.button
        self.where_button = button(
            "Where next?", "Go to the slice where a stroke would help most (U).", self.where_next
        )
        self.previous_button = button(
            "◀ Strokes", "Go to the previous slice with strokes.", partial(self.step, -1)
        )
        self.next_button = button(
            "Strokes ▶", "Go to the next slice with strokes.", partial(self.step, 1)
        )
        self.row = row(self.where_button, self.previous_button, self.next_button)
        self._users_order: tuple[int, ...] | None = None
        self._seen: list[tuple[int, int]] = []
        workspace.strokes_read.connect(self._hide_ring)
        workspace.sources_changed.connect(lambda: self._seen.clear())

    def turn_back(self) -> None:
        """Start on a new object, along the axes that the user had before `where_next`."""
        self._seen.clear()
        order, self._users_order = self._users_order, None
        dims = self._workspace.viewer.dims
        if order is not None and len(order) == dims.ndim:
            dims.order = order

    def where_next(self) -> None:
        workspace = self._workspace
        job, solve = workspace.job(), self._running.solver()
        picture, seen = job.picture, list(self._seen)

        def find(task: Task) -> tuple[int, list[int]]:
            (outcome,) = solve(task)
            if job.method != "walk":  # a cut is never in doubt, so ask a walk
                edges = {"edges": job.parameters["edges"]}
                walk = replace(job, method="walk", parameters=edges, region=outcome.box)
                outcome = RegionSegmenter().segment(walk, outcome.strokes, outcome.frame, task)
            voxel = boxes.corners(outcome.box)[0]
            axes = picture.spatial(range(len(voxel)))
            in_box = [(axes.index(a), index - voxel[a]) for a, index in seen if a in axes]
            axis, inside = where_next(
                outcome.segmentation.uncertainty, picture.spatial(picture.spacing), in_box
            )
            voxel[list(axes)] += inside
            return axes[axis], voxel.tolist()

        workspace.panel.runner.start(
            "Looking", find, lambda found: self._show(*found), is_replaceable=True
        )

    def step(self, direction: int) -> None:
        """Go to the nearest slice with strokes in `direction`, round and round."""
        workspace = self._workspace
        viewer, image, strokes = workspace.viewer, workspace.images.layer, workspace.strokes
        axes = sliced_axes(viewer, image)
        if strokes is None or not len(strokes) or not axes:
            raise InputError("There are no other slices with strokes to go to.")
        slices = sorted(set(zip(*strokes.voxels[axes].tolist(), strict=True)))
        voxel = voxel_in_view(viewer, image)
        here = tuple(voxel[axes].tolist())
        ahead = [one for one in slices if (one > here if direction > 0 else one < here)]
        voxel[axes] = target = (ahead or slices)[0 if direction > 0 else -1]
        go_to(viewer, image, voxel.tolist(), centre=False)
        workspace.panel.say(f"Slice {slices.index(target) + 1} of the {len(slices)} with strokes.")

    def _show(self, axis: int, voxel: list[int]) -> None:
        workspace = self._workspace
        viewer, image = workspace.viewer, workspace.images.layer
        extra = viewer.dims.ndim - image.ndim
        spatial = workspace.images.picture().spatial(range(image.ndim))
        where = ""
        if len(spatial) > 2:
            viewer.dims.ndisplay = 2
            if axis not in sliced_axes(viewer, image):
                self._users_order = self._users_order or viewer.dims.order
                shown = [extra + other for other in spatial if other != axis][-2:]
                viewer.dims.order = [a for a in range(viewer.dims.ndim) if a not in shown] + shown
            where = f", in slice {voxel[axis]} of axis {axis}"
        go_to(viewer, image, voxel)
        self._seen.append((axis, voxel[axis]))
        self._show_ring(voxel)
        workspace.panel.say(f"The result is most in doubt at the ring{where}. Paint what you see.")

    def _show_ring(self, voxel: list[int]) -> None:
        viewer, image = self._workspace.viewer, self._workspace.images.layer
        ring = outputs_of(viewer, image).get(_RING)
        if ring is None:
            look = {"face_color": "transparent", "border_color": "yellow", "border_width": 0.1}
            ring = Points(ndim=image.ndim, name=_RING, **look, **geometry_of(image))
            add_output(viewer, image, _RING, ring, self._workspace.seeds_choice.layer)
        ring.data, ring.selected_data, ring.visible = [voxel], set(), True
        ring.size = _RING_PIXELS / viewer.scene.camera.zoom / abs(image.scale[-1])

    def _hide_ring(self) -> None:
        workspace = self._workspace
        if (ring := outputs_of(workspace.viewer, workspace.images.layer).get(_RING)) is not None:
            ring.visible = False
