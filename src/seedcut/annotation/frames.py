"""Time series: carry a result on to the next frame, as seeds."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from seedcut import boxes
from seedcut.annotation.job import Job
from seedcut.annotation.marks import Marks
from seedcut.annotation.picture import Picture
from seedcut.annotation.segmenter import Outcome, RegionSegmenter, what_to_paint
from seedcut.annotation.tracking import LONGEST_MOVE, PLAY, follow, parts_of
from seedcut.boxes import Box
from seedcut.errors import InputError
from seedcut.methods.segmentation import Segmentation
from seedcut.progress import Progress, stage


def seeds_from(labels: np.ndarray, box: Box, picture: Picture, background: int) -> Marks:
    """Seed the core of each object in `labels`, and a shell of background round them."""
    from scipy import ndimage

    found = picture.crop(labels, boxes.whole(labels.shape))
    spacing = picture.spatial(picture.spacing)
    seeds = np.zeros(found.shape, np.result_type(found, np.min_scalar_type(background)))
    radius = 0.0
    for part, depth in parts_of(found, spacing):
        core = depth >= PLAY * depth.max()
        seeds[part][core] = found[part][core]
        radius = max(radius, depth.max())
    if radius and background:
        distance = ndimage.distance_transform_edt(found == 0, spacing)
        gap = min(PLAY * radius, 0.75 * distance.max())
        seeds[(distance > gap) & (distance <= gap + 1.5 * max(spacing))] = background
    return Marks.of_block(box, picture.with_time(seeds))


def carried(outcome: Outcome, job: Job, frame: int) -> Marks:
    """Return seeds in `frame` for those objects of a neighbouring frame that are still there."""
    picture = job.picture
    objects = Marks.of_block(outcome.box, outcome.labels)
    if not len(objects):
        return objects
    source = boxes.overlap(boxes.padded(objects.box, LONGEST_MOVE), job.limits(outcome.frame))
    sides = zip(source, picture.frame_box(frame), strict=True)
    box = tuple(pair[axis == picture.time_axis] for axis, pair in enumerate(sides))
    labels = picture.crop(objects.to_block(source), boxes.whole(boxes.shape_of(source)))
    spacing = picture.spatial(picture.spacing)
    moved, is_alike = follow(labels, picture.read(source), picture.read(box), spacing)
    seeds = seeds_from(picture.with_time(moved), box, picture, job.background).to_block(box)
    is_kept = picture.with_time(is_alike) | (seeds == job.background)
    if job.objects is not None:
        is_kept &= np.asarray(job.objects[box]) == 0
    kept = Marks.of_block(box, seeds * is_kept)
    return Marks.none(len(box)) if kept.ids == [job.background] else kept


def lost_ids(outcome: Outcome, onward: Marks) -> list[int]:
    """List the objects of `outcome` that have no voxel among those `onward`."""
    return sorted(set(Marks.of_block(outcome.box, outcome.labels).ids) - set(onward.ids))


def losses_in_words(losses: Sequence[tuple[int, int]]) -> str:
    """Say where tracks end, given each one's object and frame. Without any, say nothing."""
    if not losses:
        return ""
    named = ", ".join(f"object {label} in frame {frame}" for label, frame in losses[:3])
    more = f" and {len(losses) - 3} more" if len(losses) > 3 else ""
    return f"Lost {named}{more}: if it is still there, paint it in that frame. "


def segment_every_frame(
    job: Job, strokes: Marks, progress: Progress | None = None
) -> Iterator[Outcome]:
    """Segment forwards from the first frame with strokes, then backwards from it.

    A frame with strokes of two labels or more starts afresh from them. Any other takes its seeds
    from the frame before, and its own strokes correct those. The track of an object that is
    not found again ends there.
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
        share = stage(progress, done / count, (done + 1) / count)
        if neighbour is None or len(own.ids) > 1 or not len(strokes):
            last = segmenter.segment(job, own, frame, share)
        else:
            seeds = Marks.joined([carried(neighbour, job, frame), own])
            advice = job.priors is None and what_to_paint(seeds, job.background)
            if advice and own.ids not in ([], [job.background]):
                raise InputError(f"No object could be followed into frame {frame}. {advice}")
            last = (
                _empty(job, own, frame) if advice else segmenter.segment(job, seeds, frame, share)
            )
            last = replace(last, lost=lost_ids(neighbour, Marks.of_block(last.box, last.labels)))
        start = start or last
        yield last


def _empty(job: Job, strokes: Marks, frame: int) -> Outcome:
    """Return the outcome of a frame that has no object."""
    starts = boxes.corners(job.limits(frame))[0]
    labels = np.zeros((1,) * len(starts), np.uint8)
    result = Segmentation(labels[0], np.array([job.background]), {})
    return Outcome(frame, boxes.box_from(starts, starts + 1), labels, strokes, result)
