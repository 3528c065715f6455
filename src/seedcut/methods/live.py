"""Segmenting one image again and again as its strokes change."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import replace
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from seedcut.boxes import Box
from seedcut.errors import InputError
from seedcut.image.scene import check_fits, check_scene
from seedcut.image.strokes import Strokes
from seedcut.methods.graph_cut import cut
from seedcut.methods.memory import check_room_for
from seedcut.methods.preview import preview_stroke
from seedcut.methods.random_walker import walk
from seedcut.methods.segmentation import Segmentation
from seedcut.methods.shape_guidance import ShapeModels
from seedcut.methods.walk_system import WalkSystem
from seedcut.parameters.cut import CutParameters
from seedcut.parameters.walk import WalkParameters
from seedcut.priors.beliefs import MOST_DENSE_LABELS, likeliest
from seedcut.priors.given import Priors, check_strokes_for
from seedcut.priors.marked import MarkedMemory
from seedcut.progress import Progress, stage
from seedcut.solvers.lattice_walk import RepeatedWalk

# For the walk within the priors, and for labels that will not settle because many are all but tied.
_PRIOR_TOLERANCE, _LABEL_TOLERANCE = 1e-2, 1e-3


class LiveSegmenter:
    """Segment one image for a changing set of strokes, keeping whatever does not depend on them.

    The image is read once, here. Use one instance from one thread at a time.

    Parameters
    ----------
    image, spacing, channel_axis, mask, boundaries, priors, shape_model, **parameters
        As for `random_walker` or `graph_cut`.
    method : "walk" or "cut"
    """

    def __init__(
        self,
        image: ArrayLike,
        *,
        spacing: Sequence[float] | None = None,
        channel_axis: int | None = None,
        mask: ArrayLike | None = None,
        boundaries: ArrayLike | None = None,
        method: Literal["walk", "cut"] = "walk",
        priors: Priors | None = None,
        shape_model: ShapeModels | None = None,
        **parameters: Any,
    ) -> None:
        if method not in ("walk", "cut"):
            raise InputError(f"method={method!r} is not valid: choose 'walk' or 'cut'.")
        if method == "cut" and priors is not None:
            raise InputError("Priors guide the random walker only: choose method='walk'.")
        self._parameters: WalkParameters | CutParameters = (
            WalkParameters.checked(parameters)
            if method == "walk"
            else CutParameters.checked(parameters)
        )
        check_room_for(image, channel_axis, self._parameters, 2, "Live segmentation")
        scene = check_scene(
            image, spacing=spacing, channel_axis=channel_axis, mask=mask, boundaries=boundaries
        )
        # The caller may reuse its arrays, but every update reads these.
        self._scene = replace(scene, source=scene.source.copy())
        self._priors, self._shape_model = deepcopy(priors), shape_model
        if shape_model is None:  # fitting a shape can magnify the smallest change in the priors
            self._scene.cache[MarkedMemory] = MarkedMemory(RepeatedWalk(_PRIOR_TOLERANCE))
        self._walk = RepeatedWalk(_LABEL_TOLERANCE, labels_only=True)
        self._last: tuple[Strokes, np.ndarray] | None = None

    def update(self, seeds: ArrayLike | None, progress: Progress | None = None) -> Segmentation:
        """Return what a fresh call of the method gives for all of `seeds`.

        Labels can differ from a fresh call's only where two are all but tied.
        """
        strokes = check_strokes_for(seeds, self._scene, self._priors)
        scene, parameters, model = self._scene, self._parameters, self._shape_model
        if isinstance(parameters, CutParameters):
            result = cut(scene, strokes, parameters, shape_model=model, progress=progress)
        elif model is not None or strokes.n_labels > MOST_DENSE_LABELS:
            result = walk(
                scene,
                strokes,
                parameters,
                priors=self._priors,
                shape_model=model,
                progress=progress,
            )
        else:
            result = self._walk_on(strokes, parameters, progress)
        self._last = strokes, result.labels.copy()
        return result

    def _walk_on(
        self, strokes: Strokes, parameters: WalkParameters, progress: Progress | None
    ) -> Segmentation:
        """Walk from the last probabilities until the labels have settled.

        The probabilities' last digits take most of the iterations, so they wait to be asked for.
        """
        scene, priors, report = self._scene, self._priors, stage(progress, 0.4, 1)
        system = WalkSystem.build(scene, strokes, parameters, priors, stage(progress, 0, 0.4))
        settled = self._walk(*system.problem, progress=report)
        report(1)
        # Exact probabilities need exact priors, which owe nothing to earlier strokes.
        fresh = replace(scene, cache=scene.cache | {MarkedMemory: None})
        return Segmentation(
            strokes.to_ids(likeliest(settled)),
            strokes.label_ids,
            system.used,
            lambda: WalkSystem.build(fresh, strokes, parameters, priors).probabilities(settled),
        )

    def preview(self, seeds: ArrayLike, view: Box | None = None) -> tuple[Box, np.ndarray] | None:
        """Guess quickly how the strokes added since the last update change the labels near them.

        `view` is the part that the user sees, such as one slice. Returns a box and the labels in
        it, or None if there is no earlier result or no new stroke in view.
        """
        painted = check_fits(seeds, self._scene.shape, "seeds")
        if self._last is None:
            return None
        return preview_stroke(self._scene, self._parameters, *self._last, painted, view)
