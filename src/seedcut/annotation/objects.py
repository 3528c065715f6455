"""Accepted objects: their ids and their strokes."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from seedcut import boxes
from seedcut.annotation.corrections import Outline, with_corrections
from seedcut.annotation.frames import seeds_from
from seedcut.annotation.job import Job
from seedcut.annotation.marks import Marks
from seedcut.annotation.measures import Measured, measure
from seedcut.annotation.segmenter import Outcome
from seedcut.errors import InputError

OBJECT_DTYPE = np.uint16
_LARGEST_ID = int(np.iinfo(OBJECT_DTYPE).max)

CUT_OFF = (
    "The object runs past the largest automatic region: paint background where it leaks, "
    "or draw a region."
)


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

    def _free_ids(self, in_use: set[int]) -> Iterator[int]:
        """Yield the ids after the highest so far, and then the lower ones that were skipped."""
        yield from range(self.next_id(in_use), _LARGEST_ID + 1)
        used = in_use | {object_id for _, object_id in self.strokes}
        yield from (label for label in range(1, max(used)) if label not in used)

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
        free = self._free_ids({job.background, *kept, *(one.id for one in present)})
        new_ids = dict(zip(clashing, free, strict=False))
        if len(new_ids) < len(clashing):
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
