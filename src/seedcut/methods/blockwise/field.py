"""Per-label maps over a volume, kept small: one value per cell, and voxels only where refined."""

import shutil
import tempfile
import uuid
import weakref
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np

from seedcut.boxes import (
    Box,
    cells_of,
    shared_part,
)
from seedcut.errors import InputError
from seedcut.image.resample import enlarge
from seedcut.methods.blockwise.tiling import Block, Tiling

_LEVELS = 255


@dataclass(frozen=True, eq=False)
class Reduced:
    """Maps of shape (n_labels, *cells), whose first cell begins at the voxel `start`."""

    values: np.ndarray
    cell: tuple[int, ...]
    start: tuple[int, ...]

    @classmethod
    def whole(cls, values: np.ndarray, cell: tuple[int, ...]) -> Self:
        return cls(values, cell, (0,) * len(cell))

    def near(self, region: Box) -> Self:
        """Keep only the cells that `over` needs for a region, so that a task carries little."""
        cells = [
            slice(max(part.start - 1, 0), part.stop + 1)
            for part in cells_of(self._local(region), self.cell)
        ]
        start = np.add(self.start, np.multiply([part.start for part in cells], self.cell))
        return replace(self, values=self.values[:, *cells], start=tuple(start.tolist()))

    def over(self, region: Box) -> np.ndarray:
        """Interpolate to a region's voxels."""
        near = self.near(region)
        return enlarge(near.values, self.cell, near._local(region))

    def _local(self, region: Box) -> Box:
        pairs = zip(region, self.start, strict=True)
        return tuple(slice(part.start - start, part.stop - start) for part, start in pairs)


@dataclass(frozen=True, eq=False)
class Patch:
    """Probabilities in 8 bits, shaped (len(rows), *shape), of the labels in `rows`."""

    rows: np.ndarray
    levels: np.ndarray

    @classmethod
    def of(cls, rows: np.ndarray, probabilities: np.ndarray) -> Self:
        return cls(rows, (probabilities * _LEVELS + 0.5).astype(np.uint8))


@dataclass(frozen=True, eq=False)
class View:
    """What is known of one region so far, small enough to send to a worker."""

    region: Box
    reduced: Reduced
    patches: list[tuple[Box, Patch]]

    def probabilities(self) -> np.ndarray:
        """float32, shaped (n_labels, *region). They sum to 1, or to 0 where nothing decides."""
        values = self.reduced.over(self.region)
        for place, patch in self.patches:
            values[:, *place] = 0
            values[:, *place][patch.rows] = patch.levels
        values /= np.maximum(values.sum(axis=0), np.float32(1e-6))
        return values


class Field:
    """The reduced solution, overlaid with the refined blocks, which wait in a temporary folder."""

    def __init__(self, tiling: Tiling, reduced: Reduced) -> None:
        self.tiling, self.reduced = tiling, reduced
        self._folder = Path(tempfile.mkdtemp(prefix="seedcut-blocks-"))
        weakref.finalize(self, shutil.rmtree, self._folder, ignore_errors=True)
        self._kept: dict[Block, tuple[np.ndarray, Path]] = {}
        self._new: dict[Block, tuple[np.ndarray, Path]] = {}

    def put(self, block: Block, patch: Patch) -> None:
        """Store a block's core. It shows only after `commit`."""
        path = self._folder / f"{uuid.uuid4().hex}.npy"
        try:
            np.save(path, patch.levels)
        except OSError as error:
            raise InputError(
                f"Cannot keep blocks in {self._folder.parent} ({error.strerror or error}): "
                "set TMPDIR to a disk with more room."
            ) from error
        self._new[block] = patch.rows, path

    def commit(self) -> None:
        for block in self._new.keys() & self._kept.keys():
            self._kept[block][1].unlink()
        self._kept |= self._new
        self._new = {}

    def patch(self, block: Block, part: Box = ()) -> Patch:
        """Read a refined block's core, or a `part` of it."""
        rows, path = self._kept[block]
        return Patch(rows, np.array(np.load(path, mmap_mode="r")[:, *part]))

    def view(self, region: Box) -> View:
        patches = []
        for block in self.tiling.touching(region):
            if block in self._kept:
                core = self.tiling.core_of(block)
                patches.append(
                    (shared_part(core, region), self.patch(block, shared_part(region, core)))
                )
        return View(region, self.reduced.near(region), patches)
