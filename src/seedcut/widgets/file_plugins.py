"""napari's readers and writers: files become layers with their geometry, and back."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from seedcut.io import Geometry, Raster, read_labels, write_image, write_labels
from seedcut.io.formats import bare_name, known_suffix
from seedcut.io.geometry import CHANNEL, UNNAMED
from seedcut.io.reading import fill_axes, list_series, read_raster
from seedcut.label_colours import label_colour

LayerData = tuple[Any, dict[str, Any], str]

_LABELS_NAME = re.compile(r"label|mask|seed|(?<![a-z])seg|anno", re.IGNORECASE)
_TINTS = ("green", "magenta", "cyan", "yellow", "red", "blue")
_MOST_SPLIT_CHANNELS = 32


def get_reader(path: str | list[str]) -> Callable[[str], list[LayerData]] | None:
    """npe2's reader hook. Stacks of several files are left to napari."""
    return read_layers if isinstance(path, str) and known_suffix(path) else None


def read_layers(path: str) -> list[LayerData]:
    """Open every series, channel and layer of segments as a layer, so that no choice is needed."""
    layers: list[LayerData] = []
    series_names = list_series(path)
    for series, series_name in enumerate(series_names):
        name = bare_name(path) + (f" {series_name or series}" if len(series_names) > 1 else "")
        raster = read_raster(path, series)
        if raster.is_labels or _looks_like_labels(raster, Path(path)):
            axis = raster.channel_axis
            count = 1 if axis is None or raster.is_rgb else raster.data.shape[axis]
            for layer in range(count):
                labels = read_labels(path, series=series, layer=layer)
                layers.append(_labels_layer(labels, f"{name} {layer}" if count > 1 else name))
        else:
            layers.extend(_image_layers(raster, name))
    return layers


def write_labels_layer(path: str, data: Any, meta: dict[str, Any]) -> list[str]:
    """npe2's writer hook for a Labels layer."""
    labels = data[0] if meta.get("multiscale") else data
    features, colormap = meta.get("features", {}), meta.get("colormap")
    has_names = "index" in features and "name" in features
    names = (
        dict(zip(features["index"], map(str, features["name"]), strict=True)) if has_names else {}
    )
    ids = np.unique(labels) if isinstance(labels, np.ndarray) else np.array(list(names), int)
    colours = {}
    if colormap is not None and len(ids := ids[ids > 0]):
        rgba = colormap.map(ids.astype(np.int64))
        colours = {label: colour[:3] for label, colour in zip(ids, rgba, strict=True) if colour[3]}
    write_labels(path, labels, _layer_geometry(meta, labels.ndim), names=names, colours=colours)
    return [path]


def write_image_layer(path: str, data: Any, meta: dict[str, Any]) -> list[str]:
    """npe2's writer hook for an Image layer, such as probabilities."""
    image = data[0] if meta.get("multiscale") else data
    is_rgb = bool(meta.get("rgb"))
    geometry = _layer_geometry(meta, image.ndim - is_rgb)
    if is_rgb:
        geometry = geometry.with_axis(image.ndim - 1, CHANNEL)
    write_image(path, Raster(image, geometry, is_rgb=is_rgb))
    return [path]


def _looks_like_labels(raster: Raster, path: Path) -> bool:
    """Most formats cannot say. Go by the name or by napari's rule, if the values bear it out."""
    data = raster.data
    is_wide_integer = data.dtype.kind in "iu" and data.dtype.itemsize >= 4
    is_hinted = is_wide_integer or _LABELS_NAME.search(path.name) is not None
    is_blurred = known_suffix(path) in (".jpg", ".jpeg")
    if not is_hinted or is_blurred or CHANNEL in raster.axes:
        return False
    if not isinstance(data, np.ndarray):
        data = np.asarray(data.blocks[tuple(count // 2 for count in data.numblocks)])
    are_ids = data.min() >= 0 and (data.dtype.kind != "f" or (data % 1 == 0).all())
    marked = np.count_nonzero(data[..., 1:])
    changes = (data[..., 1:] != data[..., :-1]) & (data[..., 1:] != 0) & (data[..., :-1] != 0)
    return bool(are_ids and np.count_nonzero(changes) <= marked / 2)


def _labels_layer(labels: Raster, name: str) -> LayerData:
    data, settings = _placed(labels)
    if labels.names:
        settings["features"] = {"index": list(labels.names), "name": list(labels.names.values())}
    if labels.colours:
        # Ids that the file does not use need colours too, or new strokes would be invisible.
        colours = {label: label_colour(label) for label in range(1, 256)} | labels.colours
        settings["colormap"] = colours | {0: "transparent", None: "gray"}
    return data, settings | {"name": name}, "labels"


def _image_layers(image: Raster, name: str) -> Iterator[LayerData]:
    axis = image.channel_axis
    if image.is_rgb or axis is None or image.data.shape[axis] > _MOST_SPLIT_CHANNELS:
        data, settings = _placed(image)
        yield data, settings | {"name": name}, "image"
        return
    count = image.data.shape[axis]
    titles = image.channel_names if len(image.channel_names) == count else range(count)
    for index, title in enumerate(titles):
        data, settings = _placed(image.pick(axis, index))
        look = {"colormap": _TINTS[index % len(_TINTS)], "blending": "additive"}
        yield data, settings | look | {"name": f"{name} {title}", "rgb": False}, "image"


def _placed(raster: Raster) -> tuple[Any, dict[str, Any]]:
    """Return a layer's data, and its keywords with the voxel size as `scale`."""
    settings: dict[str, Any] = {}
    geometry, arrays = raster.geometry, [raster.data, *raster.levels]
    if raster.is_rgb:
        arrays = [np.moveaxis(array, raster.axes.index(CHANNEL), -1) for array in arrays]
        geometry = raster.grid
    if UNNAMED not in raster.axes:
        settings["axis_labels"] = tuple(geometry.axes)
        settings |= {} if raster.is_labels else {"rgb": raster.is_rgb}
    if geometry.is_calibrated or geometry.origin or geometry.length_unit:
        unit, affine = geometry.length_unit, geometry.affine(geometry.length_unit)
        # napari slices along the world's axes, so a sagittal array must be turned to follow them.
        order = np.abs(geometry.direction).argmax(axis=1).tolist()
        if len(set(order)) == len(order):
            affine[:, :-1] = affine[:, order]
            arrays = [np.transpose(a, [*order, *range(len(order), a.ndim)]) for a in arrays]
        scale = np.linalg.norm(affine[:-1, :-1], axis=0)
        affine[:, :-1] /= scale
        is_upright = np.allclose(affine[:-1, :-1], np.eye(len(scale)))
        settings |= {"translate": affine[:-1, -1]} if is_upright else {"affine": affine}
        settings["scale"] = scale
        settings["units"] = tuple(
            (own if axis in "tc" else unit) or "pixel"
            for axis, own in zip(geometry.axes, geometry.units, strict=True)
        )
    return (arrays if raster.levels else arrays[0]), settings | {"multiscale": bool(raster.levels)}


def _layer_geometry(meta: dict[str, Any], ndim: int) -> Geometry:
    from napari.utils.transforms import CompositeAffine

    parts = {key: meta[key] for key in ("scale", "translate", "rotate", "shear") if key in meta}
    affine = (
        meta.get("affine", np.eye(ndim + 1)) @ CompositeAffine(ndim=ndim, **parts).affine_matrix
    )
    axes = "".join(label.lower() for label in meta.get("axis_labels", ()))
    if len(axes) != ndim or len(set(axes) & set("tczyx")) != ndim or not {*"yx"} <= {*axes}:
        axes = fill_axes(UNNAMED * ndim)
    geometry = Geometry.from_affine(axes, affine, meta.get("units") or [None] * ndim)
    is_placed = any(geometry.origin or ()) or not geometry.is_upright
    return geometry if is_placed else replace(geometry, origin=None)
