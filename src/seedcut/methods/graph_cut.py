"""Iterated graph cuts with kernel-PCA shape priors (Malcolm, Rathi and Tannenbaum)."""

from collections.abc import Sequence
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
from seedcut.methods.shape_following import ShapeFollower
from seedcut.methods.shape_guidance import ShapeModels, Solve, check_models, iterate
from seedcut.parameters.cut import CutParameters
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
    report = stage(progress, 0.25, 1)

    def solver(grid: Scene, seeds: Strokes) -> Solve:
        return CutSystem.of(grid, parameters).rounds(seeds)

    if models and parameters.mu and start.numbers is None:
        weigh = partial(walk_weights, parameters=parameters)
        follower = ShapeFollower(parameters, models, weigh, solver)
        outcome = follower.follow(scene, strokes, start, report)
    else:
        outcome = iterate(scene, strokes, parameters, models, start, solver(scene, strokes), report)
    stage(progress)(1)
    labels = strokes.to_ids(outcome.numbers)
    return outcome.added_to(Segmentation(labels, strokes.label_ids, parameters.model_dump()))
