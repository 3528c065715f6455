"""Where one more stroke would help most."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np


class Suggestion(NamedTuple):
    """Look at the slice across `axis` that holds `voxel`; the doubt is greatest there."""

    axis: int
    voxel: tuple[int, ...]


def where_next(uncertainty: np.ndarray, spacing: Sequence[float]) -> Suggestion:
    """Find the slice, on any axis, with the most doubt in patches wide enough to paint in."""
    from scipy import ndimage

    # Every outline is uncertain, but only in a thin line, which smoothing and the power wear away.
    width = 2 * np.round(1.5 * np.exp(np.log(spacing).mean()) / np.array(spacing)).astype(int) + 1
    doubt = ndimage.uniform_filter(uncertainty, width) ** 4
    axes = range(doubt.ndim)
    areas = [doubt.sum(axis=tuple(set(axes) - {axis})) / spacing[axis] for axis in axes]
    axis = int(np.argmax([area.max() if len(area) > 1 else -1 for area in areas]))
    if doubt.ndim < 3:  # all of it is in view
        return Suggestion(axis, tuple(map(int, np.unravel_index(doubt.argmax(), doubt.shape))))
    index = int(areas[axis].argmax())
    plane = doubt.take(index, axis)
    voxel = [int(position) for position in np.unravel_index(plane.argmax(), plane.shape)]
    voxel.insert(axis, index)
    return Suggestion(axis, tuple(voxel))
