"""Putting labels on an image's grid by what their files say, or refusing to."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from seedcut.errors import InputError
from seedcut.io.geometry import UNNAMED, Geometry, unit_ratio
from seedcut.io.raster import Raster

# Headers round their numbers. Grids agree if no voxel is further off than this, in voxels.
_TOLERANCE = 0.1


def onto_grid(labels: Raster, image: Raster, path: Path) -> Raster:
    """Return `labels`, read from `path`, with the shape and geometry of `image`'s grid."""
    grid, shape = image.grid, image.grid_shape
    if UNNAMED not in labels.axes:
        labels = labels.squeezed("".join(set(labels.axes) - set(grid.axes)))
        if set(labels.axes) == set(grid.axes):
            labels = labels.arranged(grid.axes)
    if labels.geometry.origin and grid.origin and len(labels.axes) == len(grid.axes):
        labels = _by_position(labels, grid, shape, path)
    else:
        labels = _by_index(labels, grid, shape, path)
    return replace(labels, geometry=grid, levels=())


def _by_index(labels: Raster, grid: Geometry, shape: tuple[int, ...], path: Path) -> Raster:
    """One of the files has no place in space: the shapes must agree, and any voxel sizes."""
    if [size for size in labels.data.shape if size > 1] != [size for size in shape if size > 1]:
        raise InputError(
            f"{path} has shape {labels.data.shape}, but the image has {shape} "
            f"along {', '.join(grid.axes)}; if those are not its axes, name them with --axes."
        )
    own = labels.geometry
    if own.is_calibrated and grid.is_calibrated:
        ratio = unit_ratio(own.length_unit, grid.length_unit)
        pairs = [
            (own.spacing[-i] * ratio, grid.spacing[-i])
            for i in range(1, min(len(own.axes), len(grid.axes)) + 1)
            if own.steps[-i] and grid.steps[-i] and grid.axes[-i] != "t" and shape[-i] > 1
        ]
        if not all(np.isclose(mine, theirs, rtol=0.01, atol=0) for mine, theirs in pairs):
            raise _other_grid(own, grid, path)
    return replace(labels, data=labels.data.reshape(shape))


def _by_position(labels: Raster, grid: Geometry, shape: tuple[int, ...], path: Path) -> Raster:
    """Undo flips, swaps and crops, which lose nothing. Anything else would need resampling."""
    unit = grid.length_unit
    to_image = (np.linalg.inv(grid.affine(unit)) @ labels.geometry.affine(unit))[:-1]
    whole = np.round(to_image)
    drift = np.abs(to_image - whole) @ [*(size - 1 for size in labels.data.shape), 1]
    turn, start = whole[:, :-1].astype(int), whole[:, -1].astype(int)
    if drift.max() > _TOLERANCE or not np.array_equal(turn @ turn.T, np.eye(len(shape))):
        raise _other_grid(labels.geometry, grid, path)
    signs = turn.sum(axis=1)
    data = np.transpose(labels.data, np.abs(turn).argmax(axis=1).tolist())
    data = data[tuple(slice(None, None, sign) for sign in signs.tolist())]
    start -= np.where(signs < 0, np.array(data.shape) - 1, 0)
    low, high = np.maximum(start, 0), np.minimum(start + data.shape, shape)
    if (low >= high).any():
        raise InputError(f"{path} lies outside the image, by the origins that the two files give.")
    inside = data[tuple(map(slice, (low - start).tolist(), (high - start).tolist()))]
    if inside.shape != data.shape or inside.shape != shape:
        labels = labels.noting(f"{path} covers another region; it was placed by its origin.")
        inside = np.pad(inside, list(zip(low.tolist(), (shape - high).tolist(), strict=True)))
    return replace(labels, data=inside)


def _other_grid(own: Geometry, grid: Geometry, path: Path) -> InputError:
    return InputError(
        f"{path} is on another grid ({_describe(own)}) than the image ({_describe(grid)}): "
        "resample it onto the image first."
    )


def _describe(geometry: Geometry) -> str:
    text = " x ".join(f"{step:.4g}" for step in geometry.spacing)
    text = f"voxels of {text} {geometry.length_unit or 'units'}"
    if geometry.origin:
        text += f" from {', '.join(f'{value:.5g}' for value in geometry.origin)}"
    is_oblique = not np.allclose(np.abs(geometry.direction).max(axis=0), 1)
    return f"{text}, oblique" if is_oblique else text
