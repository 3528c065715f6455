"""An image of any size, which is read only where it is needed."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from seedcut import boxes
from seedcut.boxes import Box


@dataclass(frozen=True, eq=False)
class Picture:
    """An image of any size, which may be a time series.

    Attributes
    ----------
    channels : tuple of NumPy, dask or zarr arrays
        Each of `shape`, or of `shape` and a last axis of colours.
    shape, spacing : tuple
        One value per axis, time included. So has every box.
    """

    channels: tuple[Any, ...]
    shape: tuple[int, ...]
    spacing: tuple[float, ...]
    time_axis: int | None = None

    @property
    def n_frames(self) -> int:
        return 1 if self.time_axis is None else self.shape[self.time_axis]

    @property
    def n_channels(self) -> int:
        return sum(math.prod(array.shape[len(self.shape) :]) for array in self.channels)

    def frame_box(self, frame: int) -> Box:
        """Return the box of one frame. An image without time is all frame 0."""
        box = list(boxes.whole(self.shape))
        if self.time_axis is not None:
            box[self.time_axis] = slice(frame, frame + 1)
        return tuple(box)

    def spatial(self, per_axis: Any) -> tuple[Any, ...]:
        """Drop the time axis's entry."""
        return tuple(value for axis, value in enumerate(per_axis) if axis != self.time_axis)

    def crop(self, array: Any, box: Box) -> np.ndarray:
        """Read a box of one frame, without its time axis."""
        values = np.asarray(array[box])
        return values if self.time_axis is None else values.squeeze(self.time_axis)

    def with_time(self, values: np.ndarray) -> np.ndarray:
        """Give back the axis that `crop` took."""
        return values if self.time_axis is None else np.expand_dims(values, self.time_axis)

    def read(self, box: Box) -> np.ndarray:
        """Read a box of one frame as (n_channels, *spatial shape)."""
        parts = [
            np.moveaxis(self.crop(array, box), -1, 0)
            if array.ndim > len(self.shape)
            else self.crop(array, box)[np.newaxis]
            for array in self.channels
        ]
        return parts[0] if len(parts) == 1 else np.concatenate(parts)
