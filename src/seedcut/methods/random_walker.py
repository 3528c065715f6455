"""Grady's multilabel random walker with priors."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from numpy.typing import ArrayLike

from seedcut.image.scene import Scene, check_scene
from seedcut.image.strokes import Strokes
from seedcut.methods.blockwise.job import Job
from seedcut.methods.blockwise.solve import solve_in_blocks
from seedcut.methods.blockwise.volume import Volume
from seedcut.methods.guided_walk import guided_walk
from seedcut.methods.segmentation import Segmentation
from seedcut.methods.shape_guidance import ShapeModels, check_models
from seedcut.methods.walk_system import WalkSystem
from seedcut.parameters.walk import WalkParameters
from seedcut.priors.given import Priors, check_strokes_for
from seedcut.progress import Progress, stage


def random_walker(
    image: ArrayLike,
    seeds: ArrayLike | None,
    *,
    spacing: Sequence[float] | None = None,
    channel_axis: int | None = None,
    mask: ArrayLike | None = None,
    boundaries: ArrayLike | None = None,
    priors: Priors | None = None,
    shape_model: ShapeModels | None = None,
    max_memory: int | str | None = None,
    out: Any = None,
    progress: Progress | None = None,
    **parameters: Any,
) -> Segmentation:
    """Segment an image of any dimension from painted seeds.

    Parameters
    ----------
    image : array
        Any real dtype and range. NaN and infinite voxels count as outside the mask.
    seeds : array of the image's spatial shape, or None
        Label ids; 0 is unmarked. The background is a label like any other. None needs `priors`.
    spacing : sequence of float, optional
        The physical size of a voxel along each spatial axis.
    channel_axis : int, optional
        The image's axis of channels, if it has one.
    mask : array, optional
        Voxels where it is 0 are left out and get label 0.
    boundaries : array, optional
        A map that is high where objects end. It replaces the image's own edges.
    priors : array of shape (n_labels, *shape), dict of label id to map, or IntensityModel
        Replaces the priors that are estimated from the seeds. An array's rows are the painted ids
        in ascending order, or the labels 1 to n_labels if not all are painted.
    shape_model : ShapeModel, or dict of label id to ShapeModel, optional
        The shapes that a label's one object may take. A lone model is for the highest id.
    max_memory : int or str, optional
        The budget, in bytes or like "4GB"; by default 70% of what is free. A job over it is
        solved coarse to fine in blocks, and never loads a Dask or Zarr input whole.
    out : writable integer array of the image's spatial shape, optional
        Receives the labels: a Zarr array, for instance.
    progress : callable, optional
        Called with the finished share of the work, 0 to 1. It cancels the run by raising.
    **parameters
        ``find="marked"`` or ``"similar"``, and the other fields of `WalkParameters`.
    """
    checked = WalkParameters.checked(parameters)
    volume = Volume.of(image, seeds, spacing, channel_axis, mask, boundaries)
    job = Job.of(volume, checked, priors, shape_model, max_memory, out)
    solve = partial(walk, parameters=checked, priors=priors, shape_model=shape_model)
    if not job.fits():
        return job.deliver(solve_in_blocks(job, solve, progress))
    scene = check_scene(
        image, spacing=spacing, channel_axis=channel_axis, mask=mask, boundaries=boundaries
    )
    strokes = check_strokes_for(seeds, scene, priors)
    return job.deliver(solve(scene, strokes, progress=progress))


def walk(
    scene: Scene,
    strokes: Strokes,
    parameters: WalkParameters,
    *,
    priors: Priors | None = None,
    shape_model: ShapeModels | None = None,
    progress: Progress | None = None,
) -> Segmentation:
    """Run the random walker on checked input."""
    models = check_models(shape_model, scene, strokes)
    system = WalkSystem.build(scene, strokes, parameters, priors, stage(progress, 0, 0.3))
    if models:
        return guided_walk(scene, system, models, stage(progress, 0.3, 1))
    return system.solve(progress=stage(progress, 0.3, 1))
