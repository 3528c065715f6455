"""The random walker for many labels: who wins each voxel, with no labels-by-voxels array.

Priors screen a label: its probability dies away with distance from its own seeds and priors. Each
label is therefore solved in a box, whose faces absorb about as much as the lattice beyond them
would. A face moves outwards until the label's probability on it is small. The error on the faces
is then smaller still, and it fades on the way back to where the label competes.
"""

import math
import threading
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from seedcut import boxes
from seedcut.boxes import Box
from seedcut.progress import Progress, stage
from seedcut.solvers.lattice_walk import TOLERANCE
from seedcut.solvers.multigrid.system import LatticeSystem
from seedcut.solvers.side_by_side import run_together

# The most probability that a label may have on a face of its box.
_NEGLIGIBLE = 0.08
# A label's first box holds every voxel where it has this share of the priors.
_SHARE = 0.1
# The faces cause errors of this order, so a box needs no closer solve.
_BOX_TOLERANCE = 2e-3
# Past this share of the lattice, a box's own set-up costs more than the box saves.
_LARGEST_BOX = 0.6
# The first margin, in screening lengths.
_MARGIN = 1.4


class SparsePriors(NamedTuple):
    """The few labels that have a prior at each voxel. Both arrays are shaped (m, *shape)."""

    numbers: np.ndarray
    """Integers from 1 to n_labels; ignored where the strength is 0."""
    strengths: np.ndarray
    """float32, gamma * lambda."""


def walk_winners(
    weights: Sequence[np.ndarray],
    numbers: np.ndarray,
    n_labels: int,
    priors: SparsePriors | None,
    *,
    progress: Progress | None = None,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return each voxel's likeliest label and its two largest probabilities.

    The arguments are those of `walk_probabilities`, but for the priors.

    Returns
    -------
    winners : int32 ndarray of shape (*shape)
        The label's number, the lowest in a tie; 0 on a component with neither seed nor prior.
    best, second : float32 ndarray of shape (*shape)
        Within about 0.01, but a runner-up below 0.1 may be missed.
    """
    stage(progress)(0)
    contest = _Contest(weights, numbers, priors)
    cores = contest.first_boxes(n_labels)
    solves = (contest.enter(number, box) for number, box in enumerate(cores, 1) if box is not None)
    run_together(solves, stage(progress, 0.05, 1), seconds=0.25)
    return contest.winners, contest.best, contest.second


class _Contest:
    """The standings at every voxel, which the labels enter in any order."""

    def __init__(
        self, weights: Sequence[np.ndarray], numbers: np.ndarray, priors: SparsePriors | None
    ) -> None:
        self._weights, self._numbers, self._priors = weights, numbers, priors
        self._total = None if priors is None else priors.strengths.sum(axis=0)
        self._whole = boxes.whole(numbers.shape)
        self._lock = threading.Lock()
        self.winners = np.zeros(numbers.shape, np.int32)
        self.best = np.zeros(numbers.shape, np.float32)
        self.second = np.zeros(numbers.shape, np.float32)

    def first_boxes(self, n_labels: int) -> Sequence[Box | None]:
        """Return a box round each label's seeds and priors, or None if it has neither."""
        from scipy.ndimage import find_objects

        if self._priors is None or self._total is None:
            return [self._whole] * n_labels
        found = [find_objects(self._numbers, n_labels)]
        for numbers, strengths in zip(*self._priors, strict=True):
            found.append(find_objects(numbers * (strengths > _SHARE * self._total), n_labels))
        return [boxes.union(*filter(None, own)) or None for own in zip(*found, strict=True)]

    def enter(self, number: int, core: Box) -> Iterator[float]:
        """Solve for one label in a box that grows from `core`, and update the standings."""
        margins = np.repeat(self._first_margins(core)[:, np.newaxis], 2, axis=1)
        start = None
        box = self._widened(core, margins)
        while True:
            probability = np.empty(self._numbers[box].shape, np.float32)
            system = self._system_of(box)
            tolerance = TOLERANCE if box == self._whole else _BOX_TOLERANCE
            yield from system.solve(number, self._prior(number, box), probability, tolerance, start)
            leaks = self._leaks(box, probability)
            if not (leaks > _NEGLIGIBLE).any():
                break
            # Faces that nearly leak move too: a second solve costs more than a thicker box.
            margins[leaks > _NEGLIGIBLE / 2] *= 2
            smaller, box = box, self._widened(core, margins)
            gains = [
                (a.start - b.start, b.stop - a.stop) for a, b in zip(smaller, box, strict=True)
            ]
            start = np.pad(probability, gains)
        self._record(number, box, probability.clip(0, 1, out=probability))

    def _first_margins(self, core: Box) -> np.ndarray:
        """Guess, along each axis, the distance over which the priors screen a label."""
        ground = 0.0 if self._total is None else float(self._total[core].mean())
        lengths = [
            math.sqrt(float(along.mean()) / ground) if ground and along.size else math.inf
            for along in boxes.weights_in(core, self._weights)
        ]
        return np.clip(_MARGIN * np.array(lengths), 2, max(self._numbers.shape) + 2).astype(int)

    def _widened(self, core: Box, margins: np.ndarray) -> Box:
        box = tuple(
            slice(max(0, span.start - before), min(size, span.stop + after))
            for span, size, (before, after) in zip(core, self._numbers.shape, margins, strict=True)
        )
        return self._whole if self._numbers[box].size > _LARGEST_BOX * self._numbers.size else box

    def _leaks(self, box: Box, probability: np.ndarray) -> np.ndarray:
        """Return the largest probability on the two faces of each axis; 0 at the lattice's own."""
        leaks = np.zeros((len(box), 2))
        for axis, (span, whole) in enumerate(zip(box, self._whole, strict=True)):
            layers = np.moveaxis(probability, axis, 0)
            leaks[axis, 0] = layers[0].max() if span.start > whole.start else 0
            leaks[axis, 1] = layers[-1].max() if span.stop < whole.stop else 0
        return leaks

    def _system_of(self, box: Box) -> LatticeSystem:
        if box == self._whole or self._total is None:
            with self._lock:
                return self._whole_system
        ground = self._total[box].copy()
        for axis, span in enumerate(box):
            for end, edge in ((0, span.start - 1), (-1, span.stop - 1)):
                if 0 <= edge < self._weights[axis].shape[axis]:
                    # The conductance of an endless chain with this face's weights and priors.
                    weights = self._weights[axis][(*box[:axis], edge, *box[axis + 1 :])]
                    face = (*[slice(None)] * axis, end)
                    total = self._total[box][face]
                    ground[face] += np.sqrt(total) * np.sqrt(total / 4 + weights) - total / 2
        return LatticeSystem(boxes.weights_in(box, self._weights), self._numbers[box], ground)

    @cached_property
    def _whole_system(self) -> LatticeSystem:
        return LatticeSystem(self._weights, self._numbers, self._total)

    def _prior(self, number: int, box: Box) -> np.ndarray | None:
        if self._priors is None:
            return None
        numbers, strengths = (each[:, *box] for each in self._priors)
        return (strengths * (numbers == number)).sum(axis=0)

    def _record(self, number: int, box: Box, probability: np.ndarray) -> None:
        with self._lock:
            winners, best, second = self.winners[box], self.best[box], self.second[box]
            wins = (probability > best) | ((probability == best) & (number < winners))
            np.copyto(winners, number, where=wins)
            np.maximum(second, np.minimum(best, probability), out=second)
            np.maximum(best, probability, out=best)
