"""The random walker and the graph cut on a triangle mesh."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from seedcut.errors import InputError
from seedcut.image.mesh import Mesh, check_mesh
from seedcut.image.mesh_weights import mesh_affinities
from seedcut.image.scene import Scene, check_scene, real_array
from seedcut.image.strokes import Strokes
from seedcut.methods.segmentation import Segmentation
from seedcut.parameters.surface import SurfaceParameters
from seedcut.parameters.walk import WalkParameters
from seedcut.priors.beliefs import likeliest
from seedcut.priors.given import Priors, check_strokes_for, given_beliefs
from seedcut.priors.on_mesh import marked_mesh_beliefs, similar_mesh_beliefs
from seedcut.progress import Progress, stage
from seedcut.solvers.expansion import expand_labels
from seedcut.solvers.graph_cut import graph_mask
from seedcut.solvers.graph_walk import graph_probabilities

# Between single clicks the walk's odds are near even, and a cut on them would shrink to a click.
# They are raised to this power, but never so sure that a shorter outline cannot overrule them.
_SHARPNESS, _DOUBT = 8, 0.05
# The cut smooths the outline over about this share of the smallest object's width.
_REACH = 0.1


def segment_surface(
    vertices: ArrayLike,
    faces: ArrayLike,
    seeds: ArrayLike | None,
    *,
    values: ArrayLike | None = None,
    priors: Priors | None = None,
    progress: Progress | None = None,
    **parameters: Any,
) -> Segmentation:
    """Label the vertices of a triangle mesh from a few seeded ones.

    Parameters
    ----------
    vertices : array of shape (n, 3) or (n, 2)
        Physical coordinates. Vertices at exactly the same place count as one.
    faces : array of shape (m, 3)
        Vertex numbers.
    seeds : array of shape (n,), or None
        Label ids; 0 is unmarked. None needs `priors`.
    values : array of shape (n,) or (n, n_channels), optional
        What an image's intensities are. A vertex with NaN is left out and gets label 0.
    priors, progress
        As for `random_walker`, with a value per vertex.
    **parameters
        ``method="walk"`` or ``"cut"``, ``find="marked"`` or ``"similar"``, and the other fields
        of `SurfaceParameters`. Without `values`, "similar" compares curvature.

    Returns
    -------
    Segmentation
        With one label per vertex; 0 on parts that neither a seed nor a prior decides. It can be
        pickled, so the call can run in another process.
    """
    checked, report = SurfaceParameters.checked(parameters), stage(progress)
    report(0)
    mesh = check_mesh(vertices, faces)
    scene = _check_values(values, mesh)
    if seeds is not None and np.shape(seeds) != scene.shape:
        raise InputError(
            f"The seeds must hold one label per vertex, {scene.shape}, not {np.shape(seeds)}."
        )
    strokes = check_strokes_for(seeds, scene, priors)
    chosen = _one_vertex_per_node(mesh, scene, strokes)
    at_nodes, numbers = _picked(scene, chosen), strokes.numbers[chosen]
    node_strokes = Strokes(numbers, strokes.label_ids, np.flatnonzero(numbers))
    own_values = None if values is None else at_nodes
    affinities = mesh_affinities(mesh, own_values, checked)
    report(0.2)

    if priors is not None:
        beliefs = given_beliefs(scene, strokes, WalkParameters(), priors)
        beliefs = replace(beliefs, shares=beliefs.shares[:, chosen])
    elif checked.find == "similar":
        beliefs = similar_mesh_beliefs(at_nodes, node_strokes)
    else:
        beliefs = marked_mesh_beliefs(mesh, affinities, own_values, node_strokes)
    gamma = beliefs.gamma if checked.gamma is None else checked.gamma
    probabilities = graph_probabilities(
        mesh.graph(affinities * mesh.widths / mesh.lengths),
        numbers,
        strokes.n_labels,
        gamma * mesh.areas * beliefs.shares,
        progress=stage(progress, 0.3, 0.8),
    )
    if checked.method == "cut":
        areas = np.bincount(likeliest(probabilities), mesh.areas, strokes.n_labels + 1)[1:]
        price = checked.lam * max(1, _REACH * min(1 / beliefs.gamma, areas.min()) ** 0.5)
        capacities = price * mesh.widths * np.sqrt(affinities)
        probabilities = _cut(mesh, capacities, numbers, probabilities, stage(progress, 0.8, 1))

    probabilities = probabilities[:, mesh.nodes] * (True if scene.valid is None else scene.valid)
    probabilities[:, strokes.voxels] = 0  # duplicates of one vertex may hold different seeds
    probabilities[strokes.voxel_numbers - 1, strokes.voxels] = 1
    report(1)
    labels, used = strokes.to_ids(likeliest(probabilities)), checked.model_dump() | {"gamma": gamma}
    return Segmentation(labels, strokes.label_ids, used, partial(np.asarray, probabilities))


def _check_values(values: ArrayLike | None, mesh: Mesh) -> Scene:
    """Return the values, or else the mean curvature, as a 1-D image with a voxel per vertex."""
    if values is None:
        degrees = mesh.sum_at_nodes(np.ones(len(mesh.tails)))
        values = (mesh.sum_at_nodes(mesh.curvatures) / np.maximum(degrees, 1))[mesh.nodes]
    array = real_array(values, "values")
    if array.ndim not in (1, 2) or len(array) != len(mesh.nodes):
        raise InputError(
            f"The values must have shape ({len(mesh.nodes)},) or ({len(mesh.nodes)}, n_channels), "
            f"not {array.shape}."
        )
    return check_scene(array, channel_axis=1 if array.ndim == 2 else None)


def _one_vertex_per_node(mesh: Mesh, scene: Scene, strokes: Strokes) -> np.ndarray:
    """Choose among duplicates: a seeded one, else one that has a value."""
    chosen = np.empty(len(mesh.points), np.intp)
    chosen[mesh.nodes] = np.arange(len(mesh.nodes))
    if scene.valid is not None:
        chosen[mesh.nodes[scene.valid]] = np.flatnonzero(scene.valid)
    chosen[mesh.nodes[strokes.voxels]] = strokes.voxels
    return chosen


def _picked(scene: Scene, voxels: np.ndarray) -> Scene:
    valid = None if scene.valid is None else scene.valid[voxels]
    source, channels = (each.take(voxels, axis=1) for each in (scene.source, scene.channels))
    return Scene(source, channels, valid, scene.spacing)


def _cut(
    mesh: Mesh,
    capacities: np.ndarray,
    numbers: np.ndarray,
    probabilities: np.ndarray,
    progress: Progress,
) -> np.ndarray:
    """Trade the walk's probabilities against the outline's length. Return maps of 0 and 1."""
    rows = np.arange(len(probabilities))[:, np.newaxis]
    odds = probabilities / np.maximum(probabilities.max(axis=0), 1e-30)
    costs = -mesh.areas * np.log(odds**_SHARPNESS + _DOUBT)
    costs[(numbers > 0) & (numbers != rows + 1)] = np.inf
    winners = expand_labels(
        probabilities.argmax(axis=0),
        costs,
        [(mesh.tails, mesh.heads, capacities)],
        lambda weights, cost: graph_mask(mesh.graph(weights[0]), cost),
        progress=progress,
    )
    return ((winners == rows) & probabilities.any(axis=0)).astype(np.float32)
