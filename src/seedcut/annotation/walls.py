"""Runs leave accepted objects out, so these can hide strokes, or wall them off from the rest."""

import numpy as np

from seedcut import boxes
from seedcut.annotation.job import Job
from seedcut.annotation.marks import Marks
from seedcut.boxes import Box
from seedcut.errors import InputError

_FLOODED = 0.99  # of an enclosure
_MOST_UNLIKE = 0.25  # of an enclosure that is one object; noise alone makes 5% unlike


def check_off_objects(strokes: Marks, job: Job) -> None:
    """Refuse a label that is needed, but is painted on accepted objects alone."""
    if job.objects is None or not len(strokes):
        return
    under = np.asarray(job.objects[strokes.index])
    free = strokes.where(under == 0).ids
    for label in sorted(set(strokes.ids) - set(free), reverse=True):
        if label != job.background or (len(free) < 2 and job.priors is None):
            owner = under[strokes.labels == label][0]
            name = "background stroke" if label == job.background else f"stroke of label {label}"
            raise InputError(
                f"The {name} lies on object {owner}, which is accepted: paint beside it, or press "
                f"Clear strokes, click {owner} in the table and press Reopen."
            )


def enclosures(job: Job, box: Box, free: np.ndarray | None) -> np.ndarray | None:
    """Number the parts into which accepted objects cut the `free` voxels, if they do."""
    from scipy import ndimage

    if free is None or job.objects is None or not np.any(job.objects[box]):
        return None
    parts, count = ndimage.label(free)
    return job.picture.with_time(parts.astype(np.min_scalar_type(count))) if count > 1 else None


def check_enclosures(
    parts: np.ndarray | None, labels: np.ndarray, box: Box, strokes: Marks, job: Job
) -> None:
    """Refuse `labels` in which an object took a whole enclosure only for want of a rival.

    An enclosure that looks like the object's strokes throughout, such as a cell among accepted
    ones, is rightly filled.
    """
    if parts is None or not job.background:
        return
    strokes = strokes.inside(box)
    index = strokes.voxels - boxes.corners(box)[0][:, np.newaxis]
    numbers = parts[tuple(index)]
    for number in np.unique(numbers[numbers > 0]):
        label, *rivals = strokes.where(numbers == number).ids
        if rivals or label == job.background:
            continue
        is_inside = parts == number
        if np.mean(labels[is_inside] == label) < _FLOODED:
            continue
        channels = job.picture.read(box).reshape(-1, *parts.shape)
        if any(
            _is_mixed(one[is_inside], one[tuple(index[:, numbers == number])]) for one in channels
        ):
            raise InputError(
                f"Accepted objects wall label {label} off from the background strokes: paint the "
                "background on its side of them too."
            )


def _is_mixed(values: np.ndarray, painted: np.ndarray) -> bool:
    is_unlike = np.abs(values - np.nanmean(painted)) > 2 * np.nanstd(painted)
    return bool(is_unlike.mean() > _MOST_UNLIKE)
