"""The default priors, estimated from the image and the strokes alone."""

import numpy as np

from seedcut.image.edges import edge_ends, face_offsets
from seedcut.image.scene import Scene
from seedcut.image.strokes import Strokes
from seedcut.image.weights import edge_affinities
from seedcut.parameters.base import Parameters
from seedcut.priors.appearance import Appearance
from seedcut.priors.beliefs import Beliefs
from seedcut.solvers.geodesic import IMPASSABLE, nearest_labels


def marked_beliefs(scene: Scene, strokes: Strokes, parameters: Parameters) -> Beliefs:
    """Favour the label whose strokes are near, by paths that avoid edges, and look alike."""
    offsets = face_offsets(len(scene.shape))
    costs = np.full((*scene.shape, len(offsets)), IMPASSABLE, np.uint16)
    for axis, affinity in enumerate(edge_affinities(scene, parameters, offsets)):
        cost = 20 * scene.steps[axis] * np.maximum(affinity, 1e-6) ** -0.25 - 15
        costs[..., axis][edge_ends(offsets[axis])[0]] = np.where(
            affinity > 0, cost.clip(1, IMPASSABLE - 1), IMPASSABLE
        )
    strides = [int(np.prod(scene.shape[axis + 1 :])) for axis in range(len(offsets))]
    numbers = strokes.numbers.reshape(-1)[strokes.voxels]
    n = strokes.n_labels
    nearest, distances = nearest_labels(
        costs.reshape(-1, len(offsets)), strides, strokes.voxels, numbers, n, keep=n
    )
    scores = 0.5 * _log_likelihoods(scene, strokes)
    scores -= 6 * np.log(distances.reshape(scores.shape) + np.float32(1), dtype=np.float32)
    return Beliefs(_softmax(scores) * (nearest > 0).reshape(scores.shape), 1e-3)


def similar_beliefs(scene: Scene, strokes: Strokes, parameters: Parameters) -> Beliefs:
    """Favour the label whose strokes look like the voxel, wherever they are."""
    shares = _softmax(_log_likelihoods(scene, strokes))
    return Beliefs(shares if scene.valid is None else shares * scene.valid, 1e-2)


def _log_likelihoods(scene: Scene, strokes: Strokes) -> np.ndarray:
    appearance = Appearance.of(scene)
    numbers = strokes.numbers.reshape(-1)[strokes.voxels]
    table = appearance.log_densities(strokes.voxels, numbers, strokes.n_labels)
    return np.take(table, appearance.codes, axis=1)


def _softmax(scores: np.ndarray) -> np.ndarray:
    shares = np.exp(scores - scores.max(axis=0))
    return shares / shares.sum(axis=0)
