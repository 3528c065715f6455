"""The size and place of each accepted object, as a table and as CSV."""

import csv
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from seedcut import boxes
from seedcut.annotation.marks import Marks, labelled_blocks
from seedcut.annotation.picture import Picture
from seedcut.boxes import Box
from seedcut.progress import Progress
from seedcut.storage import PathLike, replacing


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
