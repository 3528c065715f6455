"""The region of interest: a box round the strokes that grows with the object."""

import numpy as np

from seedcut import boxes
from seedcut.annotation.marks import Marks
from seedcut.boxes import Box

# An image of up to this many voxels is quick enough to segment whole.
SMALL_IMAGE = 2**22
# A leaking object would otherwise grow its region until the memory runs out.
LARGEST_GROWN = 2**25

_NEARBY = 3  # times the reach of the objects' strokes
_MARGIN = 0.1  # of the strokes' reach
_SMALLEST_MARGIN = 8  # voxels


def region_round(strokes: Marks, limits: Box, spacing: tuple[float, ...], background: int) -> Box:
    """Return the box to start from. The strokes lie in `limits`; some are background, some not."""
    box = _cube_round(strokes.box, limits, spacing)
    objects = strokes.where(strokes.labels != background).box
    nearby = _NEARBY ** len(box) * boxes.size_of(_cube_round(objects, limits, spacing))
    if boxes.size_of(box) <= max(SMALL_IMAGE, min(nearby, LARGEST_GROWN)):
        return box
    # Background far from the objects says little about them: reach only for the nearest.
    starts, stops = boxes.corners(objects)
    outside = strokes.voxels[:, strokes.labels == background].T
    gaps = (np.maximum(starts - outside, outside + 1 - stops) * spacing).max(axis=1)
    reach = 1.5 * max(gaps.min(), 0)
    near = strokes.inside(boxes.padded(objects, reach / np.array(spacing) + _SMALLEST_MARGIN))
    return _cube_round(near.box, limits, spacing)


def grown(box: Box, labels: np.ndarray, limits: Box, spacing: tuple[float, ...]) -> Box:
    """Push out each face of `box` that an object in `labels` touches."""
    starts, stops = boxes.corners(box)
    steps = np.ceil(0.5 * _reach(box, limits, spacing) / np.array(spacing)).astype(int)
    for axis, step in enumerate(steps):
        layers = np.moveaxis(labels, axis, 0)
        starts[axis] -= step * layers[0].any()
        stops[axis] += step * layers[-1].any()
    return boxes.overlap(boxes.box_from(starts, stops), limits)


def _cube_round(box: Box, limits: Box, spacing: tuple[float, ...]) -> Box:
    """Pad a box to a physical cube: strokes lie in one slice, but their object does not."""
    reach = _reach(box, limits, spacing) / np.array(spacing)
    margins = np.maximum(reach - boxes.shape_of(box), 0) / 2
    margins += np.maximum(_MARGIN * reach, _SMALLEST_MARGIN)
    return boxes.overlap(boxes.padded(box, margins), limits)


def _reach(box: Box, limits: Box, spacing: tuple[float, ...]) -> float:
    """Return the box's longest side. An axis with no room, such as time, does not count."""
    sides = np.multiply(boxes.shape_of(box), spacing)
    return float(sides.max(initial=0, where=np.array(boxes.shape_of(limits)) > 1))
