"""The default priors on a mesh: the looks of images, and nearness along the surface."""

import numpy as np
from scipy.sparse.csgraph import dijkstra

from seedcut.image.mesh import Mesh
from seedcut.image.scene import Scene
from seedcut.image.strokes import Strokes
from seedcut.priors.appearance import Appearance
from seedcut.priors.beliefs import Beliefs, softmax
from seedcut.priors.similar import describe_tones, posterior

# One click shows less of a label's looks than a stroke does, so they count less than in images.
_NEARNESS_WEIGHT, _LOOKS_WEIGHT = 7.0, 0.8
_SIMILAR_SMOOTHING = 3.0  # in edges
_ODDS_COST = 100  # in edges, for a step from the look of one label to that of another


def marked_mesh_beliefs(
    mesh: Mesh, affinities: np.ndarray, values: Scene | None, strokes: Strokes
) -> Beliefs:
    """Favour the label whose seeds are near, by paths that avoid boundaries, and look alike."""
    changes = np.zeros(len(affinities), np.float32)
    if values is not None:
        appearance = Appearance.of(values)
        looks = appearance.log_densities(strokes.voxels, strokes.voxel_numbers, strokes.n_labels)
        tails, heads = appearance.codes[mesh.tails], appearance.codes[mesh.heads]
        for odds in softmax(looks.copy()):
            np.maximum(changes, np.square(odds[heads] - odds[tails]), out=changes)
    with np.errstate(divide="ignore"):
        steps = mesh.lengths / np.sqrt(affinities) + _ODDS_COST * changes
    costs = mesh.graph(np.where(affinities > 0, steps, 0))
    distances = [
        dijkstra(costs, indices=strokes.voxels[strokes.voxel_numbers == number], min_only=True)
        for number in range(1, strokes.n_labels + 1)
    ]
    scores = -_NEARNESS_WEIGHT * np.log1p(distances, dtype=np.float32)
    if values is not None:
        scores += _LOOKS_WEIGHT * np.take(looks, appearance.codes, axis=1)
    shares = softmax(scores)
    # A click says little about an object's extent, so the walk smooths over an object's width.
    return Beliefs(shares, 1 / max(float(shares.mean(axis=0) @ mesh.areas), 1))


def similar_mesh_beliefs(values: Scene, strokes: Strokes) -> Beliefs:
    """Favour the label whose seeds look like the node, wherever they are."""
    tones = describe_tones(values, values.channels.copy())
    counts = tones.counts(strokes.voxels, strokes.voxel_numbers, strokes.n_labels)
    shares = np.take(posterior(tones, counts), tones.codes, axis=1)
    if values.valid is not None:
        shares *= values.valid
    return Beliefs(shares, _SIMILAR_SMOOTHING**-2)
