"""The edge weights of Grady's paper, for ``formulation="paper"``."""

import numpy as np

from seedcut.image.edges import face_offsets
from seedcut.image.scene import Scene
from seedcut.image.weights import LEAST_AFFINITY, conductances, masked, squared_differences

_BETA = 500.0


def paper_weights(scene: Scene, beta: float | None, rho: float | None = None) -> list[np.ndarray]:
    """Equation 16, corrected: exp(-beta (d / rho)²) + 1e-6, rho being the largest difference d.

    A scene that is part of a volume takes that volume's `largest_step` as `rho`.
    """
    squared, largest, unit = _squared_steps(scene)
    rate = (_BETA if beta is None else beta) / (largest or 1.0)
    if rho:
        rate *= (unit * float(largest) ** 0.5 / rho) ** 2
    affinities = [
        masked((np.exp(-rate * each) + LEAST_AFFINITY).astype(np.float32), scene, offset)
        for each, offset in zip(squared, face_offsets(len(scene.shape)), strict=True)
    ]
    return conductances(scene, affinities)


def largest_step(scene: Scene) -> float:
    """The paper's rho: the largest distance between the caller's values at two neighbours."""
    _, largest, unit = _squared_steps(scene)
    return unit * float(largest) ** 0.5


def _squared_steps(scene: Scene) -> tuple[list[np.ndarray], float, float]:
    """Return the squared differences along each axis, the largest, and the unit of a difference."""
    values = scene.source.astype(float)
    if scene.valid is not None:
        values[:, ~scene.valid] = 0
    unit = float(np.abs(values).max()) or 1.0  # squares of huge values would overflow
    values /= unit
    offsets = face_offsets(len(scene.shape))
    squared = [masked(squared_differences(values, offset), scene, offset) for offset in offsets]
    return squared, max(each.max(initial=0) for each in squared), unit
