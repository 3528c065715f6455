"""A whole volume from a few labelled slices."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from seedcut.errors import InputError
from seedcut.image.labelled_slices import find_labelled_slices
from seedcut.image.scene import check_fits, check_scene
from seedcut.image.strokes import Strokes
from seedcut.image.weights import walk_weights
from seedcut.label_ids import number_labels
from seedcut.methods.memory import check_room_for
from seedcut.methods.segmentation import Segmentation
from seedcut.methods.walk_system import WalkSystem
from seedcut.parameters.walk import WalkParameters
from seedcut.priors.slices import slice_beliefs
from seedcut.progress import Progress, stage

# The priors have seen the edges already, so the walk is mostly there to smooth.
_BETA = 3.0


def fill_slices(
    image: ArrayLike,
    labels: ArrayLike,
    *,
    axis: int | None = None,
    spacing: Sequence[float] | None = None,
    channel_axis: int | None = None,
    only: int | None = None,
    progress: Progress | None = None,
) -> Segmentation:
    """Complete a volume in which some slices are labelled.

    Parameters
    ----------
    image, spacing, channel_axis, progress
        As for `random_walker`.
    labels : array of the image's spatial shape
        A slice that holds any label is taken as finished: 0 on it means background, and the
        result repeats it exactly. Objects end within one usual gap beyond the outermost slices.
    axis : int, optional
        The spatial axis of the labelled slices. By default they are found, on any axes.
    only : int, optional
        Fill this label alone, from the slices that hold it. Other labels stay as they are.

    Returns
    -------
    Segmentation
        Its `label_ids` start with 0, the background, unless the slices have no 0 on them.
    """
    parameters = WalkParameters(beta=_BETA)
    check_room_for(image, channel_axis, parameters, 2, "Filling these slices")
    scene = check_scene(image, spacing=spacing, channel_axis=channel_axis)
    if len(scene.shape) < 2:
        raise InputError("Filling slices needs an image with at least two spatial axes.")
    painted, ids, voxels = number_labels(check_fits(labels, scene.shape, "labels"))
    given = Strokes(painted, ids, voxels)
    if only is not None:
        if only not in ids:
            raise InputError(f"No slice holds label {only}: outline it on every few slices first.")
        painted, ids = (
            (painted == np.searchsorted(ids, only) + 1).astype(np.int32),
            ids[ids == only],
        )
    drawn = find_labelled_slices(painted > 0, axis)
    strokes, background = _as_strokes(painted, ids, drawn, also_known=given.numbers > 0)

    check_room_for(image, channel_axis, parameters, strokes.n_labels, "Filling these slices")
    beliefs = slice_beliefs(scene, strokes, background, drawn, stage(progress, 0, 0.7))
    system = WalkSystem(walk_weights(scene, parameters), strokes, beliefs, parameters)
    result = system.solve(progress=stage(progress, 0.7, 1))
    if only is not None:
        result.labels.reshape(-1)[voxels] = given.to_ids(given.voxel_numbers)
    return replace(result, parameters={"axis": axis, "only": only})


def _as_strokes(
    painted: np.ndarray, ids: np.ndarray, drawn: dict[int, np.ndarray], also_known: np.ndarray
) -> tuple[Strokes, int]:
    """Seed every voxel of the drawn slices. Also returns the background's label number."""
    is_known = also_known.copy()
    for axis, indices in drawn.items():
        np.moveaxis(is_known, axis, 0)[indices] = True
    voxels = np.flatnonzero(is_known)
    counts = np.bincount(painted.reshape(-1)[voxels])
    if counts[0] or len(ids) == 1:
        return Strokes(painted + is_known, np.insert(ids, 0, 0), voxels), 1
    return Strokes(painted, ids, voxels), int(counts.argmax())
