"""Edge weights from an image's contrast."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numba.extending import register_jitable

from seedcut.image.edges import Offset, edge_ends, face_offsets
from seedcut.image.scene import Scene, sample_voxels, smoothed
from seedcut.kernels import kernel, map_threads, split_range
from seedcut.parameters.base import Parameters

_BETA = 10.0
_DENOISING = 0.5  # a Gaussian width, in voxels
_LINE_WIDTHS = (0.7, 5.0)  # in voxels: a line stands out from the second blur in the first
LEAST_AFFINITY = 1e-6


def edge_affinities(
    scene: Scene,
    parameters: Parameters,
    offsets: Sequence[Offset],
    typical: Mapping[Offset, float] | None = None,
) -> list[np.ndarray]:
    """How alike the two ends of each edge are: 1 on flat ground, near 0 across a boundary.

    Returns one float32 array per offset, shaped ``shape - abs(offset)``, 0 at masked voxels.
    A scene that is part of a volume takes that volume's `typical` contrasts.
    """
    beta = chosen_beta(parameters)
    _edge_evidence(scene, parameters)  # once, before the threads need it

    def along(offset: Offset) -> np.ndarray:
        affinity = edge_contrast(scene, parameters, offset, typical[offset] if typical else None)
        split_range(_contrast_to_affinity, affinity.size, affinity.reshape(-1), beta)
        return masked(affinity, scene, offset)

    return map_threads(along, offsets)


def chosen_beta(parameters: Parameters) -> float:
    return _BETA if parameters.beta is None else parameters.beta


@register_jitable(inline="always")
def falloff(contrast: Any) -> Any:
    """(1 + t)^-2. Its tail is heavier than a Gaussian's, so noise does not wall voxels in.

    Takes a number inside a kernel, or an array outside.
    """
    root = np.float32(1) / (np.float32(1) + contrast)
    return root * root


@kernel
def _contrast_to_affinity(start: int, stop: int, values: np.ndarray, beta: float) -> None:
    part = values[start:stop]
    for i in range(len(part)):
        part[i] = falloff(np.float32(beta) * part[i]) + np.float32(LEAST_AFFINITY)


def edge_contrast(
    scene: Scene, parameters: Parameters, offset: Offset, typical: float | None = None
) -> np.ndarray:
    """The evidence for a boundary on each edge, in units of `typical`: by default, of its mean."""
    contrast = unscaled_contrast(scene, parameters, offset)
    contrast *= np.float32(1 / (typical or typical_contrast(contrast, edge_mask(scene, offset))))
    return contrast


def unscaled_contrast(scene: Scene, parameters: Parameters, offset: Offset) -> np.ndarray:
    """The squared step across each edge, or the squared height of the boundary map on it."""
    evidence = _edge_evidence(scene, parameters)
    if boundary_map(scene, parameters) is None:
        return squared_differences(evidence, offset)
    here, there = edge_ends(offset)
    return np.maximum(evidence[here], evidence[there]) ** 2


def boundary_map(scene: Scene, parameters: Parameters) -> np.ndarray | None:
    """Where objects end: the caller's map, or the image's lines. None where steps bound them."""
    if scene.boundaries is not None or parameters.edges == "step":
        return scene.boundaries

    def lines() -> np.ndarray:
        line, surround = (smoothed(scene, scene.channels, width) for width in _LINE_WIDTHS)
        rise = line - surround if parameters.edges == "bright-line" else surround - line
        return np.maximum(rise, 0).sum(axis=0)

    return scene.kept(("lines", parameters.edges), lines)


def _edge_evidence(scene: Scene, parameters: Parameters) -> np.ndarray:
    boundaries = boundary_map(scene, parameters)
    if boundaries is not None:
        return boundaries
    return scene.kept("denoised", lambda: smoothed(scene, scene.channels, _DENOISING))


def conductances(scene: Scene, affinities: list[np.ndarray]) -> list[np.ndarray]:
    """Divide face affinities by the squared voxel size, in place, to make the walk physical."""
    for affinity, step in zip(affinities, scene.steps, strict=True):
        if step != 1:
            affinity /= np.float32(step**2)
    return affinities


def walk_weights(scene: Scene, parameters: Parameters) -> list[np.ndarray]:
    """The random walker's weights, one array per axis."""
    offsets = face_offsets(len(scene.shape))
    return scene.kept(
        ("walk weights", parameters.edges, parameters.beta),
        lambda: conductances(scene, edge_affinities(scene, parameters, offsets)),
    )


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
    steps = sample[sample > 0]
    mean = (
        np.minimum(steps, np.percentile(steps, 98)).mean()
        if len(steps)
        else contrast.max(initial=0)
    )
    # In an image without noise the only steps are its edges, which must not pass for typical.
    rarity = np.clip(4 * len(steps) / max(len(sample), 1), 0.3, 1) ** 2
    return float(mean * rarity) or 1.0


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
