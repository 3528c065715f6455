"""Time series: carry a result on to the next frame, as seeds."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from seedcut import boxes
from seedcut.annotation.job import Job, Picture
from seedcut.annotation.marks import Marks
from seedcut.annotation.segmenter import Outcome, RegionSegmenter
from seedcut.boxes import Box
from seedcut.progress import Progress, stage

# How far an outline may move between frames, as a share of the object's inner radius.
_PLAY = 0.6


def seeds_from(labels: np.ndarray, box: Box, picture: Picture, background: int) -> Marks:
    """Seed the core of each object in `labels`, and a shell of background round them."""
    from scipy import ndimage
    from skimage.measure import label as connected_parts

    found = picture.crop(labels, boxes.whole(labels.shape))
    spacing = picture.spatial(picture.spacing)
    seeds = np.zeros(found.shape, np.result_type(found, np.min_scalar_type(background)))
    parts = connected_parts(found)
    radius = 0.0
    for number, part in enumerate(ndimage.find_objects(parts), start=1):
        padded = np.pad(parts[part] == number, 1)
        depth = ndimage.distance_transform_edt(padded, spacing)[(slice(1, -1),) * found.ndim]
        core = depth >= _PLAY * depth.max()
        seeds[part][core] = found[part][core]
        radius = max(radius, depth.max())
    if radius and background:
        distance = ndimage.distance_transform_edt(found == 0, spacing)
        gap = min(_PLAY * radius, 0.75 * distance.max())
        seeds[(distance > gap) & (distance <= gap + 1.5 * max(spacing))] = background
    return Marks.of_block(box, picture.with_time(seeds))


def carried(outcome: Outcome, job: Job, frame: int) -> Marks:
    """Return seeds in `frame` for the objects of a neighbouring frame."""
    seeds = seeds_from(outcome.labels, outcome.box, job.picture, job.background)
    voxels = seeds.voxels.copy()
    voxels[job.picture.time_axis] = frame
    return replace(seeds, voxels=voxels)


def segment_every_frame(
    job: Job, strokes: Marks, progress: Progress | None = None
) -> Iterator[Outcome]:
    """Segment forwards from the first frame with strokes, then backwards from it.

    A frame with strokes of two labels or more starts afresh from them. Any other takes its seeds
    from the frame before, and its own strokes correct those.
    """
    picture = job.picture
    count = picture.n_frames
    first = int(strokes.voxels[picture.time_axis].min()) if len(strokes) else 0
    segmenter = RegionSegmenter()
    start: Outcome | None = None
    last = None
    for done, frame in enumerate([*range(first, count), *reversed(range(first))]):
        neighbour = start if frame == first - 1 else last
        own = strokes.inside(picture.frame_box(frame))
        if neighbour is not None and len(own.ids) < 2 and len(strokes):
            own = Marks.joined([carried(neighbour, job, frame), own])
        share = stage(progress, done / count, (done + 1) / count)
        last = segmenter.segment(job, own, frame, share)
        start = start or last
        yield last
