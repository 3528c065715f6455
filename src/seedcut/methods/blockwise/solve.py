"""A blockwise run, from the first look at the volume to the result."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from seedcut.image.edges import face_offsets, full_offsets
from seedcut.image.resample import shrink_factors
from seedcut.image.scene import Scene
from seedcut.image.strokes import Strokes
from seedcut.methods.blockwise import block_priors
from seedcut.methods.blockwise.block_cut import first_estimate, iterate_cuts
from seedcut.methods.blockwise.block_priors import BlockPriors, Shares
from seedcut.methods.blockwise.block_walk import BlockWalk
from seedcut.methods.blockwise.field import Reduced
from seedcut.methods.blockwise.job import Job
from seedcut.methods.blockwise.levels import refine, solve_reduced
from seedcut.methods.blockwise.mask_parts import MaskParts, Reach
from seedcut.methods.blockwise.overview import Overview
from seedcut.methods.blockwise.plan import Plan
from seedcut.methods.blockwise.survey import Survey
from seedcut.methods.blockwise.tiling import cell_counts
from seedcut.methods.blockwise.volume import Crop
from seedcut.methods.segmentation import Segmentation
from seedcut.parameters.cut import CutParameters
from seedcut.parameters.walk import WalkParameters
from seedcut.priors.marked import most_blocks
from seedcut.progress import Progress, stage

# With a shape model, blocks keep within about a cell of the reduced result.
_SHAPE_GAMMA = 0.1
# A map of the result is held in memory if it takes no more than this share of the budget.
_RESULT_SHARE = 0.2


def solve_in_blocks(
    job: Job, solve_whole: Callable[..., Segmentation], progress: Progress | None
) -> Segmentation:
    """Run a job that is over its budget. `solve_whole(scene, strokes)` is the method itself."""
    volume, parameters = job.volume, job.parameters
    is_cut = isinstance(parameters, CutParameters)
    if isinstance(parameters, WalkParameters):
        walking = parameters
    else:
        walking = WalkParameters(edges=parameters.edges, beta=parameters.beta)
    report = stage(progress, 0, 0.5 if is_cut else 1)

    # 1. Find the labels and the intensity range. More labels need smaller blocks.
    plan = Plan.of(volume, job.demand, 2, job.budget)
    volume = replace(volume, room=plan.room)
    survey = Survey.of(volume, plan.tiling, job.priors, stage(report, 0, 0.05))
    first_plan, plan = plan, Plan.of(volume, job.demand, survey.n_labels, job.budget)
    volume = replace(volume, room=plan.room)
    job = replace(job, volume=volume)
    if plan.tiling != first_plan.tiling:
        survey = Survey.of(volume, plan.tiling, job.priors, stage(report, 0.05, 0.1))

    # 2. Fit the edge scales and the priors, once for all blocks.
    is_full = getattr(parameters, "neighbourhood", None) == "full"
    offsets = (full_offsets if is_full else face_offsets)(len(volume.shape))
    cell = _overview_cell(job, plan)
    overview = Overview.of(
        volume, plan.tiling, survey, walking, offsets, cell, stage(report, 0.1, 0.2)
    )
    guided = parts = None
    if job.has_shape:
        guided = solve_whole(overview.scene, overview.strokes, progress=stage(report, 0.2, 0.25))
        priors = block_priors.smooth_priors(
            guided.probabilities, cell, _SHAPE_GAMMA / overview.scene.finest_length**2
        )
    else:
        priors = _priors(job, walking, plan, survey, overview, stage(report, 0.2, 0.25))
    if guided is None and priors.reduced is not None:  # priors that spread from the strokes
        parts = MaskParts.of(volume, plan.tiling, survey, stage(report, 0.2, 0.25))
        priors = priors if parts is None else _confined(priors, parts)
    gamma = priors.gamma if walking.gamma is None or guided else walking.gamma
    walk = BlockWalk(
        plan.tiling, survey.ranges, overview.edge_scales, walking, survey.label_ids, gamma
    )

    # 3. Settle what the reduced level can, and refine the other blocks.
    if is_cut and guided is None and priors.reduced is not None:
        answer = first_estimate(
            volume, survey, plan.tiling, priors.reduced, parts, stage(report, 0.25, 1)
        )
    else:
        answer = solve_reduced(volume, survey, walk, priors, parts, stage(report, 0.25, 0.45))
        refine(volume, answer, walk, priors, stage(report, 0.45, 1))
    used, stop_reason = parameters.model_dump(), None
    if isinstance(parameters, CutParameters):
        cutting = stage(progress, 0.5, 1)
        answer, stop_reason = iterate_cuts(volume, survey, walk, answer, parameters, cutting)
    elif guided is None:
        used["gamma"] = gamma

    room = _RESULT_SHARE * job.budget
    result = replace(answer.segmentation(used, room, is_soft=not is_cut), stop_reason=stop_reason)
    if guided is not None and guided.shape_prior is not None:
        expected = Reduced.whole(guided.shape_prior[np.newaxis], cell)
        result.shape_prior = answer.assemble(
            lambda block: expected.over(plan.tiling.core_of(block))[0], np.float32, room
        )
        result.shape_fit, result.stop_reason = guided.shape_fit, guided.stop_reason
    stage(progress)(1)
    return result


def _priors(
    job: Job,
    parameters: WalkParameters,
    plan: Plan,
    survey: Survey,
    overview: Overview,
    progress: Progress,
) -> BlockPriors:
    volume, given = job.volume, job.priors
    if given is None and parameters.formulation == "paper":
        given = block_priors.model_of_seeds(volume, plan.tiling, survey, progress)
    if given is not None:
        return block_priors.given_priors(given, parameters, survey)
    if parameters.find == "similar":
        return block_priors.similar_priors(volume, plan.tiling, survey, overview, progress)
    return block_priors.marked_priors(volume, survey, overview, parameters)


def _confined(priors: BlockPriors, parts: MaskParts) -> BlockPriors:
    return replace(
        priors, near=lambda region: partial(_within, parts.near(region), priors.near(region))
    )


def _within(reach: Reach, shares: Shares, crop: Crop, scene: Scene, strokes: Strokes) -> np.ndarray:
    return reach.confine(shares(crop, scene, strokes))


def _overview_cell(job: Job, plan: Plan) -> tuple[int, ...]:
    """The cells on which a whole solve would estimate its priors, if memory allows."""
    volume = job.volume
    if job.has_shape:
        cells = math.prod(cell_counts(volume.shape, plan.tiling.cell))
        return shrink_factors(volume.shape, volume.steps, cells, keep_axes=True)
    if getattr(job.parameters, "find", None) == "similar":
        return plan.tiling.cell
    cells = min(most_blocks(volume.shape), plan.most_prior_cells)
    return shrink_factors(volume.shape, volume.steps, cells)
