"""What has been seen of one object: the input of every pose and shape estimate."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from seedcut.boxes import bounding_box, spread_voxels, widened

# A pose has a dozen unknowns at most, which this many voxels settle.
_POINTS_PER_AXIS = 2_000
_SEED_POINTS = 300
# The background counts up to this share of the object's size away from it.
_MARGIN = 0.4
# What the object's strokes, and the other labels', weigh against the whole object.
_SEED_SHARE = 2.0
# Seeds within this share of the mean squared distance between seeds tell the same thing.
_CROWD = 0.3


@dataclass(frozen=True, eq=False)
class Outline:
    """An object as far as it is known.

    Attributes
    ----------
    inside : ndarray of shape (*shape)
        How far each voxel seems to belong to the object, 0 to 1. Some exceed one half.
    spacing : tuple of float
    trust : ndarray of shape (*shape), or None
        How much each voxel's value counts: 0 where the object may be hidden, 1 in plain view.
    seeds : pair of ndarray, or None
        The physical positions, shaped (n, ndim), known to be outside, and those known to be inside.
    """

    inside: np.ndarray
    spacing: tuple[float, ...]
    trust: np.ndarray | None = None
    seeds: tuple[np.ndarray, np.ndarray] | None = None

    @cached_property
    def samples(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Physical positions, values and weights of voxels in and round the object.

        They are shuffled, so any leading part is a fair sample. The object weighs about 1.
        """
        shape = self.inside.shape
        rng = np.random.default_rng(0)
        box = widened(bounding_box(self.inside > 0.5), shape, _MARGIN)
        voxels = spread_voxels(box, shape, _POINTS_PER_AXIS * len(shape))
        values = self.inside.reshape(-1)[voxels].astype(float)
        weights = np.ones(len(voxels)) if self.trust is None else self.trust.reshape(-1)[voxels]
        weights = weights / max(values @ weights, 1.0)
        points = np.stack(np.unravel_index(voxels, shape), axis=1) * np.array(self.spacing)
        for value, known in enumerate(self.seeds or ()):
            if not len(known):
                continue
            picks = rng.permutation(known)[:_SEED_POINTS]
            points = np.concatenate([points, picks])
            values = np.append(values, np.full(len(picks), value))
            weights = np.append(weights, _SEED_SHARE * _shares(picks))
        order = rng.permutation(len(points))
        return points[order], values[order], weights[order]


def _shares(seeds: np.ndarray) -> np.ndarray:
    """Divide a weight of 1 so that a lone dab, say beyond an occluder, rivals a long stroke."""
    from scipy.spatial.distance import cdist

    squared = cdist(seeds, seeds, "sqeuclidean")
    solitude = 1 / np.exp(-squared / (_CROWD * squared.mean() or 1)).sum(axis=1)
    return solitude / solitude.sum()
