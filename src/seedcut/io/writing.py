"""Writing labels, probabilities and images so that they overlay their source."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from seedcut.errors import InputError
from seedcut.io.formats import format_of, known_suffix
from seedcut.io.geometry import CHANNEL, UNNAMED, Geometry
from seedcut.io.raster import Colour, Raster
from seedcut.io.reading import fill_axes
from seedcut.storage import PathLike, replacing

_ZARR_MARKERS = ("zarr.json", ".zgroup", ".zarray")


def write_labels(
    path: PathLike,
    labels: Any,
    like: Raster | Geometry | None = None,
    *,
    names: Mapping[int, str] | None = None,
    colours: Mapping[int, Colour] | None = None,
) -> None:
    """Write labels in the format that the name's ending stands for, replacing any file there.

    Parameters
    ----------
    path : path
    labels : ndarray, dask or zarr array of integers
        A lazy array streams to OME-Zarr; other formats load it.
    like : Raster or Geometry, optional
        The image that the labels belong to.
    names, colours : dict, optional
        Per label id: its name, and its red, green and blue from 0 to 1.
    """
    if labels.dtype.kind not in "biu":
        raise InputError(f"Label ids must be integers, not {labels.dtype}.")
    if isinstance(labels, np.ndarray) and labels.min(initial=0) >= 0:
        # The narrowest type is the one that most programs open.
        labels = labels.astype(np.min_scalar_type(int(labels.max(initial=0))), copy=False)
    raster = Raster(
        labels,
        _grid_for(labels.shape, like),
        is_labels=True,
        names={int(label): name for label, name in (names or {}).items()},
        colours={
            int(label): (float(red), float(green), float(blue))
            for label, (red, green, blue) in (colours or {}).items()
        },
    )
    write_image(path, raster)


def write_probabilities(
    path: PathLike,
    probabilities: Any,
    like: Raster | Geometry | None = None,
    *,
    label_ids: Sequence[int] | np.ndarray = (),
) -> None:
    """Write maps of shape (n_labels, *shape) as the channels of a float32 image."""
    geometry = _grid_for(probabilities.shape[1:], like).with_axis(0, CHANNEL)
    names = tuple(f"label {label}" for label in label_ids)
    write_image(path, Raster(probabilities.astype(np.float32), geometry, channel_names=names))


def write_image(path: PathLike, image: Raster) -> None:
    """Write a raster. Whatever was at `path` stays as it was unless all goes well."""
    module = format_of(path)
    check_destination(path)
    check_format_holds(path, image.geometry, image.data.shape)
    if not isinstance(image.data, np.ndarray):
        import dask.array

        lazy = dask.array.asarray(image.data)
        # A lazy result's blocks lie on this machine, where a cluster's workers may not see them.
        streams = str(known_suffix(path)).endswith(".zarr")
        image = replace(image, data=lazy if streams else lazy.compute(scheduler="threads"))
    if image.data.dtype == bool:
        image = replace(image, data=image.data.astype(np.uint8))
    with replacing(path) as draft:
        module.write(draft, image)


def check_format_holds(path: PathLike, geometry: Geometry, shape: tuple[int, ...]) -> None:
    """Refuse a format that cannot hold an array on this grid, whatever its values."""
    axes, suffix = geometry.axes, known_suffix(path)
    if suffix != ".npy" and (UNNAMED in axes or not {*"yx"} <= {*axes}):
        raise InputError(f"Only .npy can hold an array with the axes {axes}, not {path}.")
    if suffix in (".jpg", ".jpeg"):
        raise InputError(f"{path} cannot hold exact values, as JPEG blurs them: write PNG or TIFF.")
    is_stack = any(size > 1 for axis, size in zip(axes, shape, strict=True) if axis in "tz")
    if suffix == ".png" and is_stack:
        raise InputError(
            f"{path} cannot hold values of shape {shape} exactly: "
            "write TIFF, OME-Zarr, NIfTI or NRRD."
        )


def check_destination(path: PathLike) -> None:
    """Refuse a place that no result should go to, so that no folder of other files is replaced."""
    target = Path(path)
    if not target.absolute().parent.is_dir():
        raise InputError(f"Cannot write {path}: there is no folder {target.parent}.")
    is_store = any((target / marker).exists() for marker in _ZARR_MARKERS)
    if target.is_dir() and any(target.iterdir()) and not is_store:
        raise InputError(f"Cannot write {path}: it is a folder of other files.")


def _grid_for(shape: tuple[int, ...], like: Raster | Geometry | None) -> Geometry:
    if like is None:
        return Geometry.of(fill_axes(UNNAMED * len(shape)))
    if isinstance(like, Raster) and like.grid_shape != shape:
        raise InputError(f"An array of shape {shape} does not fit an image of {like.grid_shape}.")
    grid = like.grid if isinstance(like, Raster) else like
    if len(grid.axes) != len(shape):
        raise InputError(f"An array of shape {shape} does not fit the axes {grid.axes}.")
    return grid
