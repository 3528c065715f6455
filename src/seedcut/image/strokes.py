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

    def to_ids(self, numbers: np.ndarray) -> np.ndarray:
        """Turn label numbers back into the caller's ids; 0 stays 0."""
        return np.insert(self.label_ids, 0, 0)[numbers]


def check_strokes(seeds: ArrayLike | None, scene: Scene) -> Strokes:
    """Check that the seeds fit the scene and hold at least two labels inside its mask."""
    if seeds is None:
        seeds = np.zeros(scene.shape, np.uint8)
    painted = check_fits(seeds, scene.shape, "seeds")
    strokes = Strokes(*number_labels(painted, scene.valid))
    if strokes.n_labels < 2:
        where = "" if scene.valid is None else " inside the mask and off NaN voxels"
        if strokes.n_labels == 0:
            raise InputError(
                f"There are no seeds{where}: paint the background with one label "
                "and each object with another."
            )
        raise InputError(
            f"Only label {strokes.label_ids[0]} is painted{where}: paint the background with one "
            "label and each object with another."
        )
    return strokes
