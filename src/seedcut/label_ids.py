"""From a caller's label ids to the numbers 1 to n."""

import numpy as np

from seedcut.errors import InputError


def number_labels(
    labels: np.ndarray, valid: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Check an array of label ids and number them in ascending order.

    Returns
    -------
    numbers : int32 ndarray shaped like `labels`
        1 to n; 0 where `labels` is 0 or `valid` is False.
    ids : ndarray of shape (n,)
        In the caller's integer dtype, or else in the smallest that holds them.
    voxels : ndarray
        The flat indices of the labelled voxels, ascending.
    """
    if labels.dtype.kind not in "buif":
        raise InputError(f"Label ids must be whole numbers, not {labels.dtype}.")
    flat = labels.reshape(-1)
    voxels = np.flatnonzero(flat != 0)
    if valid is not None:
        voxels = voxels[valid.reshape(-1)[voxels]]
    values = flat[voxels]
    ids = np.unique(values)
    is_wrong = ids < 0
    if ids.dtype.kind == "f":
        is_wrong |= (ids != np.floor(ids)) | (ids.astype(np.float64) >= 2.0**64)
    if is_wrong.any():
        listed = ", ".join(f"{value:g}" for value in ids[is_wrong][:5])
        raise InputError(
            f"Label ids must be whole numbers from 1 up, with 0 for unmarked; found {listed}."
        )
    numbers = np.zeros(labels.shape, np.int32)
    numbers.reshape(-1)[voxels] = np.searchsorted(ids, values) + 1
    if ids.dtype.kind in "iu":
        return numbers, ids.astype(ids.dtype.newbyteorder("=")), voxels
    return numbers, ids.astype(np.min_scalar_type(int(ids.max(initial=0)))), voxels
