"""Which slices of a Labels volume the user has drawn on."""

import numpy as np

from seedcut.errors import InputError

# A drawn slice shows its faces along its own axis; a slice that crosses it shows only a line.
_FLATNESS = 1.5
# The faces of the first and last slice are not exposed, so a tie is never exact.
_TIED = 1.3


def find_labelled_slices(is_labelled: np.ndarray, axis: int | None) -> dict[int, np.ndarray]:
    """Map each axis that has drawn slices to their indices. Together they cover every label."""
    ndim = is_labelled.ndim
    if axis is not None and not (isinstance(axis, int | np.integer) and -ndim <= axis < ndim):
        raise InputError(f"axis={axis!r} is not a spatial axis of a {ndim}-D image.")
    places = np.nonzero(is_labelled)
    if not len(places[0]):
        raise InputError("No slice is labelled: outline the objects on every few slices first.")
    if axis is not None:
        return {int(axis % ndim): np.unique(places[axis])}

    exposed = [_exposed_faces(is_labelled, places, along) for along in range(ndim)]
    is_drawn, is_covered = [], np.zeros(len(places[0]), bool)
    for along, (place, size) in enumerate(zip(places, is_labelled.shape, strict=True)):
        faces = np.array([np.bincount(place, each, size) for each in exposed])
        across = np.delete(faces, along, axis=0).max(axis=0, initial=0)
        # A few stray voxels look flat from any side, so it takes a patch to show an axis.
        is_drawn.append(faces[along] > _FLATNESS * across + 4)
        is_covered |= is_drawn[along][place]
    # What shows no axis (a speck, the middle of three adjacent slices) follows the majority.
    main = _main_axis(places, [int(each.sum()) for each in exposed])
    is_drawn[main][places[main][~is_covered]] = True
    return {along: np.flatnonzero(drawn) for along, drawn in enumerate(is_drawn) if drawn.any()}


def _main_axis(places: tuple[np.ndarray, ...], faces: list[int]) -> int:
    """The axis with most exposed faces. Straight lines tie, and then gaps between slices decide."""
    tied = [axis for axis, count in enumerate(faces) if count * _TIED >= max(faces)]
    gaps = {axis: np.count_nonzero(np.diff(np.unique(places[axis])) > 1) for axis in tied}
    return max(tied, key=lambda axis: (gaps[axis], faces[axis]))


def _exposed_faces(
    is_labelled: np.ndarray, places: tuple[np.ndarray, ...], axis: int
) -> np.ndarray:
    """Count each labelled voxel's unlabelled neighbours along an axis."""
    exposed = np.zeros(len(places[0]), np.uint8)
    for step in (-1, 1):
        neighbours = list(places)
        neighbours[axis] = (places[axis] + step).clip(0, is_labelled.shape[axis] - 1)
        exposed += ~is_labelled[tuple(neighbours)]
    return exposed
