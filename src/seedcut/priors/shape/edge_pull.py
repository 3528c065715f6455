"""Drawing a soft boundary to the steepest part of the image's edge beside it.

Densities put a boundary at one intensity. On a broad edge, such as a lung's against the ribs, that
can be many voxels from where the edge is steepest. A fitted shape says which way the boundary
faces, and so which gradients belong to it.
"""

import numpy as np

from seedcut.boxes import bounding_box, widened
from seedcut.image.resample import blur

# As shares of the object's size: how far to look for an edge, and how far along it to average.
_REACH = 0.04
_NEIGHBOURHOOD = 0.05
# In voxels: the blur against noise, and how near an edge a boundary counts as on it.
_DENOISING = 0.6
_NEAR_ENOUGH = 0.7
# Above 1, since the prior and the refitted densities both hold the boundary where it was.
_GAIN = 1.5


def edge_pull(
    channels: np.ndarray, size: np.ndarray, lead: np.ndarray, prior: np.ndarray, seen: np.ndarray
) -> np.ndarray:
    """Return what to add to an object's `lead` so that it crosses 0 on the nearby edges.

    Parameters
    ----------
    channels : ndarray of shape (n_channels, *shape)
    size : ndarray of shape (ndim,)
        The object's size, in voxels along each axis.
    lead, prior, seen : ndarray of shape (*shape)
        The object's score over its rivals', its fitted shape, and where the image shows anything.
    """
    from scipy import ndimage

    pull = np.zeros_like(lead)
    if not (prior > 0.5).any():
        return pull
    box = widened(bounding_box(prior > 0.5), lead.shape, 3 * _REACH)
    lead, seen, steps = lead[box], seen[box], (1 / size).tolist()

    normals = _gradient(blur(prior[box], _REACH, steps), size)
    nearness = np.linalg.norm(normals, axis=0)
    steepness = np.zeros_like(lead)
    for channel in channels[:, *box]:
        slopes = _gradient(blur(channel, _DENOISING, (1,) * lead.ndim), size)
        steepness += np.square((slopes * normals).sum(axis=0))
    # The fourth power of the slope across the boundary, times the squared nearness to it.
    weights = np.square(steepness / (nearness + 1e-6)) * ndimage.minimum_filter(seen, 5)
    if not weights.any():
        return pull
    weights /= weights.max()

    def nearby(values: np.ndarray) -> np.ndarray:
        return blur(values, _NEIGHBOURHOOD, steps)

    total = nearby(weights)
    total += 1e-3 * total.max()  # where edges are faint, nothing moves
    lead_on_edge = nearby(weights * lead) / total
    lead_per_voxel = np.linalg.norm(_gradient(lead, np.ones(lead.ndim)), axis=0)
    slack = _NEAR_ENOUGH * nearby(weights * lead_per_voxel) / total
    excess = lead_on_edge - np.clip(lead_on_edge, -slack, slack)
    pull[box] = -_GAIN * excess * seen * np.minimum(1, 3 * nearness / nearness.max())
    return pull


def _gradient(values: np.ndarray, scale: np.ndarray) -> np.ndarray:
    """Central differences along each axis, times its `scale`: (ndim, *shape)."""
    from scipy import ndimage

    return np.stack(
        [
            ndimage.correlate1d(values, [-factor / 2, 0, factor / 2], axis, mode="nearest")
            for axis, factor in enumerate(scale)
        ]
    )
