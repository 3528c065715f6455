"""A quick guess at what a new stroke changes, to show while the full result is on its way."""

import numpy as np

from seedcut import boxes
from seedcut.boxes import Box
from seedcut.image.scene import Scene
from seedcut.image.strokes import Strokes
from seedcut.image.weights import walk_weights
from seedcut.label_ids import number_labels
from seedcut.parameters.base import Parameters
from seedcut.priors.beliefs import MOST_DENSE_LABELS
from seedcut.solvers.walk import walk_probabilities

_VOXELS = 100_000  # what a walk solves in a few hundredths of a second
_DEPTH = 2  # slices on either side of the view
_MARGINS = (96, 64, 48, 32, 24, 16, 8, 4)
# The old labels pull so weakly that a stroke takes its region up to the next edge.
_GAMMA = 2e-4
_TOLERANCE = 1e-2


def preview_stroke(
    scene: Scene,
    parameters: Parameters,
    old_strokes: Strokes,
    old_labels: np.ndarray,
    seeds: np.ndarray,
    view: Box | None,
) -> tuple[Box, np.ndarray] | None:
    """Walk in a box round the new strokes, with the old labels as priors and fixed on its rim."""
    sides = zip(view or [slice(None)] * seeds.ndim, seeds.shape, strict=True)
    seen = tuple(slice(*side.indices(size)[:2]) for side, size in sides)
    is_new = (seeds[seen] != 0) & (seeds[seen] != old_strokes.to_ids(old_strokes.numbers[seen]))
    box = (
        _box_round(boxes.placed(boxes.bounding_box(is_new), seen), seen, scene.shape)
        if is_new.any()
        else None
    )
    if box is None:
        return None

    valid = None if scene.valid is None else np.stack([scene.valid[box]] * 2)
    both = np.stack([seeds[box], old_labels[box]])
    (numbers, old), ids, _ = number_labels(both, valid)
    if not 2 <= len(ids) <= 2 * MOST_DENSE_LABELS:
        return None
    pull = np.full(old.shape, _GAMMA, np.float32)
    for axis, (side, size) in enumerate(zip(box, scene.shape, strict=True)):
        # The rim just beside a viewed slice stays free: it would hold the whole slice.
        if seen[axis].stop - seen[axis].start > 1:
            faces = np.moveaxis(pull, axis, 0)
            faces[:1] += side.start > 0
            faces[-1:] += side.stop < size
    was = np.stack([old == number for number in range(1, len(ids) + 1)]).astype(np.float32)
    weights = boxes.weights_in(box, walk_weights(scene, parameters))
    weights = [np.ascontiguousarray(along) for along in weights]
    found = walk_probabilities(weights, numbers, len(ids), was * pull, tolerance=_TOLERANCE)
    # Only what the stroke wins changes, so the old outlines elsewhere do not flicker.
    winners = ids[found.argmax(axis=0)]
    is_won = np.isin(winners, seeds[seen][is_new]) & found.any(axis=0)
    return box, np.where(is_won, winners, old_labels[box])


def _box_round(stroke: Box, seen: Box, shape: tuple[int, ...]) -> Box | None:
    """The largest box round a stroke, and near what is `seen`, that is still quick to solve."""
    limits = boxes.overlap(boxes.padded(seen, _DEPTH), boxes.whole(shape))
    for margin in _MARGINS:
        box = boxes.overlap(boxes.padded(stroke, margin), limits)
        if boxes.size_of(box) <= _VOXELS:
            return box
    return box if boxes.size_of(box) <= 4 * _VOXELS else None
