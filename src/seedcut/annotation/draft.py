"""The result so far, in arrays as large as the image that layers can show."""

from typing import Any

import numpy as np

from seedcut import boxes
from seedcut.annotation.picture import Picture
from seedcut.annotation.segmenter import Outcome
from seedcut.annotation.sparse_array import blank
from seedcut.boxes import Box
from seedcut.errors import InputError

RESULT, PROBABILITY, UNCERTAINTY, SHAPE_PRIOR = (
    "result",
    "probability",
    "uncertainty",
    "shape prior",
)
_MOST_PROBABILITY_MAPS = 16


class Draft:
    """The labels and maps of the latest run in each frame.

    Attributes
    ----------
    arrays : dict of str to array
        Probabilities are under "probability 1", "probability 2" and so on, one for each object
        label in ascending order, so that the next object takes over the last one's map.
    label_of : dict of str to int
        Whose probability each of those holds.
    """

    def __init__(self, picture: Picture) -> None:
        self.picture = picture
        self.arrays: dict[str, Any] = {}
        self.label_of: dict[str, int] = {}
        self._written: dict[tuple[str, int], Box] = {}

    def holds(self, name: str) -> bool:
        return any(written == name for written, _ in list(self._written))

    def sketch(self, frame: int, box: Box, labels: np.ndarray) -> None:
        """Paint provisional labels over part of a frame."""
        self._array_for(RESULT, labels)[box] = labels
        self._written[RESULT, frame] = boxes.union(box, self._written.get((RESULT, frame), box))

    def write(self, outcome: Outcome, background: int, maps: set[str]) -> None:
        """Replace a frame with its outcome, and with the `maps` that are asked for."""
        result = outcome.segmentation
        parts = {}
        if UNCERTAINTY in maps:
            parts[UNCERTAINTY] = result.uncertainty
        if SHAPE_PRIOR in maps and result.shape_prior is not None:
            parts[SHAPE_PRIOR] = result.shape_prior
        if PROBABILITY in maps:
            rows = np.flatnonzero(result.label_ids != background)
            if len(rows) > _MOST_PROBABILITY_MAPS:
                raise InputError(
                    f"Probabilities are shown for at most {_MOST_PROBABILITY_MAPS} objects, and "
                    f"there are {len(rows)}: show the uncertainty instead."
                )
            for number, row in enumerate(rows, start=1):
                parts[f"{PROBABILITY} {number}"] = result.probabilities[row]
                self.label_of[f"{PROBABILITY} {number}"] = int(result.label_ids[row])
        parts = {name: self.picture.with_time(values) for name, values in parts.items()}
        self._replace(outcome.frame, outcome.box, {RESULT: outcome.labels} | parts)

    def clear(self, frame: int) -> None:
        self._replace(frame, (), {})

    def _replace(self, frame: int, box: Box, parts: dict[str, np.ndarray]) -> None:
        for name, array in self.arrays.items():
            old = self._written.pop((name, frame), None)
            if old is not None and (name not in parts or boxes.overlap(old, box) != old):
                array[old] = 0
        for name, values in parts.items():
            self._array_for(name, values)[box] = values
            self._written[name, frame] = box

    def _array_for(self, name: str, values: np.ndarray) -> Any:
        dtype: np.dtype = np.dtype(np.float32)
        if name == RESULT:  # napari colours labels of up to 16 bits fastest
            dtype = np.promote_types(np.uint16, np.min_scalar_type(int(values.max())))
        old = self.arrays.get(name)
        if old is None or not np.can_cast(dtype, old.dtype):
            new = blank(self.picture.shape, dtype)
            for (written, _), box in self._written.items():
                if written == name and old is not None:
                    new[box] = old[box]
            self.arrays = self.arrays | {name: new}  # a new dict: the window may be reading
        return self.arrays[name]
