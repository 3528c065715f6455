"""A blockwise result, assembled only as far as it is asked for."""

import math
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from seedcut.boxes import shape_of
from seedcut.methods.blockwise.field import Field
from seedcut.methods.blockwise.patches import Patch
from seedcut.methods.blockwise.survey import by_block
from seedcut.methods.blockwise.tiling import Block
from seedcut.methods.segmentation import Segmentation, uncertainty_from
from seedcut.priors.beliefs import likeliest


@dataclass(frozen=True, eq=False)
class Answer:
    """`settled` holds the one label number of each block that `field` has not refined."""

    field: Field
    settled: dict[Block, int]
    label_ids: np.ndarray

    def numbers(self, block: Block) -> np.ndarray:
        """The label number of each voxel of a core; 0 where nothing decides."""
        if block in self.settled:
            number = self.settled[block]
            return np.full(
                shape_of(self.field.tiling.core_of(block)), number, np.min_scalar_type(number)
            )
        return numbers_in(self.field.patch(block))

    def numbers_at(self, voxels: np.ndarray) -> np.ndarray:
        numbers = np.zeros(len(voxels), np.int32)
        for block, members, places in by_block(self.field.tiling, voxels):
            numbers[members] = self.numbers(block)[*places]
        return numbers

    def segmentation(self, parameters: dict[str, Any], room: float, is_soft: bool) -> Segmentation:
        """Maps that fit in `room` bytes are NumPy arrays, and larger ones are Dask arrays."""
        ids = self.label_ids
        shares = self._probabilities if is_soft else self._memberships
        return Segmentation(
            self.assemble(self._labels, ids.dtype, room),
            ids,
            parameters,
            partial(self.assemble, shares, np.float32, room, len(ids)),
            partial(self.assemble, partial(_uncertainty, shares), np.float32, room),
            blockwise=True,
        )

    def assemble(
        self, of_block: Callable[[Block], np.ndarray], dtype: Any, room: float, *leading: int
    ) -> Any:
        """Join what `of_block` gives for each core, which may have `leading` axes."""
        import dask.array

        tiling = self.field.tiling
        shape = (*leading, *tiling.shape)
        if math.prod(shape) * np.dtype(dtype).itemsize <= room:
            whole = np.empty(shape, dtype)
            for block in tiling.blocks:
                whole[(slice(None),) * len(leading) + tiling.core_of(block)] = of_block(block)
            return whole
        return dask.array.map_blocks(
            lambda block_id: of_block(block_id[len(leading) :]),
            chunks=dask.array.core.normalize_chunks((*leading, *tiling.core), shape),
            dtype=dtype,
            meta=np.empty((0,) * len(shape), dtype),
            name=f"blockwise-{uuid.uuid4().hex}",
        )

    def _labels(self, block: Block) -> np.ndarray:
        return np.insert(self.label_ids, 0, 0)[self.numbers(block)]

    def _probabilities(self, block: Block) -> np.ndarray:
        probabilities = self.field.view(self.field.tiling.core_of(block)).probabilities()
        return probabilities * (self.settled.get(block) != 0)

    def _memberships(self, block: Block) -> np.ndarray:
        every = np.arange(1, len(self.label_ids) + 1)
        return np.equal.outer(every, self.numbers(block)).astype(np.float32)


def numbers_in(patch: Patch) -> np.ndarray:
    """The number of each voxel's likeliest label; 0 where nothing decides."""
    numbers = np.insert(patch.rows + 1, 0, 0)
    return numbers.astype(np.min_scalar_type(numbers[-1]))[likeliest(patch.levels)]


def _uncertainty(shares: Callable[[Block], np.ndarray], block: Block) -> np.ndarray:
    second, best = np.sort(shares(block), axis=0)[-2:]
    return uncertainty_from(best, second)
