"""Accepted objects: their ids, their strokes and their sizes."""

import csv
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from seedcut import boxes
from seedcut.annotation.corrections import Outline, with_corrections
from seedcut.annotation.frames import seeds_from
from seedcut.annotation.job import Job, Picture
from seedcut.annotation.marks import Marks, labelled_blocks
from seedcut.annotation.segmenter import Outcome
from seedcut.boxes import Box
from seedcut.errors import InputError
from seedcut.progress import Progress
from seedcut.storage import PathLike, replacing

OBJECT_DTYPE = np.uint16
_LARGEST_ID = int(np.iinfo(OBJECT_DTYPE).max)


@dataclass(frozen=True)
class Measured:
    """One object in one frame. `centre` is in voxels, with a value for every axis."""

    id: int
    frame: int
    voxels: int
    centre: tuple[float, ...]
    box: Box

    def mask(self, objects: Any, picture: Picture) -> np.ndarray:
        """Return the object in its box, without the time axis."""
        return picture.crop(objects, self.box) == self.id

    def marks(self, objects: Any) -> Marks:
        block = np.asarray(objects[self.box])
        return Marks.of_block(self.box, block * (block == self.id))


@dataclass(frozen=True, eq=False)
class Acceptance:
    """What accepting would write: the objects' voxels, and their strokes by frame and id."""

    voxels: Marks
    strokes: dict[tuple[int, int], Marks]
    outlines: dict[tuple[int, int], Outline]
    new_ids: dict[int, int]


@dataclass(eq=False)
class StrokeBook:
    """The strokes that each object was made from, and the outline they gave, by frame and id.

    The objects themselves live in their label array alone, so undoing or editing that by hand
    cannot put the two out of step. An entry outlives its object: that id is not offered again.
    """

    strokes: dict[tuple[int, int], Marks] = field(default_factory=dict)
    outlines: dict[tuple[int, int], Outline] = field(default_factory=dict)
    autosave_path: Path | None = None

    def next_id(self, in_use: Iterable[int]) -> int:
        return max([0, *in_use, *(object_id for _, object_id in self.strokes)]) + 1

    def plan(self, outcomes: Iterable[Outcome], job: Job) -> Acceptance:
        """Give each object its strokes' label as its id, or a new one if that is taken."""
        found = {}
        for outcome in outcomes:
            if outcome.is_cut_off:
                raise InputError(CUT_OFF)
            found[outcome.frame] = Marks.of_block(outcome.box, outcome.labels), outcome.strokes
        voxels = Marks.joined(voxels for voxels, _ in found.values())
        if not len(voxels):
            raise InputError("There is no object to accept: paint a stroke inside one.")
        present = [] if job.objects is None else measure(job.objects, job.picture.time_axis)
        taken = {one.id for one in present if one.frame in found}
        clashing = [label for label in voxels.ids if label in taken or label > _LARGEST_ID]
        kept = set(voxels.ids) - set(clashing)
        first = self.next_id([job.background, *kept, *(one.id for one in present)])
        new_ids = {label: first + count for count, label in enumerate(clashing)}
        if max(new_ids.values(), default=0) > _LARGEST_ID:
            raise InputError(f"Ids end at {_LARGEST_ID}: go on with a new seeds layer and project.")
        strokes, outlines = {}, {}
        for frame, (objects, painted) in found.items():
            for label in objects.ids:
                own = painted.where(np.isin(painted.labels, [label, job.background]))
                key = frame, new_ids.get(label, label)
                strokes[key] = own.relabelled(new_ids)
                outlines[key] = Outline.of(objects.where(objects.labels == label))
        return Acceptance(voxels.relabelled(new_ids), strokes, outlines, new_ids)

    def strokes_of(self, one: Measured, job: Job) -> Marks:
        """Return an object's strokes, with more for whatever has been edited since.

        One that was drawn by hand or by a prior gets strokes from its outline.
        """
        strokes = self.strokes.get((one.frame, one.id))
        if strokes is None or one.id not in strokes.ids:
            margins = np.array(boxes.shape_of(one.box)) / 2 + 3
            box = boxes.overlap(boxes.padded(one.box, margins), job.picture.frame_box(one.frame))
            labels = one.marks(job.objects).to_block(box)
            strokes = seeds_from(labels, box, job.picture, job.background)
        if (accepted := self.outlines.get((one.frame, one.id))) is None:
            return strokes
        return with_corrections(strokes, accepted, one.id, one.box, one.frame, job)


CUT_OFF = (
    "The object runs past the largest automatic region: paint background where it leaks, "
    "or draw a region."
)


def measure(
    objects: Any, time_axis: int | None, progress: Progress | None = None
) -> list[Measured]:
    """Measure every object in every frame, in order of id and then of frame."""
    from scipy import ndimage

    sums: dict[tuple[int, int], tuple[int, Any, Box]] = {}
    for box, block in labelled_blocks(objects, progress):
        for object_id, part in enumerate(ndimage.find_objects(block), start=1):
            if part is None:
                continue
            marks = Marks.of_block(boxes.placed(part, box), block[part] == object_id)
            frames = marks.voxels[time_axis] if time_axis is not None else np.zeros(1, int)
            for frame in np.unique(frames).tolist():
                piece = marks if time_axis is None else marks.where(frames == frame)
                count, total, extent = sums.get((object_id, frame), (0, 0, piece.box))
                total = total + piece.voxels.sum(axis=1, dtype=np.int64)
                sums[object_id, frame] = count + len(piece), total, boxes.union(extent, piece.box)
    return [
        Measured(object_id, frame, count, tuple((total / count).tolist()), extent)
        for (object_id, frame), (count, total, extent) in sorted(sums.items())
    ]


def tabulate(objects: Sequence[Measured], picture: Picture, unit: str) -> dict[str, list[float]]:
    """Return the columns of the table of objects. `unit` is that of the picture's spacing."""
    spacing = picture.spatial(picture.spacing)
    name, power = ("area", "²") if len(spacing) == 2 else ("volume", "³")
    if len(spacing) not in (2, 3):
        name, power = "size", f"^{len(spacing)}"
    columns: dict[str, list[float]] = {"id": [one.id for one in objects]}
    if picture.time_axis is not None:
        columns["frame"] = [one.frame for one in objects]
    columns[f"{name} ({unit}{power})"] = [one.voxels * math.prod(spacing) for one in objects]
    columns["voxels"] = [one.voxels for one in objects]
    return columns


def write_csv(path: PathLike, objects: Sequence[Measured], picture: Picture, unit: str) -> None:
    """Write the table, with each object's centre in voxels."""
    columns = tabulate(objects, picture, unit)
    for axis in picture.spatial(range(len(picture.shape))):
        columns[f"centre on axis {axis} (voxels)"] = [one.centre[axis] for one in objects]
    # With the byte order mark, spreadsheets read the units' µ and ³ rightly.
    with replacing(path) as draft, draft.open("w", newline="", encoding="utf-8-sig") as file:
        csv.writer(file).writerows([list(columns), *zip(*columns.values(), strict=True)])
