"""Per-label maps over a volume, kept small: one value per cell, and voxels only where refined."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from seedcut.boxes import Box, cells_of
from seedcut.image.resample import enlarge
from seedcut.methods.blockwise.mask_parts import MaskParts, Reach
from seedcut.methods.blockwise.patches import Patch, Patches
from seedcut.methods.blockwise.tiling import Tiling

# Where only labels that seemed hopeless can reach, one of them must still win.
_LEAST_SHARE = np.float32(1e-4)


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
class View:
    """What is known of one region so far, small enough to send to a worker."""

    region: Box
    reduced: Reduced
    patches: list[tuple[Box, Patch]]
    reach: Reach | None

    def probabilities(self) -> np.ndarray:
        """float32, shaped (n_labels, *region). They sum to 1, or to 0 where nothing decides."""
        values = self.reduced.over(self.region)
        for place, patch in self.patches:
            values[:, *place] = 0
            values[:, *place][patch.rows] = patch.levels
        if self.reach is not None:
            values += _LEAST_SHARE
            self.reach.confine(values)
        values /= np.maximum(values.sum(axis=0), np.float32(1e-6))
        return values


class Field(Patches):
    """The reduced solution, overlaid with the refined blocks, and kept to the mask's `parts`."""

    def __init__(self, tiling: Tiling, reduced: Reduced, parts: MaskParts | None = None) -> None:
        super().__init__(tiling)
        self.reduced, self._parts = reduced, parts

    def view(self, region: Box) -> View:
        reach = None if self._parts is None else self._parts.near(region)
        return View(region, self.reduced.near(region), self.within(region), reach)
