"""Plain, ImageJ and OME TIFF, through tifffile."""

import json
import logging
import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from logging.handlers import BufferingHandler
from pathlib import Path
from threading import get_ident
from typing import Any

import numpy as np
import tifffile

from seedcut.io.decoding import MOST_PARTS, lazy_array
from seedcut.io.geometry import (
    CHANNEL,
    UNITS,
    UNNAMED,
    Geometry,
    ascii_symbol,
    unit_named,
    unit_ratio,
)
from seedcut.io.raster import Raster

_AXIS_OF = {"T": "t", "Z": "z", "Y": "y", "X": "x", "C": CHANNEL, "S": CHANNEL}
_EXTRAS = "seedcut="
_LARGEST_EAGER_READ = 2**28
_LARGEST_CLASSIC_TIFF = 2**32 - 2**25
_IMAGEJ_TYPES = (np.uint8, np.uint16, np.int16, np.float32)


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    """Open a file, and fail where tifffile only logs that pages are missing and carries on."""
    complaints = BufferingHandler(capacity=10**6)
    logger = tifffile.logger()
    logger.addHandler(complaints)
    try:
        with tifffile.TiffFile(path) as file:
            _check_plane_counts(file)
            yield file
    finally:
        logger.removeHandler(complaints)
    for record in complaints.buffer:
        is_loss = record.levelno >= logging.ERROR or "missing" in record.getMessage().lower()
        if is_loss and record.thread == get_ident() and "TiffTag" not in record.getMessage():
            raise ValueError(record.getMessage())


def _ome_images(file: Any) -> list[Any]:
    return _listed(tifffile.xml2dict(file.ome_metadata)["OME"].get("Image", []))


def _check_plane_counts(file: Any) -> None:
    for image in _ome_images(file) if file.is_ome else []:
        count = math.prod(image["Pixels"].get(f"Size{axis}", 1) for axis in "TCZ")
        if count > MOST_PARTS:
            raise ValueError(f"it claims {count:,} planes")


def list_series(path: Path) -> list[str]:
    with _opened(path) as file:
        return [series.name for series in file.series]


def read(path: Path, series: int, as_labels: bool) -> Raster:
    with _opened(path) as file:
        stack = file.series[series]
        page = stack.keyframe
        axes = "".join(_AXIS_OF.get(axis, UNNAMED) for axis in stack.axes)
        data, *levels = [
            _values(path, series, number, level) for number, level in enumerate(stack.levels)
        ]
        channel_names: tuple[str, ...] = ()
        if stack.kind == "ome":
            image = _ome_images(file)[series]
            geometry, text = _ome_geometry(axes, image["Pixels"]), image.get("Description")
            channels = _listed(image["Pixels"].get("Channel", []))
            channel_names = tuple(str(entry["Name"]) for entry in channels if "Name" in entry)
        elif file.is_imagej:
            geometry = _imagej_geometry(axes, page, file.imagej_metadata)
            text = file.imagej_metadata.get("Info")
        else:
            geometry, text = _plain_geometry(axes, page), None
        is_rgb = "S" in stack.axes and page.samplesperpixel in (3, 4)
    raster = Raster(
        data, geometry, channel_names=channel_names, is_rgb=is_rgb, levels=tuple(levels)
    )
    if isinstance(text, str) and text.startswith(_EXTRAS):
        return raster.with_extras(json.loads(text.removeprefix(_EXTRAS).splitlines()[0]))
    return raster


def _values(path: Path, series: int, level: int, stack: Any) -> Any:
    if stack.nbytes <= _LARGEST_EAGER_READ:
        return stack.asarray()
    read_part = partial(_read_part, path.absolute(), series, level)
    return lazy_array(path, read_part, stack.shape, stack.dtype, "auto")


def _read_part(path: Path, series: int, level: int, key: Any) -> Any:
    return tifffile.imread(path, series=series, level=level, selection=key)


def _listed(entry: Any) -> list[Any]:
    return entry if isinstance(entry, list) else [entry]


def _ome_geometry(axes: str, pixels: dict[str, Any]) -> Geometry:
    planes = _listed(pixels.get("Plane", {}))
    first = min(planes, key=lambda plane: (plane.get("TheT", 0), plane.get("TheZ", 0)))
    steps, units, origin = [], [], []
    for axis in axes.upper():
        size = "TimeIncrement" if axis == "T" else f"PhysicalSize{axis}"
        unit = unit_named(pixels.get(f"{size}Unit", "s" if axis == "T" else "µm"))
        steps.append(pixels.get(size))
        units.append(unit if size in pixels else None)
        position_unit = unit_named(first.get(f"Position{axis}Unit"))
        origin.append(first.get(f"Position{axis}", 0.0) * unit_ratio(position_unit, units[-1]))
    return Geometry.of(axes, steps, units, origin if "PositionX" in first else None)


def _pixel_size(page: Any) -> dict[str, float | None]:
    across, down = page.resolution
    return {"x": 1 / across if across else None, "y": 1 / down if down else None}


def _imagej_geometry(axes: str, page: Any, metadata: dict[str, Any]) -> Geometry:
    unit = metadata.get("unit")
    # ImageJ leaves out a slice spacing of 1.
    sizes = _pixel_size(page) | {"z": metadata.get("spacing", 1.0 if unit else None)}
    sizes["t"] = metadata.get("finterval")
    steps = [sizes.get(axis) and abs(sizes[axis] or 0) for axis in axes]
    defaults = {"t": "sec" if sizes["t"] else None, "z": unit, "y": unit, "x": unit}
    units = [metadata.get(f"{axis}unit", defaults.get(axis)) for axis in axes]
    geometry = Geometry.of(axes, steps, units)
    if not any(f"{axis}origin" in metadata for axis in axes):
        return geometry
    # ImageJ gives the index at which the world's zero lies.
    zero = np.array([metadata.get(f"{axis}origin", 0.0) for axis in axes], float)
    return replace(geometry, origin=tuple((0.0 - zero * geometry.scale).tolist()))


def _plain_geometry(axes: str, page: Any) -> Geometry:
    sizes = _pixel_size(page)
    unit = "cm" if page.resolutionunit == tifffile.RESUNIT.CENTIMETER else None
    if page.resolutionunit == tifffile.RESUNIT.INCH and sizes["x"] == sizes["y"]:
        return Geometry.of(axes)  # dots per inch are meant for the printer
    steps = [sizes.get(axis) for axis in axes]
    return Geometry.of(axes, steps, [unit if step else None for step in steps])


def write(path: Path, raster: Raster) -> None:
    is_imagej = ".ome." not in path.name.lower()[-9:] and raster.data.dtype in _IMAGEJ_TYPES
    is_rgb = raster.is_rgb and raster.data.dtype == np.uint8
    raster = raster.arranged("tzyxc" if is_rgb else "tzcyx" if is_imagej else "tczyx")
    data = np.asarray(raster.data)
    is_big = data.nbytes > _LARGEST_CLASSIC_TIFF
    is_imagej &= not is_big
    metadata = _imagej_metadata(raster) if is_imagej else _ome_metadata(raster, is_rgb)
    metadata["axes"] = raster.axes.upper().replace("C", "S" if is_rgb else "C")
    metadata["Info" if is_imagej else "Description"] = _EXTRAS + json.dumps(raster.extras())
    plane = raster.geometry.with_axes("xy")
    in_centimetres = plane.length_unit is not None and not is_imagej
    sizes = np.array(plane.spacing) * (
        unit_ratio(plane.length_unit, "centimeter") if in_centimetres else 1
    )
    tifffile.imwrite(
        path,
        data,
        imagej=is_imagej,
        ome=not is_imagej,
        bigtiff=is_big,
        metadata=metadata,
        photometric="rgb" if is_rgb else "minisblack",
        resolution=tuple(1 / sizes),
        resolutionunit="CENTIMETER" if in_centimetres else "NONE",
        compression="zlib",
        compressionargs={"level": 1},
    )


def _imagej_metadata(raster: Raster) -> dict[str, Any]:
    geometry = raster.grid
    metadata: dict[str, Any] = {}
    if geometry.length_unit:
        unit = geometry.length_unit
        metadata["unit"] = "micron" if unit == "micrometer" else ascii_symbol(unit)
    world = geometry.affine(geometry.length_unit)[:-1, -1]
    for i, axis in enumerate(geometry.axes):
        if axis == "t" and geometry.steps[i]:
            metadata["finterval"] = geometry.scale[i] * unit_ratio(geometry.units[i], "second")
        if axis == "z" and (geometry.is_calibrated or geometry.steps[i]):
            metadata["spacing"] = geometry.spacing[i]
        if axis != "t" and geometry.origin is not None:
            metadata[f"{axis}origin"] = float(0.0 - world[i] / geometry.spacing[i])
    return metadata


def _ome_metadata(raster: Raster, is_rgb: bool) -> dict[str, Any]:
    geometry = raster.geometry
    metadata: dict[str, Any] = {}
    plane_axes = raster.axes[: -3 if is_rgb else -2]
    indices = np.indices(raster.data.shape[: len(plane_axes)])
    count = int(np.prod(indices.shape[1:]))
    planes: dict[str, Any] = {}
    for i, axis in enumerate(raster.axes):
        size = "TimeIncrement" if axis == "t" else f"PhysicalSize{axis.upper()}"
        unit = geometry.units[i]
        symbol = UNITS[unit][0] if unit else "s" if axis == "t" else "reference frame"
        if axis != CHANNEL and geometry.steps[i] and (unit or geometry.is_calibrated):
            metadata |= {size: geometry.steps[i], f"{size}Unit": symbol}
        if axis in "zyx" and geometry.origin is not None:
            along = indices[i].ravel() if axis in plane_axes else np.zeros(count)
            position = geometry.origin[i] + along * geometry.scale[i]
            planes[f"Position{axis.upper()}"] = position.tolist()
            planes[f"Position{axis.upper()}Unit"] = [symbol] * count
    if planes:
        metadata["Plane"] = planes
    if raster.channel_names and CHANNEL in plane_axes:
        metadata["Channel"] = {"Name": list(raster.channel_names)}
    return metadata
