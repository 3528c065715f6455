"""Sizes for the reduced volume and the blocks that keep a job within its budget."""

import math
from dataclasses import dataclass
from typing import Self

from seedcut.errors import InputError
from seedcut.image.resample import shrink_factors
from seedcut.kernels import THREADS
from seedcut.methods.blockwise.tiling import LEAST_CELLS, Tiling
from seedcut.methods.blockwise.volume import Volume
from seedcut.methods.memory import Demand, check_room, in_words

# One stage may take this share of the budget. The rest is for what stages hand on, and for reading.
_STAGE_SHARE = 0.6
# More would cost time and gain no accuracy: small blocks follow an outline more closely.
_MOST_CELLS = 6_000_000
_MOST_PRIOR_CELLS = 2_000_000
_LARGEST_BLOCK = 1_500_000
_SMALLEST_BLOCK = 4_000


@dataclass(frozen=True)
class Plan:
    """How a volume is cut up, how many blocks fit at once, and how many cells priors may have."""

    tiling: Tiling
    room: int
    most_prior_cells: int

    @classmethod
    def of(cls, volume: Volume, demand: Demand, n_labels: int, budget: int) -> Self:
        """Raise `InputError`, with the estimates, if no blocks are small enough."""
        plan = cls._within(volume, demand, n_labels, budget)
        if plan is not None:
            unpacked = min(THREADS, plan.room) * sum(_chunk_bytes(volume))
            check_room(unpacked, "Reading this volume's chunks", "store it in smaller chunks")
            return plan
        least = float(budget)
        while cls._within(volume, demand, n_labels, least) is None:
            least *= 2**0.5
        raise InputError(
            f"This volume needs about {in_words(volume.size * demand.whole(n_labels))} in one "
            f"piece and at least {in_words(least)} in blocks, but the memory budget is "
            f"{in_words(budget)}: raise max_memory (--max-memory), or crop the volume."
        )

    @classmethod
    def _within(cls, volume: Volume, demand: Demand, n_labels: int, budget: float) -> Self | None:
        most_voxels = _most_voxels(budget, demand.block(n_labels))
        if most_voxels // 2 < _SMALLEST_BLOCK or max(_chunk_bytes(volume), default=0) > budget:
            return None
        cell = shrink_factors(volume.shape, volume.steps, min(most_voxels, _MOST_CELLS))
        wanted = max(_LARGEST_BLOCK, math.prod(LEAST_CELLS * max(width, 2) for width in cell))
        # Sized for two threads on any machine, so that the number of cores changes no result.
        block = min(most_voxels // 2, wanted)
        tiling = Tiling.fitting(volume.shape, volume.steps, cell, block)
        if tiling is None:
            return None
        prior_cells = _most_voxels(budget, demand.whole(n_labels) + 4 * n_labels)
        return cls(tiling, most_voxels // block, min(prior_cells, _MOST_PRIOR_CELLS))


def _most_voxels(budget: float, bytes_each: float) -> int:
    """Rounded down in steps, so that a little more or less free memory seldom changes a result."""
    return int(2 ** (math.floor(4 * math.log2(_STAGE_SHARE * budget / bytes_each)) / 4))


def _chunk_bytes(volume: Volume) -> list[int]:
    """A stored chunk is unpacked whole, however little of it is wanted."""
    return [
        math.prod(getattr(array, "chunksize", array.chunks)) * array.dtype.itemsize
        for array in volume.arrays
        if getattr(array, "chunks", None)
    ]
