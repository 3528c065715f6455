"""A lattice's system whose seeds and priors can change without a new hierarchy."""

from collections.abc import Sequence

import numpy as np

from seedcut.kernels import kernel
from seedcut.solvers.multigrid.checkerboard import attach_seeds
from seedcut.solvers.multigrid.levels import DirectLevel, Level
from seedcut.solvers.multigrid.system import LatticeSystem

# Aggregates suit a prior up to this many times stronger or weaker than the one they were made for.
_PRIOR_RANGE = 2


class ReusableSystem(LatticeSystem):
    """A system that is coarsened without seeds, so that any seeds can be put in afterwards.

    Seeds and changes of prior reach the coarse levels as extra ground, always counted from the
    first hierarchy: nothing builds up. The finest level is exact, and so is the solution,
    except that rounding goes unchecked in a region that only seeds hold, by very faint edges.
    """

    def __init__(
        self, weights: Sequence[np.ndarray], shape: tuple[int, ...], total_prior: np.ndarray | None
    ) -> None:
        super().__init__(weights, np.zeros(shape, np.int32), total_prior)
        self._first_prior, self._first_coarse = self._ground, self._coarse

    def _adopt(self, owners: np.ndarray, coarse: Level | DirectLevel, mass: np.ndarray) -> None:
        super()._adopt(owners, coarse, mass)
        self._all_owners = owners
        # A seed takes no coarse correction.
        self._owners[self._seeds[self._seeds & 1 == 1] >> 1] = 0

    def reseed(self, numbers: np.ndarray, total_prior: np.ndarray | None) -> bool:
        """Change to these seeds and this prior; or return False if the aggregates do not suit."""
        prior, first, owners = self._board.pack(total_prior), self._first_prior, self._all_owners
        if any(self._run(_count_unlike, prior, first)):
            return False
        attach_seeds(self._seeds, self._stencil.weights, self._board.strides, self._links)
        mass = self._fix_seeds(numbers, prior)
        extra = np.zeros(self._first_coarse.size)
        self._run(_add_change, self._ground, first, mass, owners, extra)
        self._adopt(owners, self._first_coarse.with_ground(extra), mass)
        return True


@kernel
def _count_unlike(start: int, stop: int, new: np.ndarray, old: np.ndarray) -> int:
    count = 0
    for colour in range(2):
        for k in range(np.uint64(start), np.uint64(stop)):
            pair = new[colour, k], old[colour, k]
            count += max(pair) > np.float32(_PRIOR_RANGE) * min(pair)
    return count


@kernel
def _add_change(
    start: int,
    stop: int,
    ground: np.ndarray,
    first: np.ndarray,
    mass: np.ndarray,
    owners: np.ndarray,
    extra: np.ndarray,
) -> None:
    """Add each node's change of ground to its aggregate. Seeds, which have no mass, add none."""
    for k in range(np.uint64(start), np.uint64(stop)):
        for colour in range(2):
            if owners[colour, k] and mass[colour, k] > 0:
                extra[owners[colour, k]] += ground[colour, k] - first[colour, k]
