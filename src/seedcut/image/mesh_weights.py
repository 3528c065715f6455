"""Edge weights from a mesh's creases and the values on its vertices."""

import numpy as np

from seedcut.image.mesh import Mesh
from seedcut.image.scene import Scene
from seedcut.image.weights import LEAST_AFFINITY, chosen_beta, falloff, typical_contrast
from seedcut.parameters.surface import SurfaceParameters

# Parts meet in valleys, so a ridge counts for less than a valley that is as sharp.
_RIDGE_SHARE = 0.1


def mesh_affinities(mesh: Mesh, values: Scene | None, parameters: SurfaceParameters) -> np.ndarray:
    """How alike the two ends of each edge are: 1 for a typical edge, near 0 across a boundary.

    `values` has one voxel per node. An edge that touches an invalid one gets 0.
    """
    bending = mesh.curvatures**2
    # Anything flatter than a sphere of twice the size is flat, and rounding errors no crease.
    typical = max(np.median(bending), np.pi / mesh.areas.sum())
    contrast = bending * np.where(mesh.curvatures < 0, 1, _RIDGE_SHARE) / typical
    affinities = falloff(parameters.creases * contrast)
    inside = None
    if values is not None:
        if values.valid is not None:
            inside = values.valid[mesh.tails] & values.valid[mesh.heads]
        differences = values.channels[:, mesh.heads] - values.channels[:, mesh.tails]
        contrast = np.square(differences, dtype=np.float64).sum(axis=0)
        affinities *= falloff(
            chosen_beta(parameters) * contrast / typical_contrast(contrast, inside)
        )
    affinities = affinities / np.median(affinities) + LEAST_AFFINITY
    return affinities if inside is None else affinities * inside
