"""A scene's looks, sorted into a palette of a few hundred codes.

The palette depends on the image alone. A label's density is then a table over the codes, so
fitting and applying it costs the same for any number of channels, and little for each new stroke.
"""

from dataclasses import dataclass

import numpy as np

from seedcut.kernels import kernel, split_range


@dataclass(frozen=True, eq=False)
class Palette:
    """A binary tree of threshold tests, stored like a heap, whose leaves are the codes.

    Attributes
    ----------
    tested, thresholds : ndarray of shape (n_codes,)
        Node i sends a voxel to child 2i + (features[tested[i]] > thresholds[i]). The root is 1.
    centres : float32 ndarray of shape (n_codes, n_features)
        The mean features of each code.
    """

    tested: np.ndarray
    thresholds: np.ndarray
    centres: np.ndarray

    @classmethod
    def fit(cls, sample: np.ndarray, depth: int) -> "Palette":
        """Halve `sample`, shaped (n_features, n), `depth` times at the mean of its widest feature.

        The mean, unlike the median, leaves rare looks with codes of their own.
        """
        return cls(*_grow(np.ascontiguousarray(sample.T, np.float32), depth))

    def encode(self, features: np.ndarray) -> np.ndarray:
        """Give each voxel of `features`, shaped (n_features, *shape), its uint16 code."""
        codes = np.empty(features.shape[1:], np.uint16)
        flat = features.reshape(len(features), -1)
        split_range(_descend, codes.size, flat, self.tested, self.thresholds, codes.reshape(-1))
        return codes


@kernel
def _grow(sample: np.ndarray, depth: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    n_codes, n_features = 1 << depth, sample.shape[1]
    tested = np.zeros(n_codes, np.int32)
    thresholds = np.full(n_codes, np.inf, np.float32)
    counts = np.zeros(2 * n_codes)
    sums, squares = np.zeros((2 * n_codes, n_features)), np.zeros((2 * n_codes, n_features))
    centres = np.zeros((2 * n_codes, n_features), np.float32)
    node_of = np.ones(len(sample), np.int32)
    for level in range(depth + 1):
        for i in range(len(sample)):
            node = node_of[i]
            if level:
                node = node_of[i] = 2 * node + (sample[i, tested[node]] > thresholds[node])
            counts[node] += 1
            for feature in range(n_features):
                value = np.float64(sample[i, feature])
                sums[node, feature] += value
                squares[node, feature] += value * value
        for node in range(1 << level, 2 << level):
            widest = 1e-10  # any less variance is rounding, and not worth a split
            for feature in range(n_features):
                if counts[node] == 0:
                    centres[node, feature] = centres[node >> 1, feature]
                    continue
                mean = sums[node, feature] / counts[node]
                centres[node, feature] = mean
                variance = squares[node, feature] / counts[node] - mean * mean
                if level < depth and variance > widest:
                    widest = variance
                    tested[node], thresholds[node] = feature, mean
    return tested, thresholds, centres[n_codes:]


@kernel
def _descend(
    start: int,
    stop: int,
    features: np.ndarray,
    tested: np.ndarray,
    thresholds: np.ndarray,
    codes: np.ndarray,
) -> None:
    # Level by level over a run of voxels, so that no test waits for the one before it.
    n_codes = len(tested)
    for first in range(start, stop, 512):
        last = min(first + 512, stop)
        codes[first:last] = 1
        width = 1
        while width < n_codes:
            for i in range(np.uint64(first), np.uint64(last)):
                node = codes[i]
                codes[i] = 2 * node + (features[np.uint32(tested[node]), i] > thresholds[node])
            width *= 2
        for i in range(first, last):
            codes[i] -= n_codes
