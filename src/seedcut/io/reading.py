"""Reading images and labels: choosing the series, naming the axes, checking the ids."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from seedcut.errors import InputError
from seedcut.io.alignment import onto_grid
from seedcut.io.decoding import decoding
from seedcut.io.formats import format_of
from seedcut.io.geometry import CHANNEL, UNNAMED
from seedcut.io.raster import Raster
from seedcut.label_ids import number_labels
from seedcut.storage import PathLike

# An unnamed axis no longer than this may well hold colours or channels.
_MOST_UNNAMED_CHANNELS = 4


def read_image(
    path: PathLike,
    *,
    series: int | None = None,
    axes: str | None = None,
    channel_axis: int | None = None,
) -> Raster:
    """Read an image with its geometry.

    Parameters
    ----------
    path : path
        A TIFF, OME-Zarr, NIfTI, NRRD, PNG, JPEG or .npy file.
    series : int, optional
        Which image to read, from 0, where the file holds several.
    axes : str, optional
        One of t, c, z, y, x for each axis, such as "czyx", in place of the file's names.
    channel_axis : int, optional
        Which axis holds the channels, where the file does not say.

    Returns
    -------
    Raster
        Pass its `data`, `spacing` and `channel_axis` to a method.
    """
    raster = read_raster(path, series)
    shape = raster.data.shape
    if axes is None and channel_axis is not None:
        if not -len(shape) <= channel_axis < len(shape):
            raise InputError(f"{path} has shape {shape}, so it has no axis {channel_axis}.")
        letters = list(raster.axes.replace(CHANNEL, UNNAMED))
        letters[channel_axis] = CHANNEL
        axes = fill_axes("".join(letters))
    if axes is not None:
        return _renamed(raster, axes.lower(), path)
    unnamed = [i for i, axis in enumerate(raster.axes) if axis == UNNAMED]
    if not unnamed or len(raster.grid_shape) <= 2:
        return _renamed(raster, fill_axes(raster.axes), path)
    as_space = fill_axes(raster.axes)
    doubtful = min(unnamed, key=lambda i: shape[i])
    as_channels = fill_axes(raster.axes[:doubtful] + CHANNEL + raster.axes[doubtful + 1 :])
    could_be_channels = raster.channel_axis is None and shape[doubtful] > 1
    if len(raster.grid_shape) > 3 or (
        could_be_channels and shape[doubtful] <= _MOST_UNNAMED_CHANNELS
    ):
        choices = dict.fromkeys([as_channels if could_be_channels else as_space, as_space])
        raise InputError(
            f"{path} has shape {shape} and does not say what axis {doubtful} is: name the axes, "
            f"as in --axes {' or '.join(choices)} (axes= in Python; c is channels, t is time)."
        )
    note = f"{path} does not name its axes; they are read as {as_space} (--axes changes that)."
    return _renamed(raster, as_space, path).noting(note)


def read_labels(
    path: PathLike,
    *,
    like: Raster | None = None,
    series: int | None = None,
    layer: int | None = None,
) -> Raster:
    """Read seeds, a mask or a segmentation as integers, with any names and colours.

    Parameters
    ----------
    path : path
    like : Raster, optional
        The image that the labels belong to. They are flipped, transposed, cropped or padded onto
        its grid, as the two files' geometries demand; labels on any other grid are refused.
    series : int, optional
        Which image to read, from 0, where the file holds several.
    layer : int, optional
        Which layer to read, from 0, where segments overlap.
    """
    raster = read_raster(path, series, as_labels=True)
    if like is not None and CHANNEL in raster.axes and raster.data.shape == like.grid_shape:
        # Writers label the slices of a bare stack as channels or colours.
        raster = _renamed(raster, like.grid.axes, path)
    raster = _one_layer(raster, layer, path)
    data = _as_ids(raster.data, path)
    levels = raster.levels if data is raster.data else ()
    raster = replace(raster, data=data, levels=levels, is_labels=True, is_rgb=False)
    if like is not None:
        return onto_grid(raster, like, Path(path))
    return _renamed(raster, fill_axes(raster.axes), path)


def list_series(path: PathLike) -> list[str]:
    """Return the name of each image in a file."""
    module = format_of(path)
    if not Path(path).exists():
        raise InputError(f"There is no file {path}.")
    with decoding(Path(path)):
        return module.list_series(Path(path)) if hasattr(module, "list_series") else [""]


def read_raster(path: PathLike, series: int | None = None, as_labels: bool = False) -> Raster:
    """Read what the file says, and leave unnamed axes unnamed."""
    count = len(list_series(path))
    if count > 1 and (series is None or not 0 <= series < count):
        raise InputError(
            f"{path} holds {count} images: choose one of 0 to {count - 1} with --series "
            "(series= in Python)."
        )
    with decoding(Path(path)):
        raster = format_of(path).read(Path(path), series if count > 1 else 0, as_labels)
    if raster.data.dtype.kind not in "buif" or raster.data.ndim == 0 or 0 in raster.data.shape:
        raise InputError(
            f"{path} holds {raster.data.dtype} values of shape {raster.data.shape}, not an image."
        )
    return raster


def fill_axes(axes: str) -> str:
    """Name the unnamed axes, from the last: x, y, z, then t, as far as those are free."""
    free = [axis for axis in "tzyx" if axis not in axes]
    return "".join([free.pop() if axis == UNNAMED and free else axis for axis in axes[::-1]])[::-1]


def _renamed(raster: Raster, axes: str, path: PathLike) -> Raster:
    shape = raster.data.shape
    if len(axes) != len(shape) or len(set(axes) & set("tczyx")) != len(axes):
        raise InputError(
            f"{axes!r} does not name the axes of {path}, of shape {shape}: give --axes (axes= in "
            "Python) one letter per axis, from t, c, z, y and x, each at most once."
        )
    was_kept = axes.find(CHANNEL) == raster.axes.find(CHANNEL)
    geometry = replace(raster.geometry, axes=axes)
    return replace(raster, geometry=geometry, is_rgb=raster.is_rgb and was_kept)


def _one_layer(raster: Raster, layer: int | None, path: PathLike) -> Raster:
    """Drop the channel axis: take the chosen layer, or merge layers that do not disagree."""
    axis = raster.channel_axis
    if axis is None:
        return raster
    count = raster.data.shape[axis]
    if layer is not None and 0 <= layer < count:
        return raster.pick(axis, layer)
    layers = np.moveaxis(raster.data, axis, 0)
    if raster.is_rgb:
        if not (layers[:3] == layers[0]).all():
            raise InputError(
                f"{path} holds colours, not label ids: save it as a grey or palette image, or "
                "choose one channel with --layer (layer= in Python)."
            )
        return raster.pick(axis, 0)
    merged = layers.max(axis=0)
    if layer is None and ((layers == merged) | (layers == 0)).all():
        return replace(raster.pick(axis, 0), data=merged, levels=())
    raise InputError(
        f"{path} holds {count} layers of overlapping segments: choose one of 0 to {count - 1} "
        "with --layer (layer= in Python)."
    )


def _as_ids(data: Any, path: PathLike) -> Any:
    if data.dtype.kind in "iu":
        return data if data.dtype.isnative else data.astype(data.dtype.newbyteorder("="))
    if isinstance(data, np.ndarray):
        return _cast_to_ids(data, path, None)
    return data.map_blocks(partial(_cast_to_ids, path=path, dtype=np.uint64), dtype=np.uint64)


def _cast_to_ids(values: np.ndarray, path: PathLike, dtype: type | None) -> np.ndarray:
    try:
        _, ids, _ = number_labels(values[values != 0])
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    return values.astype(dtype or ids.dtype)
