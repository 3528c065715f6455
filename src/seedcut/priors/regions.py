"""The regional term of an iterated method: how well each label suits each voxel."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from seedcut.boxes import Box, bounding_box, spread_voxels, whole, widened
from seedcut.image.scene import Scene
from seedcut.image.strokes import Strokes
from seedcut.priors.appearance import Appearance
from seedcut.priors.beliefs import Beliefs, softmax

# No term is ever certain, so that the others can overrule it.
_START_FLOOR = 0.05
_LARGEST_LOOK_GAP = 3.0
_LOOK_WEIGHT = 0.5
_SAMPLES = 20_000
# Densities are fitted up to this share of the objects' extent away from them.
_MARGIN = 0.2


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
    voxels : ndarray
        The flat indices that densities are fitted to.
    looks : float32 ndarray of shape (n_labels, n_codes)
        The score of each label for each code of `appearance`.
    guided : dict of label number to ndarray
        Scores that a shape model has replaced.
    """

    start: Beliefs
    decided: np.ndarray
    appearance: Appearance
    voxels: np.ndarray
    looks: np.ndarray
    guided: dict[int, np.ndarray] = field(default_factory=dict)

    @classmethod
    def starting_from(
        cls, scene: Scene, strokes: Strokes, start: Beliefs, numbers: np.ndarray
    ) -> "Regions":
        """Begin with probabilities and the label `numbers` that they give."""
        sample = density_sample(scene.shape, numbers.take, partial(objects_box, numbers))
        appearance = Appearance.of(scene)
        looks = np.zeros((strokes.n_labels, 0), np.float32)
        return cls(start, numbers > 0, appearance, np.union1d(sample, strokes.voxels), looks)

    @property
    def n_labels(self) -> int:
        return len(self.looks)

    def refitted(self, numbers: np.ndarray, unseen: np.ndarray | None = None) -> "Regions":
        """Fit each label's density to the voxels that have its number and are not `unseen`."""
        usable = numbers.reshape(-1)[self.voxels] > 0
        if unseen is not None:
            usable &= ~unseen.reshape(-1)[self.voxels]
        voxels = self.voxels[usable]
        looks = self.appearance.log_densities(voxels, numbers.reshape(-1)[voxels], self.n_labels)
        looks = np.maximum(looks - looks.max(axis=0), -_LARGEST_LOOK_GAP)
        return replace(self, looks=_LOOK_WEIGHT * looks, guided={})

    def score(self, number: int, box: Box = ()) -> np.ndarray:
        """Return a new float32 array with the score of one label, numbered from 1, in `box`."""
        if number in self.guided:
            return self.guided[number][box].copy()
        listed = self.start.numbers
        start = replace(
            self.start,
            shares=self.start.shares[:, *box],
            numbers=None if listed is None else listed[:, *box],
        )
        score = np.log(start.share_of(number) + np.float32(_START_FLOOR))
        score += self.looks[number - 1].take(self.appearance.codes[box])
        return score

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


def density_sample(
    shape: tuple[int, ...],
    numbers_at: Callable[[np.ndarray], np.ndarray],
    find_objects: Callable[[int], Box | None],
) -> np.ndarray:
    """Choose the flat voxels that densities are fitted to: those in and round the objects.

    `numbers_at` gives the label numbers at flat voxels. `find_objects` is given the commonest
    number, and returns the `objects_box`. Neither needs the labels to be in memory at once.
    """
    sample = spread_voxels(whole(shape), shape, _SAMPLES)
    box = find_objects(1 + int(np.bincount(numbers_at(sample), minlength=2)[1:].argmax()))
    return sample if box is None else spread_voxels(widened(box, shape, _MARGIN), shape, _SAMPLES)


def objects_box(numbers: np.ndarray, background: int) -> Box | None:
    """Return the box round every label but the background; None if there is no other."""
    objects = (numbers != background) & (numbers > 0)
    return bounding_box(objects) if objects.any() else None
