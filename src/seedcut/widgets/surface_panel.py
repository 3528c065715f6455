"""The Surface panel: click seeds on a mesh, and get it back coloured by label."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from magicgui import widgets
from napari.layers import Points, Surface
from napari.utils.geometry import find_nearest_triangle_intersection

from seedcut.annotation.surfaces import SurfaceProcess
from seedcut.errors import InputError
from seedcut.parameters.surface import SurfaceParameters
from seedcut.widgets.controls import form
from seedcut.widgets.geometry import geometry_of, physical_positions, place, to_voxels_of
from seedcut.widgets.layer_choice import LayerChoice
from seedcut.widgets.outputs import add_output, outputs_of, role_of
from seedcut.widgets.panel import Panel
from seedcut.widgets.parameter_form import control_for, entered_values
from seedcut.widgets.seed_points import LABEL_FEATURE, LabelledPoints

_PARAMETERS = ("method", "find", "creases")
_RESULT = "labels"
_LONGEST_CLICK = 4  # pixels; a longer drag turns the view
_UNLABELLED = (0.5, 0.5, 0.5, 1.0)


class SurfacePanel(Panel):
    """The result's vertex values are its labels."""

    def __init__(self, napari_viewer: Any) -> None:
        super().__init__(napari_viewer)
        self._process = SurfaceProcess()
        self.surface = LayerChoice(
            self,
            "Surface",
            "The mesh to segment.",
            lambda layer: isinstance(layer, Surface) and role_of(layer) is None,
            lambda layers: next(iter(layers), None),
        )
        self.points = LayerChoice(
            self,
            "Seeds",
            "Points with a 'label' feature. Each seeds the nearest vertex.",
            lambda layer: isinstance(layer, Points),
            lambda layers: next((one for one in layers if LABEL_FEATURE in one.features), None),
        )
        self.brush = widgets.SpinBox(
            value=1, min=1, max=2**16 - 1, label="Label", tooltip="The label of the next points."
        )
        fields = SurfaceParameters.model_fields
        self.parameters = {name: control_for(name, fields[name]) for name in _PARAMETERS}
        self.use_values = widgets.CheckBox(
            value=True, text="Use the vertex values", tooltip="Otherwise only the shape counts."
        )
        self.new_button = self.button("New", "Make an empty layer of seeds.", self._new_points)
        self.run_button = self.button("Run", "Segment the surface from the points.", self.run)
        seeds_row = self.points.beside(self.new_button)
        self.lay_out(
            form(self.surface.box, seeds_row, self.brush, *self.parameters.values()),
            self.use_values,
            self.run_button,
        )
        self.brush.changed.connect(self.guarded(self._pick))
        self.surface.changed.connect(self.runner.cancel)
        callbacks = self.viewer.mouse_drag_callbacks
        callbacks.append(self._seed_on_click)
        self.on_close += [self._process.close, lambda: callbacks.remove(self._seed_on_click)]
        self.say("Press New and click the surface once for each part, each with its own label.")

    def run(self) -> None:
        surface, points = self._surface(), self.points.layer
        labels = np.zeros(0) if points is None else LabelledPoints(points).labels()
        if len(set(labels.tolist()) - {0}) < 2:
            raise InputError("Click the surface with two labels or more: press New for the seeds.")
        if points.ndim != surface.ndim:
            raise InputError(f"'{points.name}' does not have the surface's axes: press New.")
        keywords = entered_values(SurfaceParameters, self.parameters)
        if self.use_values.value:
            colours = surface.vertex_colors
            keywords["values"] = surface.vertex_values if colours is None else colours[:, :3]
        vertices = physical_positions(surface, surface.vertices)
        clicks = physical_positions(surface, to_voxels_of(surface, points, points.data))
        mesh = vertices, surface.faces, clicks[labels > 0], labels[labels > 0]
        self.say("Segmenting…")
        self.runner.start(
            "Segmenting",
            lambda task: self._process.segment(task, *mesh, **keywords),
            self._show,
            is_replaceable=True,
        )

    def _surface(self) -> Any:
        surface = self.surface.layer
        if surface is None:
            raise InputError("Open a Surface layer first.")
        if surface.ndim > 3 or surface.ndim != surface.vertices.shape[1]:
            raise InputError(f"'{surface.name}' is a series of surfaces: take one of them.")
        return surface

    def _show(self, labels: np.ndarray) -> None:
        surface = self._surface()
        colours = LabelledPoints.colormap.map(labels.astype(np.int64))
        colours[labels == 0] = _UNLABELLED
        data = surface.vertices, surface.faces, labels
        if (layer := outputs_of(self.viewer, surface).get(_RESULT)) is None:
            look = {"name": f"{surface.name} {_RESULT}", "shading": surface.shading}
            layer = Surface(data, vertex_colors=colours, **look, **geometry_of(surface))
            add_output(self.viewer, surface, _RESULT, layer, self.points.layer)
        else:
            layer.vertex_colors = None
            layer.data, layer.vertex_colors = data, colours
            place(layer, geometry_of(surface))
        surface.visible = False  # two meshes in one place would flicker through each other
        self.say("Click where the result is wrong, and run again.")

    def _new_points(self) -> None:
        surface = self._surface()
        size = np.ptp(surface.vertices, axis=0).max() / 30
        self.points.layer = self.viewer.add_points(
            ndim=surface.ndim, name=f"{surface.name} seeds", size=size, **geometry_of(surface)
        )
        self.viewer.dims.ndisplay = surface.ndim
        self._pick()

    def _pick(self) -> None:
        if self.points.layer is not None:
            LabelledPoints(self.points.layer).pick(self.brush.value)
            self.viewer.layers.selection.active = self.points.layer

    def _seed_on_click(self, viewer: Any, event: Any) -> Iterator[None]:
        """napari's own tool would put the point in mid-air, at the depth of the view's centre."""
        points, start = self.points.layer, np.array(event.pos)
        is_ours = points is not None and viewer.layers.selection.active is points
        is_click = is_ours and points.mode == "pan_zoom" and event.button == 1
        yield
        while event.type == "mouse_move":
            is_click &= np.abs(event.pos - start).max() <= _LONGEST_CLICK
            yield
        if is_click:
            self.guarded(lambda: self._add_point(event))()

    def _add_point(self, event: Any) -> None:
        surface, points = self._surface(), self.points.layer
        hit = np.array(surface.world_to_data(event.position))
        if len(event.dims_displayed) == surface.ndim == 3:
            axes = [axis - (self.viewer.dims.ndim - 3) for axis in event.dims_displayed]
            near, far = surface.get_ray_intersections(event.position, event.view_direction, axes)
            if near is None or np.array_equal(near, far):
                return
            direction = (far - near) / np.linalg.norm(far - near)
            triangles = surface.vertices[surface.faces]
            _, hit = find_nearest_triangle_intersection(near, direction, triangles)
        if hit is not None:
            self._pick()
            points.add(to_voxels_of(points, surface, hit[np.newaxis]))
            points.selected_data = set()
