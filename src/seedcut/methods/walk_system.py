"""The four steps of the paper's section 3: priors, weights, solve, and the likeliest label."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from seedcut.image.paper_weights import paper_weights
from seedcut.image.scene import Scene
from seedcut.image.strokes import Strokes
from seedcut.image.weights import walk_weights
from seedcut.methods.memory import check_room
from seedcut.methods.segmentation import Segmentation, uncertainty_from
from seedcut.parameters.walk import WalkParameters
from seedcut.priors.beliefs import Beliefs, likeliest
from seedcut.priors.given import Priors, given_beliefs
from seedcut.priors.intensity_model import IntensityModel
from seedcut.priors.marked import marked_beliefs
from seedcut.priors.similar import similar_beliefs
from seedcut.progress import Progress, stage
from seedcut.solvers.walk import SparsePriors, walk_probabilities, walk_winners


@dataclass(frozen=True, eq=False)
class WalkSystem:
    """Equation 12 for one image and one set of strokes.

    Use `dataclasses.replace` to solve again with other beliefs.
    """

    weights: list[np.ndarray]
    strokes: Strokes
    beliefs: Beliefs
    parameters: WalkParameters

    @classmethod
    def build(
        cls,
        scene: Scene,
        strokes: Strokes,
        parameters: WalkParameters,
        priors: Priors | None = None,
        progress: Progress | None = None,
    ) -> "WalkSystem":
        """Steps 1 and 2: estimate the priors, unless they are given, and weigh the edges."""
        report = stage(progress)
        report(0)
        is_paper = parameters.formulation == "paper"
        if is_paper and priors is None:
            rows = strokes.voxel_numbers - 1
            priors = IntensityModel.from_seeds(scene, strokes.voxels, rows, strokes.label_ids)
        if priors is not None:
            beliefs = given_beliefs(scene, strokes, parameters, priors)
        elif parameters.find == "similar":
            beliefs = similar_beliefs(scene, strokes)
        else:
            beliefs = marked_beliefs(scene, strokes, parameters, stage(progress, 0, 0.7))
        report(0.7)
        return cls(chosen_weights(scene, parameters), strokes, beliefs, parameters)

    @property
    def gamma(self) -> float:
        return self.beliefs.gamma if self.parameters.gamma is None else self.parameters.gamma

    @property
    def used(self) -> dict[str, Any]:
        """The parameters, with the gamma that was chosen."""
        return self.parameters.model_dump() | {"gamma": self.gamma}

    @property
    def problem(self) -> tuple[list[np.ndarray], np.ndarray, int, np.ndarray | None]:
        """The weights, seeds, count of labels and priors, as the solver takes them."""
        n_labels = self.strokes.n_labels
        priors = self.beliefs.dense(n_labels) * np.float32(self.gamma) if self.gamma else None
        return self.weights, self.strokes.numbers, n_labels, priors

    def probabilities(
        self, start: np.ndarray | None = None, progress: Progress | None = None
    ) -> np.ndarray:
        """Step 3: solve for every label."""
        return walk_probabilities(*self.problem, start=start, progress=progress)

    def _all_probabilities(self) -> np.ndarray:
        strokes = self.strokes
        size = 12 * strokes.n_labels * strokes.numbers.size  # the maps, their priors and a copy
        check_room(size, f"Solving for the probabilities of {strokes.n_labels} labels")
        return self.probabilities()

    def solve(
        self, start: np.ndarray | None = None, progress: Progress | None = None
    ) -> Segmentation:
        """Steps 3 and 4. With many labels, their probabilities wait until they are asked for."""
        strokes, used = self.strokes, self.used
        if self.beliefs.numbers is None:
            probabilities = self.probabilities(start, progress)
            labels = strokes.to_ids(likeliest(probabilities))
            result = Segmentation(labels, strokes.label_ids, used, lambda: probabilities)
        else:
            priors = SparsePriors(
                self.beliefs.numbers, self.beliefs.shares * np.float32(self.gamma)
            )
            winners, best, second = walk_winners(
                self.weights, strokes.numbers, strokes.n_labels, priors, progress=progress
            )
            result = Segmentation(
                strokes.to_ids(winners),
                strokes.label_ids,
                used,
                self._all_probabilities,
                lambda: uncertainty_from(best, second),
            )
        stage(progress)(1)
        return result


def chosen_weights(scene: Scene, parameters: WalkParameters) -> list[np.ndarray]:
    """The edge weights of the formulation that the parameters ask for."""
    if parameters.formulation == "paper":
        return paper_weights(scene, parameters.beta)
    return walk_weights(scene, parameters)
