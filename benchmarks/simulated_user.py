"""A user who puts a short stroke in the largest remaining error."""

import numpy as np
from scipy import ndimage

_HALF_LENGTH = 5  # voxels on either side of the stroke's middle


def next_stroke(labels, truth, spacing=None, within=None):
    """Return the stroke's voxel indices and its label, or None if nothing is wrong.

    The stroke is straight, passes through the deepest voxel of the largest connected error, runs
    along the axis that keeps it longest, and stays inside the error. `within` is a mask of where
    the user looks, such as one slice.
    """
    is_wrong = (labels != truth) & (truth > 0)
    if within is not None:
        is_wrong &= within
    largest = None
    for label in np.unique(truth[is_wrong]):
        parts, _ = ndimage.label(is_wrong & (truth == label))
        sizes = np.bincount(parts[parts > 0])
        if largest is None or sizes.max() > largest[0]:
            largest = sizes.max(), label, parts == sizes.argmax()
    if largest is None:
        return None
    _, label, error = largest
    box = ndimage.find_objects(error.view(np.uint8))[0]
    part = error[box]
    # Depth is measured within the error's own slice where it is one slice thick.
    margins = [(1, 1) if size > 1 or part.size == 1 else (0, 0) for size in part.shape]
    depth = ndimage.distance_transform_edt(np.pad(part, margins), spacing)
    middle = np.array(np.unravel_index(depth.argmax(), depth.shape))
    middle += [side.start - before for side, (before, _) in zip(box, margins, strict=True)]
    lines = (_line(error, middle, axis) for axis in range(error.ndim))
    return tuple(np.transpose(max(lines, key=len))), label


def _line(error, middle, axis):
    voxels = [middle]
    for direction in (-1, 1):
        for step in range(1, _HALF_LENGTH + 1):
            voxel = middle + direction * step * np.eye(error.ndim, dtype=int)[axis]
            if not 0 <= voxel[axis] < error.shape[axis] or not error[tuple(voxel)]:
                break
            voxels.append(voxel)
    return voxels
