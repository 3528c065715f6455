"""Iterated graph cuts with kernel-PCA shape priors (Malcolm, Rathi and Tannenbaum)."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from numpy.typing import ArrayLike

from seedcut.image.scene import Scene, check_scene
from seedcut.image.strokes import Strokes, check_strokes
from seedcut.image.weights import walk_weights
from seedcut.methods.blockwise.job import Job
from seedcut.methods.blockwise.solve import solve_in_blocks
from seedcut.methods.blockwise.volume import Volume
from seedcut.methods.cut_system import CutSystem
from seedcut.methods.segmentation import Segmentation
from seedcut.methods.shape_guidance import ShapeModels, check_models, iterate
from seedcut.methods.walk_system import WalkSystem
from seedcut.parameters.cut import CutParameters
from seedcut.parameters.walk import WalkParameters
from seedcut.priors.marked import marked_beliefs
from seedcut.progress import Progress, stage


def graph_cut(
    image: ArrayLike,
    seeds: ArrayLike,
    *,
    spacing: Sequence[float] | None = None,
    channel_axis: int | None = None,
    mask: ArrayLike | None = None,
    boundaries: ArrayLike | None = None,
    shape_model: ShapeModels | None = None,
    max_memory: int | str | None = None,
    out: Any = None,
    progress: Progress | None = None,
    **parameters: Any,
) -> Segmentation:
    """Segment an image of any dimension from painted seeds, by minimum cuts.

    Parameters
    ----------
    image, seeds, spacing, channel_axis, mask, boundaries, max_memory, out, progress
        As for `random_walker`. Seeds always keep their labels.
    shape_model : ShapeModel, or dict of label id to ShapeModel, optional
        The shapes that a label's one object may take. A lone model is for the highest id.
    **parameters
        `lam`, `mu`, `mirror` and the other fields of `CutParameters`.

    Returns
    -------
    Segmentation
        Its `stop_reason` is "converged", "cycle" or "iteration cap". With a model it also holds
        `shape_prior` and `shape_fit`.
    """
    checked = CutParameters.checked(parameters)
    volume = Volume.of(image, seeds, spacing, channel_axis, mask, boundaries)
    job = Job.of(volume, checked, None, shape_model, max_memory, out)
    solve = partial(cut, parameters=checked, shape_model=shape_model)
    if not job.fits():
        return job.deliver(solve_in_blocks(job, solve, progress))
    scene = check_scene(
        image, spacing=spacing, channel_axis=channel_axis, mask=mask, boundaries=boundaries
    )
    strokes = check_strokes(seeds, scene)
    return job.deliver(solve(scene, strokes, progress=progress))


def cut(
    scene: Scene,
    strokes: Strokes,
    parameters: CutParameters,
    *,
    shape_model: ShapeModels | None = None,
    progress: Progress | None = None,
) -> Segmentation:
    """Run the graph cut on checked input. The scene keeps the lattice and its flow."""
    models = check_models(shape_model, scene, strokes)
    stage(progress)(0)
    # Strokes are no shape, and too few voxels for a density: first make regions of them.
    start = marked_beliefs(scene, strokes, parameters, stage(progress, 0, 0.25))
    if models and parameters.mu and start.numbers is None:
        # A shape follows the soft edges of a walk's probabilities better than these hard ones.
        walk = WalkSystem(walk_weights(scene, parameters), strokes, start, WalkParameters())
        start = replace(start, shares=walk.probabilities(progress=stage(progress, 0.25, 0.4)))
    solve = CutSystem.of(scene, parameters).rounds(strokes)
    outcome = iterate(scene, strokes, parameters, models, start, solve, stage(progress, 0.4, 1))
    stage(progress)(1)
    labels = strokes.to_ids(outcome.numbers)
    return outcome.added_to(Segmentation(labels, strokes.label_ids, parameters.model_dump()))
