"""Labelled voxels as a list, which costs the same in an image of any size."""

import asyncio
import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from seedcut import boxes
from seedcut.annotation.sparse_array import SparseArray
from seedcut.boxes import Box
from seedcut.progress import Progress, stage

# Small enough that no one NumPy call keeps the interpreter from the window for long.
_BLOCK_VOXELS = 2**21


@dataclass(frozen=True, eq=False)
class Marks:
    """The voxels of strokes or of objects.

    Attributes
    ----------
    voxels : integer ndarray of shape (ndim, n)
    labels : integer ndarray of shape (n,)
    """

    voxels: np.ndarray
    labels: np.ndarray

    @classmethod
    def none(cls, ndim: int) -> "Marks":
        return cls(np.zeros((ndim, 0), np.int32), np.zeros(0, np.uint8))

    @classmethod
    def of_block(cls, box: Box, block: np.ndarray) -> "Marks":
        """List the labelled voxels of an array that covers `box`."""
        index = np.unravel_index(np.flatnonzero(block != 0), block.shape)
        starts = boxes.corners(box)[0].astype(np.int32)
        return cls(np.array(index, np.int32) + starts[:, np.newaxis], block[index])

    @classmethod
    def read(cls, array: Any, progress: Progress | None = None) -> "Marks":
        """List the labelled voxels of a NumPy, sparse, zarr or dask array."""
        parts = [cls.of_block(*block) for block in labelled_blocks(array, progress)]
        return cls.joined(parts or [cls.none(array.ndim)])

    @classmethod
    def joined(cls, parts: Iterable["Marks"]) -> "Marks":
        """Join lists. Where they share a voxel, the later one wins in `to_block`."""
        voxels, labels = zip(*((part.voxels, part.labels) for part in parts), strict=True)
        return cls(np.hstack(voxels), np.hstack(labels))

    def __len__(self) -> int:
        return len(self.labels)

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Marks)
            and np.array_equal(self.voxels, other.voxels)
            and np.array_equal(self.labels, other.labels)
        )

    @property
    def index(self) -> tuple[np.ndarray, ...]:
        return tuple(self.voxels)

    @property
    def ids(self) -> list[int]:
        return np.unique(self.labels).tolist()

    @property
    def box(self) -> Box:
        return boxes.box_from(self.voxels.min(axis=1), self.voxels.max(axis=1) + 1)

    def where(self, chosen: np.ndarray) -> "Marks":
        return Marks(self.voxels[:, chosen], self.labels[chosen])

    def inside(self, box: Box) -> "Marks":
        return self.where(self.is_inside(box))

    def is_inside(self, box: Box) -> np.ndarray:
        is_inside = np.ones(len(self), bool)
        for positions, side in zip(self.voxels, box, strict=True):
            is_inside &= (side.start <= positions) & (positions < side.stop)
        return is_inside

    def relabelled(self, new_ids: dict[int, int]) -> "Marks":
        """Swap the ids that `new_ids` names, and keep the rest."""
        old, rows = np.unique(self.labels, return_inverse=True)
        table = [new_ids.get(label, label) for label in old.tolist()]
        return Marks(self.voxels, np.array(table, np.min_scalar_type(max(table, default=0)))[rows])

    def to_block(self, box: Box) -> np.ndarray:
        """Paint the voxels that lie in `box` into an array that covers it."""
        marks = self.inside(box)
        block = np.zeros(boxes.shape_of(box), self.labels.dtype)
        block[tuple(marks.voxels - boxes.corners(box)[0][:, np.newaxis])] = marks.labels
        return block


def labelled_blocks(
    array: Any, progress: Progress | None = None
) -> Iterator[tuple[Box, np.ndarray]]:
    """Yield the parts of a label array that are not all 0, each with its box."""
    candidates = _stored_boxes(array)
    for done, candidate in enumerate(candidates):
        stage(progress)(done / len(candidates))
        box = boxes.overlap(candidate, boxes.whole(array.shape))
        block = np.asarray(array[box])
        if block.max() or (block.dtype.kind in "if" and block.min()):
            yield box, block


def _stored_boxes(array: Any) -> list[Box]:
    if isinstance(array, SparseArray):
        return array.stored_boxes()
    if hasattr(array, "store_path") and not array.fill_value:  # zarr stores no empty chunks
        positions = asyncio.run(_stored_chunks(array))
        return [boxes.tile_box(position, array.shards or array.chunks) for position in positions]
    tile_shape = [round(_BLOCK_VOXELS ** (1 / array.ndim))] * array.ndim
    if isinstance(array, np.ndarray):  # whole rows are scanned several times faster than cubes
        below = [math.prod(array.shape[axis + 1 :]) for axis in range(array.ndim)]
        tile_shape = [max(1, _BLOCK_VOXELS // voxels) for voxels in below]
    positions = list(boxes.tiles_touching(boxes.whole(array.shape), tile_shape))
    return [boxes.tile_box(position, tile_shape) for position in positions]


async def _stored_chunks(array: Any) -> list[tuple[int, ...]]:
    prefix = f"{array.path}/" if array.path else ""
    keys = [key.removeprefix(prefix) async for key in array.store.list_prefix(prefix)]
    positions = {tuple(map(int, re.findall(r"\d+", key))) for key in keys}
    return sorted(position for position in positions if len(position) == array.ndim)
