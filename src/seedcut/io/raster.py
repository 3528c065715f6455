"""An array with what its file says about it."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from seedcut.io.geometry import CHANNEL, Geometry

Colour = tuple[float, float, float]


@dataclass(frozen=True, eq=False)
class Raster:
    """The content of an image or label file.

    Attributes
    ----------
    data : ndarray or dask array
        Lazy for OME-Zarr and large TIFF files; memory-mapped for .npy.
    geometry : Geometry
        Covers every axis of `data`, the channels' too.
    is_labels : bool
        Whether the file declares itself to hold labels.
    names, colours : dict
        Per label id: its name, and its red, green and blue from 0 to 1.
    channel_names : tuple of str
    is_rgb : bool
        Whether the channels are red, green, blue and perhaps alpha.
    levels : tuple of arrays
        The coarser copies of `data` that a multiscale file holds.
    notes : tuple of str
        What was assumed or changed on reading, as sentences for the user.
    """

    data: Any = field(repr=False)
    geometry: Geometry
    is_labels: bool = False
    names: dict[int, str] = field(default_factory=dict)
    colours: dict[int, Colour] = field(default_factory=dict, repr=False)
    channel_names: tuple[str, ...] = ()
    is_rgb: bool = False
    levels: tuple[Any, ...] = field(default=(), repr=False)
    notes: tuple[str, ...] = ()

    @property
    def axes(self) -> str:
        return self.geometry.axes

    @property
    def channel_axis(self) -> int | None:
        """The methods' `channel_axis`."""
        return self.axes.index(CHANNEL) if CHANNEL in self.axes else None

    @property
    def spacing(self) -> tuple[float, ...]:
        """The methods' `spacing`."""
        return self.grid.spacing

    @property
    def grid(self) -> Geometry:
        """The geometry without the channel axis: that of labels for this image."""
        return self.geometry.take([i for i, axis in enumerate(self.axes) if axis != CHANNEL])

    @property
    def grid_shape(self) -> tuple[int, ...]:
        sized = zip(self.axes, self.data.shape, strict=True)
        return tuple(size for axis, size in sized if axis != CHANNEL)

    def pick(self, axis: int, index: int) -> Self:
        """Keep one position along an axis, and drop the axis."""
        key = (slice(None),) * axis + (index,)
        return replace(
            self,
            data=self.data[key],
            geometry=self.geometry.take([i for i in range(len(self.axes)) if i != axis]),
            levels=tuple(level[key] for level in self.levels),
        )

    def squeezed(self, axes: str) -> Self:
        """Drop those of `axes` that have length 1."""
        raster = self
        for position in reversed(range(len(self.axes))):
            if self.axes[position] in axes and self.data.shape[position] == 1:
                raster = raster.pick(position, 0)
        return raster

    def arranged(self, order: str) -> Self:
        """Transpose, so that the axes follow `order`, which may name absent axes too."""
        positions = sorted(range(len(self.axes)), key=lambda i: order.index(self.axes[i]))
        return replace(
            self,
            data=np.transpose(self.data, positions),
            geometry=self.geometry.take(positions),
            levels=tuple(np.transpose(level, positions) for level in self.levels),
        )

    def noting(self, sentence: str) -> Self:
        return replace(self, notes=(*self.notes, sentence))

    def extras(self) -> dict[str, Any]:
        """What TIFF and OME-Zarr have no field for, ready for JSON."""
        return {
            "version": 1,
            "axes": self.axes,
            "direction": self.geometry.direction.tolist(),
            "is_labels": self.is_labels,
            "names": self.names,
            "colours": self.colours,
        }

    def with_extras(self, extras: dict[str, Any]) -> Self:
        """Restore what `extras` kept. Axes of length 1 may have gone since."""
        kept = Geometry.of(extras["axes"], direction=extras["direction"]).with_axes(self.axes)
        return replace(
            self,
            geometry=replace(self.geometry, direction=kept.direction),
            is_labels=bool(extras["is_labels"]),
            names={int(label): str(name) for label, name in extras["names"].items()},
            colours={int(label): (r, g, b) for label, (r, g, b) in extras["colours"].items()},
        )
