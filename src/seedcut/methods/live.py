"""Segmenting one image again and again as its strokes change."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

import seedcut
from seedcut.methods.segmentation import Segmentation
from seedcut.progress import Progress

Region = tuple[slice, ...]


class LiveSegmenter:
    """Segment one image for a changing set of strokes."""

    def __init__(
        self,
        image: ArrayLike,
        *,
        spacing: Sequence[float] | None = None,
        channel_axis: int | None = None,
        method: Literal["walk", "cut"] = "walk",
        **keywords: Any,
    ) -> None:
        self._image = image
        self._method = method
        given = {name: value for name, value in keywords.items() if value is not None}
        self._keywords = given | {"spacing": spacing, "channel_axis": channel_axis}

    def update(self, seeds: ArrayLike | None, progress: Progress | None = None) -> Segmentation:
        """Return what a fresh call of the method gives for `seeds`."""
        method = seedcut.random_walker if self._method == "walk" else seedcut.graph_cut
        result: Segmentation = method(self._image, seeds, progress=progress, **self._keywords)
        return result

    def preview(
        self, seeds: ArrayLike, view: Region | None = None
    ) -> tuple[Region, np.ndarray] | None:
        """Return a region round the changed strokes and its likely labels, or None."""
        return None
