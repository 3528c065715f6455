"""Learn an intensity model from strokes or from accepted objects."""

from collections.abc import Sequence
from typing import Any

import numpy as np

import seedcut
from seedcut import boxes
from seedcut.annotation.job import Job
from seedcut.annotation.marks import Marks
from seedcut.annotation.measures import Measured
from seedcut.annotation.objects import StrokeBook
from seedcut.annotation.picture import Picture
from seedcut.annotation.segmenter import what_to_paint
from seedcut.errors import InputError

_TILE = 64


def examples_from(objects: Sequence[Measured], book: StrokeBook, job: Job) -> Marks:
    """List the objects' voxels under one label, and the background strokes round them."""
    if not job.background:
        raise InputError("Learning from objects needs a background label: set one under Advanced.")
    strokes = Marks.joined(book.strokes_of(one, job) for one in objects)
    # What was background to one object may since have been accepted as another.
    outside = strokes.where((strokes.labels == job.background) & (job.objects[strokes.index] == 0))
    inside = [one.marks(job.objects).relabelled({one.id: job.background + 1}) for one in objects]
    return Marks.joined([outside, *inside])


def fit_intensities(picture: Picture, examples: Marks) -> Any:
    """Fit an `IntensityModel`, reading only the parts of the picture that hold examples."""
    if advice := what_to_paint(examples, background=1):
        raise InputError(advice)
    tile_shape = [1 if axis == picture.time_axis else _TILE for axis in range(len(picture.shape))]
    tiles, rows = np.unique(examples.voxels.T // tile_shape, axis=0, return_inverse=True)
    values, labels = [], []
    for row, position in enumerate(tiles.tolist()):
        box = boxes.overlap(boxes.tile_box(position, tile_shape), boxes.whole(picture.shape))
        own = examples.where(rows == row)
        index = picture.spatial(own.voxels - boxes.corners(box)[0][:, np.newaxis])
        values.append(picture.read(box)[(slice(None), *index)])
        labels.append(own.labels)
    return seedcut.IntensityModel.fit(np.hstack(values), np.hstack(labels), channel_axis=0)
