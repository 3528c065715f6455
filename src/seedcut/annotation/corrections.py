"""Edits made by hand to an accepted object, as the strokes that bring them about."""

from dataclasses import dataclass

import numpy as np

from seedcut import boxes
from seedcut.annotation.job import Job
from seedcut.annotation.marks import Marks
from seedcut.boxes import Box


@dataclass(frozen=True, eq=False)
class Outline:
    """An object as it was accepted, at one bit for each voxel of its box."""

    box: Box
    bits: np.ndarray

    @classmethod
    def of(cls, voxels: Marks) -> "Outline":
        return cls(voxels.box, np.packbits(voxels.to_block(voxels.box) != 0))

    def mask(self, box: Box) -> np.ndarray:
        """Return the object in a box that holds it."""
        mask = np.zeros(boxes.shape_of(box), bool)
        own = np.unpackbits(self.bits, count=boxes.size_of(self.box))
        mask[boxes.within(self.box, box)] = own.reshape(boxes.shape_of(self.box))
        return mask


def with_corrections(
    strokes: Marks, accepted: Outline, object_id: int, extent: Box, frame: int, job: Job
) -> Marks:
    """Paint over `strokes` wherever the object, which now lies in `extent`, has been edited."""
    from scipy import ndimage

    box = boxes.padded(boxes.union(accepted.box, extent), 1)
    box = boxes.overlap(box, job.picture.frame_box(frame))
    objects = np.asarray(job.objects[box])
    is_inside = objects == object_id
    is_edited = is_inside != accepted.mask(box)
    if not is_edited.any():
        return strokes
    # An outline drawn by hand follows no edge in the image, so it needs seeds on both sides.
    is_fixed = ndimage.maximum_filter(is_edited, size=3)
    block = strokes.to_block(box).astype(np.promote_types(strokes.labels.dtype, objects.dtype))
    block[is_fixed] = np.select([is_inside, objects == 0], [object_id, job.background])[is_fixed]
    return Marks.joined([strokes.where(~strokes.is_inside(box)), Marks.of_block(box, block)])
