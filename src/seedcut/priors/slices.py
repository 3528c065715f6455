"""The priors between labelled slices: interpolated shapes, nearby brightness and a classifier."""

from collections.abc import Iterable

import numpy as np
from scipy import ndimage

from seedcut.image.scene import Scene, smoothed
from seedcut.image.strokes import Strokes
from seedcut.priors.beliefs import LISTED_LABELS, MOST_DENSE_LABELS, Beliefs, softmax
from seedcut.priors.slice_classifier import classify
from seedcut.priors.slice_stack import REACH, Box, SliceStack
from seedcut.progress import Progress, stage

_SHAPE_WEIGHT = 11.0
_BRIGHTNESS_WEIGHT = 1.3
_CLASSIFIER_WEIGHT = 1.2  # when it makes no errors
# Shapes keep their full weight until the classifier errs on less than this share of voxels.
_TRUSTED_ERROR = 0.2
_GAMMA = 0.5
_ROUNDING = 1.2  # a Gaussian width, in voxels


def slice_beliefs(
    scene: Scene,
    strokes: Strokes,
    background: int,
    drawn: dict[int, np.ndarray],
    progress: Progress,
) -> Beliefs:
    """Weigh each label at every voxel, given the `drawn` slices of each axis."""
    stacks = [SliceStack.of(scene, strokes.numbers, background, *each) for each in drawn.items()]
    everywhere = tuple(slice(0, size) for size in scene.shape)
    numbers = range(1, strokes.n_labels + 1)
    # Many ids are instances of one kind: the classifier then only tells objects from background.
    is_dense = strokes.n_labels <= MOST_DENSE_LABELS
    class_of = np.array([0] + [n - 1 if is_dense else int(n != background) for n in numbers])
    widespread = list(numbers) if is_dense else [background]

    def blended(box: Box, scores: Iterable[np.ndarray]) -> np.ndarray:
        if len(stacks) == 1:
            return next(iter(scores))
        says = [stack.say(box) for stack in stacks]
        return np.asarray(
            sum(say * score for say, score in zip(says, scores, strict=True)) / sum(says)
        )

    outlines = [np.array([s.outlines(n, everywhere) for n in widespread]) for s in stacks]
    shapes = np.array(
        [
            blended(
                everywhere,
                (
                    s.shape_score(n, own[row], everywhere)
                    for s, own in zip(stacks, outlines, strict=True)
                ),
            )
            for row, n in enumerate(widespread)
        ]
    )
    verdict = classify(scene, stacks, class_of, outlines, shapes, stage(progress, 0.1, 0.6))
    shape_weight = _SHAPE_WEIGHT * np.clip(verdict.error / _TRUSTED_ERROR, 0.2, 1)
    classifier_weight = _CLASSIFIER_WEIGHT * max(1 - verdict.error, 0.4)

    scores = np.full((len(widespread) if is_dense else LISTED_LABELS, *scene.shape), -np.inf, "f4")
    listed = None if is_dense else np.ones(scores.shape, np.int32)
    reach = np.ceil(REACH * max(stack.gap for stack in stacks) / np.array(scene.steps)).astype(int)
    for number, bounds in enumerate(ndimage.find_objects(strokes.numbers), 1):
        progress(0.6 + 0.4 * number / strokes.n_labels)
        if number in widespread:
            box, shape = everywhere, shapes[widespread.index(number)]
        else:
            box = tuple(
                slice(max(part.start - margin, 0), min(part.stop + margin, size))
                for part, margin, size in zip(bounds, reach, scene.shape, strict=True)
            )
            shape = blended(
                box, (s.shape_score(number, s.outlines(number, box), box) for s in stacks)
            )
        score = _BRIGHTNESS_WEIGHT * blended(box, (s.brightness_score(number, box) for s in stacks))
        score += shape_weight * shape
        score += classifier_weight * verdict.log_shares[class_of[number]][box]
        if listed is None:
            scores[number - 1] = score
        else:
            _list_if_better(listed[:, *box], scores[:, *box], number, score)
    shares = softmax(scores)
    if is_dense:
        # Outlines that people draw are smooth. Half stays sharp, so that a thin object survives.
        shares = (shares + smoothed(scene, shares, _ROUNDING)) / 2
    return Beliefs(shares if scene.valid is None else shares * scene.valid, _GAMMA, listed)


def _list_if_better(listed: np.ndarray, scores: np.ndarray, number: int, score: np.ndarray) -> None:
    """Put a label, in place, in each voxel's worst slot where it scores higher."""
    is_worst = np.arange(len(scores)).reshape(-1, *[1] * score.ndim) == scores.argmin(axis=0)
    wins = is_worst & (score > scores)
    np.copyto(scores, score, where=wins)
    np.copyto(listed, number, where=wins)
