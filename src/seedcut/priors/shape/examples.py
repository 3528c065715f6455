"""Checking a caller's training masks, and cutting each object out as an outline."""

from collections.abc import Iterable
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from seedcut.boxes import bounding_box
from seedcut.errors import InputError
from seedcut.image.scene import check_spacing, real_array
from seedcut.label_ids import number_labels
from seedcut.priors.shape.outline import Outline

MOST_MASKS = 2_000


def outlines_of_masks(masks: Iterable[ArrayLike], spacing: Any) -> list[Outline]:
    """Take one object from each mask. `spacing` is one for all, one for each, or None."""
    if not isinstance(masks, Iterable) or isinstance(masks, str):
        raise InputError(f"masks must be a list of arrays, not a {type(masks).__name__}.")
    if isinstance(masks, np.ndarray) and masks.ndim == 2:
        raise InputError("masks is a single 2-D array: pass a list of masks, even of one.")
    objects, sizes = [], []
    for number, mask in enumerate(islice(masks, MOST_MASKS + 1), start=1):
        inside = _check_mask(mask, number)
        objects.append(inside[bounding_box(inside)].copy())
        sizes.append(inside.shape)
    _check_count(len(objects))
    return _outlines(objects, sizes, spacing)


def outlines_of_labels(labels: ArrayLike, spacing: Any) -> list[Outline]:
    """Take one object for each id but 0 of a label image."""
    from scipy import ndimage

    numbers, ids, _ = number_labels(np.atleast_1d(labels))
    _check_count(len(ids))
    boxes = ndimage.find_objects(numbers)
    objects = [numbers[box] == number for number, box in enumerate(boxes, start=1)]
    return _outlines(objects, [numbers.shape], spacing)


def _outlines(
    objects: list[np.ndarray], sizes: list[tuple[int, ...]], spacing: Any
) -> list[Outline]:
    """Pad objects that were cropped out of arrays of `sizes`, and drop the axes of length 1."""
    ndims = sorted({len(size) for size in sizes})
    if len(ndims) > 1:
        raise InputError(f"The masks mix {ndims[0]}-D and {ndims[-1]}-D arrays.")
    is_long = np.max(sizes, axis=0) > 1
    if not is_long.any():
        raise InputError("The masks hold a single voxel each, which has no shape.")
    outlines = []
    spacings = _spacing_per_mask(spacing, len(objects), ndims[0])
    for inside, steps in zip(objects, spacings, strict=True):
        inside = inside.squeeze(tuple(np.flatnonzero(~is_long)))
        padded = np.pad(inside, [(2 + size // 3,) * 2 for size in inside.shape])
        outlines.append(Outline(padded.view(np.uint8), tuple(steps[is_long] / steps.min())))
    return outlines


def _check_count(count: int) -> None:
    if count == 0:
        raise InputError("There are no masks to learn a shape from.")
    if count > MOST_MASKS:
        raise InputError(f"A shape model takes at most {MOST_MASKS:,} masks: pass a sample.")


def _check_mask(mask: ArrayLike, number: int) -> np.ndarray:
    values = real_array(mask, f"mask number {number}")
    if values.ndim == 0:
        raise InputError(f"Mask number {number} is a single number, not an array.")
    if not np.isfinite(values).all():
        raise InputError(f"Mask number {number} holds NaN or infinite values.")
    if not values.any():
        raise InputError(f"Mask number {number} is empty.")
    return values != 0


def _spacing_per_mask(spacing: Any, count: int, ndim: int) -> np.ndarray:
    if not (np.iterable(spacing) and any(np.iterable(item) for item in spacing)):
        spacing = [spacing] * count
    if len(spacing) != count:
        raise InputError(f"There are {count} masks but {len(spacing)} spacings.")
    return np.array([check_spacing(steps, ndim) for steps in spacing])
