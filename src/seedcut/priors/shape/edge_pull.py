"""Drawing an object's boundary to the image's edges beside it.

Densities put a boundary at one intensity. On a broad edge, such as a lung's against the ribs, that
can be many voxels from where the edge is steepest. A fitted shape says which way the boundary
faces, and so which gradients belong to it.
"""

from collections.abc import Iterator

import numpy as np

from seedcut.boxes import bounding_box, widened
from seedcut.image.resample import blur

# As shares of the object's size: how far to look for an edge, and how far along the boundary to
# average its place, its typical strength, and which of its sides is the brighter.
_REACH = 0.035
_PLACE_RADIUS = 0.03
_STRENGTH_RADIUS = 0.1
_POLARITY_RADIUS = 0.2
# Slopes that outlast a blur of this share of the size are shading.
_TREND_RADIUS = 0.05
# In voxels: the blur against noise, and how near an edge a boundary counts as on it.
_DENOISING = 0.6
_NEAR_ENOUGH = 0.7
# Above 1, since the prior and the refitted densities both hold the boundary where it was.
_SHIFT_GAIN = 1.5
# An edge of typical strength is worth a layer of one nat that is this share of the size thick.
_FLUX_GAIN = 0.04
# In typical strengths: the most that an edge counts. And the share of the strongest stretch of
# boundary below which an edge is faint wherever it lies.
_STRONGEST = 3.0
_FAINT = 0.2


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
    pull = np.zeros_like(lead)
    if not (prior > 0.5).any():
        return pull
    box = widened(bounding_box(prior > 0.5), lead.shape, 3 * _REACH)
    normals = np.stack(list(_slopes(blur(prior[box], _REACH, (1 / size).tolist()), size)))
    edges = _edge_strength(channels[:, *box], size, normals, seen[box])
    if edges.any():
        nearness = np.linalg.norm(normals, axis=0) + 1e-6
        pull[box] = _shift(lead[box], size, edges, nearness) + _flux(
            size, edges, normals / nearness
        )
    return pull * seen


def _edge_strength(
    channels: np.ndarray, size: np.ndarray, normals: np.ndarray, seen: np.ndarray
) -> np.ndarray:
    """The image's slope along the `normals`, beyond the trend and the way that edges run there.

    So a crisp step outweighs the shading that it lies on, and only one flank of a rim counts.
    """
    from scipy import ndimage

    is_clear = seen if seen.all() else ndimage.minimum_filter(seen, 5)

    def across(values: np.ndarray) -> np.ndarray:
        parts = zip(_slopes(values, size), normals, strict=True)
        return is_clear * sum(slope * normal for slope, normal in parts)

    steps = (1 / size).tolist()
    slope = across(blur(channels, _DENOISING, (1,) * seen.ndim))
    usual = blur(slope, _POLARITY_RADIUS, steps)
    slope -= across(blur(channels, _TREND_RADIUS, steps))
    return np.maximum((slope * usual).sum(axis=0), 0) / (np.linalg.norm(usual, axis=0) + 1e-9)


def _shift(
    lead: np.ndarray, size: np.ndarray, edges: np.ndarray, nearness: np.ndarray
) -> np.ndarray:
    """Take off the lead that the steepest edges nearby have, so that it is 0 on them."""
    # The fourth power of the slope across the boundary, times the squared nearness to it.
    weights = np.square(np.square(edges) / nearness)
    weights /= weights.max() or 1
    lead_per_voxel = np.sqrt(sum(np.square(slope) for slope in _slopes(lead, np.ones(lead.ndim))))
    weighted = np.stack([weights, weights * lead, weights * lead_per_voxel])
    total, lead_on_edge, slack = blur(weighted, _PLACE_RADIUS, (1 / size).tolist())
    total += 1e-3 * (total.max() or 1)  # where edges are faint, nothing moves
    excess = lead_on_edge - np.clip(lead_on_edge, -_NEAR_ENOUGH * slack, _NEAR_ENOUGH * slack)
    return -_SHIFT_GAIN * excess / total * np.minimum(1, 3 * nearness / nearness.max())


def _flux(size: np.ndarray, edges: np.ndarray, inwards: np.ndarray) -> np.ndarray:
    """Reward a boundary for lying on edges and facing as the shape's does.

    By the divergence theorem, that reward is the sum of this map over the object.
    """
    typical = np.sqrt(blur(np.square(edges), _STRENGTH_RADIUS, (1 / size).tolist()))
    typical += _FAINT * typical.max() + 1e-9
    field = _STRONGEST * np.tanh(edges / (_STRONGEST * typical)) * inwards
    slopes = [_slope(part, axis, size[axis]) for axis, part in enumerate(field)]
    return -_FLUX_GAIN * np.sum(slopes, axis=0)


def _slopes(values: np.ndarray, scale: np.ndarray) -> Iterator[np.ndarray]:
    """Yield the central differences along each of the last axes, times its `scale`."""
    return (_slope(values, axis, factor) for axis, factor in enumerate(scale, -len(scale)))


def _slope(values: np.ndarray, axis: int, scale: float) -> np.ndarray:
    return np.gradient(values, 1 / scale, axis=axis) if values.shape[axis] > 1 else 0 * values
