"""Sampling from more items than memory holds."""

import numpy as np

from seedcut.image.scene import SAMPLE_SIZE


class Sample:
    """A uniform sample of columns that arrive in parts, kept in bounded memory."""

    def __init__(self, size: int = SAMPLE_SIZE) -> None:
        self._size, self._random = size, np.random.default_rng(0)
        self._keys: list[np.ndarray] = []
        self._parts: list[np.ndarray] = []
        self._cutoff = 1.0

    def add(self, columns: np.ndarray, population: int) -> None:
        """Offer `columns`, themselves a uniform sample of `population` items."""
        count = columns.shape[-1]
        # As if every item drew a key from 0 to 1, and these had drawn the lowest.
        keys = self._random.random(count) * count / max(population, 1)
        self._keys.append(keys[keys < self._cutoff])
        self._parts.append(columns[..., keys < self._cutoff])
        if sum(map(len, self._keys)) > 2 * self._size:
            self._trim()

    @property
    def columns(self) -> np.ndarray:
        self._trim()
        return self._parts[0]

    def _trim(self) -> None:
        keys = np.concatenate(self._keys)
        kept = np.sort(np.argsort(keys)[: self._size])
        if len(kept) < len(keys):
            self._cutoff = keys[kept].max()
        self._keys, self._parts = [keys[kept]], [np.concatenate(self._parts, axis=-1)[..., kept]]
