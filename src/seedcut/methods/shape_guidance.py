"""The poster's iteration, for either solver: refit densities and shapes, solve, and repeat."""

import zlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from seedcut.errors import InputError
from seedcut.image.scene import Scene
from seedcut.image.strokes import Strokes
from seedcut.methods.segmentation import Segmentation
from seedcut.parameters.shape import ShapeParameters
from seedcut.priors.appearance import Appearance
from seedcut.priors.beliefs import MOST_DENSE_LABELS, Beliefs, likeliest
from seedcut.priors.regions import Regions, density_sample, fit_looks, objects_box
from seedcut.priors.shape.model import ShapeModel
from seedcut.priors.shape.object_fit import ObjectFit
from seedcut.progress import Progress, stage

ShapeModels = ShapeModel | Mapping[int, ShapeModel]
"""One model, for the highest label id, or a model for each of some label ids."""

Solve = Callable[[Regions, np.ndarray, Progress], np.ndarray]
"""Takes the regional term and the last label numbers, and returns the next label numbers."""

# A round that changes less than this share of the objects' voxels ends the iteration.
_SETTLED = 0.004


@dataclass(frozen=True, eq=False)
class Outcome:
    """The last round's label numbers and regional term, why it was the last, and the fits."""

    numbers: np.ndarray
    terms: Regions
    stop_reason: str
    fits: list[ObjectFit]

    def added_to(self, result: Segmentation) -> Segmentation:
        """Return `result` with the stop reason, the prior map and how well the objects fit."""
        prior = np.maximum.reduce([fit.prior for fit in self.fits]) if self.fits else None
        agreements = {int(result.label_ids[fit.number - 1]): fit.agreement for fit in self.fits}
        return replace(
            result, stop_reason=self.stop_reason, shape_prior=prior, shape_fit=agreements
        )


def check_models(
    shape_model: ShapeModels | None, scene: Scene, strokes: Strokes
) -> dict[int, ShapeModel]:
    """Return the model of each label number that has one."""
    if shape_model is None:
        return {}
    ids = strokes.label_ids.tolist()
    by_id = shape_model if isinstance(shape_model, Mapping) else {ids[-1]: shape_model}
    ndim = sum(size > 1 for size in scene.shape)
    for label, model in by_id.items():
        if not isinstance(model, ShapeModel):
            raise InputError(
                "shape_model must be a ShapeModel or a dict of label id to ShapeModel, "
                f"not {type(model).__name__}."
            )
        if label not in ids:
            raise InputError(f"There is a shape model for label {label!r}, which is not painted.")
        if model.ndim != ndim:
            raise InputError(
                f"The shape model is {model.ndim}-D but the image is {ndim}-D: "
                f"fit a model to {ndim}-D masks."
            )
    return {ids.index(label) + 1: model for label, model in by_id.items()}


def iterate(
    scene: Scene,
    strokes: Strokes,
    parameters: ShapeParameters,
    models: Mapping[int, ShapeModel],
    start: Beliefs,
    solve: Solve,
    progress: Progress | None = None,
) -> Outcome:
    """Improve the labels that `start` favours until they settle, cycle or hit the cap.

    No one energy falls from round to round, since the priors change, so all three can happen.
    """
    numbers = favoured(start, strokes)
    appearance, decided = Appearance.of(scene), numbers > 0
    voxels = density_sample(
        scene.shape, strokes.voxels, numbers.take, partial(objects_box, numbers)
    )
    fits = [
        ObjectFit(scene, strokes, number, model, numbers, parameters)
        for number, model in models.items()
    ]
    for fit in fits:
        voxels = voxels[fit.is_shown(voxels)]
    tolerance = settled_change(count_numbers(numbers, strokes.n_labels))
    earlier = set()
    for round_ in range(parameters.max_iterations):
        report = stage(progress, round_ / (round_ + 2), (round_ + 1) / (round_ + 3))
        report(0)
        looks = fit_looks(appearance, voxels, numbers.take(voxels), strokes.n_labels)
        terms = Regions(start, decided, appearance.codes, looks)
        if fits:
            terms = _guided(terms, fits, numbers, scene)
        last, numbers = numbers, solve(terms, numbers, report)
        if np.count_nonzero(numbers != last) <= tolerance:
            return Outcome(numbers, terms, "converged", fits)
        fingerprint = zlib.crc32(np.ascontiguousarray(numbers).data)
        if fingerprint in earlier:
            return Outcome(numbers, terms, "cycle", fits)
        earlier.add(fingerprint)
    return Outcome(numbers, terms, "iteration cap", fits)


def count_numbers(numbers: np.ndarray, n_labels: int) -> np.ndarray:
    """Count the voxels of each label number from 0."""
    if n_labels > MOST_DENSE_LABELS:
        return np.bincount(numbers.reshape(-1), minlength=n_labels + 1)
    # For a few labels this is several times faster, and needs an eighth of the memory.
    return np.array([np.count_nonzero(numbers == number) for number in range(n_labels + 1)])


def settled_change(counts: np.ndarray) -> float:
    """How many voxels a last round may change, given the count of each label number from 0."""
    objects = counts[1:].sum() - counts[1:].max()  # all labels but the largest
    return _SETTLED * int(objects)


def favoured(start: Beliefs, strokes: Strokes) -> np.ndarray:
    """The number of each voxel's likeliest label, or of its stroke; 0 where nothing decides."""
    numbers = likeliest(start.shares)
    if start.numbers is not None:  # so far they count the listed labels only
        rows = np.maximum(numbers, 1)[np.newaxis] - 1
        numbers = np.take_along_axis(start.numbers, rows, axis=0)[0] * (numbers > 0)
    numbers.reshape(-1)[strokes.voxels] = strokes.voxel_numbers
    return numbers


def _guided(terms: Regions, fits: list[ObjectFit], numbers: np.ndarray, scene: Scene) -> Regions:
    """Put each model's pre-image into its label's score."""
    guided = {fit.number: fit.update(terms, numbers) for fit in fits}
    decided = terms.decided
    if scene.valid is not None:  # a shape decides the islands of the mask that it covers
        decided = np.logical_or.reduce([decided, *(fit.prior > 0.5 for fit in fits)]) & scene.valid
    return replace(terms, guided=guided, decided=decided)
