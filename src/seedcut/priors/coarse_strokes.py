"""The strokes as a coarse grid sees them, and what their form says about their objects."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from seedcut.image.coarse import Coarse
from seedcut.priors.beliefs import LISTED_LABELS, MOST_DENSE_LABELS, softmax
from seedcut.priors.nearness import Nearness
from seedcut.solvers.geodesic import Searches

# A label's claim to be the background grows as this power of its strokes' spread.
SPREAD_POWER = 6
# A label's room is this percentile of the distances from its strokes to other labels' strokes:
# high, so that a correction next to the outline does not change it.
_ROOM_PERCENTILE = 85
_MOST_OWN, _MOST_RIVALS = 200, 2000  # blocks that are looked at to measure that
# A stroke is slender from, and in full at, these ratios of its spread to its room.
_SLENDER = (1.1, 2.2)


@dataclass(frozen=True, eq=False)
class CoarseStrokes:
    """The seeds, by block.

    Attributes
    ----------
    blocks, numbers : ndarray of shape (n_seeds,)
        The flat index of each seed's block, and the seed's label number.
    reaches : float32 ndarray of shape (n_labels,)
        How far each label's strokes spread round their centre. Large objects get long strokes.
    """

    blocks: np.ndarray
    numbers: np.ndarray
    reaches: np.ndarray

    @classmethod
    def of(
        cls, coarse: Coarse, steps: Sequence[float], voxels: np.ndarray, numbers: np.ndarray
    ) -> Self:
        """Take the flat `voxels` of the fine grid, whose `steps` are the unit of the reaches."""
        reaches = _spreads(np.unravel_index(voxels, coarse.fine_shape), steps, numbers - 1)
        return cls(coarse.blocks_of(voxels), numbers, reaches.astype(np.float32))

    def extended(self, coarse: Coarse, blocks: np.ndarray, number: int) -> Self:
        """Return these strokes, with the flat `blocks` painted `number` too."""
        places = np.unravel_index(blocks, coarse.scene.shape)
        reaches = self.reaches.copy()
        reaches[number - 1] = _spreads(places, coarse.scene.spacing, np.zeros_like(blocks))[0]
        numbers = np.pad(self.numbers, (0, len(blocks)), constant_values=number)
        return type(self)(np.concatenate([self.blocks, blocks]), numbers, reaches)

    @property
    def n_labels(self) -> int:
        return len(self.reaches)

    @property
    def is_dense(self) -> bool:
        """Whether every label is scored at every block, and not only the nearest few."""
        return self.n_labels <= MOST_DENSE_LABELS

    def nearness(self, costs: np.ndarray, earlier: Searches | None = None) -> Nearness:
        keep = self.n_labels if self.is_dense else LISTED_LABELS
        return Nearness.measure(costs, self.blocks, self.numbers, keep, earlier)

    def slenderness(self, coarse: Coarse) -> np.ndarray:
        """From 0 to 1 for each label: is its longest stroke long for the room that it has?

        A stroke that runs far between other labels' strokes marks a wall or a tube. That of the
        background, which goes round the objects, does not.
        """
        shape, lengths = coarse.scene.shape, coarse.scene.spacing
        numbers = np.zeros(shape, np.int32)
        numbers.reshape(-1)[self.blocks] = self.numbers
        blocks = np.flatnonzero(numbers)
        painted = numbers.reshape(-1)[blocks]

        def points(chosen: np.ndarray, most: int) -> np.ndarray:
            some = blocks[chosen][:: 1 + np.count_nonzero(chosen) // most]
            return np.transpose(np.unravel_index(some, shape)) * lengths

        ratios = np.zeros(self.n_labels)
        may_be_object = 1 - softmax(SPREAD_POWER * np.log(self.reaches))
        for row in np.flatnonzero(may_be_object > 0.05):
            is_own = painted == row + 1
            if is_own.all() or not is_own.any():
                continue
            gaps = _gaps(points(is_own, _MOST_OWN), points(~is_own, _MOST_RIVALS))
            room = np.percentile(gaps, _ROOM_PERCENTILE) + min(lengths)
            if self.reaches[row] > _SLENDER[0] * room:  # else no stroke of it can be slender
                longest = _longest_stroke(numbers == row + 1, lengths)
                ratios[row] = min(longest, self.reaches[row]) / room
        shares = np.interp(np.log(np.maximum(ratios, 1)), np.log(_SLENDER), (0, 1))
        return (may_be_object * shares).astype(np.float32)


def _spreads(
    places: Sequence[np.ndarray], steps: Sequence[float], groups: np.ndarray
) -> np.ndarray:
    """The root mean square distance of each group's points from their centre, and at least 1."""
    counts = np.bincount(groups)
    variances = np.ones(len(counts))
    for place, step in zip(places, steps, strict=True):
        offsets = (place - (np.bincount(groups, place) / counts)[groups]) * step
        variances += np.bincount(groups, offsets**2) / counts
    return np.sqrt(variances)


def _longest_stroke(is_painted: np.ndarray, lengths: Sequence[float]) -> float:
    """The largest spread of one connected stroke."""
    from scipy import ndimage

    strokes, _ = ndimage.label(is_painted, np.ones((3,) * is_painted.ndim))
    places = np.nonzero(strokes)
    return float(_spreads(places, lengths, strokes[places] - 1).max())


def _gaps(points: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Each point's distance to the nearest of the others."""
    squared = (others**2).sum(axis=1) - 2 * points @ others.T
    return np.sqrt(np.maximum(squared.min(axis=1) + (points**2).sum(axis=1), 0))
