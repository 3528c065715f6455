"""Cutting a volume into blocks that overlap, and into the cells of its reduced copy."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from seedcut.boxes import Box, tiles_touching
from seedcut.kernels import kernel

Block = tuple[int, ...]
"""A block's position in the grid of blocks."""

# The overlap on each side, as a share of a block's whole length.
_OVERLAP = 0.1
_LEAST_OVERLAP = 2
# A block shorter than this many cells would be mostly overlap.
LEAST_CELLS = 5


@dataclass(frozen=True)
class Tiling:
    """Blocks whose cores partition the volume. All lengths are in voxels, one per axis.

    Attributes
    ----------
    cell : tuple of int
        The voxels that become one voxel of the reduced volume.
    core : tuple of int
        The part of a block that is kept: a whole number of cells.
    overlap : tuple of int
        What is solved beyond the core on each side, and thrown away.
    """

    shape: tuple[int, ...]
    cell: tuple[int, ...]
    core: tuple[int, ...]
    overlap: tuple[int, ...]

    @classmethod
    def fitting(
        cls, shape: tuple[int, ...], steps: Sequence[float], cell: tuple[int, ...], voxels: int
    ) -> Self | None:
        """Make blocks of at most `voxels`, as near to cubes in space as can be; None if too few."""
        side = max(np.multiply(shape, steps)) + 1
        while side > 1:
            lengths = [
                min(size, max(int(side / step), LEAST_CELLS * max(width, _LEAST_OVERLAP)))
                for size, step, width in zip(shape, steps, cell, strict=True)
            ]
            if math.prod(lengths) <= voxels:
                core, overlap = zip(*map(_split_axis, shape, cell, lengths), strict=True)
                return cls(shape, cell, core, overlap)
            side *= 0.98
        return None

    @property
    def counts(self) -> tuple[int, ...]:
        return cell_counts(self.shape, self.core)

    @property
    def blocks(self) -> list[Block]:
        return list(np.ndindex(self.counts))

    def core_of(self, block: Block) -> Box:
        return self.around(block, (0,) * len(block))

    def padded(self, block: Block) -> Box:
        return self.around(block, self.overlap)

    def around(self, block: Block, margin: Sequence[int]) -> Box:
        return tuple(
            slice(max(i * core - extra, 0), min((i + 1) * core + extra, size))
            for i, core, extra, size in zip(block, self.core, margin, self.shape, strict=True)
        )

    def touching(self, region: Box) -> Iterator[Block]:
        """Yield the blocks whose cores meet a region."""
        return tiles_touching(region, self.core)


def _split_axis(size: int, cell: int, length: int) -> tuple[int, int]:
    if length >= size:
        return math.ceil(size / cell) * cell, 0
    overlap = max(round(_OVERLAP * length), cell, _LEAST_OVERLAP)
    count = math.ceil(size / ((length - 2 * overlap) // cell * cell))
    return math.ceil(size / count / cell) * cell, overlap


def cell_counts(shape: Sequence[int], cell: Sequence[int]) -> tuple[int, ...]:
    return tuple(-(-size // width) for size, width in zip(shape, cell, strict=True))


def cell_sums(values: np.ndarray, region: Box, cell: Sequence[int]) -> np.ndarray:
    """Sum the last axes of an array that covers `region` over each of ``cells_of(region)``."""
    for axis, (part, width) in enumerate(zip(region, cell, strict=True), values.ndim - len(cell)):
        if width > 1:
            starts = np.arange(-(part.start % width), part.stop - part.start, width).clip(0)
            values = sums_from(values, starts, axis)
    return values


def sums_from(values: np.ndarray, starts: np.ndarray, axis: int) -> np.ndarray:
    """Sum from each start to the next, as float32: `numpy.add.reduceat`, several times faster."""
    before, after = values.shape[:axis], values.shape[axis + 1 :]
    lines = np.require(values, np.float32, ["C", "W"])
    lines = lines.reshape(math.prod(before), values.shape[axis], math.prod(after))
    sums = np.zeros((len(lines), len(starts), lines.shape[2]), np.float32)
    _add_runs(lines, np.append(starts, values.shape[axis]).astype(np.int64), sums)
    return sums.reshape(*before, len(starts), *after)


@kernel
def _add_runs(lines: np.ndarray, bounds: np.ndarray, sums: np.ndarray) -> None:
    for outer in range(len(lines)):
        for run in range(len(bounds) - 1):
            for i in range(bounds[run], bounds[run + 1]):
                for inner in range(lines.shape[2]):
                    sums[outer, run, inner] += lines[outer, i, inner]
