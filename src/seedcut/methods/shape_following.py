"""Running the shape-guided iteration, on a coarse copy of the scene if its objects are large.

A model holds no finer detail than its grid, so more voxels would only make each round slower.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from seedcut.image.coarse import Coarse
from seedcut.image.resample import shrink, shrink_factors
from seedcut.image.scene import Scene
from seedcut.image.strokes import Strokes
from seedcut.image.weights import boundary_map
from seedcut.methods.shape_guidance import Outcome, Solve, count_numbers, favoured, iterate
from seedcut.methods.walk_system import WalkSystem
from seedcut.parameters.shape import ShapeParameters
from seedcut.parameters.walk import WalkParameters
from seedcut.priors.appearance import Appearance
from seedcut.priors.beliefs import Beliefs
from seedcut.priors.regions import Regions, density_sample, fit_looks, objects_box
from seedcut.priors.shape.model import ShapeModel
from seedcut.priors.shape.window import object_blocks
from seedcut.progress import Progress, stage

# A coarse copy is worth its last round at full size if it has this many times fewer voxels.
_LEAST_SAVING = 4


@dataclass(frozen=True, eq=False)
class ShapeFollower:
    """One method's way to follow shape models.

    Attributes
    ----------
    weigh : callable
        Gives a scene's weights for the walk that smooths the first beliefs.
    solver : callable
        Gives the solver of the rounds for a scene and its strokes.
    """

    parameters: ShapeParameters
    models: Mapping[int, ShapeModel]
    weigh: Callable[[Scene], list[np.ndarray]]
    solver: Callable[[Scene, Strokes], Solve]

    def follow(
        self, scene: Scene, strokes: Strokes, beliefs: Beliefs, progress: Progress | None = None
    ) -> Outcome:
        """Improve the labels that `beliefs` favour. The last solve is always of `scene` itself."""
        copy = self._coarse_copy(scene, strokes, beliefs)
        if copy is None:
            return self._iterate(scene, strokes, beliefs, progress)

        coarse, few_strokes = copy
        shares = shrink(beliefs.dense(strokes.n_labels), coarse.factors)
        blocks = Beliefs(shares, beliefs.gamma * coarse.scene.finest_length**2)
        outcome = self._iterate(coarse.scene, few_strokes, blocks, stage(progress, 0, 0.6))
        numbers = coarse.repeat(outcome.numbers)
        numbers.reshape(-1)[strokes.voxels] = strokes.voxel_numbers
        terms = _enlarged_terms(scene, strokes, coarse, outcome, numbers)
        numbers = self.solver(scene, strokes)(terms, numbers, stage(progress, 0.6, 1))
        for fit in outcome.fits:
            fit.prior = coarse.interpolate(fit.prior)
        return replace(outcome, numbers=numbers, terms=terms)

    def _iterate(
        self, scene: Scene, strokes: Strokes, beliefs: Beliefs, progress: Progress | None
    ) -> Outcome:
        """Run all the rounds on one grid."""
        # A shape follows the soft edges of a walk's probabilities better than hard ones.
        walk = WalkSystem(self.weigh(scene), strokes, beliefs, WalkParameters())
        start = Beliefs(walk.probabilities(progress=stage(progress, 0, 0.2)), beliefs.gamma)
        solve, report = self.solver(scene, strokes), stage(progress, 0.2, 1)
        return iterate(scene, strokes, self.parameters, self.models, start, solve, report)

    def _coarse_copy(
        self, scene: Scene, strokes: Strokes, beliefs: Beliefs
    ) -> tuple[Coarse, Strokes] | None:
        """Shrink the scene as far as its smallest object allows, if that is far."""
        if scene.valid is not None:  # blocks could bridge the gaps in a mask
            return None
        numbers = favoured(beliefs, strokes)
        smallest = count_numbers(numbers, strokes.n_labels)[1:].min()
        saving = smallest / object_blocks(sum(size > 1 for size in scene.shape))
        if saving < _LEAST_SAVING:
            return None
        factors = shrink_factors(scene.shape, scene.steps, numbers.size / saving, keep_axes=True)
        coarse = Coarse.of(scene, factors, boundary_map(scene, self.parameters))
        painted = coarse.seeds(coarse.blocks_of(strokes.voxels), strokes.voxel_numbers)
        few = Strokes(painted, strokes.label_ids, np.flatnonzero(painted))
        return (coarse, few) if len(np.unique(few.voxel_numbers)) == strokes.n_labels else None


def _enlarged_terms(
    scene: Scene, strokes: Strokes, coarse: Coarse, outcome: Outcome, numbers: np.ndarray
) -> Regions:
    """Fit densities to the voxels, and add what the shapes added to the scores of the blocks."""
    voxels = density_sample(
        scene.shape, strokes.voxels, numbers.take, partial(objects_box, numbers)
    )
    for fit in outcome.fits:
        voxels = voxels[fit.is_shown(coarse.blocks_of(voxels))]
    appearance, guided = Appearance.of(scene), outcome.terms
    looks = fit_looks(appearance, voxels, numbers.take(voxels), strokes.n_labels)
    start = replace(guided.start, shares=coarse.interpolate(guided.start.shares))
    terms, unguided = (
        Regions(start, numbers > 0, appearance.codes, looks),
        replace(guided, guided={}),
    )
    scores = {
        number: terms.score(number) + coarse.interpolate(score - unguided.score(number))
        for number, score in guided.guided.items()
    }
    return replace(terms, guided=scores)
