"""The surroundings of one object, at about a shape model's resolution."""

import math
from dataclasses import dataclass

import numpy as np

from seedcut.boxes import Box, bounding_box, shape_of, whole, widened
from seedcut.image.resample import enlarge, shrink, shrink_factors

# In extents of the object: room for a hidden part to be found.
_MARGIN = 0.6
# Blurs are a share of the object wide, so their cost grows as the square of a side's blocks.
_MOST_BLOCKS_PER_SIDE = 1_000


def object_blocks(ndim: int) -> int:
    """The most blocks that an object need fill for its shape to be fitted."""
    return 40_000 if ndim < 3 else 8_000


@dataclass(frozen=True, eq=False)
class Window:
    """A box of an array, averaged over blocks.

    Attributes
    ----------
    steps, origin : ndarray of shape (ndim,)
        The physical size of a block, and the position of the first block's centre.
    size : float
        The side of a cube of the object's physical volume.
    """

    box: Box
    factors: tuple[int, ...]
    steps: np.ndarray
    origin: np.ndarray
    size: float

    @classmethod
    def around(cls, mask: np.ndarray, steps: np.ndarray) -> "Window":
        """Frame a mask that is not empty, whose voxels measure `steps`."""
        box = widened(bounding_box(mask), mask.shape, _MARGIN)
        shape, voxels = mask[box].shape, np.count_nonzero(mask[box])
        blocks = object_blocks(mask.ndim)
        even = shrink_factors(shape, steps.tolist(), math.prod(shape) * blocks / voxels)
        factors = tuple(np.maximum(even, -(-np.array(shape) // _MOST_BLOCKS_PER_SIDE)).tolist())
        origin = steps * (np.array([side.start for side in box]) + (np.array(factors) - 1) / 2)
        return cls(
            box, factors, steps * factors, origin, (voxels * steps.prod()) ** (1 / mask.ndim)
        )

    def take(self, values: np.ndarray) -> np.ndarray:
        """Return the block means of an array, as float32. Leading axes are kept."""
        leading = (slice(None),) * (values.ndim - len(self.box))
        return shrink(values[leading + self.box], self.factors)

    def spread(self, blocks: np.ndarray) -> np.ndarray:
        """Interpolate block values to the voxels of the box."""
        return enlarge(blocks, self.factors, whole(shape_of(self.box)))
