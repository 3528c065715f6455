"""How much each block of a window counts towards a shape's fit.

The weights keep what hides or touches the object from dragging the fit.
"""

import numpy as np

from seedcut.priors.shape.window import Window

_IN_BACKGROUND = 0.75
_OFF_EDGES = 0.4
# As shares of the object's size: how near an edge is on it, and how wide a region is thick.
_EDGE_RADIUS = 0.08
_THICK_RADIUS = 0.16
# A thick region that differs this much from the last fit keeps 1/e of its weight.
_CLUTTER_DIFFERENCE = 0.3
# One that is this many times the object's median distance from its strokes keeps half.
_LEAK_DISTANCE = 1.2


def trust_in(
    window: Window, inside: np.ndarray, seen: np.ndarray, expected: np.ndarray, seeds: np.ndarray
) -> np.ndarray:
    """Weigh the blocks of an outline, from 0 to 1.

    Parameters
    ----------
    window : Window
    inside, seen, expected : ndarray of the window's shape
        How far each block seems to be object, whether it shows anything, and the last fit.
    seeds : ndarray of shape (n, ndim)
        The physical positions of the object's strokes, from the window's origin.
    """
    # Background where the object should be may only be in front of it.
    trust = seen * (_IN_BACKGROUND + (1 - _IN_BACKGROUND) * inside)
    # An outline that runs along an edge is better evidence than one through an even area.
    on_edge = np.minimum(1, 3 * np.abs(inside - _local_mean(window, inside, _EDGE_RADIUS)))
    trust *= _OFF_EDGES + (1 - _OFF_EDGES) * on_edge
    if expected.any():
        # Thin differences from the last fit are the object's own; thick ones are not.
        difference = _local_mean(window, seen * (inside - expected), _THICK_RADIUS)
        trust *= np.exp(-np.square(difference / _CLUTTER_DIFFERENCE))
    elif len(seeds):
        trust *= 1 - _leaks(window, inside, seeds)
    return trust


def _leaks(window: Window, inside: np.ndarray, seeds: np.ndarray) -> np.ndarray:
    """Score the thick parts far from every stroke: before any fit, the only sign of clutter."""
    from scipy import ndimage

    is_unmarked = np.ones(inside.shape, bool)
    blocks = np.round(seeds / window.steps).astype(int)
    is_unmarked.flat[np.ravel_multi_index(tuple(blocks.T), inside.shape, "clip")] = False
    distances = ndimage.distance_transform_edt(is_unmarked, window.steps)
    far = _LEAK_DISTANCE * max(np.median(distances[inside > 0.5]), window.steps.min())
    is_thick = np.clip(2 * _local_mean(window, inside, _THICK_RADIUS) - 0.5, 0, 1)
    # A single dot says nothing of how far its object reaches.
    has_extent = min(1, np.linalg.norm(np.ptp(seeds, axis=0)) / far)
    return has_extent * inside * is_thick * (1 - 1 / (1 + (distances / far) ** 4))


def _local_mean(window: Window, values: np.ndarray, radius: float) -> np.ndarray:
    from scipy import ndimage

    reach = (radius * window.size // window.steps).astype(int) + 1
    return ndimage.uniform_filter(values, 2 * reach + 1)
