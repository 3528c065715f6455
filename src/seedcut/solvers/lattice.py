"""Edge weights on a lattice: one array per axis, shaped like ``np.diff`` along it."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from seedcut.errors import InputError


def check_weights(weights: Sequence[ArrayLike]) -> tuple[list[np.ndarray], tuple[int, ...]]:
    """Return the weights as arrays, in their own dtypes, and the shape of their lattice."""
    if not np.iterable(weights) or not (arrays := [np.asarray(each) for each in weights]):
        raise InputError("The weights must be a list with one array per axis.")
    if any(array.ndim != len(arrays) for array in arrays):
        raise InputError(
            f"The weights must hold one array per axis, but there are {len(arrays)} arrays "
            f"with {', '.join(str(array.ndim) for array in arrays[:6])} dimensions."
        )
    shape = (arrays[0].shape[0] + 1, *arrays[0].shape[1:])
    if 0 in shape:
        raise InputError(f"The weights describe an empty lattice of shape {shape}.")
    for axis, array in enumerate(arrays):
        expected = tuple(size - (other == axis) for other, size in enumerate(shape))
        if array.shape != expected:
            raise InputError(
                f"The weights of axis {axis} have shape {array.shape}, but np.diff along that "
                f"axis of a lattice of shape {shape} has shape {expected}."
            )
        check_non_negative(array, f"weights of axis {axis}")
    return arrays, shape


def check_non_negative(values: np.ndarray, name: str) -> None:
    """Refuse anything but finite real numbers from 0 up. `name` is a plural noun."""
    if values.dtype.kind not in "buif":
        raise InputError(f"The {name} must be real numbers, not {values.dtype}.")
    lowest, highest = values.min(initial=0), values.max(initial=0)
    if not (np.isfinite(lowest) and np.isfinite(highest)):
        raise InputError(f"The {name} contain NaN or infinity.")
    if lowest < 0:
        raise InputError(f"The {name} must not be negative; found {lowest:g}.")
