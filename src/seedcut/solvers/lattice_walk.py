"""The random walker on a lattice: every label's probabilities, from unchecked input."""

from collections.abc import Sequence

import numpy as np

from seedcut.kernels import kernel, split_range
from seedcut.progress import Progress, stage
from seedcut.solvers.multigrid.reusable import ReusableSystem
from seedcut.solvers.multigrid.system import LatticeSystem
from seedcut.solvers.side_by_side import run_together

# On the last correction. The error that is left then stays well below the promised 1e-3.
TOLERANCE = 1e-4


def walk_probabilities(
    weights: Sequence[np.ndarray],
    numbers: np.ndarray,
    n_labels: int,
    priors: np.ndarray | None = None,
    *,
    start: np.ndarray | None = None,
    tolerance: float = TOLERANCE,
    progress: Progress | None = None,
) -> np.ndarray:
    """Solve ``(L + diag(sum of priors)) x = priors``, with x fixed at the seeds.

    Parameters
    ----------
    weights : sequence of float32 ndarray
        One per axis, shaped like ``np.diff`` along it. 0, or within 1e-12 of the largest.
    numbers : int32 ndarray of shape (*shape)
        0 at free voxels, 1 to `n_labels` at seeds.
    priors : float32 ndarray of shape (n_labels, *shape), optional
    start : ndarray of shape (n_labels, *shape), optional
        An earlier solution to begin from.
    tolerance : float
        On the last correction. The error that is left can be a few times as large.

    Returns
    -------
    float32 ndarray of shape (n_labels, *shape)
        By default within 1e-3 of the exact solution. All zeros on a component with neither seed
        nor prior.
    """
    stage(progress)(0)
    system = LatticeSystem(weights, numbers, None if priors is None else priors.sum(axis=0))
    return _solve_labels(system, (n_labels, *numbers.shape), priors, start, tolerance, progress)


class RepeatedWalk:
    """`walk_probabilities` for changing seeds and priors: each solve starts from the last one's.

    With `labels_only`, a solve that has an earlier one to start from ends once its labels have
    settled. Its probabilities can then be off by a tenth.
    """

    def __init__(self, tolerance: float, *, labels_only: bool = False) -> None:
        self._tolerance, self._labels_only = tolerance, labels_only
        self._weights: Sequence[np.ndarray] = ()
        self._system: ReusableSystem | None = None
        self._last = np.empty(0, np.float32)

    def __call__(
        self,
        weights: Sequence[np.ndarray],
        numbers: np.ndarray,
        n_labels: int,
        priors: np.ndarray | None = None,
        *,
        progress: Progress | None = None,
    ) -> np.ndarray:
        """Return the probabilities, which the caller must leave as they are."""
        stage(progress)(0)
        total = None if priors is None else priors.sum(axis=0)
        if not (self._system and weights is self._weights and self._system.reseed(numbers, total)):
            self._system = None  # its memory is free before the next is built
            self._system, self._weights = ReusableSystem(weights, numbers.shape, total), weights
            self._system.reseed(numbers, total)
        shape = (n_labels, *numbers.shape)
        start = self._last if self._last.shape == shape else None
        labels_only = self._labels_only and start is not None
        self._last = _solve_labels(
            self._system, shape, priors, start, self._tolerance, progress, labels_only
        )
        return self._last


def _solve_labels(
    system: LatticeSystem,
    shape: tuple[int, ...],
    priors: np.ndarray | None,
    start: np.ndarray | None,
    tolerance: float,
    progress: Progress | None,
    labels_only: bool = False,
) -> np.ndarray:
    probabilities, n_labels = np.empty(shape, np.float32), shape[0]
    # The last label is what the others leave, so it collects their errors.
    tolerance /= max(1, (n_labels - 1) / 4)
    solves = (
        system.solve(
            row + 1,
            None if priors is None else priors[row],
            probabilities[row],
            tolerance,
            None if start is None else start[row],
            labels_only=labels_only,
        )
        for row in range(n_labels - 1)
    )
    run_together(solves, stage(progress, 0.25, 1))
    system.fill_reached(probabilities[-1])
    split_range(_complete, probabilities[0].size, probabilities.reshape(n_labels, -1))
    return probabilities


@kernel
def _complete(start: int, stop: int, probabilities: np.ndarray) -> None:
    """Give the last label the rest of its present value, and keep all in 0..1 with that sum."""
    zero = np.float32(0)
    rest = probabilities[-1, start:stop]
    for row in range(len(probabilities) - 1):
        values = probabilities[row, start:stop]
        for voxel in range(len(rest)):
            values[voxel] = min(max(values[voxel], zero), rest[voxel])
            rest[voxel] -= values[voxel]
