"""An array of prior maps, labels first: its shape, and which label each row belongs to."""

import numpy as np

from seedcut.errors import InputError


def check_maps_shape(maps_shape: tuple[int, ...], shape: tuple[int, ...]) -> None:
    """Refuse anything but a stack of maps of `shape`."""
    if maps_shape[1:] != shape:
        raise InputError(
            f"The priors have shape {maps_shape}; they need one map of shape {shape} per label, "
            "labels first."
        )


def ids_of_maps(n_maps: int, painted_ids: np.ndarray) -> np.ndarray:
    """The rows are the painted ids in ascending order, or 1 to `n_maps` if not all are painted."""
    if len(painted_ids) == n_maps:
        return painted_ids
    if painted_ids.max(initial=0) > n_maps:
        raise InputError(
            f"There are {n_maps} prior maps but the seeds hold labels {painted_ids[:10].tolist()}: "
            f"pass one map per label, or use the ids 1 to {n_maps}."
        )
    return np.arange(1, n_maps + 1)
