"""Where layers lie in the world, and whether they share a grid."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from seedcut import boxes
from seedcut.annotation.picture import Picture
from seedcut.boxes import Box
from seedcut.errors import InputError

_TOLERANCE = 0.1  # voxels; file headers round their numbers
_LARGEST_PLANE = 2**28


def finest_data(layer: Any) -> Any:
    return layer.data[0] if layer.multiscale else layer.data


def grid_shape(layer: Any) -> tuple[int, ...]:
    """Return the shape without the axis of colours."""
    return tuple(int(size) for size in finest_data(layer).shape[: layer.ndim])


def geometry_of(layer: Any) -> dict[str, Any]:
    """Return the keywords that put a new layer exactly on `layer`, as plain values."""
    arrays = ("scale", "translate", "rotate", "shear")
    return {name: np.asarray(getattr(layer, name), float).tolist() for name in arrays} | {
        "affine": layer.affine.affine_matrix.tolist(),
        "units": [str(unit) for unit in layer.units],
        "axis_labels": list(layer.axis_labels),
    }


def place(layer: Any, geometry: dict[str, Any]) -> None:
    if geometry_of(layer) != geometry:
        for name, value in geometry.items():
            setattr(layer, name, np.array(value) if name in ("affine", "rotate") else value)


def geometry_events(layer: Any) -> list[Any]:
    names = ("scale", "translate", "rotate", "shear", "affine", "units")
    return [getattr(layer.events, name) for name in names]


def to_voxels_of(image: Any, layer: Any, positions: np.ndarray) -> np.ndarray:
    """Map `positions` (n, ndim) from the data of `layer` to the data of `image`."""
    pairs = zip(layer.units[-image.ndim :], image.units, strict=True)
    ratios = np.array([_ratio(own, wanted) for own, wanted in pairs])
    own, wanted = _to_world(layer), np.linalg.inv(_to_world(image))
    world = (positions @ own[:-1, :-1].T + own[:-1, -1])[:, -image.ndim :] * ratios
    return world @ wanted[:-1, :-1].T + wanted[:-1, -1]


def is_on_grid(layer: Any, image: Any, *, stacked: bool = False) -> bool:
    """Whether the voxels coincide. A `stacked` layer has one more axis in front."""
    return grid_shape(layer)[stacked:] == grid_shape(image) and is_aligned(layer, image)


def is_aligned(layer: Any, image: Any) -> bool:
    """Whether equal positions in the data of both are one place. `layer` may have more axes."""
    shape = grid_shape(image)
    corners = np.vstack([np.zeros(len(shape)), np.diag(shape)])
    mapped = to_voxels_of(image, layer, np.pad(corners, [(0, 0), (layer.ndim - image.ndim, 0)]))
    return bool(np.abs(mapped - corners).max() <= _TOLERANCE)


def data_on_grid(layer: Any, image: Any, advice: str = "resample it onto the image first") -> Any:
    """Return a layer's array, which is never matched to the image by index alone."""
    if layer is None:
        return None
    if not is_on_grid(layer, image):
        how = "scale or position" if grid_shape(layer) == grid_shape(image) else "shape"
        raise InputError(f"'{layer.name}' differs from '{image.name}' in {how}: {advice}.")
    return finest_data(layer)


def physical_positions(layer: Any, positions: np.ndarray, unit: Any = None) -> np.ndarray:
    """Measure `positions` (n, ndim) from the layer's origin, in one unit on every axis."""
    ratios = [_ratio(own, layer.units[-1] if unit is None else unit) for own in layer.units]
    return positions @ _to_world(layer)[:-1, :-1].T * ratios


def spacing_of(layer: Any, time_axis: int | None = None) -> tuple[tuple[float, ...], str]:
    """Return each axis's voxel size, in the unit of the last spatial axis, and that unit."""
    unit = [unit for axis, unit in enumerate(layer.units) if axis != time_axis][-1]
    steps = np.linalg.norm(physical_positions(layer, np.eye(layer.ndim), unit), axis=1)
    # Versions of pint differ in this letter, and a CSV file's header should not.
    symbol = f"{unit:~P}".replace("\N{GREEK SMALL LETTER MU}", "\N{MICRO SIGN}")
    return tuple(steps.tolist()), "px" if str(unit) == "pixel" else symbol


def picture_of(images: Sequence[Any], time_axis: int | None) -> Picture:
    """Take image layers as the channels of one picture."""
    first = images[0]
    channels = tuple(data_on_grid(image, first) for image in images)
    return Picture(channels, grid_shape(first), spacing_of(first, time_axis)[0], time_axis)


def check_paintable(image: Any) -> None:
    plane = grid_shape(image)[-2:]
    if math.prod(plane) > _LARGEST_PLANE:
        raise InputError(
            f"napari cannot paint on slices of {plane[0]} × {plane[1]} pixels: crop the image to "
            "16384 × 16384 or less."
        )


def drawn_region(shapes: Any, image: Any) -> Box | None:
    """Return the box round a Shapes layer's shapes. Axes on which they are flat stay open."""
    if shapes is None or not len(shapes.data):
        return None
    if shapes.ndim < image.ndim:
        raise InputError(
            f"'{shapes.name}' has fewer axes than the image: press Draw for a new one."
        )
    corners = to_voxels_of(image, shapes, np.vstack(shapes.data))
    low, high = np.round(corners.min(axis=0)), np.round(corners.max(axis=0))
    is_flat = low == high
    return boxes.box_from(np.where(is_flat, 0, low), np.where(is_flat, grid_shape(image), high + 1))


def voxel_in_view(viewer: Any, layer: Any) -> np.ndarray:
    """Return the voxel that the sliders point at."""
    position = np.round(layer.world_to_data(viewer.dims.point)).astype(int)
    return np.clip(position, 0, np.array(grid_shape(layer)) - 1)


def sliced_axes(viewer: Any, layer: Any) -> list[int]:
    """Return the layer's axes that have a slider."""
    extra = viewer.dims.ndim - layer.ndim
    return [axis - extra for axis in viewer.dims.not_displayed if axis >= extra]


def box_in_view(viewer: Any, layer: Any) -> Box:
    box, voxel = list(boxes.whole(grid_shape(layer))), voxel_in_view(viewer, layer).tolist()
    for axis in sliced_axes(viewer, layer):
        box[axis] = slice(voxel[axis], voxel[axis] + 1)
    return tuple(box)


def _to_world(layer: Any) -> np.ndarray:
    points = np.array([layer.data_to_world(p) for p in np.eye(layer.ndim + 1, layer.ndim)])
    matrix = np.eye(layer.ndim + 1)
    matrix[:-1, :-1], matrix[:-1, -1] = (points[:-1] - points[-1]).T, points[-1]
    return matrix


def _ratio(own: Any, wanted: Any) -> float:
    """Convert between units. Pixels or seconds against metres count as they stand."""
    if own == wanted or not own.is_compatible_with(wanted):
        return 1.0
    return float((1.0 * own).to(wanted).magnitude)
