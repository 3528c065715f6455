"""Checked seeds: the caller's label ids, numbered 1 to n for the solvers."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from seedcut.errors import InputError
from seedcut.image.scene import Scene, check_fits
from seedcut.label_ids import number_labels


@dataclass(frozen=True, eq=False)
class Strokes:
    """The seeds of one run.

    Attributes
    ----------
    numbers : int32 ndarray of shape (*shape)
        0 where unmarked, else 1 + the position of the voxel's id in `label_ids`.
    label_ids : ndarray of shape (n_labels,)
        The caller's ids, ascending, in the dtype of the result.
    voxels : ndarray
        The flat indices of the marked voxels, ascending.
    """

    numbers: np.ndarray
    label_ids: np.ndarray
    voxels: np.ndarray

    @property
    def n_labels(self) -> int:
        return len(self.label_ids)

    @property
    def voxel_numbers(self) -> np.ndarray:
        """The label number of each of `voxels`."""
        return self.numbers.reshape(-1)[self.voxels]

    def to_ids(self, numbers: np.ndarray) -> np.ndarray:
        """Turn label numbers back into the caller's ids; 0 stays 0."""
        if self.label_ids[-1] == self.n_labels:  # the ids are 1 to n
            return numbers.astype(self.label_ids.dtype)
        # `np.take` would first copy the numbers to int64.
        return np.insert(self.label_ids, 0, 0)[numbers]


def check_strokes(
    seeds: ArrayLike | None, scene: Scene, known_ids: np.ndarray | None = None
) -> Strokes:
    """Check that the seeds fit the scene, and that there are two labels or more to choose from.

    `known_ids` are labels that count even where they are not painted.
    """
    painted = np.zeros(scene.shape, np.uint8) if seeds is None else seeds
    numbers, ids, voxels = number_labels(check_fits(painted, scene.shape, "seeds"), scene.valid)
    if known_ids is not None:
        all_ids = np.union1d(ids.astype(np.uint64), known_ids.astype(np.uint64))
        rows = np.searchsorted(all_ids, ids.astype(np.uint64))
        numbers.reshape(-1)[voxels] = rows[numbers.reshape(-1)[voxels] - 1] + 1
        largest = int(all_ids.max(initial=0))
        holds_all = largest <= np.iinfo(ids.dtype).max
        ids = all_ids.astype(ids.dtype if holds_all else np.min_scalar_type(largest))
    if len(ids) < 2:
        problem = f"Only label {ids[0]} is painted" if len(ids) else "There are no seeds"
        where = "" if scene.valid is None else " inside the mask and off NaN voxels"
        raise InputError(
            f"{problem}{where}: paint the background with one label and each object with another."
        )
    return Strokes(numbers, ids, voxels)
