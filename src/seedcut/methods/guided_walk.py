"""The random walker with the shape-guided regional term as its prior."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial

import numpy as np

from seedcut.errors import InputError
from seedcut.image.scene import Scene
from seedcut.image.strokes import Strokes
from seedcut.methods.segmentation import Segmentation
from seedcut.methods.shape_following import ShapeFollower
from seedcut.methods.shape_guidance import Solve
from seedcut.methods.walk_system import WalkSystem, chosen_weights
from seedcut.priors.beliefs import Beliefs, likeliest
from seedcut.priors.regions import Regions
from seedcut.priors.shape.model import ShapeModel
from seedcut.progress import Progress, stage

# A prior that holds a shape is trusted down to a few voxels.
_GUIDED_GAMMA = 0.1


def guided_walk(
    scene: Scene,
    system: WalkSystem,
    models: Mapping[int, ShapeModel],
    progress: Progress | None = None,
) -> Segmentation:
    """Run the poster's iteration with a walk in place of each cut."""
    parameters, strokes = system.parameters, system.strokes
    if parameters.find == "similar":
        raise InputError("A shape model describes one object per label, so it needs find='marked'.")
    weigh = partial(chosen_weights, parameters=parameters)
    probabilities = np.empty(0)

    def solver(grid: Scene, seeds: Strokes) -> Solve:
        weights = weigh(grid)

        def solve(regions: Regions, _: np.ndarray, report: Progress) -> np.ndarray:
            nonlocal probabilities
            if probabilities.shape != regions.start.shares.shape:  # the first round on this grid
                probabilities = regions.start.shares
            beliefs = Beliefs(regions.posterior(), _GUIDED_GAMMA)
            walk = WalkSystem(weights, seeds, beliefs, parameters)
            probabilities = walk.probabilities(probabilities, report) * regions.decided
            return likeliest(probabilities)

        return solve

    first = replace(system.beliefs, gamma=system.gamma)
    outcome = ShapeFollower(parameters, models, weigh, solver).follow(
        scene, strokes, first, progress
    )
    stage(progress)(1)
    labels, used = strokes.to_ids(outcome.numbers), parameters.model_dump()
    return outcome.added_to(Segmentation(labels, strokes.label_ids, used, lambda: probabilities))
