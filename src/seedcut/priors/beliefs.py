"""How likely each label is at each voxel, before any smoothing."""

from dataclasses import dataclass

import numpy as np

from seedcut.kernels import kernel, split_range

# Past this many labels, only the likeliest few are listed at each voxel.
MOST_DENSE_LABELS = 8
LISTED_LABELS = 3


@dataclass(frozen=True, eq=False)
class Beliefs:
    """Per-label maps, and how hard the random walker should follow them.

    Attributes
    ----------
    shares : float32 ndarray of shape (m, *shape)
        Non-negative; 0 at masked voxels. Estimated beliefs sum to 1 wherever they say anything.
    gamma : float
        Their default weight.
    numbers : int32 ndarray of shape (m, *shape), or None
        With many labels, only the few likely ones are listed at each voxel: these are their
        numbers. None if the rows of `shares` are all the labels, in order.
    """

    shares: np.ndarray
    gamma: float
    numbers: np.ndarray | None = None

    def share_of(self, number: int) -> np.ndarray:
        """The map of one label, numbered from 1."""
        if self.numbers is None:
            return self.shares[number - 1]
        return (self.shares * (self.numbers == number)).sum(axis=0)

    def dense(self, n_labels: int) -> np.ndarray:
        """Every label's map, shaped (n_labels, *shape)."""
        if self.numbers is None:
            return self.shares
        return np.stack([self.share_of(number) for number in range(1, n_labels + 1)])


def softmax(scores: np.ndarray) -> np.ndarray:
    """Turn log odds into shares along the first axis; all 0 where every score is -inf."""
    shares = np.exp(scores - np.maximum(scores.max(axis=0), -1e30))
    shares /= np.maximum(shares.sum(axis=0), 1)
    return shares


def likeliest(probabilities: np.ndarray) -> np.ndarray:
    """The number of each voxel's likeliest label: the lowest in a tie, 0 if all are 0."""
    rows = np.require(probabilities, np.float32, ["C", "W"]).reshape(len(probabilities), -1)
    numbers = np.zeros(probabilities.shape[1:], np.min_scalar_type(len(probabilities)))
    split_range(_find_likeliest, numbers.size, rows, numbers.reshape(-1))
    return numbers


@kernel
def _find_likeliest(start: int, stop: int, rows: np.ndarray, numbers: np.ndarray) -> None:
    for first in range(start, stop, 4096):  # in runs that stay in the cache
        found = numbers[first : min(first + 4096, stop)]
        best = np.zeros(len(found), np.float32)
        for row in range(len(rows)):
            values = rows[row, first:]
            for voxel in range(len(found)):
                found[voxel] = row + 1 if values[voxel] > best[voxel] else found[voxel]
                best[voxel] = max(best[voxel], values[voxel])
