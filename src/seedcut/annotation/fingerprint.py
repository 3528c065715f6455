"""Knowing an image again, without reading all of a large one."""

import hashlib
import math
from typing import Any

import numpy as np

from seedcut import boxes

LARGEST_HASHED_WHOLE = 2**24  # voxels
_PATCHES, _PATCH_SIDE = 31, 256
_STRIDE = 12  # its powers modulo the number of patches scatter them evenly over every axis
_MOST_COLOURS = 4


def fingerprint(image: Any) -> str:
    """Tell images apart by shape and values, whatever kind of array holds them."""
    shape = tuple(map(int, image.shape))
    digest = hashlib.sha256(str(shape).encode())
    is_small = math.prod(shape) <= LARGEST_HASHED_WHOLE
    for box in [boxes.whole(shape)] if is_small else _scattered_patches(shape):
        # Huge values become infinite. Stored fingerprints depend on that.
        with np.errstate(over="ignore"):
            digest.update(np.ascontiguousarray(image[box], "<f4").data)
    return digest.hexdigest()[:20]


def _scattered_patches(shape: tuple[int, ...]) -> list[boxes.Box]:
    """Return boxes all over an image. They are flat, since a lazy stack reads whole slices."""
    plane = [axis for axis, size in enumerate(shape) if size > _MOST_COLOURS][-2:]
    sides = np.where(np.less_equal(shape, _MOST_COLOURS), shape, 1)
    sides[plane] = np.minimum(shape, _PATCH_SIDE)[plane]
    places = np.outer(range(_PATCHES), _STRIDE ** np.arange(len(shape))) + _PATCHES // 2
    starts = (shape - sides) * (places % _PATCHES) // (_PATCHES - 1)
    return [boxes.box_from(start, start + sides) for start in starts]
