"""Edge weights from an image's contrast."""

from collections.abc import Sequence

import numpy as np

from seedcut.image.edges import Offset, edge_ends, face_offsets
from seedcut.image.scene import Scene, sample_voxels
from seedcut.kernels import map_threads
from seedcut.parameters.base import Parameters

_BETA = 10.0
_PAPER_BETA = 500.0
_FLOOR = 1e-6


def edge_affinities(
    scene: Scene, parameters: Parameters, offsets: Sequence[Offset]
) -> list[np.ndarray]:
    """How alike the two ends of each edge are: 1 on flat ground, near 0 across a boundary.

    Returns one float32 array per offset, shaped ``shape - abs(offset)``, 0 at masked voxels.
    """
    beta = _BETA if parameters.beta is None else parameters.beta

    def along(offset: Offset) -> np.ndarray:
        contrast = squared_differences(scene.channels, offset)
        contrast *= np.float32(beta / typical_contrast(contrast, edge_mask(scene, offset)))
        contrast += 1
        np.reciprocal(contrast, out=contrast)
        np.square(contrast, out=contrast)
        contrast += np.float32(_FLOOR)
        return masked(contrast, scene, offset)

    return map_threads(along, offsets)


def conductances(scene: Scene, affinities: list[np.ndarray]) -> list[np.ndarray]:
    """Divide face affinities by the squared voxel size, in place, to make the walk physical."""
    for affinity, step in zip(affinities, scene.steps, strict=True):
        if step != 1:
            affinity /= np.float32(step**2)
    return affinities


def walk_weights(scene: Scene, parameters: Parameters) -> list[np.ndarray]:
    """The random walker's weights, one array per axis."""
    key = "walk weights", parameters.edges, parameters.beta
    if key not in scene.cache:
        offsets = face_offsets(len(scene.shape))
        scene.cache[key] = conductances(scene, edge_affinities(scene, parameters, offsets))
    weights: list[np.ndarray] = scene.cache[key]
    return weights


def paper_weights(scene: Scene, beta: float | None) -> list[np.ndarray]:
    """Equation 16, corrected: exp(-beta (d / rho)²) + 1e-6, rho being the largest difference d."""
    offsets = face_offsets(len(scene.shape))
    values = scene.source.astype(float)
    if scene.valid is not None:
        values[:, ~scene.valid] = 0
    values /= np.abs(values).max() or 1  # squares of huge values would overflow
    squared = [masked(squared_differences(values, offset), scene, offset) for offset in offsets]
    largest = max(each.max(initial=0) for each in squared) or 1.0
    rate = (_PAPER_BETA if beta is None else beta) / largest
    affinities = [
        masked((np.exp(-rate * each) + _FLOOR).astype(np.float32), scene, offset)
        for each, offset in zip(squared, offsets, strict=True)
    ]
    return conductances(scene, affinities)


def squared_differences(channels: np.ndarray, offset: Offset) -> np.ndarray:
    """The squared distance between the channel vectors at the ends of each edge."""
    here, there = edge_ends(offset)
    total = None
    for channel in channels:
        difference = channel[there] - channel[here]
        np.square(difference, out=difference)
        total = difference if total is None else np.add(total, difference, out=total)
    assert total is not None
    return total


def typical_contrast(contrast: np.ndarray, valid: np.ndarray | None) -> float:
    """The mean squared difference, unmoved by flat padding and by a few hot pixels."""
    sample = contrast.reshape(-1)[sample_voxels(contrast.shape, valid)]
    sample = sample[sample > 0]
    if not len(sample):
        return float(contrast.max(initial=0)) or 1.0
    return float(np.minimum(sample, np.percentile(sample, 98)).mean())


def edge_mask(scene: Scene, offset: Offset) -> np.ndarray | None:
    """Mark the edges with both ends inside the mask; None if there is no mask."""
    if scene.valid is None:
        return None
    here, there = edge_ends(offset)
    return scene.valid[here] & scene.valid[there]


def masked(weights: np.ndarray, scene: Scene, offset: Offset) -> np.ndarray:
    """Cut, in place, the edges that touch a masked voxel."""
    inside = edge_mask(scene, offset)
    if inside is not None:
        weights *= inside
    return weights
