"""The price of a boundary between neighbouring voxels, for a graph cut."""

from collections.abc import Mapping

import numpy as np

from seedcut.image.edges import Offset, face_offsets, full_offsets
from seedcut.image.scene import Scene
from seedcut.image.weights import edge_affinities
from seedcut.parameters.cut import CutParameters

_DIRECTIONS = 20_000


def cut_capacities(
    scene: Scene, parameters: CutParameters, typical: Mapping[Offset, float] | None = None
) -> tuple[list[Offset], list[np.ndarray]]:
    """Return the neighbourhood's offsets and the capacities of the edges along each.

    On flat ground a boundary costs about `lam` times its physical area, whichever way it faces.
    `typical` is as for `edge_affinities`.
    """
    list_offsets = face_offsets if parameters.neighbourhood == "face" else full_offsets
    offsets = [
        offset
        for offset in list_offsets(len(scene.shape))
        if (np.abs(offset) < scene.shape).all()  # none along an axis of length 1
    ]
    edges = np.multiply(offsets, scene.steps)[:, np.array(scene.shape) > 1]
    lengths = np.linalg.norm(edges, axis=1)
    shares = 1 if parameters.neighbourhood == "face" else _crofton_shares(edges / lengths[:, None])
    capacities = edge_affinities(scene, parameters, offsets, typical)
    for capacity, price in zip(capacities, parameters.lam * shares / lengths, strict=True):
        # A walk needs weights that span many orders; a cut would see only the weakest.
        np.sqrt(capacity, out=capacity)
        capacity *= np.float32(price)
    return offsets, capacities


def _crofton_shares(units: np.ndarray) -> np.ndarray:
    """Weigh each edge direction by the share of all directions that are nearest to it.

    By the Cauchy-Crofton formula the cut then measures area (Boykov and Kolmogorov, 2003).
    """
    directions = np.random.default_rng(0).normal(size=(_DIRECTIONS, units.shape[1]))
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    cosines = np.abs(directions @ units.T)
    # Mirror-image edges must weigh exactly the same, whatever the sample.
    kinds = np.unique(units != 0, axis=0, return_inverse=True)[1]
    nearest = np.bincount(kinds[cosines.argmax(axis=1)], minlength=kinds.max() + 1)
    return (nearest / np.bincount(kinds))[kinds] / _DIRECTIONS / cosines.mean()
