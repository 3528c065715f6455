"""A scene at a lower resolution, where what varies slowly is cheap to compute."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from seedcut.boxes import whole
from seedcut.image.resample import enlarge, shrink
from seedcut.image.scene import Scene


@dataclass(frozen=True, eq=False)
class Coarse:
    """A scene averaged over blocks.

    Attributes
    ----------
    scene : Scene
        One voxel per block. A block is valid if any voxel of it is.
    coverage : float32 ndarray or None
        The share of each block that is valid.
    """

    scene: Scene
    factors: tuple[int, ...]
    fine_shape: tuple[int, ...]
    coverage: np.ndarray | None

    @classmethod
    def of(
        cls, scene: Scene, factors: tuple[int, ...], boundaries: np.ndarray | None = None
    ) -> "Coarse":
        """Average a scene, and a boundary map for it, over blocks of `factors`."""
        coverage = None if scene.valid is None else shrink(scene.valid, factors)

        def mean(values: np.ndarray) -> np.ndarray:
            blocks = shrink(values, factors)  # masked voxels hold 0
            return blocks if coverage is None else blocks / np.maximum(coverage, 1e-9)

        channels = mean(scene.channels)
        small = Scene(
            channels,
            channels,
            None if coverage is None else coverage > 0,
            tuple(step * factor for step, factor in zip(scene.steps, factors, strict=True)),
            None if boundaries is None else mean(boundaries),
        )
        return cls(small, factors, scene.shape, coverage)

    @property
    def block_volume(self) -> float:
        """In units of the fine scene's `steps`, over the axes that are longer than one voxel."""
        sized = zip(self.scene.spacing, self.fine_shape, strict=True)
        return math.prod(length for length, size in sized if size > 1)

    @cached_property
    def faces(self) -> np.ndarray:
        """The flat indices of the blocks on each face in turn. A thin axis has no faces."""
        shape = self.scene.shape
        blocks = np.arange(math.prod(shape)).reshape(shape)
        faces = [blocks.take([0, -1], axis).ravel() for axis, size in enumerate(shape) if size > 2]
        return np.concatenate([np.empty(0, int), *faces])

    def blocks_of(self, voxels: np.ndarray) -> np.ndarray:
        """The flat index of the block that holds each flat fine voxel."""
        places = np.unravel_index(voxels, self.fine_shape)
        blocks = [place // factor for place, factor in zip(places, self.factors, strict=True)]
        return np.ravel_multi_index(blocks, self.scene.shape)

    def seeds(self, blocks: np.ndarray, numbers: np.ndarray) -> np.ndarray:
        """Paint label `numbers` on flat `blocks`. A block that gets two labels keeps neither."""
        painted = np.zeros(self.scene.shape, np.int32)
        flat = painted.reshape(-1)
        flat[blocks] = numbers
        flat[blocks[flat[blocks] != numbers]] = 0
        return painted

    def interpolate(self, values: np.ndarray) -> np.ndarray:
        """Bring maps over the blocks to the fine grid, smoothly."""
        if max(self.factors) == 1:
            return values
        return enlarge(values, self.factors, whole(self.fine_shape))

    def repeat(self, values: np.ndarray) -> np.ndarray:
        """Give each fine voxel its block's value."""
        for axis in range(-1, -len(self.factors) - 1, -1):
            values = np.take(values, np.arange(self.fine_shape[axis]) // self.factors[axis], axis)
        return values
