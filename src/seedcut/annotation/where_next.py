"""Where one more stroke would help most."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

_WEIGHT_OF_SEEN = 0.3


class Suggestion(NamedTuple):
    """Look at the slice across `axis` that holds `voxel`; the doubt is greatest there."""

    axis: int
    voxel: tuple[int, ...]


def where_next(
    uncertainty: np.ndarray, spacing: Sequence[float], seen: Iterable[tuple[int, int]] = ()
) -> Suggestion:
    """Find the slice, on any axis, with the largest area in serious doubt.

    Slices at and beside those `seen`, each an axis and an index, count for less: the user has
    judged them, and they stay in doubt even where they are right.
    """
    from scipy import ndimage

    doubt = np.square(np.square(uncertainty))  # slight doubt, spread widely, is no error
    axes = range(doubt.ndim)
    areas = [doubt.sum(axis=tuple(set(axes) - {axis})) / spacing[axis] for axis in axes]
    for axis, index in seen:
        areas[axis][max(0, index - 1) : max(0, index + 2)] *= _WEIGHT_OF_SEEN
    axis = int(np.argmax([area.max() if len(area) > 1 else -1 for area in areas]))
    index = int(areas[axis].argmax())
    is_sliced = doubt.ndim > 2
    # Every outline is a thin line of doubt; smoothing finds a patch wide enough to paint in.
    patches = ndimage.uniform_filter(doubt.take(index, axis) if is_sliced else doubt, 5)
    voxel = [int(position) for position in np.unravel_index(patches.argmax(), patches.shape)]
    if is_sliced:
        voxel.insert(axis, index)
    return Suggestion(axis, tuple(voxel))
