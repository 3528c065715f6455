"""A picture of a result, to judge it by without opening a viewer."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from seedcut.image.scene import check_scene
from seedcut.io.raster import Colour, Raster
from seedcut.label_colours import label_colour
from seedcut.storage import replacing

_PLANES_TRIED = 32
_SHORTEST_SIDE, _LONGEST_SIDE = 768, 2048
_TINT = 0.25


def write_overlay(
    path: Path,
    image: Raster,
    labels: Any,
    *,
    seeds: np.ndarray | None = None,
    colours: Mapping[int, Colour] | None = None,
) -> None:
    """Draw the labels' outlines, and any seeds, on the image or on its most telling slice."""
    stride = -(-max(labels.shape[-2:]) // _LONGEST_SIDE)
    plane = _busiest_plane(labels, (slice(None, None, stride),) * min(labels.ndim, 2))
    channels = image.data[np.newaxis]
    if image.channel_axis is not None:
        channels = np.moveaxis(image.data, image.channel_axis, 0)
    shown = np.atleast_2d(np.asarray(labels[plane]))
    grey = _displayed(np.asarray(channels[:, *plane]).reshape(-1, *shown.shape), image.is_rgb)
    # Enlarge first, so that outlines are thin and pixels have their true proportions.
    extent = np.multiply(shown.shape, (1.0, *image.spacing)[-2:])
    size = np.ceil(extent / extent.max() * max(*shown.shape, _SHORTEST_SIDE)).astype(int)
    nearest = np.ix_(*(np.arange(n) * m // n for n, m in zip(size, shown.shape, strict=True)))
    picture, shown = grey[nearest], shown[nearest]
    ids, numbers = np.unique(shown, return_inverse=True)
    paint = np.array([(colours or {}).get(i) or label_colour(i) for i in ids.tolist()])[numbers]
    rim = np.concatenate([numbers[0], numbers[-1], numbers[:, 0], numbers[:, -1]])
    is_object = (numbers != np.bincount(rim).argmax()) & (shown != 0)
    strength = np.where(_outlines(shown), 1.0, _TINT) * is_object
    if seeds is not None:
        strength[seeds[plane][nearest] != 0] = 1.0
    picture += strength[..., np.newaxis] * (paint - picture)
    with replacing(path) as draft:
        Image.fromarray(np.round(255 * picture).astype(np.uint8)).save(draft)


def _busiest_plane(labels: Any, within: tuple[slice, ...]) -> tuple[Any, ...]:
    stack = labels.shape[:-2]
    count = int(np.prod(stack))
    tried = np.unique(np.linspace(0, count - 1, _PLANES_TRIED).round().astype(int))
    planes = [(*map(int, np.unravel_index(index, stack)), *within) for index in tried]
    return max(planes, key=lambda plane: _outlines(np.atleast_2d(np.asarray(labels[plane]))).sum())


def _outlines(labels: np.ndarray) -> np.ndarray:
    padded = np.pad(labels, 2, mode="edge")
    around = padded[:-4, 2:-2], padded[4:, 2:-2], padded[2:-2, :-4], padded[2:-2, 4:]
    return np.any([neighbour != labels for neighbour in around], axis=0)


def _displayed(channels: np.ndarray, is_rgb: bool) -> np.ndarray:
    """Return red, green and blue from 0 to 1, channels last."""
    if is_rgb and channels.dtype == np.uint8:
        return np.moveaxis(channels[:3], 0, -1) / 255
    finite = np.nan_to_num(channels, posinf=0, neginf=0)
    grey = check_scene(finite, channel_axis=0).channels.clip(0, 1).mean(axis=0, dtype=float)
    return np.stack([grey] * 3, axis=-1)
