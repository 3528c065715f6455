"""The regional term of an iterated method: how well each label suits each voxel."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from seedcut.boxes import Box, bounding_box, spread_voxels, whole, widened
from seedcut.kernels import kernel, split_range
from seedcut.priors.appearance import Appearance
from seedcut.priors.beliefs import Beliefs, softmax

# No term is ever certain, so that the others can overrule it.
_START_FLOOR = 0.05
_LARGEST_LOOK_GAP = 3.0
_LOOK_WEIGHT = 0.5
_SAMPLES = 20_000
# Densities are fitted up to this share of the objects' extent away from them.
_MARGIN = 0.2
_VOXELS_IN_CACHE = 100_000


@dataclass(frozen=True, eq=False)
class Regions:
    """A score for each label at each voxel, in nats. Only differences between labels matter.

    The score adds the logarithms of a first estimate and of the density of the voxel's look. The
    first estimate knows which strokes are near; without it a cut shrinks onto its seeds.

    Attributes
    ----------
    start : Beliefs
        The first estimate: probabilities.
    decided : bool ndarray of shape (*shape)
        False where no label may be given.
    codes : uint16 ndarray of shape (*shape)
        Each voxel's look.
    looks : float32 ndarray of shape (n_labels, n_codes)
        The score of each label for each code, from `fit_looks`.
    guided : dict of label number to ndarray
        Scores that a shape model has replaced.
    """

    start: Beliefs
    decided: np.ndarray
    codes: np.ndarray
    looks: np.ndarray
    guided: dict[int, np.ndarray] = field(default_factory=dict)

    @property
    def n_labels(self) -> int:
        return len(self.looks)

    def score(self, number: int, box: Box = ()) -> np.ndarray:
        """Return a new float32 array with the score of one label, numbered from 1, in `box`."""
        if number in self.guided:
            return self.guided[number][box].copy()
        odds = np.add(self.first_estimate(number, box), np.float32(_START_FLOOR), order="C")
        return _scored(odds, self.looks[number - 1], self.codes[box])

    def first_estimate(self, number: int, box: Box) -> np.ndarray:
        """Return one label's share of `start` in `box`."""
        listed = self.start.numbers
        start = replace(
            self.start,
            shares=self.start.shares[:, *box],
            numbers=None if listed is None else listed[:, *box],
        )
        return start.share_of(number)

    def lead(self) -> np.ndarray:
        """Return a new array of how much the first of two labels outscores the second."""
        if self.guided:
            return self.score(1) - self.score(2)
        out = np.empty(self.decided.shape, np.float32)
        flat, codes = out.reshape(-1), self.codes.reshape(-1)
        first, second = self.start.shares.reshape(2, -1)
        floor, looks = np.float32(_START_FLOOR), self.looks[0] - self.looks[1]

        def write(start: int, stop: int) -> None:
            for begin in range(start, stop, _VOXELS_IN_CACHE):
                part = slice(begin, min(begin + _VOXELS_IN_CACHE, stop))
                odds = np.add(first[part], floor, out=flat[part])
                odds /= second[part] + floor
                _scored(odds, looks, codes[part])

        split_range(write, out.size)
        return out

    def posterior(self) -> np.ndarray:
        """Return the scores as probabilities, shaped (n_labels, *shape)."""
        scores = np.stack([self.score(number) for number in range(1, self.n_labels + 1)])
        return softmax(scores)

    def best_rival(self, number: int) -> np.ndarray:
        """Return the highest score of any label but `number`."""
        rivals = (self.score(other) for other in range(1, self.n_labels + 1) if other != number)
        best = next(rivals)
        for rival in rivals:
            np.maximum(best, rival, out=best)
        return best


def _scored(odds: np.ndarray, looks: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """Turn contiguous `odds`, in place, into their logarithm plus the score of each look."""
    _add_looks(np.log(odds, out=odds).reshape(-1), looks, codes.ravel())
    return odds


@kernel
def _add_looks(scores: np.ndarray, looks: np.ndarray, codes: np.ndarray) -> None:
    for voxel in range(len(scores)):
        scores[voxel] += looks[codes[voxel]]


def fit_looks(
    appearance: Appearance, voxels: np.ndarray, numbers: np.ndarray, n_labels: int
) -> np.ndarray:
    """Score each code for each label, from flat `voxels` and their label `numbers` (0: none)."""
    looks = appearance.log_densities(voxels, numbers, n_labels)
    return _LOOK_WEIGHT * np.maximum(looks - looks.max(axis=0), -_LARGEST_LOOK_GAP)


def density_sample(
    shape: tuple[int, ...],
    seeds: np.ndarray,
    numbers_at: Callable[[np.ndarray], np.ndarray],
    find_objects: Callable[[int], Box | None],
) -> np.ndarray:
    """Choose the flat voxels that densities are fitted to: `seeds`, and some near the objects.

    `numbers_at` gives the label numbers at flat voxels. `find_objects` is given the commonest
    number, and returns the `objects_box`. Neither needs the labels to be in memory at once.
    """
    sample = spread_voxels(whole(shape), shape, _SAMPLES)
    box = find_objects(1 + int(np.bincount(numbers_at(sample), minlength=2)[1:].argmax()))
    if box is not None:
        sample = spread_voxels(widened(box, shape, _MARGIN), shape, _SAMPLES)
    voxels = np.sort(np.concatenate([sample, seeds]))
    return voxels[np.diff(voxels, prepend=-1) > 0]  # `np.union1d` hashes, ten times slower


def objects_box(numbers: np.ndarray, background: int) -> Box | None:
    """Return the box round every label but the background; None if there is no other."""
    objects = (numbers != background) & (numbers > 0)
    return bounding_box(objects) if objects.any() else None
