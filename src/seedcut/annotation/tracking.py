"""Find objects again in the next frame, by how they and their surroundings look."""

from collections.abc import Iterator

import numpy as np

from seedcut import boxes
from seedcut.boxes import Box

# How far an outline may change between frames, as a share of the object's inner radius.
PLAY = 0.6
LONGEST_MOVE = 64  # voxels

_REACH = 3  # inner radii
_RIM = 3  # voxels of the surroundings that are matched with an object
_COST_OF_REACH = 0.5  # so that the nearest of several likenesses wins
_LEAST_CORE = 1 / 3  # of the core must still look like the object
_DISTINCT = 0.75  # of the surroundings must be unlike an object for its colour to identify it
_LEAST_CORRELATION = 0.5
_UNLIKE = 2.0  # tolerances; a voxel that differs by more is simply something else


def parts_of(labels: np.ndarray, spacing: tuple[float, ...]) -> Iterator[tuple[Box, np.ndarray]]:
    """Yield the box of each connected part, and how deep in the part each voxel of that lies."""
    from scipy import ndimage
    from skimage.measure import label as connected_parts

    parts = connected_parts(labels)
    for number, box in enumerate(ndimage.find_objects(parts), start=1):
        padded = np.pad(parts[box] == number, 1)
        yield box, ndimage.distance_transform_edt(padded, spacing)[(slice(1, -1),) * labels.ndim]


def follow(
    labels: np.ndarray, before: np.ndarray, after: np.ndarray, spacing: tuple[float, ...]
) -> tuple[np.ndarray, np.ndarray]:
    """Move each part of `labels` to where it is in the image `after`, or drop it if it is gone.

    The images are shaped (n_channels, *labels.shape). Also returns the moved voxels that still
    look like their object.
    """
    from scipy import ndimage

    sigmas = (0, *(min(spacing) / size for size in spacing))
    raw = np.nan_to_num(before.astype(np.float32))
    old = ndimage.gaussian_filter(raw, sigmas)
    new = ndimage.gaussian_filter(np.nan_to_num(after.astype(np.float32)), sigmas)
    for channel, earlier in zip(new, old, strict=True):  # the lamp may flicker
        channel -= np.median((channel - earlier)[labels == 0]) if not labels.all() else 0
    moved, is_alike = np.zeros_like(labels), np.zeros(labels.shape, bool)
    for box, depth in parts_of(labels, spacing):
        reach = np.ceil(np.minimum(_REACH * depth.max() / np.array(spacing), LONGEST_MOVE))
        window = boxes.overlap(boxes.padded(box, reach + _RIM), boxes.whole(labels.shape))
        depths = np.zeros(boxes.shape_of(window))
        depths[boxes.within(box, window)] = depth
        is_part, is_core = depths > 0, depths >= PLAY * depth.max()
        near = (slice(None), *window)
        then, now = _unlikeness(raw[near], old[near], new[near], is_part, is_core)
        shift = _best_shift(then, now, is_part, reach.astype(int))
        there, core = (ndimage.shift(mask, shift, order=0) for mask in (is_part, is_core))
        if not core.any():
            continue
        # A match that leads back to something else is a neighbour.
        back = _best_shift(now, then, there, reach.astype(int))
        if not (ndimage.shift(core, back, order=0) & is_part).any():
            continue
        # Where its colour is common round it, as inside a membrane, its pattern must match too.
        is_common = np.count_nonzero(then[~is_part] > 1) < _DISTINCT * np.count_nonzero(~is_part)
        if is_common and not _matches(old[near], new[near], is_part, shift):
            continue
        fits = now <= 1
        if np.count_nonzero(core & fits) >= _LEAST_CORE * np.count_nonzero(is_core):
            moved[window][there] = labels[window][is_part][0]
            is_alike[window][there] = fits[there]
    return moved, is_alike


def _unlikeness(
    raw: np.ndarray, old: np.ndarray, new: np.ndarray, is_part: np.ndarray, is_core: np.ndarray
) -> np.ndarray:
    """Measure how far both frames are from the part's colour, where up to 1 counts as alike.

    The tolerance is half the part's contrast, or its own noise and texture if those are more.
    """
    from scipy import ndimage

    is_rim = ndimage.maximum_filter(is_part, 2 * _RIM + 1) & ~is_part
    distances = np.zeros((2, *is_part.shape), np.float32)
    for values, then, now in zip(raw, old, new, strict=True):
        colour = np.median(then[is_core])
        contrast = abs(colour - np.median(values[is_rim])) if is_rim.any() else 0
        spread = np.median(np.abs(values[is_part] - colour))
        if tolerance := max(contrast / 2, 2 * spread, np.ptp(then) / 20):
            np.maximum(distances, np.abs([then - colour, now - colour]) / tolerance, out=distances)
    return distances.clip(max=_UNLIKE)


def _matches(old: np.ndarray, new: np.ndarray, is_part: np.ndarray, shift: np.ndarray) -> bool:
    """Whether the part and its rim in `old` correlate with `new` at `shift`."""
    from scipy import ndimage

    places = np.argwhere(ndimage.maximum_filter(is_part, 2 * _RIM + 1))
    moved = (places + shift).clip(0, np.array(is_part.shape) - 1)
    first, second = old[:, *places.T], new[:, *moved.T]
    first, second = (one - one.mean(axis=1, keepdims=True) for one in (first, second))
    scale = np.linalg.norm(first) * np.linalg.norm(second)
    return bool((first * second).sum() > _LEAST_CORRELATION * scale)


def _best_shift(
    then: np.ndarray, now: np.ndarray, mask: np.ndarray, reach: np.ndarray
) -> np.ndarray:
    """Find the shift of `mask` with the least mean squared difference between the frames."""
    from scipy.signal import correlate

    box = boxes.overlap(boxes.padded(boxes.bounding_box(mask), _RIM), boxes.whole(then.shape))
    template = then[box]
    padded = np.pad(now, [(side, side) for side in reach], constant_values=_UNLIKE)
    searched = padded[boxes.box_from(boxes.corners(box)[0], boxes.corners(box)[1] + 2 * reach)]
    costs = correlate(searched**2, np.ones_like(template), "valid", "fft")
    costs -= 2 * correlate(searched, template, "valid", "fft")
    steps = np.ix_(*(np.linspace(-1, 1, 2 * side + 1) for side in reach))
    costs = costs / template.size + _COST_OF_REACH * np.sqrt(sum(step**2 for step in steps))
    return np.unravel_index(costs.argmin(), costs.shape) - reach
