"""Where an array's voxels lie: axis names, spacing, origin, orientation and units."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

CHANNEL = "c"
UNNAMED = "?"

# The names are those of OME-Zarr, which napari understands too. Each has a symbol and a size.
LENGTH_UNITS = {
    "picometer": ("pm", 1e-12),
    "angstrom": ("Å", 1e-10),
    "nanometer": ("nm", 1e-9),
    "micrometer": ("µm", 1e-6),
    "millimeter": ("mm", 1e-3),
    "centimeter": ("cm", 1e-2),
    "inch": ("in", 0.0254),
    "meter": ("m", 1.0),
}
TIME_UNITS = {
    "microsecond": ("µs", 1e-6),
    "millisecond": ("ms", 1e-3),
    "second": ("s", 1.0),
    "minute": ("min", 60.0),
    "hour": ("h", 3600.0),
}
UNITS = LENGTH_UNITS | TIME_UNITS
_UNIT_SPELLINGS = (
    {name: name for name in UNITS}
    | {f"{name}s": name for name in UNITS}
    | {symbol.casefold(): name for name, (symbol, _) in UNITS.items()}
    | dict.fromkeys(["um", "micron", "microns", "\\u00b5m"], "micrometer")
    | {
        "us": "microsecond",
        "sec": "second",
        "msec": "millisecond",
        "usec": "microsecond",
        "\\u00c5": "angstrom",
    }
)


def unit_named(spelling: object) -> str | None:
    """Return a unit's name in `UNITS`; None for pixels and for anything else unknown."""
    return _UNIT_SPELLINGS.get(str(spelling).strip().casefold())


def ascii_symbol(unit: str) -> str:
    """Spell a unit for headers that hold only ASCII."""
    symbol = UNITS[unit][0].replace("µ", "u")
    return symbol if symbol.isascii() else unit


def unit_ratio(unit: str | None, other: str | None) -> float:
    """Return how many of `other` make one `unit`. An unknown unit is taken to be the other one."""
    return UNITS[unit][1] / UNITS[other][1] if unit and other else 1.0


@dataclass(frozen=True, eq=False)
class Geometry:
    """The place of every voxel: ``world = origin + direction @ (spacing * index)``.

    Everything is in array order. For NIfTI and NRRD files, world z, y and x point to the
    patient's head, back and left: ITK's LPS, reversed.

    Attributes
    ----------
    axes : str
        One letter per axis: t, c (channels), z, y, x, or ? where the file gives no name.
    steps : tuple of float or None
        The voxel size along each axis; None where the file gives none.
    units : tuple of str or None
        The unit of each axis, such as "micrometer".
    origin : tuple of float, or None
        The centre of the first voxel; None if the file does not place the array.
    direction : ndarray of shape (ndim, ndim)
        Column i is the unit vector of axis i.
    nifti_header : nibabel header, or None
        The source's, so that a NIfTI file made from it gets the same two forms and codes.
    """

    axes: str
    steps: tuple[float | None, ...]
    units: tuple[str | None, ...]
    origin: tuple[float, ...] | None
    direction: np.ndarray
    nifti_header: Any = field(default=None, repr=False)

    @classmethod
    def of(
        cls,
        axes: str,
        steps: Sequence[float | None] | None = None,
        units: Sequence[object] | None = None,
        origin: Sequence[float] | None = None,
        direction: Any = None,
    ) -> Self:
        """Build from what a file states. A step that is not a positive number counts as unknown."""
        unknown = [None] * len(axes)
        sizes = [
            float(step) if step is not None and 0 < float(step) < np.inf else None
            for step in (unknown if steps is None else steps)
        ]
        names = [unit_named(unit) for unit in (unknown if units is None else units)]
        place = None if origin is None else tuple(float(value) for value in origin)
        turn = np.eye(len(axes)) if direction is None else np.array(direction, float)
        if not len(axes) == len(sizes) == len(names) == len(place or axes) == len(turn):
            raise ValueError(f"the geometry does not fit the axes {axes}")
        if not np.isfinite([*(place or ()), *turn.flat]).all() or abs(np.linalg.det(turn)) < 1e-6:
            raise ValueError("the origin or the orientation is not valid")
        return cls(axes, tuple(sizes), tuple(names), place, turn)

    @classmethod
    def from_affine(cls, axes: str, affine: np.ndarray, units: Sequence[object]) -> Self:
        """Build from the (ndim + 1)-square matrix that takes indices to world coordinates."""
        steps = np.linalg.norm(affine[:-1, :-1], axis=0)
        direction = affine[:-1, :-1] / np.where(steps > 0, steps, 1)
        return cls.of(axes, steps.tolist(), units, affine[:-1, -1].tolist(), direction)

    @property
    def spacing(self) -> tuple[float, ...]:
        """The methods' `spacing`: one unit throughout; time and unknown steps equal the finest."""
        unit = self.length_unit
        lengths = [
            step * unit_ratio(own, unit) if step and axis not in "tc" else None
            for axis, step, own in zip(self.axes, self.steps, self.units, strict=True)
        ]
        finest = min(filter(None, lengths), default=1.0)
        return tuple(length or finest for length in lengths)

    @property
    def scale(self) -> tuple[float, ...]:
        """`steps`, each in its own unit, with the unknown ones filled in."""
        return tuple(
            step or (1.0 if axis in "tc" else even / unit_ratio(own, self.length_unit))
            for axis, step, even, own in zip(
                self.axes, self.steps, self.spacing, self.units, strict=True
            )
        )

    @property
    def length_unit(self) -> str | None:
        """The unit of the last axis that has a length."""
        return next((unit for unit in reversed(self.units) if unit in LENGTH_UNITS), None)

    @property
    def is_calibrated(self) -> bool:
        """Whether the file gives a voxel size. Many programs write 1 when they know none."""
        sized = zip(self.axes, self.steps, strict=True)
        return any(step not in (None, 1.0) for axis, step in sized if axis not in "tc")

    @property
    def is_upright(self) -> bool:
        """Whether each axis runs along the world's axis of the same name."""
        return bool(np.allclose(self.direction, np.eye(len(self.axes))))

    def affine(self, length_unit: str | None = None) -> np.ndarray:
        """Return the matrix from indices to the world; with `length_unit`, converted to it."""
        matrix = np.eye(len(self.axes) + 1)
        matrix[:-1, :-1] = self.direction * self.scale
        matrix[:-1, -1] = self.origin or 0.0
        for row, unit in zip(matrix, self.units, strict=False):
            if unit in LENGTH_UNITS:
                row *= unit_ratio(unit, length_unit)
        return matrix

    def take(self, order: Sequence[int]) -> Self:
        """Keep the axes at these positions, in this order."""
        return replace(
            self,
            axes="".join(self.axes[i] for i in order),
            steps=tuple(self.steps[i] for i in order),
            units=tuple(self.units[i] for i in order),
            origin=self.origin and tuple(self.origin[i] for i in order),
            direction=self.direction[np.ix_(order, order)],
        )

    def with_axis(self, position: int, axis: str) -> Self:
        """Insert an axis of unknown step."""
        last = len(self.axes)
        direction = np.eye(last + 1)
        direction[:last, :last] = self.direction
        longer = replace(
            self,
            axes=self.axes + axis,
            steps=(*self.steps, None),
            units=(*self.units, None),
            origin=self.origin and (*self.origin, 0.0),
            direction=direction,
        )
        return longer.take([*range(position), last, *range(position, last)])

    def with_axes(self, axes: str) -> Self:
        """Return the geometry on exactly these axes: reordered, dropped or added by name."""
        geometry = self
        for axis in axes:
            if axis not in self.axes:
                geometry = geometry.with_axis(0, axis)
        return geometry.take([geometry.axes.index(axis) for axis in axes])
